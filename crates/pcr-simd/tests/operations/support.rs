//! Values to try, and ways to run an operation on them.

use std::fmt::Debug;

use bytemuck::{Pod, cast_slice};
use pcr_simd::Simd;

/// Defines a test whose body runs with each back end as `$s`.
macro_rules! on_each_back_end {
    (fn $name:ident($s:ident: $kind:ident) $body:block) => {
        #[test]
        fn $name() {
            struct Test;
            impl pcr_simd::Kernel for Test {
                type Output = ();
                fn plain(self) {}
                fn vector<$kind: pcr_simd::Simd>(self, $s: $kind) $body
            }
            for isa in pcr_simd::Isa::available() {
                println!("{isa}");
                isa.run(Test);
            }
        }
    };
}
pub(crate) use on_each_back_end;

/// The same scattered bits on every run.
pub fn scattered() -> impl Iterator<Item = u64> {
    (1u64..).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15)).map(|n| (n ^ n >> 29).wrapping_mul(n))
}

/// 128 words of this many bits: both signs of every power of two and of one less, then others.
pub fn edges(bits: u32) -> impl Iterator<Item = i32> {
    let powers = (0..bits).map(|bit| 1i32 << bit);
    let near = powers.flat_map(|power| [power, power.wrapping_sub(1)]);
    let signed = near.flat_map(|value| [value, value.wrapping_neg()]);
    signed.chain(scattered().map(|bits| (bits >> 32) as i32)).take(128)
}

/// What an operation should give for the elements of two vectors.
type Model<'a, T, U> = &'a dyn Fn(&[T], &[T]) -> Vec<U>;

/// The elements of a vector.
pub fn elements<S: Simd, T: Pod>(s: S, v: S::V) -> Vec<T> {
    let mut elements = vec![T::zeroed(); S::BYTES / size_of::<T>()];
    s.store(&mut elements, v);
    elements
}

/// Checks `operation` on every pair of `values`. `model` is given each vector's elements.
#[track_caller]
pub fn check_vectors<S: Simd, T: Pod + Debug, U: Pod + Debug + PartialEq>(
    s: S,
    values: &[T],
    operation: &dyn Fn(S, S::V, S::V) -> S::V,
    model: Model<T, U>,
) {
    let (mut others, lanes) = (values.to_vec(), S::BYTES / size_of::<T>());
    assert!(values.len().is_multiple_of(lanes));
    for _ in values {
        others.rotate_left(1);
        for (a, b) in values.chunks(lanes).zip(others.chunks(lanes)) {
            let found: Vec<U> = elements(s, operation(s, s.load(a), s.load(b)));
            assert_eq!(found, model(a, b), "{a:?} and {b:?}");
        }
    }
}

/// The same with a model of one 16-byte group.
#[track_caller]
pub fn check_groups<S: Simd, T: Pod + Debug, U: Pod + Debug + PartialEq>(
    s: S,
    values: &[T],
    operation: &dyn Fn(S, S::V, S::V) -> S::V,
    model: Model<T, U>,
) {
    let group = 16 / size_of::<T>();
    check_vectors(s, values, operation, &|a, b| {
        a.chunks(group).zip(b.chunks(group)).flat_map(|(a, b)| model(a, b)).collect()
    });
}

/// The same with a model of one element.
#[track_caller]
pub fn check<S: Simd, T: Pod + Debug, U: Pod + Debug + PartialEq>(
    s: S,
    values: &[T],
    operation: &dyn Fn(S, S::V, S::V) -> S::V,
    model: &dyn Fn(T, T) -> U,
) {
    check_vectors(s, values, operation, &|a, b| {
        a.iter().zip(b).map(|(&a, &b)| model(a, b)).collect()
    });
}

/// The bytes of a vector, and of the elements that it should hold.
#[track_caller]
pub fn assert_holds<S: Simd, T: Pod>(s: S, v: S::V, expected: impl IntoIterator<Item = T>) {
    let expected: Vec<T> = expected.into_iter().take(S::BYTES / size_of::<T>()).collect();
    assert_eq!(elements::<S, u8>(s, v), cast_slice::<T, u8>(&expected));
}
