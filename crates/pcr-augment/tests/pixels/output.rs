//! Normalising, the layouts and types, and erasing.

use pcr_augment::{Augmenter, Dtype, Erase, EraseFill, Isa, Op, Output};

use crate::support::Image;

const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const STD: [f32; 3] = [0.229, 0.224, 0.225];
const NOISE: EraseFill = EraseFill::Noise { seed: 7, mean: [0.0; 3], std: [1.0; 3] };

/// `offset` is where the output starts, counted from a cache line.
fn written(
    augmenter: &mut Augmenter,
    dtype: Dtype,
    last: bool,
    erase: &[Erase],
    offset: usize,
) -> Vec<u8> {
    let output = Output::new(dtype).channels_last(last).normalize(MEAN, STD).unwrap();
    let len = 3 * (augmenter.size().0 * augmenter.size().1) as usize * dtype.bytes();
    let mut memory = vec![0; len + 128];
    let start = memory.as_ptr().align_offset(64) + offset;
    augmenter.write(&output, erase, &mut memory[start..][..len]).unwrap();
    memory[start..][..len].to_vec()
}

/// The values as 3 × height × width, whichever layout they were written in.
fn floats(image: &Image, last: bool, erase: &[Erase]) -> Vec<f32> {
    let mut augmenter = Augmenter::default();
    image.load_into(&mut augmenter);
    let bytes = written(&mut augmenter, Dtype::Float32, last, erase, 0);
    let (values, pixels) = (bytes.as_chunks().0, image.planes.len() / 3);
    let at = |i: usize| if last { i % pixels * 3 + i / pixels } else { i };
    (0..3 * pixels).map(|i| f32::from_ne_bytes(values[at(i)])).collect()
}

#[test]
fn normalising_follows_the_formula_for_each_channel() {
    let image = Image::noise((773, 1), 1);
    for last in [false, true] {
        for (i, found) in floats(&image, last, &[]).into_iter().enumerate() {
            let expected = (f32::from(image.planes[i]) / 255.0 - MEAN[i / 773]) / STD[i / 773];
            assert!((found - expected).abs() < 1e-6, "{found} for {expected}");
        }
    }
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let erase = [
        Erase { origin: (1, 2), size: (110, 3), fill: NOISE },
        Erase { origin: (5, 0), size: (7, 3), fill: EraseFill::Constant([0.1, 2.0, 33.3]) },
    ];
    for (size, offset, ops) in [
        ((111, 7), 0, &[][..]),
        ((192, 176), 0, &[Op::Equalize]),
        ((191, 177), 4, &[Op::Grayscale]),
    ] {
        for dtype in [Dtype::Uint8, Dtype::Float32, Dtype::Float16, Dtype::Bfloat16] {
            for last in [false, true] {
                let bits = |isa| {
                    let mut augmenter = Augmenter::new(isa);
                    Image::noise(size, 2).load_into(&mut augmenter);
                    augmenter.apply(ops).unwrap();
                    written(&mut augmenter, dtype, last, &erase, offset)
                };
                for isa in Isa::available() {
                    assert!(bits(isa) == bits(Isa::Portable), "{isa} {dtype:?} {size:?} {last}");
                }
            }
        }
    }
}

#[test]
fn a_constant_replaces_its_rectangle_and_nothing_else() {
    let (image, value) = (Image::noise((50, 9), 3), [0.5, -1.0, 2.0]);
    let erase = Erase { origin: (3, 2), size: (47, 4), fill: EraseFill::Constant(value) };
    for last in [false, true] {
        let before = floats(&image, last, &[]);
        for (i, found) in floats(&image, last, &[erase]).into_iter().enumerate() {
            let is_inside = i % 50 >= 3 && (2..6).contains(&(i / 50 % 9));
            assert_eq!(found, if is_inside { value[i / 450] } else { before[i] });
        }
    }
}

#[test]
fn noise_is_standard_normal_and_independent_in_either_layout() {
    let (image, erase) =
        (Image::noise((300, 300), 4), Erase { origin: (0, 0), size: (300, 300), fill: NOISE });
    let values = floats(&image, false, &[erase]);
    assert!(values == floats(&image, true, &[erase]));
    let count = values.len() as f64;
    // The normal distribution's share below each point, within four standard errors.
    for (point, share) in
        [(-3.0, 0.00135), (-1.0, 0.15866), (0.0, 0.5), (0.5, 0.69146), (2.0, 0.97725)]
    {
        let found = values.iter().filter(|&&value| value < point).count() as f64 / count;
        assert!((found - share).abs() < 4.0 * (share * (1.0 - share) / count).sqrt(), "{found}");
    }
    let fill = EraseFill::Noise { seed: 8, mean: [0.0; 3], std: [1.0; 3] };
    let reseeded = floats(&image, false, &[Erase { fill, ..erase }]);
    for others in [&values[1..], &values[300..], &values[90_000..], &reseeded] {
        let sum: f64 = values.iter().zip(others).map(|(a, b)| f64::from(a * b)).sum();
        assert!(sum.abs() < 4.0 * count.sqrt(), "{sum}");
    }
}

#[test]
fn misuse_is_an_error() {
    let (mut augmenter, output) = (Augmenter::default(), Output::new(Dtype::Uint8));
    assert!(
        augmenter.apply(&[Op::Invert]).is_err() && augmenter.write(&output, &[], &mut []).is_err()
    );
    Image::noise((4, 4), 0).load_into(&mut augmenter);
    assert!(augmenter.write(&output, &[], &mut [0; 47]).is_err());
    let erase = Erase { origin: (2, 0), size: (3, 1), fill: NOISE };
    assert!(augmenter.write(&output, &[erase], &mut [0; 48]).is_err());
    assert!(output.normalize(MEAN, [1.0, 0.0, 1.0]).is_err());
}
