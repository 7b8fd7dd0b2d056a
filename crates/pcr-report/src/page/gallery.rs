//! Samples at every level, side by side.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::png::PngEncoder;
use image::{Rgb, RgbImage};
use maud::{Markup, html};

use super::tags;
use super::text::{decibels, kilobytes, visible};
use crate::report::{Example, Report};

/// Of larger crops only the middle is shown. Shrinking them would hide what a level loses.
const MAX_PICTURE_SIDE: u32 = 320;

/// A crop, given channel by channel, in a form that adds no loss of its own.
pub fn png(pixels: &[u8], size: u32) -> Vec<u8> {
    let side = size.min(MAX_PICTURE_SIDE);
    let margin = (size - side) / 2;
    let picture = RgbImage::from_fn(side, side, |x, y| {
        Rgb([0, 1, 2].map(|c| pixels[((c * size + margin + y) * size + margin + x) as usize]))
    });
    let mut file = Vec::new();
    picture.write_with_encoder(PngEncoder::new(&mut file)).expect("memory takes any RGB picture");
    file
}

pub fn section(report: &Report) -> Markup {
    html! {
        @if !report.worst.is_empty() {
            h2 { "Worst cases" }
            p.quiet {
                "The measured samples whose centre crops have the lowest MS-SSIM at level " (report.ranked_level)
                ". These are the pixels that a model gets"
                @if report.size > MAX_PICTURE_SIDE { ", from the middle of each crop" }
                ". Rows scroll sideways."
            }
            @for example in &report.worst { (strip(report, example)) }
        }
        @if !report.typical.is_empty() {
            h2 { "Typical cases" }
            p.quiet { "Evenly spaced through the same ranking, from worse to better." }
            @for example in &report.typical { (strip(report, example)) }
        }
    }
}

fn strip(report: &Report, example: &Example) -> Markup {
    let side = report.size.clamp(192, MAX_PICTURE_SIDE);
    html! {
        h3 {
            bdi { (visible(&example.key)) } " "
            span.quiet {
                @if let Some(class) = &example.class { bdi { (visible(class)) } " · " }
                (example.width) "×" (example.height) " · id " (example.id)
            }
        }
        div.strip.scrolls tabindex="0" {
            @for level in &example.levels {
                figure.chosen[level.level == report.recommended_level] {
                    img width=(side) height=(side) alt={ "Level " (level.level) }
                        src={ "data:image/png;base64," (BASE64_STANDARD.encode(&level.png)) };
                    figcaption {
                        strong { "Level " (level.level) } (tags(report, level.level))
                        " " (kilobytes(level.bytes))
                        br;
                        (format!("MS-SSIM {:.4}", level.ms_ssim)) " · " (decibels(level.psnr))
                    }
                }
            }
        }
    }
}
