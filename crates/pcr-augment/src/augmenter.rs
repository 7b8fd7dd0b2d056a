//! Applying operations to one image after another, in memory that is used again.

use pcr_simd::Isa;

use crate::check;
use crate::error::{Error, Result};
use crate::op::{Convention, Op, Padding};
use crate::output::{Erase, Output};
use crate::pixels::blur::Blurrer;
use crate::pixels::colour::{Blend, Luma, MapPixels, Saturation};
use crate::pixels::hue::{FloatHue, FromHsv, ToHsv};
use crate::pixels::image::Image;
use crate::pixels::load::Pixels;
use crate::pixels::lookup::Lookup;
use crate::pixels::resize::Resizer;
use crate::pixels::sharpen::Sharpen;
use crate::pixels::statistics::{LumaSum, extrema, histogram};
use crate::pixels::table::{self, IDENTITY, Table};
use crate::pixels::warp::{Warp, Warper};
use crate::pixels::write::Write;
use crate::pixels::{crop, erase};

/// Applies [`Op`]s to an image and writes the result.
///
/// It owns scratch memory and allocates only when an image needs more than any before it, so
/// keep one for each thread.
///
/// ```
/// use pcr_augment::{Augmenter, Dtype, Op, Output};
///
/// let mut augmenter = Augmenter::default();
/// // Two pixels: their reds, then their greens, then their blues.
/// augmenter.input((2, 1))?.copy_from_slice(&[10, 20, 30, 40, 50, 60]);
/// augmenter.apply(&[Op::FlipHorizontal, Op::Brightness(2.0)])?;
/// let mut rgb = [0; 6];
/// augmenter.write(&Output::new(Dtype::Uint8).channels_last(true), &[], &mut rgb)?;
/// assert_eq!(rgb, [40, 80, 120, 20, 60, 100]);
/// # Ok::<(), pcr_augment::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Augmenter {
    isa: Isa,
    convention: Convention,
    image: Image,
    /// Whether the image has one channel, as opposed to three that happen to be equal.
    is_luma: bool,
    /// A table for each channel that has yet to be applied to `image`. Neighbouring table
    /// operations are combined here, and the last ones are applied while writing.
    pending: Option<[Table; 3]>,
    spare: Image,
    blurrer: Blurrer,
    resizer: Resizer,
    warper: Warper,
}

impl Augmenter {
    /// Makes an augmenter that uses this instruction set. All of them give the same bytes.
    pub fn new(isa: Isa) -> Self {
        Self { isa, ..Self::default() }
    }

    /// Starts a new image of this width and height. The caller fills the 3 × height × width
    /// bytes that this returns.
    pub fn input(&mut self, size: (u32, u32)) -> Result<&mut [u8]> {
        self.image.reshape(check::size("image size", size)?, 3);
        self.restart(false);
        Ok(&mut self.image.samples)
    }

    /// Starts a new image of one channel. The caller fills the height × width bytes that this
    /// returns. Fills become their luma, and saturation and hue change nothing.
    pub fn input_luma(&mut self, size: (u32, u32)) -> Result<&mut [u8]> {
        self.image.reshape(check::size("image size", size)?, 1);
        self.restart(true);
        let pixels = self.image.pixels();
        Ok(&mut self.image.samples[..pixels])
    }

    /// Starts a new image from decoded pixels, and applies operations to it. If the first one is
    /// a crop, no pixel outside it is read.
    pub fn apply_to(&mut self, pixels: Pixels<'_>, mut ops: &[Op]) -> Result<()> {
        let (window, padding) = crop::take_window(&mut ops, pixels.upright_size()?);
        pixels.load(&window, [&mut self.image, &mut self.spare], self.isa);
        self.restart(pixels.luma);
        self.apply(padding.as_slice())?;
        self.apply(ops)
    }

    fn restart(&mut self, is_luma: bool) {
        (self.pending, self.convention, self.is_luma) = (None, Convention::default(), is_luma);
    }

    /// The image's width and height after the operations so far.
    pub fn size(&self) -> (u32, u32) {
        (self.image.width as u32, self.image.height as u32)
    }

    /// Applies operations in order.
    pub fn apply(&mut self, mut ops: &[Op]) -> Result<()> {
        check::size("image size", self.size())?;
        while let Some(op) = ops.split_off_first() {
            check::op(op, self.size(), self.convention)?;
            self.apply_one(*op, &mut ops)?;
        }
        Ok(())
    }

    /// Writes the image to `out`, which has exactly its size, and then erases rectangles of it.
    /// Writing one channel leaves the image gray.
    pub fn write(&mut self, output: &Output, erase: &[Erase], out: &mut [u8]) -> Result<()> {
        let (width, height) = check::size("image size", self.size())?;
        let plane_bytes = width * height * output.dtype.bytes();
        let (channels, kind) = if output.luma { (1, "gray") } else { (3, "RGB") };
        if out.len() != channels * plane_bytes {
            let (found, dtype) = (out.len(), output.dtype);
            let problem =
                format!("{found} bytes are not a {width}x{height} {kind} image of {dtype:?}");
            return Err(Error::parameter("output", problem));
        }
        erase.iter().try_for_each(|rectangle| check::erase(rectangle, self.size()))?;

        if output.luma && !self.image.is_gray() {
            self.apply_pending();
            self.isa.run(MapPixels(Luma::new(Convention::Pillow), self.image.rgb_mut()));
            self.image.channels = 1;
        }
        let (planes, tables) = (self.image.rgb(), self.pending.as_ref().map(<[_; 3]>::each_ref));
        if output.channels_last && !output.luma {
            self.isa.run(Write { planes, tables, first_channel: 0, output, out });
        } else {
            for (channel, out) in out.chunks_exact_mut(plane_bytes).enumerate() {
                let (planes, tables) = ([planes[channel]], tables.map(|all| [all[channel]]));
                self.isa.run(Write { planes, tables, first_channel: channel, output, out });
            }
        }
        for rectangle in erase {
            erase::erase(rectangle, output, (width, height), self.isa, out);
        }
        Ok(())
    }

    /// A resize takes a crop that comes next off `following`, and makes only what that keeps.
    fn apply_one(&mut self, op: Op, following: &mut &[Op]) -> Result<()> {
        let (isa, convention, is_luma) = (self.isa, self.convention, self.is_luma);
        let paint =
            |colour| if is_luma { [Luma::new(Convention::Pillow).of(colour); 3] } else { colour };
        let is_pillow = convention == Convention::Pillow;
        if needs_pixels(&op) {
            self.apply_pending();
        }
        let (image, spare) = (&mut self.image, &mut self.spare);
        match op {
            Op::Follow(convention) => self.convention = convention,
            Op::FlipHorizontal => isa.compile(
                #[inline(always)]
                || crop::flip_horizontal(image),
            ),
            Op::FlipVertical => isa.compile(
                #[inline(always)]
                || crop::flip_vertical(image),
            ),
            Op::Crop { origin: (0, 0), size, .. } if check::size("crop", size)? == image.size() => {
            }
            Op::Crop { origin, size, mut padding } => {
                let mut adds_colour = false;
                if let Padding::Constant(colour) = &mut padding {
                    *colour = paint(*colour);
                    adds_colour = *colour != [colour[0]; 3];
                }
                spare.reshape(
                    check::size("crop", size)?,
                    if adds_colour { 3 } else { image.channels },
                );
                crop::crop(image, origin, padding, spare);
                std::mem::swap(image, spare);
            }
            Op::Resize { size, interpolation } => {
                let (window, padding) = crop::take_window(following, size);
                let target = (check::size("resize", size)?, window);
                self.resizer.resize([image, spare], target, (interpolation, convention), isa);
                self.apply(padding.as_slice())?;
            }
            Op::Warp { map, size, interpolation, fill } => {
                let size = size.map_or(Ok(image.size()), |size| check::size("warp", size))?;
                let warp = Warp { map, size, interpolation, fill: fill.map(paint), convention };
                self.warper.warp([image, spare], warp, isa);
                if is_luma {
                    image.channels = 1;
                }
            }

            Op::Brightness(factor) => self.then_all(table::blend(factor, 0.0, convention)),
            Op::Contrast(factor) => {
                // Only Pillow's weights give a gray pixel its own value.
                let luma = Luma::new(if is_luma { Convention::Pillow } else { convention });
                let sum = isa.run(LumaSum { luma, rgb: image.rgb() });
                let mean = sum as f64 / image.pixels() as f64;
                let gray = if is_pillow { mean.round() } else { mean };
                self.then_all(table::blend(factor, gray as f32, convention));
            }
            Op::Invert => self.then_all(table::solarize(0.0)),
            Op::Solarize(threshold) => self.then_all(table::solarize(threshold)),
            Op::SolarizeAdd { add, threshold } => {
                self.then_all(table::solarize_add(add, threshold))
            }
            Op::Posterize(bits) => self.then_all(table::posterize(bits)),
            Op::Equalize => {
                let pending = self.pending.unwrap_or([IDENTITY; 3]);
                self.then(std::array::from_fn(|channel| {
                    let mut counts = [0; 256];
                    let before = histogram(self.image.plane(channel));
                    for (value, count) in pending[channel].into_iter().zip(before) {
                        counts[usize::from(value)] += count;
                    }
                    table::equalize(&counts)
                }));
            }
            Op::AutoContrast => {
                let ranges = image.rgb().map(|plane| {
                    isa.compile(
                        #[inline(always)]
                        || extrema(plane),
                    )
                });
                self.then(ranges.map(|range| table::stretch(range, convention)));
            }

            Op::Saturation(_) | Op::Grayscale if image.is_gray() && (is_pillow || is_luma) => {}
            Op::Hue(_) | Op::PermuteChannels(_) if image.is_gray() => {}
            Op::PermuteChannels(order) => {
                spare.reshape(image.size(), 3);
                for (to, from) in spare.planes_mut().zip(order) {
                    to.copy_from_slice(image.plane(from.into()));
                }
                std::mem::swap(image, spare);
            }
            Op::Saturation(factor) => {
                let saturation = Saturation(Luma::new(convention), Blend::new(factor, convention));
                isa.run(MapPixels(saturation, image.rgb_mut()));
            }
            Op::Grayscale => {
                isa.run(MapPixels(Luma::new(convention), image.rgb_mut()));
                image.channels = 1;
            }
            Op::Hue(turn) if is_pillow => {
                isa.run(MapPixels(ToHsv, image.rgb_mut()));
                isa.run(MapPixels(FromHsv((turn * 255.0) as i32 as u8), image.rgb_mut()));
            }
            Op::Hue(turn) => {
                isa.run(MapPixels(FloatHue(6.0 * turn.rem_euclid(1.0) as f32), image.rgb_mut()));
            }

            Op::Sharpness(_) if image.width.min(image.height) < 3 => {}
            Op::Sharpness(factor) => {
                let blend = match convention {
                    Convention::TensorV2 => Blend::FromValue((1.0 - factor) as f32),
                    _ => Blend::new(factor, convention),
                };
                spare.reshape(image.size(), image.channels);
                for (channel, to) in spare.planes_mut().enumerate() {
                    isa.run(Sharpen { blend, width: image.width, from: image.plane(channel), to });
                }
                std::mem::swap(image, spare);
            }
            Op::GaussianBlur { kernel, sigma } => {
                self.blurrer.sampled(image, kernel.into(), sigma.into(), isa);
            }
            Op::PillowBlur(radius) => self.blurrer.boxes(image, radius, isa),
        }
        Ok(())
    }

    /// Puts a table for each channel after those that are pending.
    fn then(&mut self, next: [Table; 3]) {
        let Some(pending) = &mut self.pending else { return self.pending = Some(next) };
        for (pending, next) in pending.iter_mut().zip(&next) {
            self.isa.run(Lookup { table: next, values: pending });
        }
    }

    fn then_all(&mut self, next: Table) {
        self.then([next; 3]);
    }

    fn apply_pending(&mut self) {
        let Some(tables) = self.pending.take() else { return };
        for (table, values) in tables.iter().zip(self.image.planes_mut()) {
            self.isa.run(Lookup { table, values });
        }
    }
}

/// Whether pending tables must be applied before an operation.
fn needs_pixels(op: &Op) -> bool {
    let only_moves = matches!(op, Op::Follow(_) | Op::FlipHorizontal | Op::FlipVertical);
    let is_table = matches!(
        op,
        Op::Brightness(_)
            | Op::Invert
            | Op::Solarize(_)
            | Op::SolarizeAdd { .. }
            | Op::Posterize(_)
            | Op::Equalize
    );
    !only_moves && !is_table
}
