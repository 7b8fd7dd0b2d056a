//! An axis with round ticks around some values.

/// The values span at most this many steps between ticks.
const MAX_STEPS: f64 = 6.0;
/// A linear axis spans at least this much, even if all values are equal.
const MIN_SPAN: f64 = 0.005;
/// A value this close to a tick counts as on it.
const TOLERANCE: f64 = 1e-9;

/// Maps values to places along a plot's side.
#[derive(Clone, Copy)]
pub struct Axis {
    scale: Scale,
    /// The two ends, in steps or in powers.
    ends: (i64, i64),
}

#[derive(Clone, Copy)]
enum Scale {
    Linear { step: f64 },
    Logarithmic { base: f64, label: fn(f64) -> String },
}

impl Axis {
    /// Ticks at multiples of 1, 2 or 5 times a power of ten. `values` must not be empty.
    pub fn linear(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = bounds(values);
        let rough = (high - low).max(MIN_SPAN) / MAX_STEPS;
        let decade = 10f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|digit| digit * decade);
        let step = steps.find(|&step| step >= rough).unwrap_or(10.0 * decade);
        Self::around(Scale::Linear { step }, low, high)
    }

    /// Ticks at powers of `base`, which `label` turns into text. `values` must be above 0.
    pub fn logarithmic(
        values: impl Iterator<Item = f64>,
        base: f64,
        label: fn(f64) -> String,
    ) -> Self {
        let (low, high) = bounds(values);
        Self::around(Scale::Logarithmic { base, label }, low, high)
    }

    fn around(scale: Scale, low: f64, high: f64) -> Self {
        let first = (scale.position(low) + TOLERANCE).floor() as i64;
        let last = (scale.position(high) - TOLERANCE).ceil() as i64;
        // Equal values still need two ends: a score of 1 stays at the top, and one rank at the left.
        let ends = match scale {
            Scale::Linear { .. } => (first.min(last - 1), last),
            Scale::Logarithmic { .. } => (first, last.max(first + 1)),
        };
        Self { scale, ends }
    }

    /// How far along the axis `value` lies, from 0 to 1.
    pub(super) fn fraction(&self, value: f64) -> f64 {
        let (first, last) = self.ends;
        (self.scale.position(value) - first as f64) / (last - first) as f64
    }

    /// Each tick's value and label.
    pub(super) fn ticks(&self) -> Vec<(f64, String)> {
        let (first, last) = self.ends;
        match self.scale {
            Scale::Linear { step } => {
                let decimals = (-step.log10() - TOLERANCE).ceil().max(0.0) as usize;
                let values = (first..=last).map(|tick| tick as f64 * step);
                values.map(|value| (value, format!("{value:.decimals$}"))).collect()
            }
            Scale::Logarithmic { base, label } => {
                let stride = ((last - first) as f64 / MAX_STEPS).ceil() as usize;
                let values = (first..=last).step_by(stride).map(|power| base.powi(power as i32));
                values.map(|value| (value, label(value))).collect()
            }
        }
    }
}

impl Scale {
    fn position(self, value: f64) -> f64 {
        match self {
            Self::Linear { step } => value / step,
            Self::Logarithmic { base, .. } => value.log(base),
        }
    }
}

fn bounds(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> String {
        axis.ticks().into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round_and_enclose_the_values() {
        let linear = |values: &[f64]| Axis::linear(values.iter().copied());
        assert_eq!(labels(linear(&[0.87, 0.95, 1.0])), "0.85 0.90 0.95 1.00");
        assert_eq!(labels(linear(&[23.4, 41.0])), "20 25 30 35 40 45");
        assert_eq!(labels(linear(&[1.0])), "0.999 1.000");
        assert_eq!(linear(&[23.4, 41.0]).fraction(30.0), 0.4);

        let binary =
            |values: &[f64]| Axis::logarithmic(values.iter().copied(), 2.0, |v| v.to_string());
        assert_eq!(labels(binary(&[1.0, 3000.0])), "1 4 16 64 256 1024 4096");
        assert_eq!(labels(binary(&[1.0])), "1 2");
        assert!((binary(&[1.0, 3000.0]).fraction(8.0) - 0.25).abs() < TOLERANCE);
    }
}
