//! Starting from decoded pixels, and images of one channel.

use pcr_augment::{Augmenter, Dtype, Erase, EraseFill, Interpolation, Op, Output, Padding, Pixels};

use crate::support::Image;

const FILL: Padding = Padding::Constant([200, 10, 60]);

fn interleaved(image: &Image) -> Vec<u8> {
    let pixels = image.planes.len() / 3;
    (0..3 * pixels).map(|i| image.planes[i % 3 * pixels + i / 3]).collect()
}

fn upright(stored: &Image, tag: u8) -> Image {
    let (width, height) = stored.size;
    let (size, right, bottom) =
        (if tag >= 5 { (height, width) } else { stored.size }, width - 1, height - 1);
    let value = |i: u32| {
        let (channel, x, y) = (i / (width * height), i % size.0, i / size.0 % size.1);
        let (x, y) = match tag {
            1 => (x, y),
            2 => (right - x, y),
            3 => (right - x, bottom - y),
            4 => (x, bottom - y),
            5 => (y, x),
            6 => (y, bottom - x),
            7 => (right - y, bottom - x),
            _ => (right - y, x),
        };
        stored.planes[((channel * height + y) * width + x) as usize]
    };
    Image { size, planes: (0..3 * width * height).map(value).collect() }
}

fn written(augmenter: &mut Augmenter, luma: bool) -> Vec<u8> {
    let (width, height) = augmenter.size();
    let mut out = vec![0; (width * height * if luma { 1 } else { 3 }) as usize];
    augmenter.write(&Output::new(Dtype::Uint8).luma(luma), &[], &mut out).unwrap();
    out
}

#[test]
fn decoded_pixels_give_what_their_upright_planes_give() {
    let crop = |origin, size, padding| Op::Crop { origin, size, padding };
    let resize = Op::Resize { size: (40, 70), interpolation: Interpolation::Bicubic };
    let lists = [
        vec![],
        vec![crop((1, 0), (2, 1), FILL), resize, crop((-3, 5), (38, 80), FILL)],
        vec![crop((-2, 1), (90, 40), FILL), Op::Invert],
        vec![crop((-2, 1), (3, 40), Padding::Reflect)],
    ];
    let mut augmenter = Augmenter::default();
    for (size, tag) in
        [(1, 1), (3, 2), (75, 49)].into_iter().flat_map(|s| (1..=8).map(move |t| (s, t)))
    {
        let stored = Image::noise(size, tag.into());
        let bytes = interleaved(&stored);
        for ops in &lists {
            let one_by_one = |image: Image, op: &Op| image.after(&mut augmenter, &[*op]);
            let expected = ops.iter().fold(upright(&stored, tag), one_by_one);
            augmenter.apply_to(Pixels::new(&bytes, size, 3).orientation(tag), ops).unwrap();
            assert!(written(&mut augmenter, false) == expected.planes, "{size:?} {tag} {ops:?}");
        }
    }
    assert!(augmenter.apply_to(Pixels::new(&[0; 8], (2, 2), 2), &[]).is_err());
    assert!(augmenter.apply_to(Pixels::new(&[0; 8], (2, 2), 3), &[]).is_err());
}

#[test]
fn one_channel_is_the_luma_however_it_is_reached() {
    let (image, mut augmenter) = (Image::noise((50, 9), 3), Augmenter::default());
    let pad = Op::Crop { origin: (-2, -1), size: (55, 12), padding: FILL };
    let expected = &image.after(&mut augmenter, &[pad, Op::Grayscale]).planes[..55 * 12];
    let gray = &image.after(&mut augmenter, &[Op::Grayscale]).planes[..50 * 9];

    augmenter.apply_to(Pixels::new(&interleaved(&image), (50, 9), 3), &[pad]).unwrap();
    assert_eq!(written(&mut augmenter, true), expected);
    augmenter.apply_to(Pixels::new(&interleaved(&image), (50, 9), 3).luma(true), &[pad]).unwrap();
    assert_eq!(written(&mut augmenter, true), expected);
    augmenter.input_luma((50, 9)).unwrap().copy_from_slice(gray);
    augmenter.apply(&[pad, Op::Saturation(1.7), Op::Hue(0.2)]).unwrap();
    assert_eq!(written(&mut augmenter, true), expected);

    let erase = Erase { origin: (1, 11), size: (54, 1), fill: EraseFill::Constant([7.0; 3]) };
    let (output, mut out) = (Output::new(Dtype::Uint8).channels_last(true).luma(true), [0; 660]);
    augmenter.write(&output, &[erase], &mut out).unwrap();
    assert_eq!((&out[..606], &out[606..]), (&expected[..606], &[7; 54][..]));
}
