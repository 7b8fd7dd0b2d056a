//! Operations from registers to a register.

use std::iter::repeat;

use half::f16;

use crate::support::{
    assert_holds, check, check_groups, check_vectors, edges, elements, on_each_back_end,
};

fn zip<T: Copy>(a: &[T], b: &[T], half: usize) -> Vec<T> {
    (0..a.len() / 2).map(|i| half * a.len() / 2 + i).flat_map(|i| [a[i], b[i]]).collect()
}

on_each_back_end!(
    fn bytes(s: S) {
        let values: &[u8] = &(0..=255u8).map(|byte| byte.wrapping_mul(37)).collect::<Vec<_>>();
        check(s, values, &S::and, &|a, b| a & b);
        check(s, values, &S::or, &|a, b| a | b);
        check(s, values, &S::xor, &|a, b| a ^ b);
        check(s, values, &S::and_not, &|a, b| !a & b);
        check(s, values, &S::sub8, &u8::wrapping_sub);
        check(s, values, &|s, a, b| s.select8(a, b, s.splat8(7)), &|a, b| {
            if a < 128 { 7 } else { b }
        });
        let halved =
            |s: S, b| s.or(s.and(b, s.splat8(0x3F)), s.select8(b, s.splat8(0xC0), s.splat8(0)));
        check_groups(s, values, &|s, a, b| s.dot8(a, halved(s, b)), &|a, b| {
            let at =
                |i: usize| i16::from(a[i]) * (i16::from(b[i] & 0x3F) - i16::from(b[i] >> 7) * 64);
            (0..8).map(|i| at(2 * i) + at(2 * i + 1)).collect()
        });
        assert_holds(s, s.dot8(s.splat8(255), s.splat16(0x80)), repeat(-128 * 255i16));
        for bit in 0..8 * S::BYTES {
            let mut bytes = [0u8; 64];
            bytes[bit / 8] = 1 << (bit % 8);
            assert!(!s.is_zero(s.load(&bytes)), "bit {bit}");
            let others = u64::MAX >> (64 - S::BYTES) ^ 1 << (bit / 8);
            assert_eq!(s.equal_bytes(s.load(&bytes), s.splat8(0)), others);
        }
        assert!(s.is_zero(s.splat8(0)));
        check_groups(s, values, &S::zip_low8, &|a, b| zip(a, b, 0));
        check_groups(s, values, &S::zip_high8, &|a, b| zip(a, b, 1));
        check_groups(s, values, &S::shuffle8, &|a, b| {
            b.iter().map(|&at| if at < 128 { a[usize::from(at % 16)] } else { 0 }).collect()
        });
    }
);

on_each_back_end!(
    fn integers_of_16_bits(s: S) {
        let values: &[i16] = &edges(16).map(|value| value as i16).collect::<Vec<_>>();
        let product = |a: i16, b: i16| i32::from(a) * i32::from(b);
        check(s, values, &S::add16, &i16::wrapping_add);
        check(s, values, &S::sub16, &i16::wrapping_sub);
        check(s, values, &S::mul16, &i16::wrapping_mul);
        check(s, values, &S::min16, &i16::min);
        check(s, values, &S::max16, &i16::max);
        check(s, values, &S::greater16, &|a, b| -i16::from(a > b));
        check(s, values, &S::mul_high16, &|a, b| {
            ((a as u16 as u32 * b as u16 as u32) >> 16) as u16
        });
        check(s, values, &|s, a, b| s.mul_round16(a, s.max16(b, s.splat16(-32767))), &|a, b| {
            ((product(a, b.max(-32767)) + (1 << 14)) >> 15) as i16
        });
        check_groups(s, values, &S::dot16, &|a, b| {
            let at = |i: usize| product(a[i], b[i]);
            (0..4).map(|i| at(2 * i).wrapping_add(at(2 * i + 1))).collect()
        });
        check_groups(s, values, &S::zip_low16, &|a, b| zip(a, b, 0));
        check_groups(s, values, &S::zip_high16, &|a, b| zip(a, b, 1));
        check_groups(s, values, &S::pack_u8, &|a, b| {
            a.iter().chain(b).map(|&value| value.clamp(0, 255) as u8).collect()
        });
        for by in 0..16 {
            check(s, &values[32..96], &|s, a, _| s.shr16(a, by), &|a, _| a as u16 >> by);
            check(s, &values[32..96], &|s, a, _| s.sar16(a, by), &|a, _| a >> by);
        }
        for bits in edges(32) {
            assert_holds(s, s.expand16(bits as u32), (0..32).map(|k| -((bits >> k & 1) as i16)));
        }
        assert_holds(s, s.splat_pair(-2, 3), repeat([-2i16, 3]));
    }
);

on_each_back_end!(
    fn integers_of_32_bits(s: S) {
        let values: &[i32] = &edges(32).chain(0..48).collect::<Vec<_>>();
        check(s, values, &S::add32, &i32::wrapping_add);
        check(s, values, &S::sub32, &i32::wrapping_sub);
        check(s, values, &S::max32, &i32::max);
        check(s, values, &S::shl32_each, &|a, by| a.unbounded_shl(by as u32));
        check(s, values, &S::shr32_each, &|a, by| (a as u32).unbounded_shr(by as u32));
        check_groups(s, values, &S::zip_low32, &|a, b| zip(a, b, 0));
        check_groups(s, values, &S::zip_high32, &|a, b| zip(a, b, 1));
        check_groups(s, values, &S::pack_i16, &|a, b| {
            a.iter().chain(b).map(|&value| value.clamp(-32768, 32767) as i16).collect()
        });
        check_vectors(s, values, &S::high_halves, &|a, b| {
            a.iter().chain(b).map(|value| (value >> 16) as i16).collect()
        });
        for by in 0..32 {
            check(s, &values[112..144], &|s, a, _| s.shl32(a, by), &|a, _| a << by);
            check(s, &values[112..144], &|s, a, _| s.shr32(a, by), &|a, _| a as u32 >> by);
            check(s, &values[112..144], &|s, a, _| s.sar32(a, by), &|a, _| a >> by);
        }

        let between = |a, b| s.both(s.greater32(a, b), s.greater32(s.splat32(1000), a));
        let is_between = |a: i32, b: i32| a > b && a < 1000;
        check(s, values, &|s, a, b| s.select32(between(a, b), a, b), &|a, b| {
            if is_between(a, b) { a } else { b }
        });
        check_vectors(
            s,
            values,
            &|s, a, b| s.splat32(s.flag_bits(between(a, b)) as i32),
            &|a, b| {
                vec![
                    (0..a.len()).map(|i| i32::from(is_between(a[i], b[i])) << i).sum::<i32>();
                    a.len()
                ]
            },
        );
        check(s, values, &|s, a, _| s.to_f32(a), &|a, _| a as f32);
    }
);

on_each_back_end!(
    fn floats(s: S) {
        let special = [0.0, 1e-45, 1e-39, 0.1, 0.5, 0.999_999_94, 1.5, 2.5, 255.999, 3e38];
        let special = special.into_iter().chain([f32::INFINITY, f32::NAN]);
        let others = edges(16).map(|value| value as f32 / 7.0).skip(24);
        let values: &[f32] =
            &special.flat_map(|size| [size, -size]).chain(others).collect::<Vec<_>>();
        check(s, values, &S::min_f32, &|a, b| if a < b { a } else { b }.to_bits());
        check(s, values, &S::max_f32, &|a, b| if a > b { a } else { b }.to_bits());

        // The bits of a new NaN differ between processors, so a large number replaces it.
        let capped = |v| s.min_f32(v, s.splat_f32(9e9));
        let cap = |value: f32| value.min(9e9).to_bits();
        check(s, values, &|s, a, b| capped(s.add_f32(a, b)), &|a, b| cap(a + b));
        check(s, values, &|s, a, b| capped(s.sub_f32(a, b)), &|a, b| cap(a - b));
        check(s, values, &|s, a, b| capped(s.mul_f32(a, b)), &|a, b| cap(a * b));
        check(s, values, &|s, a, b| capped(s.div_f32(a, b)), &|a, b| cap(a / b));

        let fitting: Vec<f32> =
            values.iter().map(|&v| if v.abs() < 2e9 { v } else { 2e9 }).collect();
        check(s, &fitting, &|s, a, _| s.truncate(a), &|a, _| a as i32);
    }
);

on_each_back_end!(
    fn half_precision(s: S) {
        // Every half, the tie after it, and the floats on both sides of that tie.
        let sizes = (0..0x7C00).flat_map(|bits| {
            let [this, next] =
                [bits, bits + 1].map(|bits| f16::from_bits(bits).to_f32().min(65536.0));
            let tie = this.midpoint(next);
            [this, tie.next_down(), tie, tie.next_up()]
        });
        let extremes = [1e-45, 1e-20, 65536.0, 1e5, 1e9, 1e36, f32::MAX, f32::INFINITY].repeat(2);
        let values: Vec<f32> = sizes.chain(extremes).flat_map(|size| [size, -size]).collect();
        for pair in values.chunks(S::BYTES / 2) {
            let found: Vec<u16> =
                elements(s, s.to_f16(s.load(pair), s.load(&pair[S::BYTES / 4..])));
            let expected = pair.iter().map(|&value| f16::from_f32(value).to_bits());
            assert!(found.iter().copied().eq(expected), "{pair:?} gave {found:x?}");
        }
    }
);
