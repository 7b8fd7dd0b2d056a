//! A loader's position in its epochs, as a state machine that does no I/O.
//!
//! The cursor either waits at the start of the next iteration, or follows the iteration that
//! delivered last. What it is at is what a saved state holds.
//!
//! | event | the cursor then |
//! |---|---|
//! | an epoch is chosen, or a state is restored | waits there |
//! | an iteration begins | follows it, from the upcoming start |
//! | an iteration delivers a batch, or fails | follows it, and queues the start that was waiting |
//! | an iteration is dropped before its first batch | waits at that iteration's start |
//! | an iteration reaches its end | follows it, if the one that it followed was left halfway |

use super::mistake::Mistake;
use super::position::{Iteration, Origin, Position, Start, Status};

#[derive(Clone, Debug)]
enum Phase {
    Waiting(Start),
    Following { iteration: Iteration, status: Status, queued: Option<Start> },
}

#[derive(Clone, Debug)]
pub(crate) struct Cursor {
    phase: Phase,
    /// The steps in an epoch, for the ranks that have the most.
    steps: u64,
    next_id: u64,
    /// Iterations before this one were over other samples, so their positions mean nothing here.
    first_valid_id: u64,
}

impl Cursor {
    pub fn new(steps: u64) -> Self {
        let start = Start { is_chosen: true, ..Start::default() };
        Self { phase: Phase::Waiting(start), steps, next_id: 0, first_valid_id: 0 }
    }

    /// What a saved state holds.
    pub fn position(&self) -> &Position {
        match &self.phase {
            Phase::Waiting(start) => &start.position,
            Phase::Following { iteration, .. } => &iteration.position,
        }
    }

    /// Where the next iteration would start.
    pub fn upcoming(&self) -> Start {
        match self.resumable() {
            Some(start) if start.is_chosen || start.position.step < self.steps => start,
            Some(start) => Start::after(&start.position),
            None => Start::after(self.position()),
        }
    }

    /// Where the next batch is: in the iteration that is under way, or else in the next.
    pub fn next_batch(&self) -> Position {
        match self.running().cloned().unwrap_or_else(|| self.upcoming().position) {
            position if position.step < self.steps => position,
            position => Start::after(&position).position,
        }
    }

    /// Makes `epoch` the next. A restored or failed iteration of it keeps its position.
    pub fn choose(&mut self, epoch: u64) -> Option<Mistake> {
        let kept = self.resumable().filter(|start| start.position.epoch == epoch);
        let mistake = match kept {
            Some(_) => self.interrupted(),
            None => self.restored_before(epoch).or(self.interrupted()).or(self.sampled_restored()),
        };
        let start = kept.unwrap_or_else(|| Start::of(epoch));
        self.phase = Phase::Waiting(Start { is_chosen: true, ..start });
        mistake
    }

    /// Makes the next iteration leave out the steps of its epoch before `step`.
    pub fn skip_to(&mut self, step: u64) {
        let mut start = Start { is_chosen: true, ..self.upcoming() };
        if step > start.position.step {
            (start.position.step, start.position.is_reviewed) = (step.min(self.steps), false);
        }
        self.phase = Phase::Waiting(start);
    }

    pub fn restore(&mut self, position: Position) -> Option<Mistake> {
        let mistake = self.interrupted();
        self.phase = Phase::Waiting(Start { position, origin: Origin::Restored, is_chosen: false });
        mistake
    }

    /// Notes that epochs now have other samples, and `steps` steps.
    pub fn change_samples(&mut self, steps: u64) {
        (self.steps, self.first_valid_id) = (steps, self.next_id);
    }

    pub fn begin(&mut self, status: Status) -> (Iteration, Option<Mistake>) {
        let (Start { position, origin, .. }, mistake) = (self.upcoming(), self.sampled_restored());
        let iteration = Iteration { id: self.next_id, first_step: position.step, position, origin };
        self.next_id += 1;
        self.phase = Phase::Following { iteration: iteration.clone(), status, queued: None };
        (iteration, mistake)
    }

    /// Notes that `iteration` has delivered a batch, or failed to.
    pub fn follow(&mut self, iteration: &Iteration, status: Status) {
        if iteration.id >= self.first_valid_id {
            let queued = match &self.phase {
                Phase::Waiting(start) => Some(start.clone()),
                Phase::Following { queued, .. } => queued.clone(),
            };
            self.phase = Phase::Following { iteration: iteration.clone(), status, queued };
        }
    }

    /// Notes that `ended` was asked for a batch after its last. A `next(iter(loader))` during its
    /// last step then counts no more than one during any other.
    pub fn end(&mut self, ended: &Iteration) {
        if let Phase::Following { iteration, status: Status::Left, .. } = &self.phase
            && iteration.position.step < self.steps
        {
            self.follow(ended, Status::Left);
        }
    }

    /// Notes that the iterator of `left` is gone.
    pub fn leave(&mut self, left: &Iteration) {
        let Phase::Following { iteration, status, .. } = &mut self.phase else { return };
        match status {
            _ if iteration.id != left.id => {}
            Status::Starting => {
                let (position, origin) = (left.position.clone(), left.origin);
                self.phase = Phase::Waiting(Start { position, origin, is_chosen: false });
            }
            Status::Running => *status = Status::Left,
            Status::Failed | Status::Left => {}
        }
    }

    /// The start that is waiting, or else the batch that failed.
    fn resumable(&self) -> Option<Start> {
        match &self.phase {
            Phase::Waiting(start) | Phase::Following { queued: Some(start), .. } => {
                Some(start.clone())
            }
            Phase::Following { iteration, status: Status::Failed, .. } => {
                let position = iteration.position.clone();
                Some(Start { position, origin: Origin::Retry, is_chosen: true })
            }
            Phase::Following { .. } => None,
        }
    }

    /// The position of the followed iteration, if it has batches to come.
    fn running(&self) -> Option<&Position> {
        match &self.phase {
            Phase::Following { iteration, status: Status::Starting | Status::Running, .. } => {
                Some(&iteration.position).filter(|position| position.step < self.steps)
            }
            _ => None,
        }
    }

    fn interrupted(&self) -> Option<Mistake> {
        self.running().map(|position| Mistake::UnderRunningLoop(position.epoch))
    }

    /// The restored place that going to `epoch` would lose: one in the middle of an epoch, or any
    /// if the caller counts from 0 again.
    fn restored_before(&self, epoch: u64) -> Option<Mistake> {
        let Position { epoch: restored, step, .. } =
            self.resumable().filter(|start| start.origin == Origin::Restored)?.position;
        let is_lost = epoch == 0 || (1..self.steps).contains(&step);
        is_lost.then_some(Mistake::DiscardsRestored((restored, step)))
    }

    /// The restored place from which just one batch was taken, as by `next(iter(loader))`.
    fn sampled_restored(&self) -> Option<Mistake> {
        let Phase::Following { iteration, status: Status::Running | Status::Left, queued: None } =
            &self.phase
        else {
            return None;
        };
        let Iteration { position: Position { epoch, step, .. }, origin, first_step, .. } =
            iteration;
        let is_lost = *first_step > 0 && *step < self.steps && *step == first_step + 1;
        (is_lost && *origin == Origin::Restored)
            .then_some(Mistake::DiscardsRestored((*epoch, *first_step)))
    }
}
