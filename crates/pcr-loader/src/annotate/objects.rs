//! Reading boxes, keypoints and per-box values from a field, and keeping those of some objects.
//!
//! An error here is the problem and its remedy. The caller adds the sample and the field.

use pcr_format::{FieldType, List, Value};
use serde::Deserialize;
use serde_json::value::RawValue;

type Result<T> = std::result::Result<T, String>;

/// The points of all a sample's objects.
pub(super) struct Keypoints {
    pub points: Vec<[f32; 3]>,
    /// It is 0 only if there are no objects.
    pub per_object: usize,
}

/// One item for each box.
pub(super) enum PerBox {
    Ints(List<i64>),
    Floats(List<f64>),
    Json(Vec<Box<RawValue>>),
}

/// The JSON that holds rows of numbers.
#[derive(Deserialize)]
#[serde(untagged)]
enum Nested {
    Flat(Vec<f32>),
    Rows(Vec<Vec<f32>>),
    Points(Vec<Vec<[f32; 3]>>),
}

/// The numbers, and how many are in each row. A flat list is one row, unless it is empty.
fn rows(value: Option<Value>) -> Option<(Vec<f32>, usize)> {
    let even = |rows: Vec<Vec<f32>>| {
        let width = rows.first().map_or(0, Vec::len);
        rows.iter().all(|row| row.len() == width).then(|| (rows.concat(), width))
    };
    let list = match value {
        None => Vec::new().into(),
        Some(Value::Floats(list)) => list.map(|number| number as f32),
        Some(Value::Ints(list)) => list.map(|number| number as f32),
        Some(Value::Json(text)) => match serde_json::from_str(&text).ok()? {
            None => Vec::new().into(),
            Some(Nested::Flat(numbers)) => numbers.into(),
            Some(Nested::Rows(rows)) => return even(rows),
            Some(Nested::Points(rows)) => {
                return even(rows.into_iter().map(Vec::into_flattened).collect());
            }
        },
        Some(_) => return None,
    };
    let width = list.width().map_or(list.values().len(), |width| width as usize);
    Some((list.values().into(), width))
}

pub(super) fn boxes(value: Option<Value>) -> Result<Vec<[f32; 4]>> {
    let remedy = "pack each box as a row of x1, y1, x2, y2, in pixels";
    let (numbers, width) = rows(value).ok_or(format!("it is not rows of numbers; {remedy}"))?;
    if width != 4 && !numbers.is_empty() {
        return Err(format!("it has rows of {width} numbers; {remedy}"));
    }
    let boxes = numbers.as_chunks().0;
    let is_box = |edges: &[f32; 4]| {
        edges.iter().all(|edge| edge.is_finite()) && edges[0] <= edges[2] && edges[1] <= edges[3]
    };
    match boxes.iter().position(|edges| !is_box(edges)) {
        None => Ok(boxes.into()),
        Some(at) => Err(format!(
            "box {at} is {:?}, which is not two corners in order; {remedy}, and not as a corner \
             and a size",
            boxes[at]
        )),
    }
}

impl Keypoints {
    pub fn new(value: Option<Value>, flip_pairs: &[(usize, usize)]) -> Result<Self> {
        let remedy = "pack a row for each object, with x, y and a visibility for each point";
        let (numbers, width) = rows(value).ok_or(format!("it is not rows of numbers; {remedy}"))?;
        if !width.is_multiple_of(3) && !numbers.is_empty() {
            return Err(format!("it has rows of {width} numbers; {remedy}"));
        }
        let (per_object, paired) = (width / 3, flip_pairs.iter().map(|&(a, b)| a.max(b)).max());
        match paired.filter(|&point| point >= per_object && !numbers.is_empty()) {
            None => Ok(Self { points: numbers.as_chunks().0.into(), per_object }),
            Some(point) => Err(format!(
                "its objects have {per_object} points, and the flip pairs name point {point}; \
                 count the points from 0"
            )),
        }
    }

    pub fn objects(&self) -> usize {
        self.points.len().checked_div(self.per_object).unwrap_or(0)
    }

    /// The points of these objects, or of all.
    pub fn select(&self, kept: Option<&[usize]>) -> Vec<[f32; 3]> {
        kept.map_or_else(|| self.points.clone(), |kept| select(&self.points, self.per_object, kept))
    }
}

impl PerBox {
    /// No value is an empty list of the field's `kind`.
    pub fn new(value: Option<Value>, kind: FieldType) -> Result<Self> {
        Ok(match (value, kind) {
            (Some(Value::Ints(list)), _) => Self::Ints(list),
            (Some(Value::Floats(list)), _) => Self::Floats(list),
            (Some(Value::Int(number)), _) => Self::Ints(vec![number].into()),
            (Some(Value::Float(number)), _) => Self::Floats(vec![number].into()),
            (Some(Value::Json(text)), _) => {
                let remedy = "it is JSON, and not an array; pack a list with an item for each box";
                Self::Json(
                    serde_json::from_str::<Option<_>>(&text).or(Err(remedy))?.unwrap_or_default(),
                )
            }
            (_, FieldType::Int | FieldType::Ints) => Self::Ints(Vec::new().into()),
            (_, FieldType::Float | FieldType::Floats) => Self::Floats(Vec::new().into()),
            _ => Self::Json(Vec::new()),
        })
    }

    pub fn objects(&self) -> usize {
        match self {
            Self::Ints(list) => list.values().len() / row_len(list),
            Self::Floats(list) => list.values().len() / row_len(list),
            Self::Json(items) => items.len(),
        }
    }

    pub fn select(&self, kept: &[usize]) -> Value {
        match self {
            Self::Ints(list) => Value::Ints(select_rows(list, kept)),
            Self::Floats(list) => Value::Floats(select_rows(list, kept)),
            Self::Json(items) => {
                let items: Vec<_> = kept.iter().map(|&index| items[index].get()).collect();
                Value::Json(format!("[{}]", items.join(",")))
            }
        }
    }
}

fn row_len<T>(list: &List<T>) -> usize {
    list.width().unwrap_or(1) as usize
}

fn select_rows<T: Copy>(list: &List<T>, kept: &[usize]) -> List<T> {
    let values = select(list.values(), row_len(list), kept);
    match list.width() {
        Some(width) => List::rows(values, width).expect("whole rows were taken"),
        None => values.into(),
    }
}

fn select<T: Copy>(values: &[T], row_len: usize, kept: &[usize]) -> Vec<T> {
    kept.iter().flat_map(|&row| &values[row * row_len..][..row_len]).copied().collect()
}
