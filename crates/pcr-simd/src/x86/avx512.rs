//! [`Simd`] with AVX-512.

#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::sync::LazyLock;

use crate::backend::{SWAP_WORDS, check_span, last_index, last_patch};
use crate::masks::Masks;
use crate::vector::{Element, Kernel, Simd};

const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Avx512(());

impl Avx512 {
    #[inline]
    pub fn detect() -> Option<Self> {
        static FOUND: LazyLock<bool> = LazyLock::new(|| {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("f16c")
                && is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("movbe")
                && is_x86_feature_detected!("popcnt")
                && is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512vl")
        });
        FOUND.then_some(Self(()))
    }

    #[inline]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(
            enable = "avx2,bmi1,bmi2,f16c,lzcnt,movbe,popcnt,avx512f,avx512bw,avx512dq,avx512vl"
        )]
        fn enabled<K: Kernel>(simd: Avx512, kernel: K) -> K::Output {
            kernel.vector(simd)
        }
        // SAFETY: `detect` found every one of those features before it made `self`.
        unsafe { enabled(self, kernel) }
    }
}

impl Simd for Avx512 {
    type V = __m512i;
    type Flags = __mmask16;
    const BYTES: usize = 64;

    binary_operations! {
        and = _mm512_and_si512,
        or = _mm512_or_si512,
        xor = _mm512_xor_si512,
        and_not = _mm512_andnot_si512,
        add16 = _mm512_add_epi16,
        sub16 = _mm512_sub_epi16,
        mul16 = _mm512_mullo_epi16,
        min16 = _mm512_min_epi16,
        max16 = _mm512_max_epi16,
        dot8 = _mm512_maddubs_epi16,
        dot16 = _mm512_madd_epi16,
        add32 = _mm512_add_epi32,
        sub32 = _mm512_sub_epi32,
        max32 = _mm512_max_epi32,
        shl32_each = _mm512_sllv_epi32,
        shr32_each = _mm512_srlv_epi32,
        zip_low8 = _mm512_unpacklo_epi8,
        zip_high8 = _mm512_unpackhi_epi8,
        zip_low16 = _mm512_unpacklo_epi16,
        zip_high16 = _mm512_unpackhi_epi16,
        zip_low32 = _mm512_unpacklo_epi32,
        zip_high32 = _mm512_unpackhi_epi32,
        pack_i16 = _mm512_packs_epi32,
        pack_u8 = _mm512_packus_epi16,
        shuffle8 = _mm512_shuffle_epi8,
        sub8 = _mm512_sub_epi8,
        mul_high16 = _mm512_mulhi_epu16,
        mul_round16 = _mm512_mulhrs_epi16,
    }

    float_operations! {
        _mm512_castsi512_ps, _mm512_castps_si512:
        add_f32 = _mm512_add_ps,
        sub_f32 = _mm512_sub_ps,
        mul_f32 = _mm512_mul_ps,
        div_f32 = _mm512_div_ps,
        min_f32 = _mm512_min_ps,
        max_f32 = _mm512_max_ps,
    }

    register_operations! {
        splat16(value: i16) = _mm512_set1_epi16(value);
        splat32(value: i32) = _mm512_set1_epi32(value);
        shr16(a: Self::V, by: i32) = _mm512_srl_epi16(a, _mm_cvtsi32_si128(by));
        sar16(a: Self::V, by: i32) = _mm512_sra_epi16(a, _mm_cvtsi32_si128(by));
        shl32(a: Self::V, by: i32) = _mm512_sll_epi32(a, _mm_cvtsi32_si128(by));
        shr32(a: Self::V, by: i32) = _mm512_srl_epi32(a, _mm_cvtsi32_si128(by));
        sar32(a: Self::V, by: i32) = _mm512_sra_epi32(a, _mm_cvtsi32_si128(by));
        greater16(a: Self::V, b: Self::V) = _mm512_movm_epi16(_mm512_cmpgt_epi16_mask(a, b));
        expand16(bits: u32) = _mm512_movm_epi16(bits);
        to_f32(a: Self::V) = _mm512_castps_si512(_mm512_cvtepi32_ps(a));
        truncate(a: Self::V) = _mm512_cvttps_epi32(_mm512_castsi512_ps(a));
        select8(signs: Self::V, set: Self::V, clear: Self::V) =
            _mm512_mask_blend_epi8(_mm512_movepi8_mask(signs), clear, set);
        to_f16(a: Self::V, b: Self::V) = _mm512_inserti64x4::<1>(
            _mm512_castsi256_si512(_mm512_cvtps_ph::<NEAREST>(_mm512_castsi512_ps(a))),
            _mm512_cvtps_ph::<NEAREST>(_mm512_castsi512_ps(b)),
        );
        high_halves(a: Self::V, b: Self::V) = _mm512_permutexvar_epi64(
            _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
            _mm512_packus_epi32(_mm512_srli_epi32::<16>(a), _mm512_srli_epi32::<16>(b)),
        );
    }

    #[inline(always)]
    fn load<T: Element>(self, from: &[T]) -> Self::V {
        check_span(from, 1, 0, Self::BYTES);
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe { _mm512_loadu_si512(from.as_ptr().cast()) }
    }

    #[inline(always)]
    fn store<T: Element>(self, to: &mut [T], v: Self::V) {
        check_span(to, 1, 0, Self::BYTES);
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe { _mm512_storeu_si512(to.as_mut_ptr().cast(), v) }
    }

    #[inline(always)]
    fn repeat<T: Element>(self, from: &[T]) -> Self::V {
        check_span(from, 1, 0, 16);
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe { _mm512_broadcast_i32x4(_mm_loadu_si128(from.as_ptr().cast())) }
    }

    #[inline(always)]
    fn load_groups<T: Element>(self, from: &[T], step: usize) -> Self::V {
        check_span(from, Self::GROUPS, step, 16);
        let at = from.as_ptr();
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe {
            let v = _mm512_castsi128_si512(_mm_loadu_si128(at.cast()));
            let v = _mm512_inserti32x4::<1>(v, _mm_loadu_si128(at.add(step).cast()));
            let v = _mm512_inserti32x4::<2>(v, _mm_loadu_si128(at.add(2 * step).cast()));
            _mm512_inserti32x4::<3>(v, _mm_loadu_si128(at.add(3 * step).cast()))
        }
    }

    #[inline(always)]
    fn store_groups(self, to: &mut [u8], step: usize, v: Self::V) {
        check_span(to, Self::GROUPS, step, 16);
        let at = to.as_mut_ptr();
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe {
            _mm_storeu_si128(at.cast(), _mm512_castsi512_si128(v));
            _mm_storeu_si128(at.add(step).cast(), _mm512_extracti32x4_epi32::<1>(v));
            _mm_storeu_si128(at.add(2 * step).cast(), _mm512_extracti32x4_epi32::<2>(v));
            _mm_storeu_si128(at.add(3 * step).cast(), _mm512_extracti32x4_epi32::<3>(v));
        }
    }

    #[inline(always)]
    fn store_halves(self, to: &mut [u8], step: usize, v: Self::V) {
        check_span(to, 2, step, 32);
        let at = to.as_mut_ptr();
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe {
            let v = _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), v);
            _mm256_storeu_si256(at.cast(), _mm512_castsi512_si256(v));
            _mm256_storeu_si256(at.add(step).cast(), _mm512_extracti64x4_epi64::<1>(v));
        }
    }

    #[inline(always)]
    fn gather32(self, from: &[i32], indices: Self::V) -> Self::V {
        let last = self.splat32(last_index(from, 1));
        // SAFETY: `self` proves the instructions, and every index is clamped to the slice.
        unsafe {
            let indices = _mm512_min_epu32(indices, last);
            _mm512_i32gather_epi32::<4>(indices, from.as_ptr())
        }
    }

    #[inline(always)]
    fn gather_words(self, from: &[u8], offsets: Self::V) -> [Self::V; 2] {
        let last = self.splat32(last_index(from, 8));
        let (at, swap) = (from.as_ptr().cast(), self.repeat(&SWAP_WORDS));
        // SAFETY: `self` proves the instructions, and every index is clamped to the slice.
        unsafe {
            let offsets = _mm512_min_epu32(offsets, last);
            let low = _mm512_i32gather_epi64::<1>(_mm512_castsi512_si256(offsets), at);
            let high = _mm512_i32gather_epi64::<1>(_mm512_extracti64x4_epi64::<1>(offsets), at);
            let even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
            let first = _mm512_permutex2var_epi32(low, even, high);
            let second = _mm512_permutex2var_epi32(low, self.or(even, self.splat32(1)), high);
            [self.shuffle8(first, swap), self.shuffle8(second, swap)]
        }
    }

    #[inline(always)]
    fn load_patches<const ROWS: usize>(
        self,
        from: &[i32],
        starts: &[i32],
        stride: usize,
    ) -> [Self::V; ROWS] {
        let last = last_patch(from, ROWS, stride);
        let mut clamped = [0; 4];
        for group in 0..4 {
            clamped[group] = (starts[4 * group] as u32 as usize).min(last);
        }
        let [a, b, c, d] = clamped;
        let mut rows = [self.splat32(0); ROWS];
        for row in 0..ROWS {
            // SAFETY: `self` proves the instructions, and no patch starts after the last that fits.
            rows[row] = unsafe {
                let at = from.as_ptr().add(row * stride);
                let low = _mm256_loadu2_m128i(at.add(b).cast(), at.add(a).cast());
                let high = _mm256_loadu2_m128i(at.add(d).cast(), at.add(c).cast());
                _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high)
            };
        }
        rows
    }

    #[inline(always)]
    fn load_widened(self, from: &[u8]) -> Self::V {
        check_span(from, 1, 0, Self::BYTES / 4);
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe { _mm512_cvtepu8_epi32(_mm_loadu_si128(from.as_ptr().cast())) }
    }

    #[inline(always)]
    unsafe fn store_uncached(self, to: *mut u8, v: Self::V) {
        // SAFETY: `self` proves the instruction, and the caller vouches for the memory.
        unsafe { _mm512_stream_si512(to.cast(), v) }
    }

    #[inline(always)]
    fn fence(self) {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { _mm_sfence() }
    }

    #[inline(always)]
    fn greater32(self, a: Self::V, b: Self::V) -> Self::Flags {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { _mm512_cmpgt_epi32_mask(a, b) }
    }

    #[inline(always)]
    fn both(self, a: Self::Flags, b: Self::Flags) -> Self::Flags {
        a & b
    }

    #[inline(always)]
    fn select32(self, flags: Self::Flags, set: Self::V, clear: Self::V) -> Self::V {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { _mm512_mask_blend_epi32(flags, clear, set) }
    }

    #[inline(always)]
    fn equal_bytes(self, a: Self::V, b: Self::V) -> u64 {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { _mm512_cmpeq_epi8_mask(a, b) }
    }

    #[inline(always)]
    fn is_zero(self, a: Self::V) -> bool {
        // SAFETY: `self` proves that the processor has the instruction.
        unsafe { _mm512_test_epi32_mask(a, a) == 0 }
    }

    #[inline(always)]
    fn flag_bits(self, flags: Self::Flags) -> u32 {
        u32::from(flags)
    }
}

impl Masks for Avx512 {
    bmi2_operations!();

    #[inline(always)]
    fn magnitude_has(self, block: &[i16; 64], bits: u16) -> u64 {
        let bits = self.splat16(bits as i16);
        let mut mask = 0;
        for (half, values) in block.as_chunks::<32>().0.iter().enumerate() {
            // SAFETY: `self` proves that the processor has the instructions.
            let found =
                unsafe { _mm512_test_epi16_mask(_mm512_abs_epi16(self.load(values)), bits) };
            mask |= u64::from(found) << (32 * half);
        }
        mask
    }

    #[inline(always)]
    fn negative(self, block: &[i16; 64]) -> u64 {
        let mut mask = 0;
        for (half, values) in block.as_chunks::<32>().0.iter().enumerate() {
            // SAFETY: `self` proves that the processor has the instructions.
            let found = unsafe { _mm512_movepi16_mask(self.load(values)) };
            mask |= u64::from(found) << (32 * half);
        }
        mask
    }
}
