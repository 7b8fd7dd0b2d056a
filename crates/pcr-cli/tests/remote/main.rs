//! The command on URLs and with a cache, against servers that each test starts on loopback.

mod cache;
mod commands;
mod sources;
mod support;
mod writing;
