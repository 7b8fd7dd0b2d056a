//! One image's text file in YOLO's format: a line for each box, polygon or pose.

use serde_json::json;

use crate::error::Verdict;
use crate::source::annotations::class_list::ClassList;
use crate::source::annotations::objects::{Objects, bounds};
use crate::source::annotations::text;
use crate::source::categories::{Id, Numbering};

/// Whether the line is a class's number and at least four fractions.
pub(in crate::source) fn is_row(line: &str) -> bool {
    let is_fraction = |x: &f64| (-0.1..=1.1).contains(x);
    row(line).is_some_and(|(_, numbers)| {
        numbers.get(..4).is_some_and(|first| first.iter().all(is_fraction))
    })
}

fn row(line: &str) -> Option<(i64, Vec<f64>)> {
    let mut numbers = line.split_whitespace().map(|word| text::number(word.trim_end_matches(',')));
    let class = numbers.next()?.filter(|class| *class >= 0.0 && class.fract() == 0.0)?;
    Some((class as i64, numbers.collect::<Option<_>>()?))
}

pub(super) fn parse(text: &str, classes: &ClassList, numbering: &Numbering) -> Verdict<Objects> {
    let mut objects = Objects { are_fractions: true, ..Objects::default() };
    let (mut poses, mut outlines) = (Vec::new(), Vec::new());
    for (at, line) in text::lines(text) {
        let (id, numbers) = row(line)
            .ok_or_else(|| format!("line {at} is not a class's number and coordinates; fix it"))?;
        let class = match numbering.by_id.get(&Id::Number(id)) {
            Some(&class) => class,
            None if classes.names.is_empty() => id,
            None => {
                let list = text::name(&classes.path);
                return Err(format!(
                    "line {at} has the class {id}, which {list} lacks; add it there"
                ));
            }
        };
        let pose = numbers.get(4..).and_then(|rest| pose(rest, classes.keypoints));
        let (corners, outline) = match numbers[..] {
            [x, y, width, height, ..] if pose.is_some() => {
                let (across, down) = (width / 2.0, height / 2.0);
                (Some([x - across, y - down, x + across, y + down]), json!([]))
            }
            [_, _, _, _, _, _, ..] if numbers.len() % 2 == 0 && classes.keypoints.is_none() => {
                (bounds(numbers.as_chunks().0.iter().copied()), json!([numbers]))
            }
            _ => (None, json!([])),
        };
        objects.boxes.push(corners.ok_or_else(|| {
            format!(
                "line {at} has {} coordinates, which are no box, polygon or pose; fix it, or the \
                 kpt_shape in data.yaml",
                numbers.len()
            )
        })?);
        objects.labels.push(class);
        poses.push(pose.unwrap_or_default());
        outlines.push(outline);
    }
    let stated = classes.keypoints.map_or(0, |(points, _)| points);
    objects.points = poses.iter().map(Vec::len).fold(stated, usize::max);
    for mut pose in poses {
        pose.resize(objects.points, [0.0; 3]);
        objects.keypoints.append(&mut pose);
    }
    objects.segmentation = outlines.iter().any(|outline| *outline != json!([])).then_some(outlines);
    Ok(objects)
}

/// The keypoints in the numbers after a box, unless they are something else. `shape` is the number of
/// points, and of numbers for each.
fn pose(numbers: &[f64], shape: Option<(usize, usize)>) -> Option<Vec<[f64; 3]>> {
    let (triples, rest) = numbers.as_chunks();
    match shape {
        _ if numbers.is_empty() => Some(Vec::new()),
        Some((points, each)) if numbers.len() != points * each => None,
        Some((_, 2)) => {
            let point = |&[x, y]: &[f64; 2]| match x < 0.0 || y < 0.0 || x + y == 0.0 {
                true => [0.0; 3],
                false => [x, y, 2.0],
            };
            Some(numbers.as_chunks().0.iter().map(point).collect())
        }
        Some(_) => Some(triples.into()),
        None => {
            // A polygon that touches the edges may have 0 or 1 in every third place too.
            let has_flags = triples.iter().all(|point| [0.0, 1.0, 2.0].contains(&point[2]));
            let is_no_polygon = numbers.len() % 2 == 1
                || triples.iter().any(|point| point[2] == 2.0)
                || numbers.iter().all(|&number| number == 0.0);
            (rest.is_empty() && has_flags && is_no_polygon).then(|| triples.into())
        }
    }
}
