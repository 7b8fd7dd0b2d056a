//! The decoder survives any bytes, and every instruction set agrees with the portable one.
//!
//! The input is eight bytes that choose a view, then a JPEG.

#![no_main]

use pcr_jpeg::{DecodeOptions, Decoder, Filter, Isa, Layout, Orientation, Rect, View};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((choices, jpeg)) = data.split_first_chunk() else { return };
    if pcr_fuzz::may_be_large(jpeg) {
        return;
    }
    let portable = render(*choices, jpeg, Isa::Portable);
    for isa in Isa::available().into_iter().filter(|&isa| isa != Isa::Portable) {
        assert!(render(*choices, jpeg, isa) == portable, "{isa} differs");
    }
});

fn render(choices: [u8; 8], jpeg: &[u8], isa: Isa) -> Option<Vec<u8>> {
    let [x, y, width, height, out_width, out_height, ..] = choices.map(u32::from);
    let switch = |bit: u8| choices[6] >> bit & 1 == 1;
    let views = [View::new(Rect { x, y, width, height }, (out_width, out_height))
        .flip(switch(0))
        .filter(if switch(1) { Filter::Bicubic } else { Filter::Bilinear })
        .orientation(Orientation::from_exif(choices[7]))];
    let layout = if switch(2) { Layout::ChannelsFirst } else { Layout::ChannelsLast };
    let options = DecodeOptions::default().isa(isa).reduced_idct(switch(3)).midpoint(switch(4));
    let mut pixels = vec![0; (out_width * out_height * 3) as usize];
    Decoder::new(options).decode(&[jpeg], &views).ok()?.render(0, layout, &mut pixels).ok()?;
    Some(pixels)
}
