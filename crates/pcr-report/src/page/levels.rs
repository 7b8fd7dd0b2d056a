//! The tables of the levels: one for training crops, and one for centre crops.

use maud::{Markup, html};

use super::text::{decibels, grouped, kilobytes, percent};
use super::{plots, tags};
use crate::report::{LevelFigures, Report};

pub fn training(report: &Report) -> Markup {
    let head = html! {
        th { "Of " (report.baseline().0) } th { "Detail lost" } th { "95th percentile" }
        th { "Images a second" }
        th { "Mean MS\u{2011}SSIM" } th { "PSNR" } th { "Per sample" } th { "Bytes to read" }
    };
    let cells = |level: &LevelFigures| {
        let figures = &level.training;
        html! {
            td { (format!("{:.3}", report.share(level))) }
            td {
                (percent(figures.detail_loss))
                @if let Some(error) = figures.detail_loss_error.filter(|&error| error >= 0.0005) {
                    span.quiet { (format!(" ±{:.1}", 100.0 * error)) }
                }
            }
            td { (percent(figures.detail_loss_p95)) }
            td { (report.speed(level.level).map_or("unknown".into(), |n| grouped(n.round() as u64))) }
            td { (format!("{:.4}", figures.ms_ssim)) }
            td { (decibels(figures.psnr)) }
            td { (kilobytes(level.bytes / report.samples.max(1))) }
            td { (grouped(level.bytes)) }
        }
    };
    html! {
        h2 { "Training crops" }
        (table(report, head, cells))
        p.quiet {
            "Bytes cover the whole dataset, index included. Quality compares each level with full on "
            (report.size) "-pixel random resized crops of "
            @if report.measured == report.samples {
                "every sample."
            } @else {
                (grouped(report.measured)) " of the samples, chosen with seed " (report.seed)
                "; ± is one standard error."
            }
            " Speed is that of decoding and resizing them on one thread, with " (report.isa) " code."
            @if report.midpoint {
                " Held-back bits are restored to the middle of their interval"
                @if report.fitted_for_midpoint > 0 { ", and fitted images get synthetic grain" }
                "."
            }
            @if report.ms_ssim_scales < 5 {
                " Crops this small hold only " (report.ms_ssim_scales) " of MS-SSIM's five scales,"
                " so the values are not comparable with those of larger crops."
            }
        }
        div.plots { (plots::detail_loss(report)) (plots::speed(report)) }
    }
}

pub fn evaluation(report: &Report) -> Markup {
    let head = html! {
        th { "Mean MS\u{2011}SSIM" } th { "PSNR" } th { "5th percentile" } th { "Lowest" }
        th { "At least " (report.threshold) }
    };
    let cells = |level: &LevelFigures| {
        html! {
            td {
                (format!("{:.4}", level.ms_ssim))
                @if let Some(error) = level.ms_ssim_error.filter(|&error| error >= 0.00005) {
                    span.quiet { (format!(" ±{error:.4}")) }
                }
            }
            td { (decibels(level.psnr)) }
            td { (format!("{:.4}", level.ms_ssim_p5)) }
            td { (format!("{:.4}", level.ms_ssim_min)) }
            td { (percent(level.passing)) }
        }
    };
    html! {
        h2 { "Centre crops" }
        (table(report, head, cells))
        p.quiet {
            "The same samples, as the loader gives them for evaluation. Mean MS-SSIM reaches "
            (report.threshold) " at level " (report.lowest_passing_level) "."
            @if report.lowest_passing_level < report.recommended_level {
                " It hardly counts the fine detail that models use, so that level is too low to train at."
            }
        }
        div.plots { (plots::ms_ssim(report)) (plots::psnr(report)) }
    }
}

fn table(report: &Report, head: Markup, cells: impl Fn(&LevelFigures) -> Markup) -> Markup {
    html! {
        div.scrolls tabindex="0" {
            table {
                thead { tr { th { "Level" } (head) } }
                tbody {
                    @for level in &report.levels {
                        tr.chosen[level.level == report.recommended_level] {
                            th scope="row" { (level.level) (tags(report, level.level)) }
                            (cells(level))
                        }
                    }
                }
            }
        }
    }
}
