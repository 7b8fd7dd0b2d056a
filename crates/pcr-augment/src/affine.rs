//! Affine maps, built as Pillow and torchvision build them.

/// With `[a, b, c, d, e, f]`, the map that takes (x, y) to (ax + by + c, dx + ey + f).
///
/// Pixel (0, 0) covers the square from (0, 0) to (1, 1). A warp's map runs backwards, from a point
/// of its result to a point of its source, as Pillow takes it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Affine(pub [f64; 6]);

impl Affine {
    /// The map that moves nothing.
    pub const IDENTITY: Self = Self([1.0, 0.0, 0.0, 0.0, 1.0, 0.0]);

    /// Multiplies x and y by these factors.
    pub fn scale(across: f64, down: f64) -> Self {
        Self([across, 0.0, 0.0, 0.0, down, 0.0])
    }

    /// The warp that turns the image counter-clockwise about `center`, as Pillow's `Image.rotate`
    /// and torchvision's `rotate` do. Their default centre is half the width and height.
    pub fn rotation(degrees: f64, center: (f64, f64)) -> Self {
        // Rounding makes quarter turns exact.
        let tidy = |value: f64| (value * 1e15).round() / 1e15;
        let (sin, cos) = libm::sincos(-degrees.rem_euclid(360.0).to_radians());
        let (sin, cos) = (tidy(sin), tidy(cos));
        Self::about([cos, sin, -sin, cos], center, (0.0, 0.0))
    }

    /// The warp of torchvision's `affine`: shears, scales and turns clockwise about `center`, then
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

    /// Where a point goes.
    pub fn apply(&self, (x, y): (f64, f64)) -> (f64, f64) {
        let [a, b, c, d, e, f] = self.0;
        (a * x + b * y + c, d * x + e * y + f)
    }

    /// This map, and then `next`.
    #[must_use]
    pub fn then(self, next: Self) -> Self {
        let ([a, b, c, d, e, f], [g, h, _, j, k, _]) = (self.0, next.0);
        let (x, y) = next.apply((c, f));
        Self([g * a + h * d, g * b + h * e, x, j * a + k * d, j * b + k * e, y])
    }

    /// The map that undoes this one, if any does.
    pub fn inverse(self) -> Option<Self> {
        let [a, b, c, d, e, f] = self.0;
        let inverse = [e, -b, b * f - e * c, -d, a, d * c - a * f].map(|v| v / self.determinant());
        inverse.iter().all(|value| value.is_finite()).then_some(Self(inverse))
    }

    /// The factor by which areas grow, which is negative for a map that mirrors.
    pub(crate) fn determinant(self) -> f64 {
        self.0[0] * self.0[4] - self.0[1] * self.0[3]
    }

    fn about([a, b, d, e]: [f64; 4], center: (f64, f64), translate: (f64, f64)) -> Self {
        let (x, y) = (-center.0 - translate.0, -center.1 - translate.1);
        Self([a, b, a * x + b * y + center.0, d, e, d * x + e * y + center.1])
    }
}
