//! One image file → the pieces of its levels, or the reason why it cannot be packed.

pub(crate) mod background;
mod budget;
pub(crate) mod convert;
pub(crate) mod frame;
pub(crate) mod identify;
pub(crate) mod load;
pub(crate) mod mask;
pub(crate) mod originals;
mod outline;
mod reencode;
mod shrink;
