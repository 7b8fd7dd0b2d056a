//! Each pixel operation on one training crop, and writing that crop out.

use criterion::{Criterion, Throughput};
use pcr_augment::Interpolation::{Bicubic, Bilinear, Nearest};
use pcr_augment::{
    Affine, Augmenter, Convention, Dtype, Erase, EraseFill, Isa, Op, Output, Padding,
};
use pcr_jpeg::{Decoder, Layout, Rect, View};

const SIZE: (u32, u32) = (224, 224);
const VALUES: usize = (3 * SIZE.0 * SIZE.1) as usize;

fn operations() -> Vec<(String, Vec<Op>)> {
    let mut operations: Vec<_> = [
        ("nothing", &[][..]),
        ("flip", &[Op::FlipHorizontal]),
        ("pad and crop", &[Op::Crop { origin: (-4, 3), size: SIZE, padding: Padding::Reflect }]),
        ("resize", &[Op::Resize { size: (160, 160), interpolation: Bicubic }]),
        ("three tables", &[Op::Brightness(1.3), Op::Posterize(5), Op::Solarize(128.0)]),
        ("contrast", &[Op::Contrast(1.3)]),
        ("saturation", &[Op::Saturation(1.3)]),
        ("hue", &[Op::Hue(0.1)]),
        ("hue of a tensor", &[Op::Follow(Convention::TensorV2), Op::Hue(0.1)]),
        ("grayscale", &[Op::Grayscale]),
        ("equalize", &[Op::Equalize]),
        ("autocontrast", &[Op::AutoContrast]),
        ("sharpness", &[Op::Sharpness(1.3)]),
        ("torchvision blur", &[Op::GaussianBlur { kernel: (23, 23), sigma: (1.2, 1.2) }]),
        ("Pillow blur 0.7", &[Op::PillowBlur(0.7)]),
        ("Pillow blur 1.8", &[Op::PillowBlur(1.8)]),
    ]
    .map(|(name, ops)| (name.to_owned(), ops.to_vec()))
    .into();
    for (name, map) in [
        ("shear", Affine([1.0, 0.27, 0.0, 0.0, 1.0, 0.0])),
        ("rotate", Affine::rotation(27.0, (112.0, 112.0))),
    ] {
        for interpolation in [Nearest, Bilinear, Bicubic] {
            let warp = Op::Warp { map, size: None, interpolation, fill: None };
            operations.push((format!("{name} {interpolation:?}"), vec![warp]));
        }
    }
    operations
}

/// Each time includes copying the crop in and writing it out as bytes, which `nothing` shows.
pub fn augment(criterion: &mut Criterion, jpeg: &[u8]) {
    let (mut decoder, mut crop) = (Decoder::default(), vec![0; VALUES]);
    let whole = decoder.decode_rgb(&[jpeg]).unwrap();
    let views = [View::new(Rect { x: 0, y: 0, width: whole.width, height: whole.height }, SIZE)];
    decoder.decode(&[jpeg], &views).unwrap().render(0, Layout::ChannelsFirst, &mut crop).unwrap();

    let mut group = criterion.benchmark_group("augment");
    group.throughput(Throughput::Elements(1));
    let mut memory = vec![0; 4 * VALUES + 64];
    let start = memory.as_ptr().align_offset(64);
    for isa in Isa::available() {
        let mut augmenter = Augmenter::new(isa);
        let mut bench = |name: &str, ops: &[Op], dtype: Dtype, last: bool, erase: &[Erase]| {
            let output = Output::new(dtype).channels_last(last);
            group.bench_function(format!("{name}/{isa}"), |bencher| {
                bencher.iter(|| {
                    augmenter.input(SIZE).unwrap().copy_from_slice(&crop);
                    augmenter.apply(ops).unwrap();
                    let (width, height) = augmenter.size();
                    let out = &mut memory[start..][..(3 * width * height) as usize * dtype.bytes()];
                    augmenter.write(&output, erase, out).unwrap();
                });
            });
        };
        for (name, ops) in operations() {
            bench(&name, &ops, Dtype::Uint8, false, &[]);
        }
        for dtype in [Dtype::Float32, Dtype::Float16, Dtype::Bfloat16] {
            bench(&format!("write {dtype:?}"), &[], dtype, false, &[]);
        }
        bench("write Float32 channels last", &[], Dtype::Float32, true, &[]);
        let fill = EraseFill::Noise { seed: 0, mean: [0.0; 3], std: [1.0; 3] };
        let erase = [Erase { origin: (9, 9), size: (92, 92), fill }];
        bench("write Float32 and erase", &[], Dtype::Float32, false, &erase);
    }
}
