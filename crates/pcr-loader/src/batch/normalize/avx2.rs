//! The AVX2 twin of the portable conversion.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{Pod, bytes_of, cast};

use super::{Affine, GROUP};
use crate::options::Dtype;

/// Converts as many whole groups as it can, and returns the number of values in them.
pub(super) fn convert(affine: &Affine, dtype: Dtype, values: &[u8], out: &mut [u8]) -> usize {
    if !(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c")) {
        return 0;
    }
    // SAFETY: the CPU has both features.
    unsafe { dispatch(affine, dtype, values, out) }
}

#[target_feature(enable = "avx2,f16c")]
fn dispatch(affine: &Affine, dtype: Dtype, values: &[u8], out: &mut [u8]) -> usize {
    match dtype {
        Dtype::Uint8 => 0,
        Dtype::Float32 => groups(affine, values, out, |floats| floats),
        Dtype::Float16 => groups(affine, values, out, |floats| {
            _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(floats)
        }),
        Dtype::Bfloat16 => groups(affine, values, out, |floats| to_bfloat16(floats)),
    }
}

#[target_feature(enable = "avx2,f16c")]
fn groups<T: Pod>(
    affine: &Affine,
    values: &[u8],
    out: &mut [u8],
    narrow: impl Fn(__m256) -> T,
) -> usize {
    let (scale, bias): ([__m256; 3], [__m256; 3]) = (cast(affine.scale), cast(affine.bias));
    let (groups, _) = values.as_chunks::<GROUP>();
    for (group, out) in groups.iter().zip(out.chunks_exact_mut(3 * size_of::<T>())) {
        let eights: [i64; 3] = cast(*group);
        for (i, out) in out.chunks_exact_mut(size_of::<T>()).enumerate() {
            let floats = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(eights[i])));
            // A fused multiply-add would round differently from the portable path.
            let normalised = _mm256_add_ps(_mm256_mul_ps(floats, scale[i]), bias[i]);
            out.copy_from_slice(bytes_of(&narrow(normalised)));
        }
    }
    groups.len() * GROUP
}

/// Rounds to the nearest, and ties to even.
#[target_feature(enable = "avx2")]
fn to_bfloat16(floats: __m256) -> __m128i {
    let bits = _mm256_castps_si256(floats);
    let odd = _mm256_and_si256(_mm256_srli_epi32::<16>(bits), _mm256_set1_epi32(1));
    let rounded = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7fff)));
    let high = _mm256_srli_epi32::<16>(rounded);
    _mm_packus_epi32(_mm256_castsi256_si128(high), _mm256_extracti128_si256::<1>(high))
}
