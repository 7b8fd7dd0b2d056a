//! The protocol buffer `tf.Example`. Byte strings are lent, so that an image can stay in its file.

use pcr_format::{MAX_FIELD_BYTES, MAX_FIELDS};

/// For all lists of an example together. A byte of input can become sixteen of memory.
const MAX_ITEMS: usize = MAX_FIELD_BYTES / 8;

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Feature<'a> {
    pub strings: Vec<&'a [u8]>,
    pub floats: Vec<f64>,
    pub ints: Vec<i64>,
}

/// The features, sorted by name, unless the bytes are no example or are past the limits.
pub(super) fn parse(example: &[u8]) -> Option<Vec<(&str, Feature<'_>)>> {
    let (mut features, mut items_left) = (std::collections::BTreeMap::new(), MAX_ITEMS);
    each_child(example, 1, |map| {
        each_child(map, 1, |entry| {
            let (mut name, mut feature) = ("", Feature::default());
            each_child(entry, 1, |bytes| str::from_utf8(bytes).ok().map(|text| name = text))?;
            each_child(entry, 2, |bytes| feature.merge(bytes, &mut items_left))?;
            features.insert(name, feature);
            (features.len() <= MAX_FIELDS).then_some(())
        })
    })?;
    Some(features.into_iter().collect())
}

impl<'a> Feature<'a> {
    /// Numbers may be packed or come one by one. Either way their bytes are a run of them.
    fn merge(&mut self, feature: &'a [u8], items_left: &mut usize) -> Option<()> {
        let mut charge = || items_left.checked_sub(1).map(|left| *items_left = left);
        each_child(feature, 1, |list| {
            each_child(list, 1, |string| charge().map(|()| self.strings.push(string)))
        })?;
        each_child(feature, 2, |list| {
            each_child(list, 1, |run| {
                let (floats, []) = run.as_chunks() else { return None };
                let mut floats = floats.iter().map(|bytes| f32::from_le_bytes(*bytes));
                floats.try_for_each(|float| charge().map(|()| self.floats.push(float.into())))
            })
        })?;
        each_child(feature, 3, |list| {
            each_child(list, 1, |mut run| {
                while !run.is_empty() {
                    charge()?;
                    self.ints.push(varint(&mut run)? as i64);
                }
                Some(())
            })
        })
    }
}

/// Gives `visit` the bytes of each occurrence of one field of a message.
fn each_child<'a>(
    mut message: &'a [u8],
    number: u64,
    mut visit: impl FnMut(&'a [u8]) -> Option<()>,
) -> Option<()> {
    while !message.is_empty() {
        let tag = varint(&mut message)?;
        let len = match tag & 7 {
            VARINT => message.iter().position(|byte| byte & 0x80 == 0)? + 1,
            FIXED_64 => 8,
            DELIMITED => varint(&mut message)?.try_into().ok()?,
            FIXED_32 => 4,
            _ => return None,
        };
        let body = message.split_off(..len)?;
        if tag >> 3 == number {
            visit(body)?;
        }
    }
    Some(())
}

fn varint(rest: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = rest.split_off_first()?;
        value |= u64::from(byte & 0x7F) << shift;
        if byte & 0x80 == 0 {
            return Some(value);
        }
    }
    None
}
