//! Quality and speed against bytes, as inline SVG.

use maud::{Markup, html};

use crate::report::{LevelFigures, Report};
use crate::svg::{Axis, HEIGHT, Plot, WIDTH};

pub fn detail_loss(report: &Report) -> Markup {
    let loss = |level: &LevelFigures| Some(100.0 * level.training.detail_loss);
    plot(report, "Detail lost, in percent", loss, Some(("limit", 100.0 * report.max_detail_loss)))
}

pub fn speed(report: &Report) -> Markup {
    plot(report, "Images a second", |level| report.speed(level.level), None)
}

pub fn ms_ssim(report: &Report) -> Markup {
    plot(report, "Mean MS-SSIM", |level| Some(level.ms_ssim), Some(("threshold", report.threshold)))
}

pub fn psnr(report: &Report) -> Markup {
    plot(report, "PSNR in dB", |level| level.psnr, None)
}

fn plot(
    report: &Report,
    title: &str,
    quality: impl Fn(&LevelFigures) -> Option<f64>,
    rule: Option<(&str, f64)>,
) -> Markup {
    let point = |level: &LevelFigures| Some((level.level, (report.share(level), quality(level)?)));
    let points: Vec<_> = report.levels.iter().filter_map(point).collect();
    if points.is_empty() {
        return html! {};
    }
    let x = Axis::linear(report.levels.iter().map(|level| report.share(level)).chain([0.0]));
    let y =
        Axis::linear(points.iter().map(|&(_, (_, quality))| quality).chain(rule.map(|(_, at)| at)));
    let mut plot = Plot::new(x, y, &format!("share of the {} bytes", report.baseline().0));
    if let Some((name, at)) = rule {
        plot.horizontal_rule("threshold", at, Some(name));
    }
    plot.curve("quality", points.iter().map(|&(_, point)| point));
    for &(level, point) in &points {
        let class = if level == report.recommended_level { "chosen" } else { "quality" };
        plot.dot(class, point, 4.0, &format!("Level {level}"));
    }
    plot.labels("level", points.iter().map(|&(level, point)| (point, level.to_string())));
    html! {
        figure {
            figcaption { (title) }
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img"
                aria-label={ (title) " against bytes, by level" } { (plot) }
        }
    }
}
