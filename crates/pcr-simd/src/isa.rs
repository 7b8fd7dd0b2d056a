//! Choosing an instruction set at run time, and running a kernel with it.

use std::cmp::Ordering;
use std::fmt;
use std::sync::LazyLock;

#[cfg(target_arch = "aarch64")]
use crate::neon::Neon;
use crate::vector::{Kernel, Simd};
#[cfg(target_arch = "x86_64")]
use crate::x86::{avx2::Avx2, avx512::Avx512, sse41::Sse41};

/// An instruction set. All of them give identical bytes.
///
/// Asking for one sets a limit on the width of vectors, so any is valid on any processor. Code runs
/// with the widest that the processor has within that limit: `Avx2` and `Sse41` both mean NEON on
/// ARM, and `Neon` means SSE4.1 on x86-64.
///
/// They are ordered by that width too: `Portable < Sse41 < Neon < Avx2 < Avx512`. `Sse41` and
/// `Neon` are equally wide, and their order means nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isa {
    /// Plain code, with whatever vectors the compiler finds for it.
    Portable,
    /// AVX2 with BMI2 and F16C, on x86-64: 256 bits.
    Avx2,
    /// AVX-512 F, BW, DQ and VL, on x86-64: 512 bits.
    Avx512,
    /// SSE4.1 with POPCNT, on x86-64: 128 bits.
    Sse41,
    /// NEON, on 64-bit ARM: 128 bits.
    Neon,
}

impl Isa {
    const ALL: [Self; 5] = [Self::Portable, Self::Sse41, Self::Neon, Self::Avx2, Self::Avx512];

    /// The widest that this processor runs, and no wider than the environment variable `PCR_ISA`
    /// names: `portable`, `sse4.1` (or `sse41`), `neon`, `avx2` or `avx512`.
    pub fn best() -> Self {
        static BEST: LazyLock<Isa> =
            LazyLock::new(|| Isa::capped_by(&std::env::var("PCR_ISA").unwrap_or_default()));
        *BEST
    }

    /// The widest available that is no wider than the one named. Other names set no limit.
    fn capped_by(name: &str) -> Self {
        let is_named = |isa: &Self| {
            isa.to_string().replace('.', "").eq_ignore_ascii_case(&name.replace('.', ""))
        };
        let limit = Self::ALL.into_iter().find(is_named).map_or(usize::MAX, Self::bytes);
        Self::available().into_iter().rfind(|isa| isa.bytes() <= limit).unwrap_or(Self::Portable)
    }

    /// All that this processor runs, narrowest first.
    pub fn available() -> Vec<Self> {
        Self::ALL.into_iter().filter(|isa| isa.is_available()).collect()
    }

    fn is_available(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => Avx512::detect().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Avx2::detect().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Sse41 => Sse41::detect().is_some(),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => Neon::detect().is_some(),
            _ => self == Self::Portable,
        }
    }

    /// The width of its vectors.
    #[inline]
    fn bytes(self) -> usize {
        match self {
            Self::Portable => 0,
            Self::Sse41 | Self::Neon => 16,
            Self::Avx2 => 32,
            Self::Avx512 => 64,
        }
    }

    /// Runs a kernel with the widest instruction set that the processor has, up to this one's width.
    #[doc(hidden)]
    #[inline]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[cfg(target_arch = "x86_64")]
        if let (Avx512::BYTES.., Some(simd)) = (self.bytes(), Avx512::detect()) {
            return simd.run(kernel);
        } else if let (Avx2::BYTES.., Some(simd)) = (self.bytes(), Avx2::detect()) {
            return simd.run(kernel);
        } else if let (Sse41::BYTES.., Some(simd)) = (self.bytes(), Sse41::detect()) {
            return simd.run(kernel);
        }
        #[cfg(target_arch = "aarch64")]
        if let (Neon::BYTES.., Some(simd)) = (self.bytes(), Neon::detect()) {
            return simd.run(kernel);
        }
        kernel.plain()
    }

    /// Compiles plain code for this instruction set. Mark the closure `#[inline(always)]`.
    #[doc(hidden)]
    #[inline]
    pub fn compile<T>(self, code: impl FnOnce() -> T) -> T {
        struct Compiled<F>(F);
        impl<T, F: FnOnce() -> T> Kernel for Compiled<F> {
            type Output = T;
            #[inline(always)]
            fn plain(self) -> T {
                self.0()
            }
            #[inline(always)]
            fn vector<S: Simd>(self, _: S) -> T {
                self.0()
            }
        }
        self.run(Compiled(code))
    }
}

/// The same as [`Isa::best`].
impl Default for Isa {
    fn default() -> Self {
        Self::best()
    }
}

impl Ord for Isa {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.bytes(), *self as u8).cmp(&(other.bytes(), *other as u8))
    }
}

impl PartialOrd for Isa {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The name that `PCR_ISA` takes.
impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Sse41 => "sse4.1",
            Self::Neon => "neon",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Width;

    impl Kernel for Width {
        type Output = usize;

        fn plain(self) -> usize {
            0
        }

        fn vector<S: Simd>(self, _: S) -> usize {
            S::BYTES
        }
    }

    #[test]
    fn order_is_by_width_and_released_discriminants_stay() {
        assert!(Isa::ALL.is_sorted_by(|a, b| a < b));
        assert_eq!([Isa::Portable, Isa::Avx2, Isa::Avx512].map(|isa| isa as u8), [0, 1, 2]);
    }

    /// Without this, every comparison with a plain twin would pass by comparing it with itself.
    #[test]
    #[cfg(target_arch = "aarch64")]
    fn arm_runs_kernels_with_neon() {
        assert_eq!(Isa::available(), [Isa::Portable, Isa::Neon]);
        assert_eq!(Isa::capped_by("").run(Width), 16);
    }

    #[test]
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    fn a_name_of_any_architecture_caps_the_width() {
        let narrow = if cfg!(target_arch = "aarch64") { Isa::Neon } else { Isa::Sse41 };
        for name in ["sse4.1", "SSE41", "neon"] {
            assert_eq!(Isa::capped_by(name), narrow);
        }
        assert_eq!(Isa::capped_by("portable"), Isa::Portable);
        for name in ["", "avx512", "unknown"] {
            assert_eq!(Some(Isa::capped_by(name)), Isa::available().pop());
        }
        for isa in Isa::ALL {
            assert_eq!(isa.run(Width), Isa::capped_by(&isa.to_string()).bytes(), "{isa}");
        }
    }
}
