//! Quality against bytes, as inline SVG.

use maud::{Markup, html};

use crate::{LevelFigures, Report};

const LEFT: f64 = 48.0;
const RIGHT: f64 = 384.0;
const TOP: f64 = 22.0;
const BOTTOM: f64 = 216.0;
/// Level numbers that would lie closer than this are left out.
const LABEL_ROOM: f64 = 13.0;

pub fn ms_ssim(report: &Report) -> Markup {
    plot(report, "Mean MS-SSIM", |level| Some(level.ms_ssim), Some(report.threshold))
}

pub fn psnr(report: &Report) -> Markup {
    plot(report, "PSNR in dB", |level| level.psnr, None)
}

/// Round ticks around some values, and where a value lies on the page.
struct Axis {
    ticks: [i64; 2],
    step: f64,
    ends: [f64; 2],
}

impl Axis {
    fn around(values: impl Iterator<Item = f64> + Clone, ends: [f64; 2]) -> Self {
        let low = values.clone().fold(f64::INFINITY, f64::min);
        let high = values.fold(low, f64::max);
        let rough = (high - low).max(0.005) / 6.0;
        let decade = 10f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|digit| digit * decade);
        let step = steps.find(|&step| step >= rough).unwrap_or(10.0 * decade);
        let last = (high / step - 1e-9).ceil() as i64;
        Self { ticks: [((low / step + 1e-9).floor() as i64).min(last - 1), last], step, ends }
    }

    fn place(&self, value: f64) -> f64 {
        let ([first, last], [start, end]) = (self.ticks, self.ends);
        let along = (value / self.step - first as f64) / (last - first) as f64;
        (start + along * (end - start)).round()
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10() - 1e-9).ceil().max(0.0) as usize;
        let values = (self.ticks[0]..=self.ticks[1]).map(|tick| tick as f64 * self.step);
        values.map(move |value| (self.place(value), format!("{value:.decimals$}")))
    }
}

fn plot(
    report: &Report,
    title: &str,
    quality: fn(&LevelFigures) -> Option<f64>,
    threshold: Option<f64>,
) -> Markup {
    let point = |level: &LevelFigures| Some((level.level, report.share(level), quality(level)?));
    let points: Vec<_> = report.levels.iter().filter_map(point).collect();
    if points.is_empty() {
        return html! {};
    }
    let shares = report.levels.iter().map(|level| report.share(level));
    let across = Axis::around(shares.chain([0.0]), [LEFT, RIGHT]);
    let up = Axis::around(points.iter().map(|point| point.2).chain(threshold), [BOTTOM, TOP]);
    let placed: Vec<_> =
        points.iter().map(|&(n, x, y)| (n, across.place(x), up.place(y))).collect();
    let line: Vec<_> = placed.iter().map(|(_, x, y)| format!("{x},{y}")).collect();
    let mut labelled = placed.clone();
    labelled.dedup_by(|next, kept| (next.1 - kept.1).hypot(next.2 - kept.2) < LABEL_ROOM);
    html! {
        figure {
            figcaption { (title) }
            svg viewBox="0 0 400 256" role="img" aria-label={ (title) " against bytes, by level" } {
                @for (y, label) in up.ticks() {
                    line.grid x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
                    text x=(LEFT - 7.0) y=(y + 4.0) text-anchor="end" { (label) }
                }
                @for (x, label) in across.ticks() {
                    text x=(x) y=(BOTTOM + 17.0) text-anchor="middle" { (label) }
                }
                text x=((LEFT + RIGHT) / 2.0) y=(BOTTOM + 35.0) text-anchor="middle" {
                    "share of the " (report.whole().0) " bytes"
                }
                @if let Some(y) = threshold.map(|threshold| up.place(threshold)) {
                    line.threshold x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
                    text x=(RIGHT) y=(y + 14.0) text-anchor="end" { "threshold" }
                }
                polyline points=(line.join(" ")) {}
                @for &(level, x, y) in &placed {
                    circle.chosen[level == report.lowest_passing_level] cx=(x) cy=(y) r="4" {
                        title { "Level " (level) }
                    }
                }
                @for &(level, x, y) in &labelled {
                    text.level x=(x - 5.0) y=(y - 6.0) text-anchor="end" { (level) }
                }
            }
        }
    }
}
