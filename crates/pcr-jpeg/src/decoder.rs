//! Decoding only what some views need, and rendering them.

use crate::pixels::{GrainSynthesiser, Idct, Plane, Quantiser, Renderer, ViewPlan};
use crate::read::{EntropyDecoder, Request};
use crate::syntax::{Stream, last_coefficient};
use crate::{Error, Isa, Layout, Rect, Result, View};

/// How a [`Decoder`] trades exactness for speed and fidelity.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DecodeOptions {
    reduced_idct: bool,
    /// `None` until the caller chooses.
    midpoint: Option<bool>,
    as_fitted: bool,
    isa: Isa,
}

impl Default for DecodeOptions {
    fn default() -> Self {
        Self { reduced_idct: true, midpoint: None, as_fitted: false, isa: Isa::best() }
    }
}

impl DecodeOptions {
    /// Lets the inverse DCT do part of the shrinking, where the crop stays at least as large as
    /// the output. On by default.
    pub fn reduced_idct(self, reduced_idct: bool) -> Self {
        Self { reduced_idct, ..self }
    }

    /// Restores the bits that a level holds back to near the middle of their interval, where
    /// other decoders take them as zero. A complete image has no such bits. An image from the
    /// adaptive ladder also gets faint noise in place of the detail that the level lacks.
    ///
    /// Unless this is called, a [`Decoder`] takes them as zero, and a loader restores them in the
    /// images whose levels were fitted for that.
    pub fn midpoint(self, midpoint: bool) -> Self {
        Self { midpoint: Some(midpoint), ..self }
    }

    /// Unless [`midpoint`](Self::midpoint) is set either way, restores held-back bits in just
    /// the images which say that their levels were fitted for it.
    #[doc(hidden)]
    pub fn as_fitted(self) -> Self {
        Self { as_fitted: true, ..self }
    }

    /// Uses this instruction set, or the widest below it that the processor has.
    pub fn isa(self, isa: Isa) -> Self {
        Self { isa, ..self }
    }
}

/// A whole image: height × width × 3 bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RgbImage {
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
    /// Rows of red, green and blue.
    pub pixels: Vec<u8>,
}

/// Decodes crops of any 8-bit Huffman-coded JPEG.
///
/// It owns scratch memory and allocates only when an image needs more than any before it, so
/// keep one for each thread. Damage in parts of a file that no view needs goes unnoticed.
#[derive(Debug, Default)]
pub struct Decoder {
    options: DecodeOptions,
    stream: Stream,
    reader: EntropyDecoder,
    planes: [Plane; 4],
    /// Each component's IDCT size.
    sizes: [usize; 4],
    grain: GrainSynthesiser,
    renderer: Renderer,
}

/// An image decoded for some views, which can now be rendered.
#[derive(Debug)]
pub struct Decoded<'a> {
    decoder: &'a mut Decoder,
    views: &'a [View],
}

impl Decoder {
    /// Makes a decoder with no scratch memory yet.
    pub fn new(options: DecodeOptions) -> Self {
        Self { options, ..Self::default() }
    }

    /// Decodes, once, all that `views` need. `pieces` are an image's first levels, or one whole
    /// JPEG.
    pub fn decode<'a>(&'a mut self, pieces: &[&[u8]], views: &'a [View]) -> Result<Decoded<'a>> {
        self.stream.parse(pieces, self.options.isa)?;
        self.decode_parsed(views)
    }

    /// Decodes a whole image as it is stored, to the bytes that libjpeg-turbo gives when it does
    /// not smooth blocks.
    pub fn decode_rgb(&mut self, pieces: &[&[u8]]) -> Result<RgbImage> {
        self.stream.parse(pieces, self.options.isa)?;
        let [width, height] = self.stream.frame.size.map(|side| side as u32);
        let views = [View::new(Rect { x: 0, y: 0, width, height }, (width, height))];
        let mut decoded = self.decode_parsed(&views)?;
        let mut pixels = vec![0; 3 * width as usize * height as usize];
        decoded.render(0, Layout::ChannelsLast, &mut pixels)?;
        Ok(RgbImage { width, height, pixels })
    }

    fn decode_parsed<'a>(&'a mut self, views: &'a [View]) -> Result<Decoded<'a>> {
        if views.is_empty() {
            return Ok(Decoded { decoder: self, views });
        }
        let (requests, needed) = self.plan(views)?;
        let (frame, isa) = (&self.stream.frame, self.options.isa);
        let is_interleaved = self.stream.scans.iter().any(|scan| scan.spec.components().len() > 1);
        let read = if is_interleaved { frame.components.len() } else { needed };
        self.reader.read(&self.stream, &requests[..read], isa)?;
        let is_fitted = self.stream.metadata.is_fitted;
        let restores = self.options.midpoint.unwrap_or(self.options.as_fitted && is_fitted);
        for (c, (component, Request { columns, rows, .. })) in
            frame.components[..needed].iter().zip(requests).enumerate()
        {
            let (size, out) = (self.sizes[c], &mut self.planes[c]);
            out.reshape(
                [columns.start * size, rows.start * size],
                [columns.len() * size, rows.len() * size],
            );
            let held = restores.then_some(&self.stream.progression.0[c]);
            isa.run(Idct {
                coefficients: &self.reader.coefficients,
                component: c,
                across: component.blocks[0],
                columns,
                rows,
                quantiser: &Quantiser::new(&component.quantiser, held),
                size,
                out,
            });
            if let Some(grain) = self.stream.grain(c).filter(|_| restores && size > 1) {
                self.grain.add(grain, c, size, isa, out);
            }
        }
        Ok(Decoded { decoder: self, views })
    }

    /// Settles each component's IDCT size, and gives the blocks that cover every view, and the
    /// number of components that the views need.
    fn plan(&mut self, views: &[View]) -> Result<([Request; 4], usize)> {
        let frame = &self.stream.frame;
        let components = frame.components.len();
        self.sizes = [if self.options.reduced_idct { 1 } else { 8 }; 4];
        let mut needed = 0;
        for view in views {
            let plan = ViewPlan::new(frame, view)?;
            needed = needed.max(plan.components());
            for c in 0..components {
                self.sizes[c] = self.sizes[c].max(plan.smallest_idct(c));
            }
        }
        let mut requests: [Request; 4] = Default::default();
        for view in views {
            let plan = ViewPlan::new(frame, view)?;
            for (c, request) in requests[..components].iter_mut().enumerate() {
                let size = self.sizes[c];
                for (blocks, span) in
                    [&mut request.columns, &mut request.rows].into_iter().zip(plan.spans(c, size))
                {
                    let start = if blocks.end == 0 { usize::MAX } else { blocks.start };
                    *blocks = start.min(span.start / size)..blocks.end.max(span.end.div_ceil(size));
                }
                (request.last, request.min_stride) =
                    (last_coefficient(size), if size == 1 { 1 } else { 8 });
            }
        }
        // Of chroma that no view needs, only what shares a scan with the luma is read.
        for request in &mut requests[needed..components] {
            *request = Request { last: 0, min_stride: 1, ..request.clone() };
        }
        Ok((requests, needed))
    }
}

impl Decoded<'_> {
    /// Writes the view at that index to `out` as RGB, three bytes for each of its pixels, or as
    /// one byte for each if it is a [luma](View::luma) view.
    pub fn render(&mut self, view: usize, layout: Layout, out: &mut [u8]) -> Result<()> {
        let Some(view) = self.views.get(view) else {
            return Err(Error::Misuse(format!(
                "view {view} is not one of the {} decoded",
                self.views.len()
            )));
        };
        let (width, height) = view.output_size();
        let (channels, kind) = if view.luma { (1, "gray") } else { (3, "RGB") };
        if out.len() != channels * width as usize * height as usize {
            let found = out.len();
            return Err(Error::Misuse(format!(
                "{found} bytes are not a {width}x{height} {kind} picture"
            )));
        }
        let Decoder { options, stream, planes, sizes, renderer, .. } = &mut *self.decoder;
        renderer.render(
            &ViewPlan::new(&stream.frame, view)?,
            planes,
            *sizes,
            options.isa,
            layout,
            out,
        );
        Ok(())
    }
}
