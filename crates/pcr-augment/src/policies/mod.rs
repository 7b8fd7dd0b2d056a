//! Automatic augmentation: torchvision's policies here, and timm's in [`timm`].
//!
//! The two libraries give the same names to different things, so each has its own types.
//!
//! ```
//! use pcr_augment::policies::{TrivialAugmentWide, timm};
//! use pcr_augment::steps::{Compose, RandomResizedCrop};
//! use pcr_augment::Interpolation;
//!
//! let crop = Compose::new().then(RandomResizedCrop::new((224, 224)));
//! let trivial = TrivialAugmentWide::new().interpolation(Interpolation::Bilinear);
//! crop.clone().then(trivial).build()?;
//!
//! let options = timm::Options::new().interpolation(Interpolation::Bicubic).fill([124, 116, 104]);
//! crop.then(timm::rand_augment("rand-m9-mstd0.5-inc1", &options)?).build()?;
//! # Ok::<(), pcr_augment::Error>(())
//! ```

mod learned;
mod operation;
pub mod timm;
mod torchvision;

pub use learned::AutoAugmentPolicy;
pub use torchvision::{AutoAugment, RandAugment, TrivialAugmentWide};
