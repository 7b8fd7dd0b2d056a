//! What can be told of a step without drawing it: whether it is valid, and the size that it leaves.

use crate::draw::{Size, size_set_by};
use crate::error::Result;
use crate::steps::check;
use crate::steps::step::{Node, Role, Rule, Step, Zoom};

impl Step {
    pub(crate) fn check(&self) -> Result<()> {
        let (rule, steps) = match &self.0 {
            Node::Fixed(op) => return check::op(op),
            Node::Drawn(leaf) => return leaf.check(),
            Node::Group(rule, steps) => (rule, steps),
        };
        steps.iter().try_for_each(Self::check)?;
        let may_precede = |first: usize, second: usize| match rule {
            Rule::All | Rule::AllOrNone(_) => first < second,
            Rule::Any => false,
            Rule::Weighted { count, .. } => *count > 1 && first != second,
        };
        for first in (0..steps.len()).filter(|&index| steps[index].has(Role::Erases)) {
            let changes = |step: &Self| step.has(Role::ChangesPixels) || step.has(Role::ReadsBoxes);
            let is_last = !(0..steps.len()).any(|i| may_precede(first, i) && changes(&steps[i]));
            let problem = || "it acts on the normalised output, so no other step may follow".into();
            check::require(is_last, "erasing", problem)?;
        }
        match rule {
            Rule::All => Ok(()),
            Rule::AllOrNone(probability) => check::value("probability", *probability, check::UNIT),
            Rule::Any => check::require(!steps.is_empty(), "choice", || "it has no steps".into()),
            Rule::Weighted { weights, count } => {
                weights.iter().try_for_each(|&w| check::value("weight", w, check::NOT_NEGATIVE))?;
                let possible = weights.iter().filter(|&&weight| weight > 0.0).count();
                let problem = || format!("it takes {count} steps, but {possible} have a weight");
                check::require(*count <= possible, "choice", problem)
            }
        }
    }

    /// Whether it holds a step with this role.
    pub(super) fn has(&self, role: Role) -> bool {
        match &self.0 {
            Node::Fixed(_) => role == Role::ChangesPixels,
            Node::Drawn(leaf) => leaf.role() == role,
            Node::Group(_, steps) => steps.iter().any(|step| step.has(role)),
        }
    }

    pub(super) fn output_size(&self, input: Option<Size>) -> Option<Size> {
        let (rule, steps) = match &self.0 {
            Node::Fixed(op) => return size_set_by(op).or(input),
            Node::Drawn(leaf) => return leaf.output_size(input),
            Node::Group(rule, steps) => (rule, steps),
        };
        let after_all = || steps.iter().fold(input, |size, step| step.output_size(size));
        let after_any = |input| {
            let sizes = steps.iter().map(|step| step.output_size(input));
            sizes.reduce(|a, b| a.filter(|_| a == b)).unwrap_or(input)
        };
        match rule {
            Rule::All | Rule::AllOrNone(1.0) => after_all(),
            Rule::AllOrNone(0.0) => input,
            Rule::AllOrNone(_) => after_all().filter(|&size| Some(size) == input),
            Rule::Any => after_any(input),
            Rule::Weighted { count, .. } if *count < steps.len() => {
                (0..*count).fold(input, |size, _| after_any(size))
            }
            // In any order, the size is settled if some step sets it and none then changes it.
            Rule::Weighted { .. } => {
                let size = steps.iter().find_map(|step| step.output_size(None)).or(input);
                size.filter(|_| after_any(size) == size)
            }
        }
    }

    pub(super) fn zoomed(&self, zoom: &mut Zoom) -> Self {
        match &self.0 {
            Node::Fixed(_) => self.clone(),
            Node::Drawn(leaf) => leaf.zoomed(zoom).unwrap_or_else(|| self.clone()),
            Node::Group(rule, steps) => {
                let is_choice = matches!(rule, Rule::Any | Rule::Weighted { count: 1, .. });
                let before = *zoom;
                let zoomed = |step: &Self| {
                    let mut branch = if is_choice { before } else { *zoom };
                    let step = step.zoomed(&mut branch);
                    zoom.has_resized |= branch.has_resized;
                    step
                };
                Self::group(rule.clone(), steps.iter().map(zoomed))
            }
        }
    }
}
