//! One request and its answer: connections, time-outs, redirects, and what a failure says.

pub(super) mod connections;
pub(super) mod message;
mod status;
pub(super) mod transport;
mod waits;
pub(super) mod watchdog;
