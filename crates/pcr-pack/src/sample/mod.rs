//! What a source gives and the packer takes: samples, with their keys, labels and fields.

pub(crate) mod categories;
pub(crate) mod classes;
pub(crate) mod item;
pub(crate) mod key;
pub(crate) mod share;
pub(crate) mod stamp;
pub(crate) mod stored;
pub(crate) mod values;
