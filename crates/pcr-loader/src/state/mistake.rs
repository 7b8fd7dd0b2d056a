//! Moves of the cursor that get a warning.

use std::fmt;

use crate::level::Place;

/// What the caller probably did not mean to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mistake {
    /// It moved the cursor under a loop over this epoch.
    UnderRunningLoop(u64),
    /// It will not resume from this restored place.
    DiscardsRestored(Place),
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnderRunningLoop(epoch) => write!(
                f,
                "a running loop over epoch {epoch} will not follow this: `set_epoch` and loading a \
                 state apply to the next iteration. End that loop, or drop its iterator, first"
            ),
            Self::DiscardsRestored((epoch, step)) => write!(
                f,
                "the restored position (epoch {epoch}, step {step}) is being thrown away. To resume \
                 from it, count epochs from `upcoming_epoch`, and look at a batch only with `peek`"
            ),
        }
    }
}
