//! A progress bar on standard error. It shows only on a terminal, and clears itself when dropped.

use std::ops::ControlFlow;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pcr_pack::{Progress, Stage, Watcher};

#[derive(Default)]
pub struct Bar(Option<(Stage, ProgressBar)>);

impl Watcher for Bar {
    fn step(&mut self, progress: Progress) -> ControlFlow<()> {
        self.0.take_if(|(stage, _)| *stage != progress.stage);
        let (_, bar) = self.0.get_or_insert_with(|| (progress.stage, start(progress)));
        bar.set_position(progress.done);
        ControlFlow::Continue(())
    }
}

fn start(progress: Progress) -> ProgressBar {
    let (bar, template) = match progress.total {
        Some(total) => (ProgressBar::new(total), "{prefix} {wide_bar} {pos}/{len}, {eta} left"),
        None => (ProgressBar::no_length(), "{prefix} {pos} files"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are fixed");
    bar.with_style(style)
        .with_prefix(format!("{:?}", progress.stage))
        .with_finish(ProgressFinish::AndClear)
}
