//! The report as one HTML page, without scripts or outside files.

mod classes;
mod gallery;
mod levels;
mod plots;
mod text;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub(crate) use gallery::png;
use text::{grouped, percent, visible};

use crate::report::{LevelFigures, Report};

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

impl Report {
    /// A self-contained page with the figures, plots and examples.
    pub fn to_html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (visible(&self.name)) ": PCR report" }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    (summary(self))
                    (levels::training(self))
                    (levels::evaluation(self))
                    (gallery::section(self))
                    (classes::section(self))
                    footer { "Dataset " (self.id) ". Made by PCR " (env!("CARGO_PKG_VERSION")) "." }
                }
            }
        };
        page.into_string()
    }

    /// The name and size of what each level's bytes are compared with: the sources, or the last
    /// level if their size is unknown.
    fn baseline(&self) -> (&'static str, u64) {
        match self.source_bytes {
            0 => ("full", self.levels.last().map_or(1, |full| full.bytes)),
            bytes => ("source", bytes),
        }
    }

    fn speed(&self, level: u8) -> Option<f64> {
        self.speeds.iter().find(|speed| speed.level == level)?.images_per_second
    }

    fn share(&self, level: &LevelFigures) -> f64 {
        level.bytes as f64 / self.baseline().1 as f64
    }
}

fn summary(report: &Report) -> Markup {
    html! {
        h1 { bdi { (visible(&report.name)) } }
        p.quiet {
            "Samples: " (grouped(report.samples)) " · Re-encoded: " (grouped(report.reencoded))
            " · Ladder: " bdi { (visible(&report.ladder)) }
        }
        p.quiet {
            @if report.originals == 0 {
                "The dataset holds no originals."
            } @else {
                "Originals kept bit for bit: " (grouped(report.originals)) ", at "
                (grouped(report.original_bytes / report.originals)) " bytes each."
            }
            @if report.lossy == 0 {
                " Full is exact for every sample."
            } @else {
                " Samples that are lossy even at full: " (grouped(report.lossy)) "."
            }
        }
        (verdict(report))
    }
}

fn verdict(report: &Report) -> Markup {
    let level = report.recommended_level;
    let Some(chosen) = report.levels.iter().find(|figures| figures.level == level) else {
        return html! {};
    };
    let full = report.levels.len() as u8;
    let speed_up = report.speed(level).zip(report.speed(full)).filter(|_| level < full);
    html! {
        p.verdict {
            strong { "Train at level " (level) "." } " It reads "
            strong { (format!("{:.0}%", 100.0 * report.share(chosen))) }
            " of the " (report.baseline().0) " bytes"
            @if let Some((own, full)) = speed_up {
                ", and decodes " strong { (format!("{:.1}×", own / full)) } " as fast as full"
            }
            ". It is the lowest level whose training crops lose at most "
            (percent(report.max_detail_loss)) " of their fine detail on average, and "
            (percent(report.max_detail_loss_p95)) " at the 95th percentile."
            @if level != report.standard_level {
                " The dataset's standard level is " (report.standard_level) "."
            }
            " The rule was checked with pretrained classifiers at 224 pixels, so test a task that"
            " needs finer detail yourself."
        }
    }
}

fn tags(report: &Report, level: u8) -> Markup {
    html! {
        @if level == report.standard_level { " " span.tag { "standard" } }
        @if usize::from(level) == report.levels.len() { " " span.tag { "full" } }
    }
}
