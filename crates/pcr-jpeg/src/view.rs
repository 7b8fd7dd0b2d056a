//! What to make of an image: a crop, resized, windowed and flipped.

use std::ops::Range;

use crate::{Error, Orientation, Result};

/// As long as a JPEG's own side can be.
const MAX_OUTPUT_SIDE: u32 = u16::MAX as u32;

/// A rectangle of whole pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Rect {
    /// The left edge.
    pub x: u32,
    /// The top edge.
    pub y: u32,
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
}

impl Rect {
    fn spans(self) -> [Range<usize>; 2] {
        let span =
            |start: u32, len: u32| start as usize..(start as usize).saturating_add(len as usize);
        [span(self.x, self.width), span(self.y, self.height)]
    }

    fn fits(self, (width, height): (u32, u32)) -> bool {
        let [x, y] = self.spans();
        !x.is_empty() && !y.is_empty() && x.end <= width as usize && y.end <= height as usize
    }
}

/// A resampling filter. Each gives what Pillow's filter of that name gives.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The triangle filter, antialiased, and torchvision's default.
    #[default]
    Bilinear,
    /// The Catmull-Rom cubic, antialiased.
    Bicubic,
    /// The nearest pixel.
    Nearest,
}

/// The order of an RGB picture's bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Layout {
    /// Height × width × 3.
    ChannelsLast,
    /// 3 × height × width.
    ChannelsFirst,
}

/// A picture to make of an image: turn it upright, crop, resize, keep a window, then flip.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct View {
    crop: Rect,
    resized: (u32, u32),
    window: Rect,
    flip: bool,
    orientation: Orientation,
    filter: Filter,
    pub(crate) luma: bool,
}

/// What a view does along one axis of the stored image.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Axis {
    pub crop: Range<usize>,
    pub resized: usize,
    pub window: Range<usize>,
    /// Whether the stored image runs against the upright one.
    pub backwards: bool,
    /// Whether the output runs against the stored image.
    pub reversed: bool,
    pub filter: Filter,
}

impl Axis {
    /// The stored pixel that [`Filter::Nearest`] takes for each place in the window, in the
    /// upright image's order.
    pub fn nearest(&self) -> impl Iterator<Item = usize> {
        let Self { crop, resized, window, backwards, .. } = self.clone();
        let skipped = if backwards { resized - window.end } else { window.start };
        // Pillow adds the step up, and the rounding of that sum decides its ties.
        let step = crop.len() as f64 / resized as f64;
        let start = match skipped <= MAX_OUTPUT_SIDE as usize {
            true => (0..skipped).fold(0.5 * step, |centre, _| centre + step),
            false => (skipped as f64 + 0.5) * step,
        };
        let centres = std::iter::successors(Some(start), move |centre| Some(centre + step));
        centres.take(window.len()).map(move |centre| {
            let offset = (centre as usize).min(crop.len() - 1);
            if backwards { crop.end - 1 - offset } else { crop.start + offset }
        })
    }
}

impl View {
    /// Resizes `crop` of the upright image to a width and height. No pixel outside it counts.
    pub fn new(crop: Rect, resized: (u32, u32)) -> Self {
        let window = Rect { x: 0, y: 0, width: resized.0, height: resized.1 };
        let (orientation, filter) = Default::default();
        Self { crop, resized, window, flip: false, orientation, filter, luma: false }
    }

    /// Keeps only this part of the resized picture, as a centre crop does.
    pub fn window(self, window: Rect) -> Self {
        Self { window, ..self }
    }

    /// Mirrors the result left to right.
    pub fn flip(self, flip: bool) -> Self {
        Self { flip, ..self }
    }

    /// How the stored image is turned upright. By default it is taken as stored.
    pub fn orientation(self, orientation: Orientation) -> Self {
        Self { orientation, ..self }
    }

    /// The resampling filter.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Makes the result one gray channel, close to Pillow's `convert("L")`. Where all views of a
    /// YCbCr image do, its chroma is not decoded.
    pub fn luma(self, luma: bool) -> Self {
        Self { luma, ..self }
    }

    /// The result's width and height.
    pub fn output_size(&self) -> (u32, u32) {
        (self.window.width, self.window.height)
    }

    pub(crate) fn transposes(&self) -> bool {
        self.orientation.transposes()
    }

    pub(crate) fn axes(&self, stored: [usize; 2]) -> Result<[Axis; 2]> {
        let (width, height) = self.orientation.upright_size((stored[0] as u32, stored[1] as u32));
        let (crop, window) = (self.crop, self.window);
        if !crop.fits((width, height)) {
            return Err(Error::Misuse(format!(
                "the crop {crop:?} is not inside the {width}x{height} image"
            )));
        } else if !window.fits(self.resized) {
            let (width, height) = self.resized;
            return Err(Error::Misuse(format!(
                "the window {window:?} is not inside {width}x{height}"
            )));
        } else if window.width.max(window.height) > MAX_OUTPUT_SIDE {
            let cause = format!("the output {window:?} has a side over {MAX_OUTPUT_SIDE} pixels");
            return Err(Error::Misuse(cause));
        }
        Ok([0, 1].map(|axis| {
            let upright = axis ^ usize::from(self.transposes());
            let backwards = self.orientation.reverses()[axis];
            let resized = [self.resized.0, self.resized.1][upright] as usize;
            let orient = |rect: Rect, len: usize| {
                let span = rect.spans()[upright].clone();
                if backwards { len - span.end..len - span.start } else { span }
            };
            Axis {
                crop: orient(crop, stored[axis]),
                resized,
                window: orient(window, resized),
                backwards,
                reversed: backwards ^ (self.flip && upright == 0),
                filter: self.filter,
            }
        }))
    }
}
