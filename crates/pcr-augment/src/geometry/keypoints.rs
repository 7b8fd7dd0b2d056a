//! Keypoints through a draw.

use crate::check::require;
use crate::draw::Size;
use crate::error::Result;
use crate::geometry::Geometry;

/// Keeps a point on the image's very edge from being rounded out of it.
const EDGE_SLACK: f64 = 1e-4;
/// COCO's mark for a point that was not labelled.
const UNLABELLED: [f32; 3] = [0.0; 3];

impl Geometry<'_> {
    /// Maps one object's points in place. Each is x, y and a visibility.
    ///
    /// A point that any operation leaves outside the image gets visibility 0, and a point of
    /// three zeros stays so. If the output is a mirror image, the points at each pair of indices
    /// change places, so that a left hand is still the left.
    pub fn map_keypoints(
        &self,
        points: &mut [[f32; 3]],
        flip_pairs: &[(usize, usize)],
    ) -> Result<()> {
        for &(first, second) in flip_pairs {
            require(first.max(second) < points.len(), "flip pairs", || {
                let count = points.len();
                format!("({first}, {second}) is not among an object's {count} points, from 0")
            })?;
        }
        for point in points.iter_mut().filter(|point| **point != UNLABELLED) {
            let mut at = self.to_image.apply((point[0].into(), point[1].into()));
            let mut is_shown = is_inside(at, self.draw.source_size());
            for step in self.moves() {
                at = step.forward().apply(at);
                is_shown &= is_inside(at, step.to);
            }
            *point = [at.0 as f32, at.1 as f32, if is_shown { point[2] } else { 0.0 }];
        }
        if self.affine().determinant() < 0.0 {
            flip_pairs.iter().for_each(|&(first, second)| points.swap(first, second));
        }
        Ok(())
    }
}

fn is_inside((x, y): (f64, f64), (width, height): Size) -> bool {
    let within = |at: f64, side: u32| (-EDGE_SLACK..=f64::from(side) + EDGE_SLACK).contains(&at);
    within(x, width) && within(y, height)
}
