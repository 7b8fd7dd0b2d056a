//! A loader's options once they have been checked. They stay the same for its whole life.

use std::sync::Arc;
use std::time::Duration;

use pcr_format::{Field, Manifest};
use pcr_jpeg::{DecodeOptions, Layout};
use pcr_store::Parts;

use crate::annotate::Roles;
use crate::error::Error;
use crate::options::{Dtype, OnDamage};

/// What [`Builder::build`](crate::Builder::build) resolves the options into.
///
/// Which samples come when is in the `Schedule`, and what may change later is in the `Recipe`.
pub(crate) struct Config {
    pub options: PlainOptions,
    pub batch_size: usize,
    pub threads: usize,
    /// All the fields that are read: first `plain_fields`, then the other annotated ones.
    pub fields: Arc<[Field]>,
    /// The fields that batches carry as they are stored.
    pub plain_fields: Arc<[Field]>,
    pub annotations: Roles,
    pub output: pcr_augment::Output,
}

/// The options that are used as the caller gave them. A new one needs a field, a default and a setter.
#[derive(Clone, Debug)]
pub(crate) struct PlainOptions {
    pub on_damage: OnDamage,
    pub decode: bool,
    pub decode_options: DecodeOptions,
    pub apply_orientation: bool,
    pub dtype: Dtype,
    pub layout: Layout,
    pub channels: usize,
    /// Its default depends on the size of the images, and so is left to the `Recipe`.
    pub prefetch: Option<usize>,
    /// How long a step waits for other ranks, if they send the samples that move.
    pub peer_timeout: Option<Duration>,
    /// Its default depends on the policy, which may change.
    pub read_across_epochs: Option<bool>,
    pub steps_per_epoch: u64,
}

impl Default for PlainOptions {
    fn default() -> Self {
        Self {
            on_damage: OnDamage::Fail,
            decode: true,
            decode_options: DecodeOptions::default(),
            apply_orientation: true,
            dtype: Dtype::Uint8,
            layout: Layout::ChannelsLast,
            channels: 3,
            prefetch: None,
            peer_timeout: None,
            read_across_epochs: None,
            steps_per_epoch: u64::MAX,
        }
    }
}

impl Config {
    /// What is read of each sample at `level`.
    pub fn parts(&self, manifest: &Manifest, level: u8) -> Parts<'_> {
        match self.options.decode {
            true => Parts::pixels(manifest, level, &self.fields),
            false => Parts::jpeg(level, &self.fields),
        }
    }

    /// Whether a sample that fails with `error` is replaced by another.
    pub fn skips(&self, error: &Error) -> bool {
        self.options.on_damage == OnDamage::Skip && error.is_damage()
    }
}
