//! [`Simd`] with SSE4.1.

#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::sync::LazyLock;

use crate::masks::Masks;
use crate::vector::{Element, Kernel, Simd};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Sse41(());

impl Sse41 {
    #[inline]
    pub fn detect() -> Option<Self> {
        static FOUND: LazyLock<bool> = LazyLock::new(|| {
            is_x86_feature_detected!("sse3")
                && is_x86_feature_detected!("ssse3")
                && is_x86_feature_detected!("sse4.1")
                && is_x86_feature_detected!("popcnt")
        });
        FOUND.then_some(Self(()))
    }

    #[inline]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "sse3,ssse3,sse4.1,popcnt")]
        fn enabled<K: Kernel>(simd: Sse41, kernel: K) -> K::Output {
            kernel.vector(simd)
        }
        // SAFETY: `detect` found every one of those features before it made `self`.
        unsafe { enabled(self, kernel) }
    }

    /// One bit for each of 16 words, taken from its sign.
    #[inline(always)]
    fn signs(self, low: __m128i, high: __m128i) -> u64 {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { u64::from(_mm_movemask_epi8(_mm_packs_epi16(low, high)) as u32) }
    }

    /// Each float in half precision, sign-extended to 32 bits.
    #[inline(always)]
    fn halves(self, floats: __m128i) -> __m128i {
        const EXPONENT: i32 = 0x7F80_0000;
        let size = self.min_f32(self.and(floats, self.splat32(i32::MAX)), self.splat_f32(65536.0));
        // Adding a power of two that is 13 places higher rounds away what half precision lacks.
        // The sum's low bits are then the mantissa, with its leading one unless it is subnormal.
        let smallest = self.splat_f32(1.0 / 16384.0);
        let power = self.max32(self.and(size, self.splat32(EXPONENT)), smallest);
        let higher = self.add32(power, self.splat32(13 << 23));
        let mantissa = self.sub32(self.add_f32(size, higher), higher);
        let half = self.add32(self.shr32(self.sub32(power, smallest), 13), mantissa);
        self.or(half, self.shl32(self.sar32(floats, 31), 15))
    }
}

impl Simd for Sse41 {
    type V = __m128i;

    narrow_operations!();

    binary_operations! {
        and = _mm_and_si128,
        or = _mm_or_si128,
        xor = _mm_xor_si128,
        and_not = _mm_andnot_si128,
        add16 = _mm_add_epi16,
        sub16 = _mm_sub_epi16,
        mul16 = _mm_mullo_epi16,
        min16 = _mm_min_epi16,
        max16 = _mm_max_epi16,
        greater16 = _mm_cmpgt_epi16,
        dot8 = _mm_maddubs_epi16,
        dot16 = _mm_madd_epi16,
        add32 = _mm_add_epi32,
        sub32 = _mm_sub_epi32,
        max32 = _mm_max_epi32,
        greater32 = _mm_cmpgt_epi32,
        zip_low8 = _mm_unpacklo_epi8,
        zip_high8 = _mm_unpackhi_epi8,
        zip_low16 = _mm_unpacklo_epi16,
        zip_high16 = _mm_unpackhi_epi16,
        zip_low32 = _mm_unpacklo_epi32,
        zip_high32 = _mm_unpackhi_epi32,
        pack_i16 = _mm_packs_epi32,
        pack_u8 = _mm_packus_epi16,
        shuffle8 = _mm_shuffle_epi8,
        sub8 = _mm_sub_epi8,
        mul_high16 = _mm_mulhi_epu16,
        mul_round16 = _mm_mulhrs_epi16,
    }

    float_operations! {
        _mm_castsi128_ps, _mm_castps_si128:
        add_f32 = _mm_add_ps,
        sub_f32 = _mm_sub_ps,
        mul_f32 = _mm_mul_ps,
        div_f32 = _mm_div_ps,
        min_f32 = _mm_min_ps,
        max_f32 = _mm_max_ps,
    }

    register_operations! {
        splat16(value: i16) = _mm_set1_epi16(value);
        splat32(value: i32) = _mm_set1_epi32(value);
        shr16(a: Self::V, by: i32) = _mm_srl_epi16(a, _mm_cvtsi32_si128(by));
        sar16(a: Self::V, by: i32) = _mm_sra_epi16(a, _mm_cvtsi32_si128(by));
        shl32(a: Self::V, by: i32) = _mm_sll_epi32(a, _mm_cvtsi32_si128(by));
        shr32(a: Self::V, by: i32) = _mm_srl_epi32(a, _mm_cvtsi32_si128(by));
        sar32(a: Self::V, by: i32) = _mm_sra_epi32(a, _mm_cvtsi32_si128(by));
        to_f32(a: Self::V) = _mm_castps_si128(_mm_cvtepi32_ps(a));
        truncate(a: Self::V) = _mm_cvttps_epi32(_mm_castsi128_ps(a));
        select8(signs: Self::V, set: Self::V, clear: Self::V) = _mm_blendv_epi8(clear, set, signs);
        select32(flags: Self::V, set: Self::V, clear: Self::V) = _mm_blendv_epi8(clear, set, flags);
        high_halves(a: Self::V, b: Self::V) =
            _mm_packus_epi32(_mm_srli_epi32::<16>(a), _mm_srli_epi32::<16>(b));
    }

    /// Multiplies by powers of two, which a byte shuffle looks up.
    #[inline(always)]
    fn shl32_each(self, a: Self::V, by: Self::V) -> Self::V {
        let powers = self.load(&[1u8, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0]);
        let low_bytes = self.load(&[0u8, 0, 0, 0, 4, 4, 4, 4, 8, 8, 8, 8, 12, 12, 12, 12]);
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe {
            let by = self.shuffle8(_mm_min_epu32(by, self.splat32(32)), low_bytes);
            let places = _mm_min_epu8(self.sub8(by, self.splat32(0x1810_0800)), self.splat8(8));
            _mm_mullo_epi32(a, self.shuffle8(powers, places))
        }
    }

    /// Shifts the whole vector by each count, and keeps one element of each result.
    #[inline(always)]
    fn shr32_each(self, a: Self::V, by: Self::V) -> Self::V {
        let zero = self.splat32(0);
        let (low, high) = (self.zip_low32(by, zero), self.zip_high32(by, zero));
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe {
            let (second, fourth) = (_mm_srli_si128::<8>(low), _mm_srli_si128::<8>(high));
            let low = _mm_blend_epi16::<0x0C>(_mm_srl_epi32(a, low), _mm_srl_epi32(a, second));
            let high = _mm_blend_epi16::<0xC0>(_mm_srl_epi32(a, high), _mm_srl_epi32(a, fourth));
            _mm_blend_epi16::<0xF0>(low, high)
        }
    }

    #[inline(always)]
    fn to_f16(self, a: Self::V, b: Self::V) -> Self::V {
        self.pack_i16(self.halves(a), self.halves(b))
    }

    #[inline(always)]
    fn load_widened(self, from: &[u8]) -> Self::V {
        let bytes = bytemuck::pod_read_unaligned(&from[..4]);
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { _mm_cvtepu8_epi32(_mm_cvtsi32_si128(bytes)) }
    }

    #[inline(always)]
    unsafe fn store_uncached(self, to: *mut u8, v: Self::V) {
        // SAFETY: `self` proves the instruction, and the caller vouches for the memory.
        unsafe { _mm_stream_si128(to.cast(), v) }
    }

    #[inline(always)]
    fn fence(self) {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { _mm_sfence() }
    }

    #[inline(always)]
    fn equal_bytes(self, a: Self::V, b: Self::V) -> u64 {
        // SAFETY: `self` proves that the processor has the instructions.
        u64::from(unsafe { _mm_movemask_epi8(_mm_cmpeq_epi8(a, b)) } as u32)
    }

    #[inline(always)]
    fn is_zero(self, a: Self::V) -> bool {
        // SAFETY: `self` proves that the processor has the instruction.
        unsafe { _mm_testz_si128(a, a) != 0 }
    }

    #[inline(always)]
    fn flag_bits(self, flags: Self::Flags) -> u32 {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { _mm_movemask_ps(_mm_castsi128_ps(flags)) as u32 }
    }
}

impl Masks for Sse41 {
    #[inline(always)]
    fn magnitude_has(self, block: &[i16; 64], bits: u16) -> u64 {
        let (bits, zero) = (self.splat16(bits as i16), self.splat16(0));
        let mut lacking = 0;
        for (quarter, values) in block.as_chunks::<16>().0.iter().enumerate() {
            // SAFETY: `self` proves that the processor has the instructions.
            lacking |= unsafe {
                let low = self.and(_mm_abs_epi16(self.load(values)), bits);
                let high = self.and(_mm_abs_epi16(self.load(&values[8..])), bits);
                self.signs(_mm_cmpeq_epi16(low, zero), _mm_cmpeq_epi16(high, zero))
            } << (16 * quarter);
        }
        !lacking
    }

    #[inline(always)]
    fn negative(self, block: &[i16; 64]) -> u64 {
        let mut mask = 0;
        for (quarter, values) in block.as_chunks::<16>().0.iter().enumerate() {
            mask |= self.signs(self.load(values), self.load(&values[8..])) << (16 * quarter);
        }
        mask
    }
}
