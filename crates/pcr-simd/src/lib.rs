//! The vector operations that PCR's kernels use, and the choice of instruction set at run time.
//!
//! A kernel is written once against the `Simd` trait, beside a plain twin that gives the same
//! bytes. The twin is also the portable path. All of PCR's vector `unsafe` is in this crate.
//!
//! Only [`Isa`] is a stable interface. The hidden items are for PCR's other crates.
//!
//! ```
//! use pcr_simd::Isa;
//!
//! assert!(Isa::available().contains(&Isa::best()));
//! ```

mod aligned;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod isa;
mod masks;
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused_macros, unused_imports))]
mod vector;

pub use isa::Isa;
#[doc(hidden)]
pub use {
    aligned::Aligned,
    masks::{Masks, Plain},
    vector::{Kernel, Simd},
};
