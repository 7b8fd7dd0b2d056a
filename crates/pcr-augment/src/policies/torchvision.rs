//! torchvision's three policies.

use std::iter::repeat_n;

use crate::error::Result;
use crate::op::Interpolation;
use crate::policies::learned::{AutoAugmentPolicy, Entry};
use crate::policies::operation::{Kind, Operation, Space};
use crate::steps::step::Step;

macro_rules! shared_options {
    () => {
        /// How geometric operations sample. The default is the nearest pixel.
        pub fn interpolation(mut self, interpolation: Interpolation) -> Self {
            self.space.interpolation = interpolation;
            self
        }

        /// The colour outside the image. The default is black.
        pub fn fill(mut self, fill: [u8; 3]) -> Self {
            self.space.fill = Some(fill);
            self
        }

        /// Follows torchvision's v1, some of whose solarising thresholds are one below v2's.
        pub fn v1(mut self, is_v1: bool) -> Self {
            self.space.is_v1 = is_v1;
            self
        }
    };
}

fn any_operation(bin: Option<u32>, space: Space) -> Step {
    Step::choice(Kind::DRAWN.map(|kind| Operation { kind, bin, space }))
}

/// torchvision's `TrivialAugmentWide`: one of 14 operations, at a random magnitude.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct TrivialAugmentWide {
    space: Space,
}

impl Default for TrivialAugmentWide {
    fn default() -> Self {
        Self { space: Space::new(31, true) }
    }
}

impl TrivialAugmentWide {
    /// The policy with torchvision's defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many magnitudes there are. The default is 31.
    pub fn magnitude_bins(self, bins: u32) -> Self {
        Self { space: Space { bins, ..self.space } }
    }

    shared_options!();
}

impl From<TrivialAugmentWide> for Step {
    fn from(policy: TrivialAugmentWide) -> Self {
        any_operation(None, policy.space)
    }
}

/// torchvision's `RandAugment`: several of 14 operations, all at one magnitude.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct RandAugment {
    operations: u8,
    magnitude: u32,
    space: Space,
}

impl RandAugment {
    /// Applies this many operations at this magnitude. torchvision's defaults are 2 and 9.
    pub fn new(operations: u8, magnitude: u32) -> Self {
        Self { operations, magnitude, space: Space::new(31, false) }
    }

    /// How many magnitudes there are. The default is 31, so the highest is 30.
    pub fn magnitude_bins(self, bins: u32) -> Self {
        Self { space: Space { bins, ..self.space }, ..self }
    }

    shared_options!();
}

impl From<RandAugment> for Step {
    fn from(RandAugment { operations, magnitude, space }: RandAugment) -> Self {
        Self::sequence(repeat_n(any_operation(Some(magnitude), space), operations.into()))
    }
}

/// torchvision's `AutoAugment`: one sub-policy, whose operations each have a probability.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct AutoAugment {
    sub_policies: Vec<Vec<Entry>>,
    space: Space,
}

impl AutoAugment {
    /// One of the published policies.
    pub fn new(policy: AutoAugmentPolicy) -> Self {
        let sub_policies = policy.sub_policies().iter().map(|entries| entries.to_vec()).collect();
        Self { sub_policies, space: Space::new(10, false) }
    }

    /// A policy of your own. Each entry is torchvision's name for an operation, such as `ShearX`,
    /// its probability, and its magnitude from 0 to 9.
    pub fn custom(sub_policies: &[Vec<(impl AsRef<str>, f64, u32)>]) -> Result<Self> {
        let entry = |(name, probability, bin): &(_, f64, u32)| {
            Ok((Kind::named(AsRef::<str>::as_ref(name))?, *probability, *bin))
        };
        let sub_policies = sub_policies.iter().map(|entries| entries.iter().map(entry).collect());
        Ok(Self {
            sub_policies: sub_policies.collect::<Result<_>>()?,
            space: Space::new(10, false),
        })
    }

    shared_options!();
}

impl From<AutoAugment> for Step {
    fn from(AutoAugment { sub_policies, space }: AutoAugment) -> Self {
        let step = |(kind, probability, bin): Entry| {
            Self::from(Operation { kind, bin: Some(bin), space }).with_probability(probability)
        };
        let sub_policy = |entries: Vec<Entry>| Self::sequence(entries.into_iter().map(step));
        Self::choice(sub_policies.into_iter().map(sub_policy))
    }
}
