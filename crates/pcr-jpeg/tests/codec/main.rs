//! The codec through its public interface, checked against libjpeg-turbo and zune-jpeg.

mod allocation;
mod bad_input;
mod fitted;
mod ladders;
mod libjpeg;
mod luma;
mod odd_encoder;
mod rebuilding;
mod refining;
mod support;
mod views;
