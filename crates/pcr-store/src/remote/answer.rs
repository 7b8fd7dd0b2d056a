//! What every kind of server gives back.

use bytes::Bytes;
use futures_util::stream::BoxStream;

use super::fault::Fault;
use crate::object::{Listing, Version};

/// An object, or a range of it, whose bytes are on their way.
pub(super) struct Download {
    /// The length of the whole object, if the server said.
    pub size: Option<u64>,
    pub version: Version,
    pub body: BoxStream<'static, Result<Bytes, Fault>>,
}

/// One page of a listing.
#[derive(Default)]
pub(super) struct Page {
    pub listing: Listing,
    /// What to ask for the next page with.
    pub next: Option<String>,
}
