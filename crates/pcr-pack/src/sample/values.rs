//! Values of fields: from and to JSON, and from a narrow type to a wider one.

use pcr_format::{FieldType, List, MAX_FIELD_BYTES, Value};
use serde_json::Value as Json;

/// Parsed JSON takes up to sixteen times its text's size.
pub(crate) const MAX_JSON_BYTES: usize = 16 << 20;
const MAX_NAME_BYTES: usize = 256;

/// The narrowest type that holds the values of both.
pub(crate) fn widen(a: FieldType, b: FieldType) -> Option<FieldType> {
    use FieldType::{Bytes, Float, Floats, Int, Ints, Text};
    Some(match (a, b) {
        _ if a == b => a,
        (Int | Float, Int | Float) => Float,
        (Int | Ints, Int | Ints) => Ints,
        (Int | Float | Ints | Floats, Int | Float | Ints | Floats) => Floats,
        (Text | Bytes, Text | Bytes) => Bytes,
        (Bytes, _) | (_, Bytes) => return None,
        _ => FieldType::Json,
    })
}

/// Whether no integer in the value would change as a float.
pub(crate) fn fits_floats(value: &Value) -> bool {
    let fits = |int: &i64| int.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS;
    match value {
        Value::Int(int) => fits(int),
        Value::Ints(list) => list.values().iter().all(fits),
        _ => true,
    }
}

/// The value as a type that [`widen`] gave, unless that would change it.
pub(crate) fn coerce(value: Value, kind: FieldType) -> Option<Value> {
    Some(match (value, kind) {
        (value, _) if value.kind() == kind => value,
        (value, FieldType::Json) => Value::Json(to_json(&value, |_| None)?.to_string()),
        (value, FieldType::Float | FieldType::Floats) if !fits_floats(&value) => return None,
        (Value::Int(int), FieldType::Float) => Value::Float(int as f64),
        (Value::Int(int), FieldType::Ints) => Value::Ints(vec![int].into()),
        (Value::Int(int), FieldType::Floats) => Value::Floats(vec![int as f64].into()),
        (Value::Float(float), FieldType::Floats) => Value::Floats(vec![float].into()),
        (Value::Ints(list), FieldType::Floats) => Value::Floats(list.map(|int| int as f64)),
        (Value::Text(text), FieldType::Bytes) => Value::Bytes(text.into()),
        _ => return None,
    })
}

/// Why a sample cannot have this field, if it cannot.
pub(crate) fn fault(name: &str, value: &Value) -> Option<String> {
    if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Some(format!("a field's name must have 1 to {MAX_NAME_BYTES} bytes; rename it"));
    }
    let limit = if value.kind() == FieldType::Json { MAX_JSON_BYTES } else { MAX_FIELD_BYTES };
    if value.stored_len() > limit {
        let limit = limit >> 20;
        return Some(format!("its field {name:?} is past the limit of {limit} MiB; shrink it"));
    }
    let Value::Json(text) = value else { return None };
    let error = serde_json::from_str::<Json>(text).err()?;
    Some(format!("its field {name:?} is not JSON of under 128 levels ({error}); fix it"))
}

/// Numbers, text and regular lists of numbers get their own types. `null` is no value.
pub(crate) fn from_json(json: Json) -> Option<Value> {
    let typed = match json {
        Json::Null => return None,
        Json::String(text) => return Some(Value::Text(text)),
        Json::Number(ref number) if number.is_f64() => number.as_f64().map(Value::Float),
        Json::Number(ref number) => number.as_i64().map(Value::Int),
        Json::Array(ref items) => (list(items, Json::as_i64).map(Value::Ints))
            .or_else(|| list(items, exact_float).map(Value::Floats)),
        _ => None,
    };
    typed.or_else(|| Some(Value::Json(json.to_string())))
}

fn exact_float(json: &Json) -> Option<f64> {
    let is_exact = json.is_f64() || fits_floats(&Value::Int(json.as_i64()?));
    json.as_f64().filter(|_| is_exact)
}

/// A flat list of numbers, or rows of one width.
pub(crate) fn list<T>(items: &[Json], number: fn(&Json) -> Option<T>) -> Option<List<T>> {
    let Some(width) = items.first().and_then(Json::as_array).map(Vec::len) else {
        return items.iter().map(number).collect::<Option<Vec<_>>>().map(List::from);
    };
    let mut values = Vec::new();
    for row in items {
        for item in row.as_array().filter(|row| row.len() == width)? {
            values.push(number(item)?);
        }
    }
    List::rows(values, width.try_into().ok()?)
}

/// `odd_float` spells NaN and the infinities, which JSON lacks.
pub(crate) fn to_json(value: &Value, odd_float: fn(f64) -> Option<Json>) -> Option<Json> {
    fn nest<T: Copy>(list: &List<T>, number: impl Fn(T) -> Option<Json>) -> Option<Json> {
        let row = |row: &[T]| row.iter().copied().map(&number).collect::<Option<Json>>();
        match list.width() {
            Some(width) => list.values().chunks(width as usize).map(row).collect(),
            None => row(list.values()),
        }
    }
    let float = |float: f64| if float.is_finite() { Some(float.into()) } else { odd_float(float) };
    match value {
        Value::Int(int) => Some((*int).into()),
        Value::Float(value) => float(*value),
        Value::Ints(list) => nest(list, |int| Some(int.into())),
        Value::Floats(list) => nest(list, float),
        Value::Text(text) => Some(text.as_str().into()),
        _ => None,
    }
}
