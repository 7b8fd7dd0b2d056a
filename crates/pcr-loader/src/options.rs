//! The choices that a loader is built from.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// The default mean of each channel, on a scale from 0 to 1.
pub const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
/// The default standard deviation of each channel.
pub const IMAGENET_STD: [f32; 3] = [0.229, 0.224, 0.225];

/// Refuses a count that is not from 1 to `max`.
pub(crate) fn within(name: &'static str, value: usize, max: usize) -> Result<usize> {
    match (1..=max).contains(&value) {
        true => Ok(value),
        false => Err(Error::option(name, format!("{value} is not from 1 to {max}"))),
    }
}

/// Defines an enum whose variants have stable names, for flags, Python and saved states.
macro_rules! named_choices {
    ($(#[$doc:meta])* $choice:ident as $what:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $choice {
            $($(#[$variant_doc])* $variant,)*
        }

        impl fmt::Display for $choice {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $name,)* })
            }
        }

        impl FromStr for $choice {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self, Error> {
                match name {
                    $($name => Ok(Self::$variant),)*
                    _ => {
                        let names = [$($name),*].join(", ");
                        Err(Error::option($what, format!("{name:?} is not one of {names}")))
                    }
                }
            }
        }
    };
}

named_choices! {
    /// What the batches are for. It sets the default transform, order and tail.
    Task as "task" {
        /// Random resized crops and flips, in `global` order (`streaming` if remote), with the tail dropped.
        Train = "train",
        /// Centre crops, in `sequential` order, with each sample exactly once.
        Eval = "eval",
    }
}

named_choices! {
    /// The order in which an epoch visits the samples.
    Order as "order" {
        /// A new permutation of all samples each epoch.
        Global = "global",
        /// By id, or in the order of the subset.
        Sequential = "sequential",
        /// Records in a new order each epoch, read in large requests and mixed in a window.
        Streaming = "streaming",
        /// The global batches of `global`, with each sample given to the rank that caches it.
        Locality = "locality",
    }
}

named_choices! {
    /// What happens to the samples that do not fill a last global batch.
    Tail as "tail" {
        /// They are left out of this epoch.
        Drop = "drop",
        /// The batch is filled with repeats, which [`Batch::padding`](crate::Batch::padding) flags.
        Pad = "pad",
        /// They are shared evenly among the ranks. A rank that gets none takes one step fewer.
        Keep = "keep",
    }
}

named_choices! {
    /// What becomes of a sample whose bytes are damaged or missing.
    OnDamage as "on damage" {
        /// The epoch ends with an error that names it.
        Fail = "fail",
        /// Another sample takes its place, so that batches keep their size and ranks stay in step.
        /// See [`Batch::skipped`](crate::Batch::skipped).
        Skip = "skip",
    }
}

named_choices! {
    /// What a [mixture](crate::Policy::mixture) draws a level for.
    Per as "per" {
        /// Each sample, which mixes every batch.
        Sample = "sample",
        /// Each record, which keeps the reads of the `streaming` order large.
        Record = "record",
    }
}

named_choices! {
    /// What an [annotated](crate::Builder::annotations) field holds.
    Role as "role" {
        /// Rows of x1, y1, x2, y2.
        Boxes = "boxes",
        /// A value, a row or a JSON item for each box, which is dropped along with its box.
        PerBox = "per_box",
        /// A row for each object, with x, y and a visibility for each of its points.
        Keypoints = "keypoints",
        /// A palette or gray PNG file of the image's size.
        Mask = "mask",
    }
}

named_choices! {
    /// How the classes of a [blend](crate::Blend)'s sources make up its own.
    ClassLists as "class lists" {
        /// Classes of the same name are one class. The first source keeps its numbers.
        Shared = "shared",
        /// Each source's classes follow those of the sources before it.
        Separate = "separate",
    }
}

named_choices! {
    /// The type of each channel value. The floats are normalised.
    Dtype as "dtype" {
        /// From 0 to 255.
        Uint8 = "uint8",
        /// IEEE single precision.
        Float32 = "float32",
        /// IEEE half precision.
        Float16 = "float16",
        /// The upper half of a single-precision float.
        Bfloat16 = "bfloat16",
    }
}

impl Dtype {
    pub(crate) fn for_augmenter(self) -> pcr_augment::Dtype {
        match self {
            Self::Uint8 => pcr_augment::Dtype::Uint8,
            Self::Float32 => pcr_augment::Dtype::Float32,
            Self::Float16 => pcr_augment::Dtype::Float16,
            Self::Bfloat16 => pcr_augment::Dtype::Bfloat16,
        }
    }

    /// The size of one value.
    pub fn bytes(self) -> usize {
        self.for_augmenter().bytes()
    }
}
