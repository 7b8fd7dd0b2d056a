//! Taking a sample's boxes, keypoints and masks to each of its views.

mod annotator;
mod frame;
mod mask;
mod objects;
mod roles;

pub(crate) use annotator::Annotator;
pub(crate) use frame::Frame;
pub(crate) use roles::{Annotated, AnnotationOptions, Roles};
