//! Reading over a network, from servers that each test starts on loopback.

mod cache;
mod contract;
mod faults;
mod fixture;
mod proxy;
mod servers;
mod streaming;
