//! Lossless JPEG transcoding into fidelity levels, and a fast decoder for crops.
