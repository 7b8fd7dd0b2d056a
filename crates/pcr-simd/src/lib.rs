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

// Iterator adaptors would add closures, which lose a kernel's instruction set unless inlined.
#![allow(clippy::needless_range_loop)]

mod aligned;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[macro_use]
mod backend;
mod isa;
mod masks;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[macro_use]
mod narrow;
#[cfg(target_arch = "aarch64")]
mod neon;
mod shuffles;
mod sink;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use isa::Isa;
#[doc(hidden)]
pub use {
    aligned::Aligned,
    masks::{LoopedDeposit, Masks, Plain},
    shuffles::{store_interleaved, transpose_tiles, widen8, widen16},
    sink::{Sink, stream},
    vector::{Kernel, MAX_BYTES, Simd},
};
