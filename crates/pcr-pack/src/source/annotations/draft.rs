//! One image's annotations as its source gives them, and their check against the image itself.

use std::path::{Path, PathBuf};

use pcr_format::Value;

use crate::error::{Result, Verdict};
use crate::image::frame::Frame;
use crate::image::load::load;
use crate::image::mask::{Colour, Mask};
use crate::sample::item::{Data, Input, Label};
use crate::source::annotations::objects::Objects;
use crate::source::annotations::text;
use crate::source::options::Options;
use crate::storage;

#[derive(Clone, Default)]
pub(super) struct Draft<'a> {
    pub label: Option<Label>,
    /// The image's width and height, if the annotations state them.
    pub size: Option<(u32, u32)>,
    pub objects: Option<Objects>,
    /// Each mask's field and file, and the colours of its values.
    pub masks: Vec<(&'static str, &'a Path, &'a [Colour])>,
    pub fields: Vec<(String, Value)>,
}

/// What the user is told of, once for all the samples that it holds for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Finding {
    Clipped,
    /// The annotations were of the stored image.
    Turned,
    /// EXIF turns the image, and nothing tells which frame its annotations are in.
    TakenAsUpright,
    JpegMask,
}

impl Draft<'_> {
    /// The sample, with the fields that it would have. No file is opened.
    pub fn unchecked(self, key: String, image: PathBuf) -> Input {
        let mut fields = self.fields;
        fields.extend(self.objects.into_iter().flat_map(Objects::into_fields));
        fields.extend(self.masks.iter().map(|&(name, ..)| (name.into(), Value::Bytes(Vec::new()))));
        Input { fields, ..Input::new(key, self.label.unwrap_or(Label::None), Data::File(image)) }
    }

    /// Reads the masks, and brings all annotations into the frame of the upright image.
    pub fn check(&mut self, image: &Path, options: &Options) -> Result<Verdict<Vec<Finding>>> {
        let mut objects = self.objects.as_mut().filter(|objects| !objects.boxes.is_empty());
        // Reading a pipe or a device could wait for ever.
        if !self.masks.iter().map(|mask| mask.1).chain([image]).all(storage::is_file) {
            return Ok(Err("it or its mask is not a regular file; remove it".into()));
        } else if objects.is_none() && self.masks.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        let frame = Frame::read(image)?;
        let read = |(field, path, colours): (_, &Path, _)| {
            let mask = match load(Data::File(path.into()))? {
                Ok(file) => Mask::decode(file, colours),
                Err(reason) => Err(format!("cannot be read: {reason}")),
            };
            Ok((field, text::name(path), mask))
        };
        let masks: Vec<_> = self.masks.drain(..).map(read).collect::<Result<_>>()?;
        Ok(frame.and_then(|frame| {
            let (mut findings, (width, height)) = (Vec::new(), frame.upright());
            let mut frame_of = |size| is_stored(size, frame, options, &mut findings);
            let mut is_clipped = false;
            if let Some(objects) = &mut objects {
                let is_stored = frame_of(self.size).map_err(|size| {
                    format!(
                        "its annotations are of an image of {size}, and it is {width}×{height}; \
                         give the image that was annotated, or fix the size that they state"
                    )
                })?;
                is_clipped = objects.fit(frame, is_stored, options.clip_boxes)?;
            }
            let mut is_jpeg = false;
            for (field, name, mask) in masks {
                let about = |cause| format!("its mask {name} {cause}");
                let mut mask = mask.map_err(about)?;
                let resize =
                    |size| format!("is {size}, and the image is {width}×{height}; resize it");
                if frame_of(Some(mask.size)).map_err(resize).map_err(about)? {
                    mask.turn(frame);
                }
                is_jpeg |= mask.is_jpeg;
                self.fields.push((field.into(), Value::Bytes(mask.into_png().map_err(about)?)));
            }
            findings.extend(is_clipped.then_some(Finding::Clipped));
            findings.extend(is_jpeg.then_some(Finding::JpegMask));
            findings.sort();
            findings.dedup();
            Ok(findings)
        }))
    }
}

/// Whether annotations of this size must be turned upright. The error is a size that fits neither frame.
fn is_stored(
    size: Option<(u32, u32)>,
    frame: Frame,
    options: &Options,
    findings: &mut Vec<Finding>,
) -> Verdict<bool> {
    let is_stored = match (size, size == Some(frame.stored), size == Some(frame.upright())) {
        (Some((width, height)), false, false) => return Err(format!("{width}×{height}")),
        _ if !frame.is_turned() => false,
        (_, is_stored, is_upright) if is_stored != is_upright => is_stored,
        _ if options.stored_frame => true,
        _ => {
            findings.push(Finding::TakenAsUpright);
            false
        }
    };
    findings.extend(is_stored.then_some(Finding::Turned));
    Ok(is_stored)
}
