//! The first batch under `BySupply` on a slow link.

use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use pcr_loader::{BySupply, Order, Policy};

use crate::fixture::{builder, steps};
use crate::mixed::dataset;

#[test]
fn a_slow_link_starts_at_the_floor_and_the_start_can_be_replayed() {
    let data = dataset();
    for order in [Order::Global, Order::Streaming] {
        // A batch takes about two seconds at `full`, and a tenth of that at level 1.
        let builder = builder(&data).batch_size(96).order(order);
        let votes = Arc::new(Mutex::new(Vec::new()));
        let (auto, posted) = (BySupply::default().floor(1.into()), votes.clone());
        let slow = builder.clone().policy(auto).bandwidth(80_000.try_into().unwrap());
        let agreed = slow.agreement(move |vote| {
            posted.lock().unwrap().push((vote.step, vote.level));
            Ok(vote.level)
        });
        let mut loader = agreed.build().unwrap();
        let mut epoch = loader.epoch(0);
        assert!(matches!(epoch.next_timeout(Duration::ZERO), Poll::Pending));
        let seen = steps(epoch);
        assert_eq!((seen[0][0].level, &*votes.lock().unwrap()), (1, &vec![(0, 1)]));
        assert!(loader.choices()[1].reason.starts_with("the first batch"));
        let mut replay = builder.policy(Policy::replay(loader.choices())).build().unwrap();
        assert_eq!(steps(replay.epoch(0)), seen);
    }
}
