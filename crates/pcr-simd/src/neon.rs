//! [`Simd`] with NEON, on 64-bit ARM.
//!
//! Its intrinsics have a type for each kind of element. `cast` converts between them at no cost.

#![allow(unsafe_code)]

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use bytemuck::cast;

use crate::masks::Masks;
use crate::vector::{Element, Kernel, Simd};

/// Implements methods of `Simd` that are one intrinsic on two vectors of another type.
macro_rules! cast_operations {
    ($($method:ident = $intrinsic:ident,)*) => {
        register_operations! {
            $($method(a: Self::V, b: Self::V) = cast($intrinsic(cast(a), cast(b)));)*
        }
    };
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Neon(());

impl Neon {
    #[inline]
    pub fn detect() -> Option<Self> {
        // Kernels depend on the order of an element's bytes.
        (cfg!(target_endian = "little") && is_aarch64_feature_detected!("neon")).then_some(Self(()))
    }

    #[inline]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "neon")]
        fn enabled<K: Kernel>(simd: Neon, kernel: K) -> K::Output {
            kernel.vector(simd)
        }
        // SAFETY: `detect` found that feature before it made `self`.
        unsafe { enabled(self, kernel) }
    }

    /// One bit for each of 64 words, which are all ones or all zeros.
    #[inline(always)]
    fn mask(self, words: [uint8x16_t; 8]) -> u64 {
        let places = self.load(&[0x8040_2010_0804_0201u64; 2]);
        let mut bits = [places; 4];
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe {
            for i in 0..4 {
                bits[i] = self.and(vuzp1q_u8(words[2 * i], words[2 * i + 1]), places);
            }
            let sums = vpaddq_u8(vpaddq_u8(bits[0], bits[1]), vpaddq_u8(bits[2], bits[3]));
            vgetq_lane_u64::<0>(cast(vpaddq_u8(sums, sums)))
        }
    }
}

impl Simd for Neon {
    type V = uint8x16_t;

    narrow_operations!();

    binary_operations! {
        and = vandq_u8,
        or = vorrq_u8,
        xor = veorq_u8,
        sub8 = vsubq_u8,
        zip_low8 = vzip1q_u8,
        zip_high8 = vzip2q_u8,
    }

    cast_operations! {
        add16 = vaddq_s16,
        sub16 = vsubq_s16,
        mul16 = vmulq_s16,
        mul_round16 = vqrdmulhq_s16,
        min16 = vminq_s16,
        max16 = vmaxq_s16,
        greater16 = vcgtq_s16,
        add32 = vaddq_s32,
        sub32 = vsubq_s32,
        max32 = vmaxq_s32,
        greater32 = vcgtq_s32,
        add_f32 = vaddq_f32,
        sub_f32 = vsubq_f32,
        mul_f32 = vmulq_f32,
        div_f32 = vdivq_f32,
        high_halves = vuzp2q_u16,
        zip_low16 = vzip1q_u16,
        zip_high16 = vzip2q_u16,
        zip_low32 = vzip1q_u32,
        zip_high32 = vzip2q_u32,
    }

    register_operations! {
        splat16(value: i16) = cast(vdupq_n_s16(value));
        splat32(value: i32) = cast(vdupq_n_s32(value));
        and_not(a: Self::V, b: Self::V) = vbicq_u8(b, a);
        select8(signs: Self::V, set: Self::V, clear: Self::V) =
            vbslq_u8(vcltzq_s8(cast(signs)), set, clear);
        select32(flags: Self::V, set: Self::V, clear: Self::V) = vbslq_u8(flags, set, clear);
        // The instruction gives zero for every index past 15.
        shuffle8(a: Self::V, indices: Self::V) = vqtbl1q_u8(a, vandq_u8(indices, vdupq_n_u8(0x8F)));

        mul_high16(a: Self::V, b: Self::V) = cast(vuzp2q_u16(
            cast(vmull_u16(vget_low_u16(cast(a)), vget_low_u16(cast(b)))),
            cast(vmull_high_u16(cast(a), cast(b))),
        ));
        dot16(a: Self::V, b: Self::V) = cast(vpaddq_s32(
            vmull_s16(vget_low_s16(cast(a)), vget_low_s16(cast(b))),
            vmull_high_s16(cast(a), cast(b)),
        ));
        pack_i16(a: Self::V, b: Self::V) = cast(vqmovn_high_s32(vqmovn_s32(cast(a)), cast(b)));
        pack_u8(a: Self::V, b: Self::V) = vqmovun_high_s16(vqmovun_s16(cast(a)), cast(b));

        // A negative count shifts right. Only its low byte is read, so large ones are clamped.
        shr16(a: Self::V, by: i32) = cast(vshlq_u16(cast(a), vdupq_n_s16(-by as i16)));
        sar16(a: Self::V, by: i32) = cast(vshlq_s16(cast(a), vdupq_n_s16(-by as i16)));
        shl32(a: Self::V, by: i32) = cast(vshlq_u32(cast(a), vdupq_n_s32(by)));
        shr32(a: Self::V, by: i32) = cast(vshlq_u32(cast(a), vdupq_n_s32(-by)));
        sar32(a: Self::V, by: i32) = cast(vshlq_s32(cast(a), vdupq_n_s32(-by)));
        shl32_each(a: Self::V, by: Self::V) =
            cast(vshlq_u32(cast(a), cast(vminq_u32(cast(by), vdupq_n_u32(32)))));
        shr32_each(a: Self::V, by: Self::V) =
            cast(vshlq_u32(cast(a), vnegq_s32(cast(vminq_u32(cast(by), vdupq_n_u32(32))))));

        to_f32(a: Self::V) = cast(vcvtq_f32_s32(cast(a)));
        truncate(a: Self::V) = cast(vcvtq_s32_f32(cast(a)));
        // NEON's own minimum and maximum treat NaN and the two zeros differently from x86's.
        min_f32(a: Self::V, b: Self::V) = vbslq_u8(cast(vcltq_f32(cast(a), cast(b))), a, b);
        max_f32(a: Self::V, b: Self::V) = vbslq_u8(cast(vcgtq_f32(cast(a), cast(b))), a, b);
    }

    /// The intrinsics for this are newer than the oldest Rust that PCR supports.
    #[inline(always)]
    fn to_f16(self, a: Self::V, b: Self::V) -> Self::V {
        let halves;
        // SAFETY: both instructions are part of NEON, and use only the registers named here.
        unsafe {
            asm!(
                "fcvtn {halves:v}.4h, {a:v}.4s",
                "fcvtn2 {halves:v}.8h, {b:v}.4s",
                halves = out(vreg) halves,
                a = in(vreg) a,
                b = in(vreg) b,
                options(pure, nomem, nostack),
            );
        }
        halves
    }

    #[inline(always)]
    fn load_widened(self, from: &[u8]) -> Self::V {
        let bytes = self.splat32(bytemuck::pod_read_unaligned(&from[..4]));
        self.shuffle8(bytes, self.load(&[!0xFF, !0xFE, !0xFD, !0xFC]))
    }

    /// ARM cores notice a run of stores, and bypass the cache by themselves.
    #[inline(always)]
    unsafe fn store_uncached(self, to: *mut u8, v: Self::V) {
        // SAFETY: `self` proves the instruction, and the caller vouches for the memory.
        unsafe { vst1q_u8(to, v) }
    }

    #[inline(always)]
    fn fence(self) {}

    #[inline(always)]
    fn dot8(self, a: Self::V, b: Self::V) -> Self::V {
        // `b` is nearly always the same throughout a loop, so widening it costs nothing.
        let (even, odd) = (self.sar16(self.mul16(b, self.splat16(256)), 8), self.sar16(b, 8));
        let even = self.mul16(self.and(a, self.splat16(0xFF)), even);
        self.add16(even, self.mul16(self.shr16(a, 8), odd))
    }

    #[inline(always)]
    fn equal_bytes(self, a: Self::V, b: Self::V) -> u64 {
        let places = self.load(&[0x8040_2010_0804_0201u64; 2]);
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe {
            let bits = self.and(vceqq_u8(a, b), places);
            u64::from(vaddv_u8(vget_low_u8(bits))) | u64::from(vaddv_u8(vget_high_u8(bits))) << 8
        }
    }

    #[inline(always)]
    fn is_zero(self, a: Self::V) -> bool {
        // SAFETY: `self` proves that the processor has the instruction.
        unsafe { vmaxvq_u32(cast(a)) == 0 }
    }

    #[inline(always)]
    fn flag_bits(self, flags: Self::Flags) -> u32 {
        // SAFETY: `self` proves that the processor has the instruction.
        unsafe { vaddvq_u32(cast(self.and(flags, self.load(&[1, 2, 4, 8])))) }
    }
}

impl Masks for Neon {
    #[inline(always)]
    fn magnitude_has(self, block: &[i16; 64], bits: u16) -> u64 {
        let mut words = [self.splat16(bits as i16); 8];
        for (word, values) in words.iter_mut().zip(block.as_chunks::<8>().0) {
            // SAFETY: `self` proves that the processor has the instructions.
            *word = cast(unsafe { vtstq_s16(vabsq_s16(cast(*values)), cast(*word)) });
        }
        self.mask(words)
    }

    #[inline(always)]
    fn negative(self, block: &[i16; 64]) -> u64 {
        let mut words = [self.splat16(0); 8];
        for (word, values) in words.iter_mut().zip(block.as_chunks::<8>().0) {
            *word = self.sar16(cast(*values), 15);
        }
        self.mask(words)
    }
}
