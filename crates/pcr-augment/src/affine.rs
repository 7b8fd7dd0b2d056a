//! Affine maps, built as Pillow and torchvision build them.

/// A map from a point of a warp's result to a point of its source, as Pillow takes it.
///
/// With `[a, b, c, d, e, f]`, the point (x, y) comes from (ax + by + c, dx + ey + f). Pixel
/// (0, 0) covers the square from (0, 0) to (1, 1).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Affine(pub [f64; 6]);

impl Affine {
    /// The map that moves nothing.
    pub const IDENTITY: Self = Self([1.0, 0.0, 0.0, 0.0, 1.0, 0.0]);

    /// Turns the image counter-clockwise about `center`, as Pillow's `Image.rotate` and
    /// torchvision's `rotate` do. Their default centre is half the width and height.
    pub fn rotation(degrees: f64, center: (f64, f64)) -> Self {
        // Rounding makes quarter turns exact.
        let tidy = |value: f64| (value * 1e15).round() / 1e15;
        let (sin, cos) = libm::sincos(-degrees.rem_euclid(360.0).to_radians());
        let (sin, cos) = (tidy(sin), tidy(cos));
        Self::about([cos, sin, -sin, cos], center, (0.0, 0.0))
    }

    /// torchvision's `affine`: shears, scales and turns clockwise about `center`, then
    /// translates. Angles are in degrees. Its policies shear about (0, 0).
    pub fn torchvision(
        degrees: f64,
        translate: (f64, f64),
        scale: f64,
        shear: (f64, f64),
        center: (f64, f64),
    ) -> Self {
        let (across, down) = (shear.0.to_radians(), shear.1.to_radians());
        let (sin, cos) = libm::sincos(degrees.to_radians());
        let (sheared_sin, sheared_cos) = libm::sincos(degrees.to_radians() - down);
        // Where the forward map, whose determinant is 1, sends the two unit vectors.
        let right = [sheared_cos, sheared_sin].map(|value| value / libm::cos(down));
        let slant = |value: f64| -value * libm::tan(across) / libm::cos(down);
        let below = [slant(sheared_cos) - sin, slant(sheared_sin) + cos];
        let inverse = [below[1], -below[0], -right[1], right[0]];
        Self::about(inverse.map(|value| value / scale), center, translate)
    }

    /// The source of a point of the result.
    pub fn source_of(&self, (x, y): (f64, f64)) -> (f64, f64) {
        let [a, b, c, d, e, f] = self.0;
        (a * x + b * y + c, d * x + e * y + f)
    }

    fn about([a, b, d, e]: [f64; 4], center: (f64, f64), translate: (f64, f64)) -> Self {
        let (x, y) = (-center.0 - translate.0, -center.1 - translate.1);
        Self([a, b, a * x + b * y + center.0, d, e, d * x + e * y + center.1])
    }
}
