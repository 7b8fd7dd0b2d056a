//! Masks of a block's coefficients, a bit at a time.

use pcr_simd::{LoopedDeposit, Masks, Plain};

use crate::support::{edges, on_each_back_end, scattered};

fn mask(test: impl Fn(usize) -> bool) -> u64 {
    (0..64).map(|k| u64::from(test(k)) << k).sum()
}

fn check(masks: impl Masks) {
    let has = |mask: u64, k: usize| mask >> k & 1 == 1;
    let values: Vec<i16> = edges(16).map(|value| value as i16).collect();
    for block in values.windows(64) {
        let block: [i16; 64] = block.try_into().unwrap();
        assert_eq!(masks.negative(&block), mask(|k| block[k] < 0));
        for bits in (0..16).flat_map(|bit| [1 << bit, u16::MAX << bit]) {
            let expected = mask(|k| block[k].unsigned_abs() & bits != 0);
            assert_eq!(masks.magnitude_has(&block, bits), expected);
        }
    }

    let densities = |bits: u64| [bits, bits & bits << 7 & bits >> 9, bits | bits << 7, bits >> 40];
    let some = [0, 1, 1 << 63, u64::MAX].into_iter().chain(scattered().flat_map(densities));
    for (set, bits) in some.zip(scattered().skip(999)).take(200) {
        let places: Vec<usize> = (0..64).filter(|&k| has(set, k)).collect();
        for n in (0..64).chain((set != u64::MAX).then_some(127)) {
            assert_eq!(masks.nth_bit(set, n), places.get(n).map_or(0, |k| 1 << k));
        }
        let spread = mask(|k| places.binary_search(&k).is_ok_and(|n| has(bits, n)));
        assert_eq!(masks.deposit(bits, set), spread);
        assert_eq!(
            masks.extract(bits, set),
            mask(|n| places.get(n).is_some_and(|&k| has(bits, k)))
        );
    }
}

#[test]
fn plain_masks() {
    check(Plain);
}

on_each_back_end!(
    fn vector_masks(s: S) {
        check(s);
        check(LoopedDeposit(s));
    }
);
