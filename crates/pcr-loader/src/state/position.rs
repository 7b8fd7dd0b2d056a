//! The positions and iterations that the cursor keeps track of.

use crate::plan::Split;

/// Before one step of one epoch.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Position {
    pub epoch: u64,
    pub step: u64,
    /// How a restored epoch was shared among ranks. It is empty if these ranks began the epoch.
    pub splits: Vec<Split>,
    /// Whether the policy has had its say before this step, which it must have once on every rank.
    pub is_reviewed: bool,
}

/// Why an iteration starts where it does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Origin {
    #[default]
    NewEpoch,
    Restored,
    Retry,
}

/// Where an iteration will start.
#[derive(Clone, Debug, Default)]
pub(crate) struct Start {
    pub position: Position,
    pub origin: Origin,
    /// A chosen epoch is iterated even if it has no steps left. Any other gives way to the next.
    pub(super) is_chosen: bool,
}

/// One pass over the loader. Its iterator moves it, and tells the cursor.
#[derive(Clone, Debug, Default)]
pub(crate) struct Iteration {
    pub(super) id: u64,
    pub position: Position,
    pub origin: Origin,
    pub(super) first_step: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Status {
    /// Its first batch has been asked for, and not delivered.
    Starting,
    Running,
    /// The caller got an error in place of the batch at its position.
    Failed,
    /// Its iterator is gone.
    Left,
}

impl Start {
    pub(super) fn of(epoch: u64) -> Self {
        Self { position: Position { epoch, ..Position::default() }, ..Self::default() }
    }

    pub(super) fn after(position: &Position) -> Self {
        Self::of(position.epoch.wrapping_add(1))
    }
}
