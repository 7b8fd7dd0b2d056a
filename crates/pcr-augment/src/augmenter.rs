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
        (self.pending, self.convention) = (None, Convention::default());
        Ok(&mut self.image.samples)
    }

    /// The image's width and height after the operations so far.
    pub fn size(&self) -> (u32, u32) {
        (self.image.width as u32, self.image.height as u32)
    }

    /// Applies operations in order.
    pub fn apply(&mut self, ops: &[Op]) -> Result<()> {
        check::size("image size", self.size())?;
        for op in ops {
            check::op(op, self.size(), self.convention)?;
            self.apply_one(*op)?;
        }
        Ok(())
    }

    /// Writes the image to `out`, which has exactly its size, and then erases rectangles of it.
    pub fn write(&mut self, output: &Output, erase: &[Erase], out: &mut [u8]) -> Result<()> {
        let (width, height) = check::size("image size", self.size())?;
        let plane_bytes = width * height * output.dtype.bytes();
        if out.len() != 3 * plane_bytes {
            let (found, dtype) = (out.len(), output.dtype);
            let problem =
                format!("{found} bytes are not a {width}x{height} RGB image of {dtype:?}");
            return Err(Error::parameter("output", problem));
        }
        erase.iter().try_for_each(|rectangle| check::erase(rectangle, self.size()))?;

        let (planes, tables) = (self.image.rgb(), self.pending.as_ref().map(<[_; 3]>::each_ref));
        if output.channels_last {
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

    fn apply_one(&mut self, op: Op) -> Result<()> {
        let (isa, convention) = (self.isa, self.convention);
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
            Op::Crop { origin, size, padding } => {
                let adds_colour = matches!(padding, Padding::Constant(_));
                spare.reshape(
                    check::size("crop", size)?,
                    if adds_colour { 3 } else { image.channels },
                );
                crop::crop(image, origin, padding, spare);
                std::mem::swap(image, spare);
            }
            Op::Resize { size, interpolation } => {
                let size = check::size("resize", size)?;
                self.resizer.resize([image, spare], size, (interpolation, convention), isa);
            }
            Op::Warp { map, size, interpolation, fill } => {
                let size = size.map_or(Ok(image.size()), |size| check::size("warp", size))?;
                let warp = Warp { map, size, interpolation, fill, convention };
                self.warper.warp([image, spare], warp, isa);
            }

            Op::Brightness(factor) => self.then_all(table::blend(factor, 0.0, convention)),
            Op::Contrast(factor) => {
                let sum = isa.run(LumaSum { luma: Luma::new(convention), rgb: image.rgb() });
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

            Op::Saturation(_) | Op::Grayscale if image.is_gray() && is_pillow => {}
            Op::Hue(_) if image.is_gray() => {}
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
