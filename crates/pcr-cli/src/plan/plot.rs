//! Epoch time against ranks, as one SVG file with a panel for each level.

use pcr_report::svg::{Axis, Plot, figure};

use super::model::{Model, Strategy};
use crate::units::{counted, duration};

/// The colour and width of each strategy's curve. Curves often coincide, so each is thinner than
/// the one under it.
const PENS: [(&str, f64); 4] =
    [("#999999", 7.0), ("#e69f00", 5.0), ("#0072b2", 3.0), ("#000000", 1.0)];
const RULES_CSS: &str = ".grid { stroke: #dddddd } .ranks { stroke: #999999 }";

/// `title` names each panel.
pub fn svg(models: &[Model], ranks: u64, title: impl Fn(&Model) -> String) -> String {
    let points =
        || models.iter().flat_map(|model| Strategy::ALL.map(|s| curve(model, s))).flatten();
    let x = Axis::logarithmic(points().map(|point| point.0), 2.0, |ranks| ranks.to_string());
    let y = Axis::logarithmic(points().map(|point| point.1), 10.0, duration);
    let panel = |model: &Model| {
        let mut plot = Plot::new(x, y, "ranks");
        plot.title(&title(model));
        plot.vertical_rule("ranks", ranks as f64);
        for (strategy, (_, width)) in Strategy::ALL.into_iter().zip(PENS) {
            plot.curve(strategy.name(), curve(model, strategy));
            if let Some(limit) = model.scaling_limit(strategy) {
                let tooltip = format!("{}: {}", strategy.label(), counted(limit, "rank"));
                plot.dot(
                    strategy.name(),
                    point(model, strategy, limit),
                    width / 2.0 + 3.0,
                    &tooltip,
                );
            }
        }
        plot
    };
    let heading =
        format!("Predicted epoch time, marked at {ranks} ranks. Dots show where scaling stops.");
    let legend = Strategy::ALL.map(|strategy| (strategy.name(), strategy.label()));
    figure(&heading, &legend, &models.iter().map(panel).collect::<Vec<_>>(), &css())
}

fn css() -> String {
    let pens = Strategy::ALL.map(Strategy::name).into_iter().zip(PENS);
    pens.fold(RULES_CSS.into(), |css, (class, (colour, width))| {
        format!(
            "{css} polyline.{class} {{ stroke: {colour}; stroke-width: {width} }} \
             circle.{class} {{ fill: {colour} }}"
        )
    })
}

fn curve(model: &Model, strategy: Strategy) -> Vec<(f64, f64)> {
    model.rank_counts(32).map(|ranks| point(model, strategy, ranks)).collect()
}

fn point(model: &Model, strategy: Strategy, ranks: u64) -> (f64, f64) {
    (ranks as f64, model.estimate(strategy, ranks).seconds)
}
