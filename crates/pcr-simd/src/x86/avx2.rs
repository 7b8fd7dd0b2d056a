//! [`Simd`] with AVX2.

#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::ptr::read_volatile;
use std::sync::LazyLock;

use bytemuck::cast;

use crate::backend::{SWAP_WORDS, check_span, last_index, last_patch};
use crate::masks::Masks;
use crate::vector::{Element, Kernel, Simd};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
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
        });
        FOUND.then_some(Self(()))
    }

    #[inline]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,bmi1,bmi2,f16c,lzcnt,movbe,popcnt")]
        fn enabled<K: Kernel>(simd: Avx2, kernel: K) -> K::Output {
            kernel.vector(simd)
        }
        // SAFETY: `detect` found every one of those features before it made `self`.
        unsafe { enabled(self, kernel) }
    }

    /// One bit for each of 32 words, taken from its sign.
    #[inline(always)]
    fn signs(self, low: __m256i, high: __m256i) -> u64 {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe {
            let bytes = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi16(low, high));
            u64::from(_mm256_movemask_epi8(bytes) as u32)
        }
    }
}

impl Simd for Avx2 {
    type V = __m256i;
    type Flags = __m256i;
    const BYTES: usize = 32;

    binary_operations! {
        and = _mm256_and_si256,
        or = _mm256_or_si256,
        xor = _mm256_xor_si256,
        and_not = _mm256_andnot_si256,
        add16 = _mm256_add_epi16,
        sub16 = _mm256_sub_epi16,
        mul16 = _mm256_mullo_epi16,
        min16 = _mm256_min_epi16,
        max16 = _mm256_max_epi16,
        greater16 = _mm256_cmpgt_epi16,
        dot8 = _mm256_maddubs_epi16,
        dot16 = _mm256_madd_epi16,
        add32 = _mm256_add_epi32,
        sub32 = _mm256_sub_epi32,
        max32 = _mm256_max_epi32,
        shl32_each = _mm256_sllv_epi32,
        shr32_each = _mm256_srlv_epi32,
        zip_low8 = _mm256_unpacklo_epi8,
        zip_high8 = _mm256_unpackhi_epi8,
        zip_low16 = _mm256_unpacklo_epi16,
        zip_high16 = _mm256_unpackhi_epi16,
        zip_low32 = _mm256_unpacklo_epi32,
        zip_high32 = _mm256_unpackhi_epi32,
        pack_i16 = _mm256_packs_epi32,
        pack_u8 = _mm256_packus_epi16,
        shuffle8 = _mm256_shuffle_epi8,
        sub8 = _mm256_sub_epi8,
        mul_high16 = _mm256_mulhi_epu16,
        mul_round16 = _mm256_mulhrs_epi16,
    }

    float_operations! {
        _mm256_castsi256_ps, _mm256_castps_si256:
        add_f32 = _mm256_add_ps,
        sub_f32 = _mm256_sub_ps,
        mul_f32 = _mm256_mul_ps,
        div_f32 = _mm256_div_ps,
        min_f32 = _mm256_min_ps,
        max_f32 = _mm256_max_ps,
    }

    register_operations! {
        splat16(value: i16) = _mm256_set1_epi16(value);
        splat32(value: i32) = _mm256_set1_epi32(value);
        shr16(a: Self::V, by: i32) = _mm256_srl_epi16(a, _mm_cvtsi32_si128(by));
        sar16(a: Self::V, by: i32) = _mm256_sra_epi16(a, _mm_cvtsi32_si128(by));
        shl32(a: Self::V, by: i32) = _mm256_sll_epi32(a, _mm_cvtsi32_si128(by));
        shr32(a: Self::V, by: i32) = _mm256_srl_epi32(a, _mm_cvtsi32_si128(by));
        sar32(a: Self::V, by: i32) = _mm256_sra_epi32(a, _mm_cvtsi32_si128(by));
        to_f32(a: Self::V) = _mm256_castps_si256(_mm256_cvtepi32_ps(a));
        truncate(a: Self::V) = _mm256_cvttps_epi32(_mm256_castsi256_ps(a));
        select8(signs: Self::V, set: Self::V, clear: Self::V) =
            _mm256_blendv_epi8(clear, set, signs);
        to_f16(a: Self::V, b: Self::V) = _mm256_setr_m128i(
            _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_castsi256_ps(a)),
            _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_castsi256_ps(b)),
        );
        high_halves(a: Self::V, b: Self::V) = _mm256_permute4x64_epi64::<0b11_01_10_00>(
            _mm256_packus_epi32(_mm256_srli_epi32::<16>(a), _mm256_srli_epi32::<16>(b)),
        );
    }

    /// AMD processors before Zen 3, the first with VAES, run these instructions from microcode.
    fn has_fast_deposit(self) -> bool {
        static FAST: LazyLock<bool> = LazyLock::new(|| {
            !is_x86_feature_detected!("sse4a") || is_x86_feature_detected!("vaes")
        });
        *FAST
    }

    #[inline(always)]
    fn load<T: Element>(self, from: &[T]) -> Self::V {
        check_span(from, 1, 0, Self::BYTES);
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe { _mm256_loadu_si256(from.as_ptr().cast()) }
    }

    #[inline(always)]
    fn store<T: Element>(self, to: &mut [T], v: Self::V) {
        check_span(to, 1, 0, Self::BYTES);
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe { _mm256_storeu_si256(to.as_mut_ptr().cast(), v) }
    }

    #[inline(always)]
    fn repeat<T: Element>(self, from: &[T]) -> Self::V {
        check_span(from, 1, 0, 16);
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe { _mm256_broadcastsi128_si256(_mm_loadu_si128(from.as_ptr().cast())) }
    }

    #[inline(always)]
    fn load_groups<T: Element>(self, from: &[T], step: usize) -> Self::V {
        check_span(from, Self::GROUPS, step, 16);
        let at = from.as_ptr();
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe { _mm256_loadu2_m128i(at.add(step).cast(), at.cast()) }
    }

    #[inline(always)]
    fn store_groups(self, to: &mut [u8], step: usize, v: Self::V) {
        check_span(to, Self::GROUPS, step, 16);
        let at = to.as_mut_ptr();
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe { _mm256_storeu2_m128i(at.add(step).cast(), at.cast(), v) }
    }

    #[inline(always)]
    fn store_halves(self, to: &mut [u8], step: usize, v: Self::V) {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { self.store_groups(to, step, _mm256_permute4x64_epi64::<0b11_01_10_00>(v)) }
    }

    /// Eight loads are as fast as the gather instruction on Zen 5, and need no microcode, which
    /// makes gathers slow on some processors. They are volatile so that the indices come through
    /// memory, which leaves the vector units free.
    #[inline(always)]
    fn gather32(self, from: &[i32], indices: Self::V) -> Self::V {
        let last = self.splat32(last_index(from, 1));
        // SAFETY: `self` proves the instructions, and every index is clamped to the slice.
        unsafe {
            let indices: [u32; 8] = cast(_mm256_min_epu32(indices, last));
            let mut found = [last; 8];
            for i in 0..8 {
                found[i] = self.splat32(*from.get_unchecked(read_volatile(&indices[i]) as usize));
            }
            let [a, b, c, d, e, f, g, h] = found;
            let (ab, cd) = (_mm256_blend_epi32::<0xAA>(a, b), _mm256_blend_epi32::<0xAA>(c, d));
            let (ef, gh) = (_mm256_blend_epi32::<0xAA>(e, f), _mm256_blend_epi32::<0xAA>(g, h));
            _mm256_blend_epi32::<0xF0>(
                _mm256_blend_epi32::<0xCC>(ab, cd),
                _mm256_blend_epi32::<0xCC>(ef, gh),
            )
        }
    }

    #[inline(always)]
    fn gather_words(self, from: &[u8], offsets: Self::V) -> [Self::V; 2] {
        let last = self.splat32(last_index(from, 8));
        let swap = self.repeat(&SWAP_WORDS);
        // SAFETY: `self` proves the instructions, and every index is clamped to the slice.
        unsafe {
            let offsets: [u32; 8] = cast(_mm256_min_epu32(offsets, last));
            let mut found = [last; 8];
            for i in 0..8 {
                let at = from.as_ptr().add(read_volatile(&offsets[i]) as usize);
                found[i] = _mm256_set1_epi64x(at.cast::<i64>().read_unaligned());
            }
            let [a, b, c, d, e, f, g, h] = found;
            let (ab, cd) = (_mm256_blend_epi32::<0xCC>(a, b), _mm256_blend_epi32::<0xCC>(c, d));
            let (ef, gh) = (_mm256_blend_epi32::<0xCC>(e, f), _mm256_blend_epi32::<0xCC>(g, h));
            let (a, b) = (_mm256_blend_epi32::<0xF0>(ab, ef), _mm256_blend_epi32::<0xF0>(cd, gh));
            let (low, high) = (self.zip_low32(a, b), self.zip_high32(a, b));
            let (first, second) = (self.zip_low32(low, high), self.zip_high32(low, high));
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
        let [a, b] = [(starts[0] as u32 as usize).min(last), (starts[4] as u32 as usize).min(last)];
        let mut rows = [self.splat32(0); ROWS];
        for row in 0..ROWS {
            // SAFETY: `self` proves the instructions, and no patch starts after the last that fits.
            rows[row] = unsafe {
                let at = from.as_ptr().add(row * stride);
                _mm256_loadu2_m128i(at.add(b).cast(), at.add(a).cast())
            };
        }
        rows
    }

    #[inline(always)]
    fn load_widened(self, from: &[u8]) -> Self::V {
        check_span(from, 1, 0, Self::BYTES / 4);
        // SAFETY: `self` proves the instructions, and the span was just checked.
        unsafe { _mm256_cvtepu8_epi32(_mm_loadl_epi64(from.as_ptr().cast())) }
    }

    #[inline(always)]
    unsafe fn store_uncached(self, to: *mut u8, v: Self::V) {
        // SAFETY: `self` proves the instruction, and the caller vouches for the memory.
        unsafe { _mm256_stream_si256(to.cast(), v) }
    }

    #[inline(always)]
    fn fence(self) {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { _mm_sfence() }
    }

    #[inline(always)]
    fn expand16(self, bits: u32) -> Self::V {
        const PLACES: [u16; 16] =
            [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768];
        let places = self.load(&PLACES);
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { _mm256_cmpeq_epi16(self.and(self.splat16(bits as i16), places), places) }
    }

    #[inline(always)]
    fn greater32(self, a: Self::V, b: Self::V) -> Self::Flags {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { _mm256_cmpgt_epi32(a, b) }
    }

    #[inline(always)]
    fn both(self, a: Self::Flags, b: Self::Flags) -> Self::Flags {
        self.and(a, b)
    }

    #[inline(always)]
    fn select32(self, flags: Self::Flags, set: Self::V, clear: Self::V) -> Self::V {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { _mm256_blendv_epi8(clear, set, flags) }
    }

    #[inline(always)]
    fn equal_bytes(self, a: Self::V, b: Self::V) -> u64 {
        // SAFETY: `self` proves that the processor has the instructions.
        u64::from(unsafe { _mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b)) } as u32)
    }

    #[inline(always)]
    fn is_zero(self, a: Self::V) -> bool {
        // SAFETY: `self` proves that the processor has the instruction.
        unsafe { _mm256_testz_si256(a, a) != 0 }
    }

    #[inline(always)]
    fn flag_bits(self, flags: Self::Flags) -> u32 {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { _mm256_movemask_ps(_mm256_castsi256_ps(flags)) as u32 }
    }
}

impl Masks for Avx2 {
    bmi2_operations!();

    #[inline(always)]
    fn magnitude_has(self, block: &[i16; 64], bits: u16) -> u64 {
        let (bits, zero) = (self.splat16(bits as i16), self.splat16(0));
        let mut mask = 0;
        for (half, values) in block.as_chunks::<32>().0.iter().enumerate() {
            // SAFETY: `self` proves that the processor has the instructions.
            let lacking = unsafe {
                let low = self.and(_mm256_abs_epi16(self.load(values)), bits);
                let high = self.and(_mm256_abs_epi16(self.load(&values[16..])), bits);
                self.signs(_mm256_cmpeq_epi16(low, zero), _mm256_cmpeq_epi16(high, zero))
            };
            mask |= (lacking ^ 0xFFFF_FFFF) << (32 * half);
        }
        mask
    }

    #[inline(always)]
    fn negative(self, block: &[i16; 64]) -> u64 {
        let mut mask = 0;
        for (half, values) in block.as_chunks::<32>().0.iter().enumerate() {
            mask |= self.signs(self.load(values), self.load(&values[16..])) << (32 * half);
        }
        mask
    }
}
