//! One pair of axes, and the marks on it.

use maud::{Markup, Render, html};

use super::axis::Axis;

pub(crate) const WIDTH: f64 = 400.0;
pub(crate) const HEIGHT: f64 = 256.0;
pub(super) const LEFT: f64 = 60.0;
const RIGHT: f64 = 380.0;
const TOP: f64 = 22.0;
const BOTTOM: f64 = 216.0;
/// A point's label is left out if it would lie closer than this to the one before.
const LABEL_SPACING: f64 = 13.0;

type Point = (f64, f64);

/// A plot. Marks are given in the axes' own units, and later ones are drawn over earlier ones.
pub struct Plot {
    x: Axis,
    y: Axis,
    marks: Vec<Markup>,
}

impl Plot {
    /// Draws the ticks, the horizontal lines of the class `grid`, and the name of the x axis.
    pub fn new(x: Axis, y: Axis, x_name: &str) -> Self {
        let mut plot = Self { x, y, marks: Vec::new() };
        for (value, label) in y.ticks() {
            plot.horizontal_rule("grid", value, None);
            plot.marks.push(text((LEFT - 7.0, plot.y_of(value) + 4.0), "end", &label));
        }
        for (value, label) in x.ticks() {
            plot.marks.push(text((plot.x_of(value), BOTTOM + 17.0), "middle", &label));
        }
        plot.marks.push(text((LEFT.midpoint(RIGHT), BOTTOM + 35.0), "middle", x_name));
        plot
    }

    /// Writes a title above the axes.
    pub fn title(&mut self, title: &str) {
        self.marks.push(text((LEFT, TOP - 10.0), "start", title));
    }

    /// Draws a line across the plot, with `label` under its right end.
    pub fn horizontal_rule(&mut self, class: &str, value: f64, label: Option<&str>) {
        let y = self.y_of(value);
        self.marks.push(html! { line class=(class) x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {} });
        self.marks.extend(label.map(|label| text((RIGHT, y + 14.0), "end", label)));
    }

    /// Draws a line from the top of the plot to its bottom.
    pub fn vertical_rule(&mut self, class: &str, value: f64) {
        let x = self.x_of(value);
        self.marks.push(html! { line class=(class) x1=(x) x2=(x) y1=(TOP) y2=(BOTTOM) {} });
    }

    /// Joins the points with a line.
    pub fn curve(&mut self, class: &str, points: impl IntoIterator<Item = Point>) {
        let points = points.into_iter().map(|point| self.place(point));
        self.marks.push(polyline(class, points));
    }

    /// Draws a dot, which shows `tooltip` under the pointer.
    pub fn dot(&mut self, class: &str, point: Point, radius: f64, tooltip: &str) {
        let (x, y) = self.place(point);
        self.marks
            .push(html! { circle class=(class) cx=(x) cy=(y) r=(radius) { title { (tooltip) } } });
    }

    /// Writes a label beside each point, where there is room.
    pub fn labels(&mut self, class: &str, labels: impl IntoIterator<Item = (Point, String)>) {
        let mut placed: Vec<_> =
            labels.into_iter().map(|(at, label)| (self.place(at), label)).collect();
        placed.dedup_by(|(next, _), (kept, _)| {
            (next.0 - kept.0).hypot(next.1 - kept.1) < LABEL_SPACING
        });
        self.marks.push(html! {
            @for ((x, y), label) in placed {
                text class=(class) x=(tenths(x - 5.0)) y=(tenths(y - 6.0)) text-anchor="end" { (label) }
            }
        });
    }

    fn place(&self, (x, y): Point) -> Point {
        (self.x_of(x), self.y_of(y))
    }

    fn x_of(&self, value: f64) -> f64 {
        tenths(LEFT + self.x.fraction(value) * (RIGHT - LEFT))
    }

    fn y_of(&self, value: f64) -> f64 {
        tenths(BOTTOM + self.y.fraction(value) * (TOP - BOTTOM))
    }
}

/// The marks alone, for an `svg` or a `g` element of `WIDTH` by `HEIGHT`.
impl Render for Plot {
    fn render(&self) -> Markup {
        html! { @for mark in &self.marks { (mark) } }
    }
}

pub(super) fn polyline(class: &str, points: impl IntoIterator<Item = Point>) -> Markup {
    let points: Vec<_> = points.into_iter().map(|(x, y)| format!("{x},{y}")).collect();
    html! { polyline class=(class) points=(points.join(" ")) fill="none" {} }
}

pub(super) fn text((x, y): Point, anchor: &str, words: &str) -> Markup {
    html! { text x=(tenths(x)) y=(tenths(y)) text-anchor=(anchor) { (words) } }
}

fn tenths(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0
}
