//! Ways to choose the level while training: readings in, decisions out.

mod choice;
mod gradient;
mod loss;
mod mixture;
mod policy;
mod rule;
mod start;
mod supply;
#[cfg(test)]
mod supply_tests;

pub use choice::Choice;
pub(crate) use choice::{Place, Verdict};
pub use gradient::{ByGradient, cosine};
pub use loss::ByLoss;
pub(crate) use mixture::Mixture;
pub use policy::Policy;
pub(crate) use rule::Rule;
pub(crate) use start::Start;
pub use supply::{BySupply, Vote};
pub(crate) use supply::{Gauge, Reading, Traffic};
