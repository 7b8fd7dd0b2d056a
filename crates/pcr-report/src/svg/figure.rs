//! Several plots under one legend, as an SVG file of its own.

use maud::html;

use super::plot::{HEIGHT, LEFT, Plot, WIDTH, polyline, text};

const COLUMNS: usize = 3;
const ROW_HEIGHT: f64 = HEIGHT + 14.0;
const LEGEND_HEIGHT: f64 = 64.0;
const LEGEND_SPACING: f64 = 170.0;

/// Lays `plots` out in rows. `legend` has the class and the name of each kind of curve.
pub fn figure(heading: &str, legend: &[(&str, String)], plots: &[Plot], css: &str) -> String {
    let width = WIDTH * plots.len().clamp(2, COLUMNS) as f64;
    let height = LEGEND_HEIGHT + ROW_HEIGHT * plots.len().div_ceil(COLUMNS) as f64;
    let figure = html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (width) " " (height) }
            font-family="sans-serif" font-size="12" {
            style { (css) }
            rect width="100%" height="100%" fill="white" {}
            (text((LEFT, 20.0), "start", heading))
            @for (number, (class, name)) in legend.iter().enumerate() {
                @let x = LEFT + LEGEND_SPACING * number as f64;
                (polyline(class, [(x, 40.0), (x + 24.0, 40.0)]))
                (text((x + 30.0, 44.0), "start", name))
            }
            @for (number, plot) in plots.iter().enumerate() {
                @let x = WIDTH * (number % COLUMNS) as f64;
                @let y = LEGEND_HEIGHT + ROW_HEIGHT * (number / COLUMNS) as f64;
                g transform={ "translate(" (x) " " (y) ")" } { (plot) }
            }
        }
    };
    figure.into_string() + "\n"
}
