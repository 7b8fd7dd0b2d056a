//! Choosing an instruction set at run time, and running a kernel with it.

use std::fmt;
use std::sync::LazyLock;

use crate::vector::{Kernel, Simd};
#[cfg(target_arch = "x86_64")]
use crate::x86::{avx2, avx512};

/// An instruction set. All of them give identical bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Isa {
    /// Whatever the compiler's target always has, such as NEON or SSE2.
    Portable,
    /// AVX2 with BMI2 and F16C.
    Avx2,
    /// AVX-512 F, BW, DQ and VL.
    Avx512,
}

impl Isa {
    const ALL: [Self; 3] = [Self::Portable, Self::Avx2, Self::Avx512];

    /// The widest that this processor runs, capped by the environment variable `PCR_ISA`
    /// (`portable`, `avx2` or `avx512`).
    pub fn best() -> Self {
        static BEST: LazyLock<Isa> = LazyLock::new(|| {
            let cap = std::env::var("PCR_ISA").unwrap_or_default();
            let cap = Isa::ALL.into_iter().find(|isa| isa.to_string().eq_ignore_ascii_case(&cap));
            let allowed = |isa: &Isa| isa.is_available() && cap.is_none_or(|cap| *isa <= cap);
            Isa::ALL.into_iter().rfind(allowed).unwrap_or(Isa::Portable)
        });
        *BEST
    }

    /// All that this processor runs, narrowest first.
    pub fn available() -> Vec<Self> {
        Self::ALL.into_iter().filter(|isa| isa.is_available()).collect()
    }

    fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        match self {
            Self::Avx512 => return avx512::Avx512::detect().is_some(),
            Self::Avx2 => return avx2::Avx2::detect().is_some(),
            Self::Portable => {}
        }
        self == Self::Portable
    }

    /// Runs a kernel with this instruction set, or the widest below it that the processor has.
    #[doc(hidden)]
    #[inline]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[cfg(target_arch = "x86_64")]
        if let (Self::Avx512, Some(simd)) = (self, avx512::Avx512::detect()) {
            return simd.run(kernel);
        } else if let (Self::Avx2 | Self::Avx512, Some(simd)) = (self, avx2::Avx2::detect()) {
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

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        })
    }
}
