//! The operations on pixels, against the libraries that they follow and against their plain twins.

mod decoded;
mod libraries;
mod output;
mod support;
mod twins;
