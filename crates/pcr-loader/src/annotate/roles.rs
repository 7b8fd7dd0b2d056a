//! Which fields are annotations, checked once against the dataset.

use std::collections::HashSet;
use std::sync::Arc;

use pcr_format::{BOX_LABELS_FIELD, Field, FieldType, Manifest};

use crate::error::{Error, Result};
use crate::options::Role;

/// The annotations whose values are numbers in the dataset's list of classes.
const CLASS_ANNOTATIONS: [&str; 2] = [BOX_LABELS_FIELD, "mask"];

/// The options as the caller gave them.
#[derive(Clone, Debug)]
pub(crate) struct AnnotationOptions {
    pub fields: Vec<(String, Role)>,
    pub min_box_size: f32,
    pub flip_pairs: Vec<(usize, usize)>,
    pub ignore_index: i64,
}

impl Default for AnnotationOptions {
    fn default() -> Self {
        Self { fields: Vec::new(), min_box_size: 1.0, flip_pairs: Vec::new(), ignore_index: 255 }
    }
}

pub(crate) struct Roles {
    pub options: AnnotationOptions,
    /// In the caller's order.
    pub annotated: Vec<Annotated>,
    /// In a blend, the number that each of the dataset's classes has there.
    pub class_map: Option<Arc<[i64]>>,
}

pub(crate) struct Annotated {
    pub field: Field,
    pub role: Role,
    /// Its place among the fields that are read.
    pub index: usize,
}

impl Roles {
    /// Checks the options, and adds the annotated fields to those that are `read`.
    pub fn new(
        options: &AnnotationOptions,
        manifest: &Manifest,
        read: &mut Vec<Field>,
    ) -> Result<Self> {
        let mut annotated = Vec::<Annotated>::new();
        for (name, role) in &options.fields {
            let field = manifest.field(name)?.clone();
            check_type(&field, *role)?;
            if annotated.iter().any(|other| other.field == field) {
                return Err(Error::option("annotations", format!("give {name:?} only one role")));
            }
            let index = read.iter().position(|other| *other == field).unwrap_or_else(|| {
                read.push(field.clone());
                read.len() - 1
            });
            annotated.push(Annotated { field, role: *role, index });
        }
        let roles = Self { options: options.clone(), annotated, class_map: None };
        roles.check()?;
        Ok(roles)
    }

    pub fn with(&self, role: Role) -> impl Iterator<Item = &Annotated> {
        self.annotated.iter().filter(move |annotated| annotated.role == role)
    }

    pub fn class_map_of(&self, field: &Field) -> Option<&[i64]> {
        self.class_map.as_deref().filter(|_| CLASS_ANNOTATIONS.contains(&field.name()))
    }

    fn check(&self) -> Result<()> {
        let refuse = |name, problem: &str| Err(Error::option(name, problem));
        let [boxes, per_box, keypoints] =
            [Role::Boxes, Role::PerBox, Role::Keypoints].map(|role| self.with(role).count());
        if per_box > 0 && boxes == 0 {
            return refuse("annotations", "per_box values follow boxes; give a field that role");
        }
        if per_box + keypoints > 0 && boxes > 1 {
            let problem = "per_box values and keypoints follow one field of boxes, and there are \
                           several; load the others as plain fields";
            return refuse("annotations", problem);
        }
        let AnnotationOptions { min_box_size, flip_pairs, .. } = &self.options;
        if !(0.0..f32::INFINITY).contains(min_box_size) {
            return refuse("min box size", &format!("{min_box_size} is not 0 or more pixels"));
        }
        if keypoints == 0 && !flip_pairs.is_empty() {
            return refuse("flip pairs", "they swap keypoints; give a field that role");
        }
        let mut seen = HashSet::new();
        match flip_pairs.iter().flat_map(|&pair| <[_; 2]>::from(pair)).find(|&n| !seen.insert(n)) {
            Some(point) => refuse("flip pairs", &format!("give point {point} only once")),
            None => Ok(()),
        }
    }
}

fn check_type(field: &Field, role: Role) -> Result<()> {
    use FieldType::{Bytes, Float, Floats, Int, Ints, Json};
    let (types, wanted): (&[_], _) = match role {
        Role::Boxes => (&[Floats, Ints, Json], "rows of x1, y1, x2, y2"),
        Role::Keypoints => {
            (&[Floats, Ints, Json], "a row of x, y, visibility, ... for each object")
        }
        Role::PerBox => (&[Floats, Ints, Json, Float, Int], "a list with an item for each box"),
        Role::Mask => (&[Bytes, Ints], "the bytes of a PNG file, or rows of integers"),
    };
    if types.contains(&field.kind()) {
        return Ok(());
    }
    let (name, kind) = (field.name(), field.kind());
    let problem = format!(
        "the field {name:?} holds {kind}, and the role {role} needs {wanted}; name another field, \
         or pack it in that form"
    );
    Err(Error::option("annotations", problem))
}
