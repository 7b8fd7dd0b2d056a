//! Boxes through a draw, as torchvision v2 maps them.

use crate::affine::Affine;
use crate::draw::{Edges, Size};
use crate::geometry::Geometry;
use crate::geometry::moves::Move;

impl Geometry<'_> {
    /// A box, given as its left, top, right and bottom, in the output's pixels.
    ///
    /// Each operation gives the upright box around the mapped corners, clipped to the image. It
    /// is `None` if nothing is left, if a side ends up under `min_size`, or if a step drops it.
    pub fn map_box(&self, edges: [f32; 4], min_size: f32) -> Option<[f32; 4]> {
        let [x1, y1, x2, y2] = self.follow_box(edges)?.map(|edge| edge as f32);
        let side = (x2 - x1).min(y2 - y1);
        (side > 0.0 && side >= min_size).then_some([x1, y1, x2, y2])
    }

    pub(crate) fn follow_box(&self, edges: [f32; 4]) -> Option<Edges> {
        let edges = Some(edges.map(f64::from)).filter(has_area)?;
        let mut edges = map_and_clip(edges, self.to_image, self.draw.source_size())?;
        let mut rules = self.draw.box_rules().iter().peekable();
        for step in self.moves() {
            while let Some((_, rule)) = rules.next_if(|(before, _)| *before <= step.index) {
                rule.keeps(edges).then_some(())?;
            }
            edges = step.map_box(edges)?;
        }
        rules.all(|(_, rule)| rule.keeps(edges)).then_some(edges)
    }
}

impl Move {
    pub fn map_box(&self, edges: Edges) -> Option<Edges> {
        map_and_clip(edges, self.forward(), self.to)
    }
}

pub(super) fn whole((width, height): Size) -> Edges {
    [0.0, 0.0, width.into(), height.into()]
}

/// The box around the mapped corners, clipped to an image of `size`, unless that is empty.
pub(super) fn map_and_clip([x1, y1, x2, y2]: Edges, map: Affine, size: Size) -> Option<Edges> {
    let corners = [(x1, y1), (x2, y1), (x2, y2), (x1, y2)].map(|corner| map.apply(corner));
    let span = |values: [f64; 4], side: u32| {
        let low = values.into_iter().fold(f64::MAX, f64::min);
        let high = values.into_iter().fold(f64::MIN, f64::max);
        (low.max(0.0), high.min(side.into()))
    };
    let (left, right) = span(corners.map(|corner| corner.0), size.0);
    let (top, bottom) = span(corners.map(|corner| corner.1), size.1);
    Some([left, top, right, bottom]).filter(has_area)
}

fn has_area(&[x1, y1, x2, y2]: &Edges) -> bool {
    x1 < x2 && y1 < y2
}
