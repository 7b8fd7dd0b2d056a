//! The command on URLs and with a cache, against servers that each test starts on loopback.

mod cache;
mod commands;
mod editing;
mod sources;
mod support;
mod writing;
