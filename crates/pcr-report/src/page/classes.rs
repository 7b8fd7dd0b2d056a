//! How many samples each class has.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::text::{grouped, visible};
use crate::report::{ClassCount, Report};

/// With more classes than this, the whole list starts folded.
const MAX_UNFOLDED: usize = 40;
const EXTREMES: usize = 8;
/// Integer labels may be as many as the samples.
const MAX_LISTED: usize = 25_000;

pub fn section(report: &Report) -> Markup {
    let mut by_size: Vec<_> = report.classes.iter().collect();
    by_size.sort_by_key(|class| Reverse(class.samples));
    let count = by_size.len();
    let size = |rank: usize| by_size.get(rank).map_or(0, |class| class.samples);
    let (most, fewest) = (size(0), size(count.saturating_sub(1)));
    let all = list(report.classes.iter().take(MAX_LISTED), most);
    html! {
        h2 { "Classes" }
        p {
            @if count == 0 {
                "No sample has a label."
            } @else {
                "Classes: " (grouped(count as u64)) ". Samples in each: " (grouped(fewest))
                @if most > fewest { " to " (grouped(most)) ", median " (grouped(size(count / 2))) }
                "."
                @if report.unlabelled > 0 { " Without a label: " (grouped(report.unlabelled)) "." }
            }
        }
        @if count <= MAX_UNFOLDED {
            (all)
        } @else {
            @if most > fewest {
                h3 { "Largest" }
                (list(by_size.iter().copied().take(EXTREMES), most))
                h3 { "Smallest" }
                (list(by_size.iter().copied().rev().take(EXTREMES), most))
            }
            details {
                summary {
                    @if count <= MAX_LISTED {
                        "Every class"
                    } @else {
                        "The first " (grouped(MAX_LISTED as u64)) " classes (--json gives all)"
                    }
                }
                (all)
            }
        }
    }
}

fn list<'a>(classes: impl Iterator<Item = &'a ClassCount>, most: u64) -> Markup {
    let bar = |samples| format!("--bar:{:.1}%", 100.0 * samples as f64 / most.max(1) as f64);
    html! {
        ul.classes {
            @for class in classes {
                li style=(bar(class.samples)) {
                    bdi { @if let Some(name) = &class.name { (visible(name)) } @else { "label " (class.label) } }
                    span { (grouped(class.samples)) }
                }
            }
        }
    }
}
