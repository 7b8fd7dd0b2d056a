//! Loading over a network and through a cache, from servers that each test starts on loopback.

mod cache;
mod contract;
mod faults;
mod fixture;
mod streaming;
