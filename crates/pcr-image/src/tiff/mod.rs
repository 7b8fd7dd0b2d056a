//! TIFF and BigTIFF: the first page, turned upright.
//!
//! The `tiff` crate reads the tags and decompresses the strips or tiles. It interprets only a few
//! kinds of colour, so it is asked for the bare samples, and [`colour`] says what they mean.

mod chunks;
mod colour;
mod fax;
mod page;
mod tags;

use image::DynamicImage;
use page::Page;

use crate::error::Result;
use crate::raster::{Opened, Raster, Rounding};

pub(crate) fn open(file: &[u8], rounding: Rounding) -> Result<Opened<'_>> {
    let page = Page::read(file)?;
    Opened::new(page.header, move || {
        let mut image = match page.header.bits {
            8 => read::<u8>(file, &page, rounding)?,
            16 => read::<u16>(file, &page, rounding)?,
            _ => read::<f32>(file, &page, rounding)?,
        };
        // Pillow turns a TIFF as it loads it, unlike any other format, so every program that is
        // built on Pillow sees it upright.
        image.apply_orientation(page.orientation);
        Ok(Raster { image, exif: None, icc: page.icc })
    })
}

fn read<T: chunks::Stored>(file: &[u8], page: &Page, rounding: Rounding) -> Result<DynamicImage> {
    colour::interpret(page, chunks::read::<T>(file, page)?, rounding)
}
