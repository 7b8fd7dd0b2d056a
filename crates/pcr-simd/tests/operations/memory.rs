//! Loads, stores and gathers, up to and past the end of a slice.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pcr_simd::{Aligned, stream};

use crate::support::{assert_holds, check, edges, on_each_back_end};

fn counting() -> Vec<u8> {
    (1..=255).collect()
}

on_each_back_end!(
    fn loads(s: S) {
        let bytes = counting();
        assert_holds(s, s.load(&bytes[3..][..S::BYTES]), 4u8..);
        assert_holds(s, s.repeat(&bytes[3..19]), (4u8..20).cycle());
        assert_holds(s, s.load_groups(&bytes, 21), (0..4).flat_map(|g| 21 * g + 1..21 * g + 17u8));
        assert_holds(s, s.load_widened(&bytes[200..][..S::BYTES / 4]), 201i32..);
    }
);

on_each_back_end!(
    fn stores(s: S) {
        let bytes = counting();
        let (mut found, mut expected) = ([0; 128], [0; 128]);
        s.store_groups(&mut found, 21, s.load(&bytes));
        (0..S::BYTES).for_each(|i| expected[i / 16 * 21 + i % 16] = bytes[i]);
        assert_eq!(found, expected);

        let (mut found, mut expected) = ([0; 128], [0; 128]);
        s.store_halves(&mut found, 37, s.load(&bytes));
        (0..S::BYTES).for_each(|i| expected[i / 8 % 2 * 37 + i / 16 * 8 + i % 8] = bytes[i]);
        assert_eq!(found, expected);

        for start in [0, 1] {
            let mut found = Aligned::<u8>::default();
            found.set_len(start + 128);
            stream(s, &mut found[start..], true, |sink| {
                bytes[..128].chunks(S::BYTES).for_each(|bytes| sink.push(s.load(bytes)));
            });
            assert_eq!(found[start..], bytes[..128]);
        }
    }
);

on_each_back_end!(
    fn gathers_clamp_their_indices(s: S) {
        let indices: &[u32] = &edges(32).chain(240..256).map(|at| at as u32).collect::<Vec<_>>();
        let (bytes, words) = (counting(), (0..250).map(|at| at * -1001).collect::<Vec<i32>>());
        check(s, indices, &|s, at, _| s.gather32(&words, at), &|at, _| words[at.min(249) as usize]);
        for word in 0..2 {
            check(s, indices, &|s, at, _| s.gather_words(&bytes, at)[word], &|at, _| {
                u32::from_be_bytes(*bytes[at.min(247) as usize + 4 * word..].first_chunk().unwrap())
            });
        }
        for starts in bytemuck::cast_slice::<u32, i32>(indices).windows(16) {
            for (row, v) in s.load_patches::<3>(&words, starts, 10).into_iter().enumerate() {
                let patch =
                    |&start: &i32| &words[(start as u32).min(226) as usize + 10 * row..][..4];
                assert_holds(s, v, starts.iter().step_by(4).flat_map(patch).copied());
            }
        }
    }
);

on_each_back_end!(
    fn a_slice_that_is_too_short_panics(s: S) {
        let (zero, groups) = (s.splat32(0), 20 * (S::GROUPS - 1) + 16);
        let needs = |len: usize, operation: &dyn Fn(&mut [u8])| {
            operation(&mut vec![0; len]);
            assert!(catch_unwind(AssertUnwindSafe(|| operation(&mut vec![0; len - 1]))).is_err());
        };
        needs(S::BYTES, &|bytes| _ = s.load(bytes));
        needs(S::BYTES, &|bytes| s.store(bytes, zero));
        needs(16, &|bytes| _ = s.repeat(bytes));
        needs(groups, &|bytes| _ = s.load_groups(bytes, 20));
        needs(groups, &|bytes| s.store_groups(bytes, 20, zero));
        needs(40 + S::BYTES / 2, &|bytes| s.store_halves(bytes, 40, zero));
        needs(S::BYTES / 4, &|bytes| _ = s.load_widened(bytes));
        needs(8, &|bytes| _ = s.gather_words(bytes, zero));
        needs(1, &|bytes| _ = s.gather32(&vec![0; bytes.len()], zero));
        needs(24, &|bytes| _ = s.load_patches::<3>(&vec![0; bytes.len()], &[0; 16], 10));
    }
);
