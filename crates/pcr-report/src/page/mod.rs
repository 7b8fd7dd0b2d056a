//! The report as one HTML page, without scripts or outside files.

mod classes;
mod gallery;
mod plots;
mod text;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub(crate) use gallery::png;
use text::{decibels, grouped, kilobytes, visible};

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
                    (levels(self))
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

    fn share(&self, level: &LevelFigures) -> f64 {
        level.bytes as f64 / self.baseline().1 as f64
    }
}

fn summary(report: &Report) -> Markup {
    let chosen = report.levels.iter().find(|level| level.level == report.lowest_passing_level);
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
        @if let Some(chosen) = chosen {
            p.verdict {
                strong { "Level " (chosen.level) }
                " is the lowest whose mean MS-SSIM reaches " (report.threshold) ". It reads "
                strong { (format!("{:.0}%", 100.0 * report.share(chosen))) }
                " of the " (report.baseline().0) " bytes. The dataset's standard level is "
                (report.standard_level) "."
                @if chosen.level < report.standard_level {
                    " A model may need detail that MS-SSIM hardly counts, so check its accuracy"
                    " before you go below that."
                }
            }
        }
    }
}

fn levels(report: &Report) -> Markup {
    let row = |level: &LevelFigures| {
        html! {
            tr.chosen[level.level == report.lowest_passing_level] {
                th scope="row" { (level.level) (tags(report, level.level)) }
                td { (format!("{:.3}", report.share(level))) }
                td {
                    (format!("{:.4}", level.ms_ssim))
                    @if let Some(error) = level.ms_ssim_error.filter(|&error| error >= 0.00005) {
                        span.quiet { (format!(" ±{error:.4}")) }
                    }
                }
                td { (decibels(level.psnr)) }
                td { (format!("{:.4}", level.ms_ssim_p5)) }
                td { (format!("{:.4}", level.ms_ssim_min)) }
                td { (format!("{:.1}%", 100.0 * level.passing)) }
                td { (kilobytes(level.bytes / report.samples.max(1))) }
                td { (grouped(level.bytes)) }
            }
        }
    };
    html! {
        h2 { "Levels" }
        div.scrolls tabindex="0" {
            table {
                thead { tr {
                    th { "Level" } th { "Of " (report.baseline().0) } th { "Mean MS\u{2011}SSIM" }
                    th { "PSNR" } th { "5th percentile" } th { "Lowest" }
                    th { "At least " (report.threshold) } th { "Per sample" } th { "Bytes to read" }
                } }
                tbody { @for level in &report.levels { (row(level)) } }
            }
        }
        p.quiet {
            "Bytes cover the whole dataset, index included. Quality compares each level with full on "
            (report.size) "-pixel centre crops of "
            @if report.measured == report.samples {
                "every sample."
            } @else {
                (grouped(report.measured)) " of the samples, chosen with seed " (report.seed)
                "; ± is one standard error."
            }
            @if report.midpoint { " Held-back bits are restored to the middle of their interval." }
            @if report.ms_ssim_scales < 5 {
                " Crops this small hold only " (report.ms_ssim_scales) " of MS-SSIM's five scales,"
                " so the values are not comparable with those of larger crops."
            }
        }
        div.plots { (plots::ms_ssim(report)) (plots::psnr(report)) }
    }
}

fn tags(report: &Report, level: u8) -> Markup {
    html! {
        @if level == report.standard_level { " " span.tag { "standard" } }
        @if usize::from(level) == report.levels.len() { " " span.tag { "full" } }
    }
}
