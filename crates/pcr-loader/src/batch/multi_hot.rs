//! Lists of class numbers as rows of zeros and ones.

use pcr_format::Value;

/// A sample without a list has no classes.
pub(super) fn encode(lists: &[Option<Value>], classes: usize) -> Option<Vec<f32>> {
    let mut rows = vec![0.0; lists.len().checked_mul(classes)?];
    for (sample, list) in
        lists.iter().enumerate().filter_map(|(at, list)| Some((at, list.as_ref()?)))
    {
        let Value::Ints(numbers) = list else { return None };
        for &number in numbers.values() {
            rows[sample * classes + usize::try_from(number).ok().filter(|&n| n < classes)?] = 1.0;
        }
    }
    Some(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_sets_its_column_and_none_may_lie_outside() {
        let lists = [Some(Value::Ints(vec![0, 2].into())), None, Some(Value::Ints(vec![1].into()))];
        assert_eq!(encode(&lists, 3).unwrap(), [1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
        assert_eq!(encode(&lists, 2), None);
    }
}
