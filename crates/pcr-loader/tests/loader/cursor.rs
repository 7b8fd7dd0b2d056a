//! The loader's position under any sequence of calls, against a model that is only the rules.

use std::task::Poll;
use std::time::Duration;

use pcr_loader::{Batch, Builder, Epoch, Loader, Order, Policy, State};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::fixture::{builder, dataset, first_epoch, seen, steps};

const STEPS: u64 = 3;
const ITERATORS: usize = 3;
const MAX_CALLS: usize = 40;

type Place = (u64, u64);

#[derive(Clone, Copy, Debug)]
enum Call {
    Iter(usize),
    NextEpoch(usize),
    Next(usize),
    /// The batch does not reach the caller, who drops the iterator.
    Fail(usize),
    Drop(usize),
    SetEpoch(u64),
    Peek,
    Save,
    Load,
    /// A new process loads the current state.
    Restart,
}

fn calls() -> impl Strategy<Value = Vec<Call>> {
    let slot = || 0..ITERATORS;
    let call = prop_oneof![
        4 => slot().prop_map(Call::Iter),
        1 => slot().prop_map(Call::NextEpoch),
        12 => slot().prop_map(Call::Next),
        1 => slot().prop_map(Call::Fail),
        1 => slot().prop_map(Call::Drop),
        2 => (0..3u64).prop_map(Call::SetEpoch),
        4 => prop::sample::select(&[Call::Peek, Call::Save, Call::Load, Call::Restart]),
    ];
    prop::collection::vec(call, 0..MAX_CALLS)
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Slot {
    #[default]
    Empty,
    NotBegun,
    At(Place),
    Exhausted,
}

#[derive(Default)]
struct Model {
    /// What a state holds.
    saved: Place,
    /// The place that was set or restored or that failed, and where the next iteration then starts.
    planned: Option<(Place, Place)>,
    /// Whether `planned` comes from a failure, which any later delivery makes moot.
    has_failed: bool,
    /// The iterator that moved `saved` last, while it exists.
    mover: Option<usize>,
    /// Whether that iterator was dropped in the middle of its epoch.
    was_left: bool,
    slots: [Slot; ITERATORS],
}

impl Model {
    fn at(place: Place) -> Self {
        let mut model = Self::default();
        model.plan(place, if place.1 == STEPS { (place.0 + 1, 0) } else { place });
        model
    }

    fn upcoming(&self) -> Place {
        self.planned.map_or((self.saved.0 + 1, 0), |(_, start)| start)
    }

    fn next_batch(&self) -> Place {
        let is_running = self.mover.is_some() && self.saved.1 < STEPS;
        let (epoch, step) = if is_running { self.saved } else { self.upcoming() };
        if step < STEPS { (epoch, step) } else { (epoch + 1, 0) }
    }

    fn plan(&mut self, place: Place, start: Place) {
        (self.saved, self.planned) = (place, Some((place, start)));
        (self.mover, self.has_failed, self.was_left) = (None, false, false);
    }

    fn set_epoch(&mut self, epoch: u64) {
        let kept = self.planned.map(|(place, _)| place).filter(|place| place.0 == epoch);
        let place = kept.unwrap_or((epoch, 0));
        self.plan(place, place);
    }

    fn follow(&mut self, slot: Option<usize>, place: Place) {
        self.planned = self.planned.filter(|_| !self.has_failed);
        (self.saved, self.mover, self.has_failed, self.was_left) = (place, slot, false, false);
    }

    fn begin(&mut self, slot: usize) {
        let start = self.upcoming();
        self.slots[slot] = if start.1 < STEPS { Slot::At(start) } else { Slot::Exhausted };
        self.planned = None;
        self.follow(Some(slot), start);
    }

    /// The place of the batch that the iterator is to give.
    fn ask(&mut self, slot: usize) -> Option<Place> {
        if self.slots[slot] == Slot::NotBegun {
            self.begin(slot);
        }
        let Slot::At(place) = self.slots[slot] else { return None };
        if place.1 == STEPS {
            self.slots[slot] = Slot::Exhausted;
            if self.was_left {
                self.follow(None, place);
            }
        }
        Some(place).filter(|place| place.1 < STEPS)
    }

    fn deliver(&mut self, slot: usize, (epoch, step): Place) {
        self.slots[slot] = Slot::At((epoch, step + 1));
        self.follow(Some(slot), (epoch, step + 1));
    }

    fn fail(&mut self, place: Place) {
        self.follow(None, place);
        self.has_failed = self.planned.is_none();
        self.planned.get_or_insert((place, place));
    }

    fn replace(&mut self, slot: usize, with: Slot) {
        if self.mover == Some(slot) {
            (self.mover, self.was_left) = (None, self.saved.1 < STEPS);
        }
        self.slots[slot] = with;
    }
}

fn place_of(state: &State) -> Place {
    (state.epoch(), state.step())
}

/// Makes the calls of a real loader and of the model, and compares them after each.
fn compare(builder: &Builder, ids: &[Vec<Vec<u64>>], calls: &[Call]) {
    let check = |batch: Option<Batch>, place: Option<Place>| {
        let expected = place.map(|(e, s)| (e, s, ids[e as usize][s as usize].clone()));
        assert_eq!(
            batch.map(|batch| (batch.epoch(), batch.step(), batch.ids().to_vec())),
            expected
        );
    };
    let (mut loader, mut model) = (builder.clone().build().unwrap(), Model::at((0, 0)));
    let (mut iterators, mut checkpoint) = (<[Option<Epoch>; ITERATORS]>::default(), loader.state());
    for &call in calls {
        if let Call::Iter(slot) | Call::NextEpoch(slot) | Call::Drop(slot) = call {
            iterators[slot] = None;
            model.replace(slot, Slot::Empty);
        }
        match call {
            Call::Iter(slot) => {
                iterators[slot] = Some(loader.iter());
                model.replace(slot, Slot::NotBegun);
            }
            Call::NextEpoch(slot) => {
                iterators[slot] = Some(loader.next_epoch());
                model.begin(slot);
            }
            Call::Next(slot) => {
                let place = model.ask(slot);
                check(iterators[slot].as_mut().and_then(|e| e.next()).map(Result::unwrap), place);
                place.inspect(|&place| model.deliver(slot, place));
            }
            Call::Fail(slot) => {
                if let Some(mut epoch) = iterators[slot].take()
                    && let Poll::Ready(Some(_)) = epoch.next_uncounted(Duration::MAX)
                {
                    epoch.count_failure();
                }
                model.ask(slot).inspect(|&place| model.fail(place));
                model.replace(slot, Slot::Empty);
            }
            Call::Drop(_) => {}
            Call::SetEpoch(epoch) => {
                loader.set_epoch(epoch);
                model.set_epoch(epoch);
            }
            Call::Peek => check(loader.peek().unwrap(), Some(model.next_batch())),
            Call::Save => checkpoint = loader.state(),
            Call::Load => {
                loader.load_state(&checkpoint).unwrap();
                model = Model { slots: model.slots, ..Model::at(place_of(&checkpoint)) };
            }
            Call::Restart => {
                let state = State::from_json(&loader.state().to_json()).unwrap();
                (loader, iterators) = (builder.clone().build().unwrap(), Default::default());
                loader.load_state(&state).unwrap();
                model = Model::at(model.saved);
            }
        }
        assert_eq!(place_of(&loader.state()), model.saved);
        assert_eq!(loader.upcoming_epoch(), model.upcoming().0);
    }
}

#[test]
fn any_calls_move_the_position_as_the_rules_say() {
    let (data, longer) = (dataset(14), dataset(22));
    for (builder, cases) in [
        (builder(&data), 200),
        (builder(&data).order(Order::Streaming).window(100_000), 30),
        (builder(&longer).steps_per_epoch(STEPS), 30),
    ] {
        let builder = builder.decode(false).level(1.into()).threads(1);
        let mut whole = builder.clone().steps_per_epoch(u64::MAX).build().unwrap();
        let ids: Vec<Vec<_>> = (0..MAX_CALLS as u64)
            .map(|epoch| whole.epoch(epoch).map(|batch| batch.unwrap().ids().to_vec()).collect())
            .collect();
        let rng_seed = RngSeed::Fixed(1);
        let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new(config).run(&calls(), |calls| {
            compare(&builder, &ids, &calls);
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn an_iterator_that_is_dropped_while_it_waits_for_its_first_batch_uses_nothing_up() {
    let data = dataset(14);
    let mut loader = builder(&data).bandwidth(1.try_into().unwrap()).build().unwrap();
    assert!(loader.iter().next_timeout(Duration::ZERO).is_pending());
    assert_eq!(loader.upcoming_epoch(), 0);
}

#[test]
fn a_peek_has_the_pixels_of_the_next_batch_and_leaves_no_trace() {
    let data = dataset(8);
    let schedule = Policy::schedule([(0, 2.into()), (1, 4.into())]);
    let mut loader = builder(&data).policy(schedule).build().unwrap();
    loader.epoch(0).count();
    let (state, images) = (loader.state(), loader.stats().images);
    let peeked = seen(&loader.peek().unwrap().unwrap());
    drop(loader.iter());
    assert_eq!((loader.state(), loader.stats().images), (state, images));
    assert_eq!((peeked[0].level, &peeked), (4, &steps(loader.iter())[0]));
}

#[test]
fn a_batch_that_was_seen_early_is_replaced_after_a_change_of_level() {
    let data = dataset(14);
    let mut loader = builder(&data).build().unwrap();
    let mut epoch = loader.epoch(0);
    let look = |epoch: &mut Epoch| std::iter::repeat_with(|| epoch.look_ahead()).flatten().next();
    let first = look(&mut epoch).unwrap();
    assert!(matches!(epoch.next_uncounted(Duration::MAX), Poll::Ready(Some(Ok(None)))));
    epoch.count_delivery(first.len());
    assert_eq!((look(&mut epoch).unwrap().step(), loader.state().step()), (1, 1));
    loader.set_level(2.into()).unwrap();
    assert_eq!(steps(epoch), first_epoch(builder(&data).level(2.into()))[1..]);
}

#[test]
fn a_state_keeps_only_the_latest_choices() {
    let data = dataset(8);
    let build = || -> Loader { builder(&data).build().unwrap() };
    let mut loader = build();
    for epoch in 0..1000 {
        loader.set_epoch(epoch);
        loader.set_level((epoch as u8 % 2 + 1).into()).unwrap();
    }
    let json = loader.state().to_json();
    assert!(loader.choices().len() == 1000 && json.len() < 10_000, "{}", json.len());
    let mut resumed = build();
    resumed.load_state(&State::from_json(&json).unwrap()).unwrap();
    assert_eq!((resumed.level(), resumed.choices()[0].epoch), (2, 744));
    let error = resumed.set_policy(Policy::replay(resumed.choices())).unwrap_err();
    assert!(error.to_string().contains("keeps only the latest"), "{error}");
}
