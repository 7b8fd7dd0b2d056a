//! One thread's work on a sample's annotations.

use pcr_augment::Geometry;
use pcr_format::{Field, FieldType, List, Value};
use pcr_image::mask::MaskDecoder;

use super::frame::Frame;
use super::mask::Mask;
use super::objects::{self, Keypoints, PerBox};
use super::roles::{Annotated, AnnotationOptions, Roles};
use crate::batch::Boxes;
use crate::batch::info::Mapped;
use crate::batch::writer::Slot;
use crate::dataset::SampleBytes;
use crate::error::{Error, Result};
use crate::options::Role;
use crate::transform::ViewPlan;

/// The mask in which the first box's pixels are 1, the second's 2, and so on.
const INSTANCE_MASK: &str = "instance_mask";

/// It owns scratch memory, which is used again for each sample.
#[derive(Default)]
pub(crate) struct Annotator {
    /// One for each annotated field of the sample that was read last.
    stored: Vec<Stored>,
    masks: MaskDecoder,
}

/// A field's value, in the source's coordinates.
enum Stored {
    Boxes(Vec<[f32; 4]>),
    PerBox(PerBox),
    Keypoints(Keypoints),
    /// It is decoded only once the views are known.
    Mask,
}

impl Annotator {
    /// Reads and checks all but the masks. `fields` are all that were read at `level`.
    pub fn read(
        &mut self,
        bytes: &SampleBytes<'_>,
        (level, fields): (u8, &[Field]),
        roles: &Roles,
    ) -> Result<()> {
        self.stored.clear();
        let flip_pairs = &roles.options.flip_pairs;
        for Annotated { field, role, index } in &roles.annotated {
            let value = || bytes.value(level, fields, *index);
            let stored = match role {
                Role::Boxes => objects::boxes(value()?).map(Stored::Boxes),
                Role::PerBox => {
                    let value = match (value()?, roles.class_map_of(field)) {
                        (Some(Value::Ints(list)), Some(map)) => {
                            Some(Value::Ints(list.map(|class| renumber(class, map))))
                        }
                        (Some(Value::Int(class)), Some(map)) => {
                            Some(Value::Int(renumber(class, map)))
                        }
                        (value, _) => value,
                    };
                    PerBox::new(value, field.kind()).map(Stored::PerBox)
                }
                Role::Keypoints => Keypoints::new(value()?, flip_pairs).map(Stored::Keypoints),
                Role::Mask => Ok(Stored::Mask),
            };
            self.stored.push(stored.map_err(|problem| wrong(bytes, field, problem))?);
        }
        let Some(boxes) = self.boxes().map(<[_]>::len) else { return Ok(()) };
        for (stored, Annotated { field, .. }) in self.stored.iter().zip(&roles.annotated) {
            let (objects, remedy) = match stored {
                Stored::PerBox(values) => (values.objects(), "one value or row for each box"),
                Stored::Keypoints(points) => {
                    (points.objects(), "a row for each box, of zeros if it has no points")
                }
                _ => continue,
            };
            if objects != boxes {
                let problem = format!("it has {objects} items for {boxes} boxes; pack {remedy}");
                return Err(wrong(bytes, field, problem));
            }
        }
        Ok(())
    }

    /// The sample's first field of boxes, if the loader has one.
    pub fn boxes(&self) -> Option<&[[f32; 4]]> {
        self.stored.iter().find_map(|stored| match stored {
            Stored::Boxes(boxes) => Some(&boxes[..]),
            _ => None,
        })
    }

    /// Adds one item for each annotated field to `out`: what one view shows of it.
    pub fn map(&self, geometry: Geometry<'_>, roles: &Roles, out: &mut Vec<Mapped>) -> Result<()> {
        let options = &roles.options;
        let mut first = self.boxes().map(|boxes| map_boxes(boxes, geometry, options));
        let kept = first.as_ref().map(|boxes| boxes.indices.clone());
        for stored in &self.stored {
            out.push(match stored {
                Stored::Boxes(boxes) => Mapped::Boxes(
                    first.take().unwrap_or_else(|| map_boxes(boxes, geometry, options)),
                ),
                Stored::PerBox(values) => {
                    Mapped::PerBox(values.select(kept.as_deref().unwrap_or_default()))
                }
                Stored::Keypoints(all) => {
                    let mut points = all.select(kept.as_deref());
                    for object in points.chunks_mut(all.per_object.max(1)) {
                        geometry.map_keypoints(object, &options.flip_pairs)?;
                    }
                    let rows = List::rows(points, all.per_object as u32);
                    Mapped::Keypoints(rows.unwrap_or_else(|| Vec::new().into()))
                }
                Stored::Mask => Mapped::Mask,
            });
        }
        Ok(())
    }

    /// Writes each mask for each of the views in `plans`.
    pub fn write_masks(
        &mut self,
        bytes: &SampleBytes<'_>,
        (level, fields): (u8, &[Field]),
        roles: &Roles,
        (frame, plans): (Frame, &[ViewPlan]),
        slot: &mut Slot<'_>,
    ) -> Result<()> {
        let ignore = roles.options.ignore_index;
        let boxes = self.boxes().map_or(0, <[_]>::len);
        let views = || plans.iter().map(|plan| plan.geometry(frame.to_image));
        for (number, Annotated { field, index, .. }) in roles.with(Role::Mask).enumerate() {
            let (png, numbers) = match field.kind() {
                FieldType::Bytes => (bytes.field_bytes(level, fields, *index)?, None),
                _ => (None, bytes.value(level, fields, *index)?),
            };
            let mask = match (png, &numbers) {
                (Some(png), _) if !png.is_empty() => {
                    let rows = views().map(|view| view.mask_rows(frame.size).end).max();
                    Mask::from_png(png, (frame.size, rows.unwrap_or(0)), &mut self.masks)
                }
                (_, Some(Value::Ints(list))) => Mask::from_rows(list, frame.size),
                _ => Ok(Mask::Missing),
            };
            let mask = mask.map_err(|cause| wrong(bytes, field, cause))?;
            if field.name() == INSTANCE_MASK {
                check_instances(&mask, boxes, ignore)
                    .map_err(|cause| wrong(bytes, field, cause))?;
            }
            for (view, geometry) in views().enumerate() {
                let out = slot.mask(view, number);
                let written = mask.write(frame.size, geometry, ignore, out);
                written.map_err(|error| bytes.sample.blame(error))?;
                if let Some(map) = roles.class_map_of(field) {
                    let classes = out.iter_mut().filter(|value| **value != ignore);
                    classes.for_each(|class| *class = renumber(*class, map));
                }
            }
        }
        Ok(())
    }
}

/// Refuses a mask of object numbers in which some box would get no pixels, or the ignored ones.
fn check_instances(mask: &Mask<'_>, boxes: usize, ignore: i64) -> Result<(), String> {
    if boxes > 0 && matches!(mask, Mask::Missing) {
        return Err(format!(
            "it has no value for {boxes} boxes; give a subset of the samples that have one"
        ));
    }
    if (1..=boxes as i64).contains(&ignore) {
        return Err(format!(
            "object {ignore} has the number of ignored pixels; set ignore_index to -100"
        ));
    }
    Ok(())
}

fn map_boxes(boxes: &[[f32; 4]], geometry: Geometry<'_>, options: &AnnotationOptions) -> Boxes {
    let map = |(index, &edges)| Some((index, geometry.map_box(edges, options.min_box_size)?));
    let (indices, edges) = boxes.iter().enumerate().filter_map(map).unzip();
    Boxes { edges, indices }
}

fn renumber(class: i64, map: &[i64]) -> i64 {
    usize::try_from(class).ok().and_then(|class| map.get(class)).copied().unwrap_or(class)
}

#[cold]
fn wrong(
    bytes: &SampleBytes<'_>,
    field: &Field,
    cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
) -> Error {
    bytes.sample.blame(Error::Annotation { field: field.name().into(), cause: cause.into() })
}
