//! Epoch time against ranks, as one SVG file with a panel for each level.

use super::model::{Model, Strategy};
use crate::units::duration;

const PANEL: (f64, f64) = (400.0, 270.0);
const COLUMNS: usize = 3;
const LEGEND_HEIGHT: f64 = 56.0;
const LEFT: f64 = 64.0;
const RIGHT: f64 = 380.0;
const TOP: f64 = 30.0;
const BOTTOM: f64 = 224.0;
const MOST_TICKS: usize = 6;
/// Lines often coincide, so each is thinner than the one under it.
const PENS: [(&str, f64); 4] =
    [("#999999", 7.0), ("#e69f00", 5.0), ("#0072b2", 3.0), ("#000000", 1.0)];

/// A logarithmic axis between two powers of `base`.
struct Axis {
    base: f64,
    powers: (i32, i32),
    ends: (f64, f64),
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>, base: f64, ends: (f64, f64)) -> Self {
        let span = |(low, high): (f64, f64), power: f64| (low.min(power), high.max(power));
        let (low, high) = values.map(|value| value.log(base)).fold((f64::MAX, f64::MIN), span);
        let low = low.floor() as i32;
        Self { base, powers: (low, (high.ceil() as i32).max(low + 1)), ends }
    }

    fn place(&self, value: f64) -> f64 {
        let ((low, high), (start, end)) = (self.powers, self.ends);
        start + (value.log(self.base) - f64::from(low)) / f64::from(high - low) * (end - start)
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, f64)> {
        let (low, high) = self.powers;
        let powers = (low..=high).step_by(((high - low) as usize).div_ceil(MOST_TICKS));
        powers.map(|power| self.base.powi(power)).map(|value| (value, self.place(value)))
    }
}

/// `title` names each panel. It is the only text that is not a number, and is never a user's.
pub fn svg(models: &[Model], ranks: u64, title: impl Fn(&Model) -> String) -> String {
    let points =
        || models.iter().flat_map(|model| Strategy::ALL.map(|s| curve(model, s))).flatten();
    let across = Axis::around(points().map(|point| point.0), 2.0, (LEFT, RIGHT));
    let up = Axis::around(points().map(|point| point.1), 10.0, (BOTTOM, TOP));
    let width = PANEL.0 * models.len().clamp(2, COLUMNS) as f64;
    let height = LEGEND_HEIGHT + PANEL.1 * models.len().div_ceil(COLUMNS) as f64;
    let mut parts = vec![format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>"#
    )];
    let heading =
        format!("Predicted epoch time, marked at {ranks} ranks. Dots show where scaling stops.");
    parts.push(text((LEFT, 20.0), "start", &heading));
    for (number, (strategy, pen)) in Strategy::ALL.into_iter().zip(PENS).enumerate() {
        let x = LEFT + 170.0 * number as f64;
        parts.push(line([(x, 40.0), (x + 24.0, 40.0)], pen));
        parts.push(text((x + 30.0, 44.0), "start", &strategy.label()));
    }
    for (number, model) in models.iter().enumerate() {
        let (x, y) = (PANEL.0 * (number % COLUMNS) as f64, PANEL.1 * (number / COLUMNS) as f64);
        parts.push(format!(r#"<g transform="translate({x} {})">"#, y + LEGEND_HEIGHT));
        parts.push(text((LEFT, TOP - 10.0), "start", &title(model)));
        parts.extend(panel(model, ranks, &across, &up));
        parts.push("</g>".into());
    }
    parts.join("\n") + "\n</svg>\n"
}

fn curve(model: &Model, strategy: Strategy) -> Vec<(f64, f64)> {
    let point = |ranks| (ranks as f64, model.estimate(strategy, ranks).seconds);
    model.rank_counts(32).map(point).collect()
}

fn panel(model: &Model, ranks: u64, across: &Axis, up: &Axis) -> Vec<String> {
    let mut parts = vec![text((LEFT.midpoint(RIGHT), BOTTOM + 34.0), "middle", "ranks")];
    for (seconds, y) in up.ticks() {
        parts.push(line([(LEFT, y), (RIGHT, y)], ("#dddddd", 1.0)));
        parts.push(text((LEFT - 8.0, y + 4.0), "end", &duration(seconds)));
    }
    for (count, x) in across.ticks() {
        parts.push(text((x, BOTTOM + 18.0), "middle", &count.to_string()));
    }
    let x = across.place(ranks as f64);
    parts.push(line([(x, TOP), (x, BOTTOM)], ("#999999", 1.0)));
    let place = |(ranks, seconds)| (across.place(ranks), up.place(seconds));
    for (strategy, pen) in Strategy::ALL.into_iter().zip(PENS) {
        parts.push(line(curve(model, strategy).into_iter().map(place), pen));
        if let Some(limit) = model.scaling_limit(strategy) {
            let (x, y) = place((limit as f64, model.estimate(strategy, limit).seconds));
            let (colour, radius) = (pen.0, pen.1 / 2.0 + 3.0);
            parts
                .push(format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{colour}"/>"#));
        }
    }
    parts
}

fn line(points: impl IntoIterator<Item = (f64, f64)>, (colour, width): (&str, f64)) -> String {
    let points: String = points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
    format!(r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="{width}"/>"#)
}

fn text((x, y): (f64, f64), anchor: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}
