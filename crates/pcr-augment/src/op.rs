//! The operations on pixels, each with its parameters fixed.

use crate::affine::Affine;

/// How to sample an image between its pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// The nearest pixel.
    #[default]
    Nearest,
    /// Linear along each axis.
    Bilinear,
    /// Cubic along each axis.
    Bicubic,
}

/// What padding holds. The examples pad `1 2 3` by two on the left.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Padding {
    /// One colour.
    Constant([u8; 3]),
    /// `1 1 1 2 3`.
    Edge,
    /// `3 2 1 2 3`.
    Reflect,
    /// `2 1 1 2 3`.
    Symmetric,
}

/// Whose arithmetic to follow. torchvision rounds differently on a PIL image and on a tensor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convention {
    /// timm, and torchvision v1 and v2, on a PIL image.
    #[default]
    Pillow,
    /// torchvision v1 on a `uint8` tensor.
    TensorV1,
    /// torchvision v2 on a `uint8` tensor.
    TensorV2,
}

/// One operation on an RGB image. Sizes are (width, height).
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Op {
    /// Makes later operations follow this convention. Each image starts with Pillow's.
    Follow(Convention),
    /// Mirrors left to right.
    FlipHorizontal,
    /// Mirrors top to bottom.
    FlipVertical,
    /// Keeps a rectangle. It may reach outside the image, so this also pads.
    Crop {
        /// The rectangle's left and top edges, which are negative to pad there.
        origin: (i32, i32),
        /// The rectangle's size.
        size: (u32, u32),
        /// What lies outside the image.
        padding: Padding,
    },
    /// Resizes the whole image, with antialiasing unless it takes the nearest pixel.
    Resize {
        /// The new size.
        size: (u32, u32),
        /// The filter.
        interpolation: Interpolation,
    },
    /// Rotates, shears, scales or translates, as Pillow's `Image.transform` does.
    Warp {
        /// Where each point of the result lies in the image.
        map: Affine,
        /// The result's size, or `None` to keep the image's.
        size: Option<(u32, u32)>,
        /// How to sample.
        interpolation: Interpolation,
        /// The colour outside the image. `None` is black too, but on tensors torchvision fades
        /// the image's edge differently with and without a fill.
        fill: Option<[u8; 3]>,
    },
    /// Blends with black. A factor of 1 changes nothing, here and in the next three.
    Brightness(f64),
    /// Blends with the image's mean gray.
    Contrast(f64),
    /// Blends with the image in gray. Pillow and timm call this `Color`.
    Saturation(f64),
    /// Blends with a smoothed copy.
    Sharpness(f64),
    /// Turns the hue by this part of a full circle, from -0.5 to 0.5.
    Hue(f64),
    /// Puts the luma in all three channels.
    Grayscale,
    /// Makes red, green and blue from the channels at these indices.
    PermuteChannels([u8; 3]),
    /// Takes each value from 255.
    Invert,
    /// Inverts the values at or above this threshold.
    Solarize(f64),
    /// timm's `SolarizeAdd`: adds to the values below a threshold, up to 255.
    SolarizeAdd {
        /// What to add.
        add: u8,
        /// timm's is 128.
        threshold: u8,
    },
    /// Keeps this many high bits of each value. Eight or more change nothing.
    Posterize(u8),
    /// Flattens each channel's histogram.
    Equalize,
    /// Stretches each channel to run from 0 to 255.
    AutoContrast,
    /// torchvision's blur, v1's and v2's: a sampled Gaussian, with the image's edges reflected.
    GaussianBlur {
        /// The kernel's width and height, which are odd.
        kernel: (u32, u32),
        /// The standard deviation across and down.
        sigma: (f64, f64),
    },
    /// Pillow's `ImageFilter.GaussianBlur` with this radius: three box blurs along each axis.
    PillowBlur(f64),
}

impl Op {
    pub(crate) fn moves_pixels(&self) -> bool {
        matches!(
            self,
            Self::FlipHorizontal
                | Self::FlipVertical
                | Self::Crop { .. }
                | Self::Resize { .. }
                | Self::Warp { .. }
        )
    }
}
