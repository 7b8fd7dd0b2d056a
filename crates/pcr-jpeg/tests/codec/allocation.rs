//! A warm decoder allocates nothing.

use pcr_jpeg::{Decoder, Layout, Rect, View};

use crate::support::*;

#[test]
fn a_warm_decoder_allocates_nothing() {
    let images = ladders().map(|ladder| transcode(&jpeg(400, 300, SAMPLINGS[1], 95), &ladder));
    let prefixes = images.each_ref().map(|image| prefix(image, image.pieces.len()));
    let (mut decoder, mut out) = (Decoder::default(), vec![0; 64 * 64 * 3]);
    let mut decode_all = || {
        for (pieces, side) in
            prefixes.iter().flat_map(|pieces| [40, 100, 280].map(|side| (pieces, side)))
        {
            let views = [View::new(Rect { x: 9, y: 9, width: side, height: side }, (64, 64))];
            decoder
                .decode(pieces, &views)
                .unwrap()
                .render(0, Layout::ChannelsLast, &mut out)
                .unwrap();
        }
    };
    assert!(allocation_counter::measure(&mut decode_all).count_total > 0);
    assert_eq!(allocation_counter::measure(&mut decode_all).count_total, 0);
}
