//! HTTP servers and object stores. All that is asynchronous stays inside this module.
//!
//! Each module uses only those above it:
//!
//! | module | its job |
//! |---|---|
//! | `address`, `fault`, `notice` | a URL, why a request failed, and the warning about a wait |
//! | `http` | one request and its answer |
//! | `answer` | what every kind of server gives back |
//! | `web`, `bucket` | one try at an operation, on a web server or an object store |
//! | `backend` | either of the two |
//! | `retry`, `transfer` | operations that ride out faults |
//! | `client` | the threads that run them |
//! | `store`, `objects` | the blocking interfaces |

mod address;
mod answer;
mod backend;
mod bucket;
mod client;
mod fault;
mod http;
mod notice;
mod objects;
mod retry;
mod store;
mod transfer;
mod web;

pub use objects::Objects;
pub(crate) use store::RemoteStore;
