//! Every operation of every back end that this processor runs, against a model in scalar code.

mod arithmetic;
mod masks;
mod memory;
mod support;
