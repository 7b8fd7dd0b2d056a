//! Stores and their cache. Each test starts the servers that it needs on loopback.

mod cache;
#[cfg(feature = "remote")]
mod contract;
#[cfg(feature = "remote")]
mod faults;
mod local;
mod locks;
#[cfg(feature = "remote")]
mod objects;
#[cfg(feature = "remote")]
mod outages;
mod support;
#[cfg(feature = "remote")]
mod urls;
