//! A plain JPEG encoder that takes, at random, every freedom that decoders allow.

use std::ops::Range;

/// Components, first and last coefficient, and the bits held back before and after.
type Scan = (Range<usize>, usize, usize, u8, u8);

const SEQUENTIAL: [Scan; 1] = [(0..3, 0, 63, 0, 0)];
const SEPARATE: [Scan; 2] = [(2..3, 0, 63, 0, 0), (0..2, 0, 63, 0, 0)];
const PROGRESSIVE: [Scan; 9] = [
    (0..3, 0, 0, 0, 1),
    (0..1, 1, 5, 0, 2),
    (2..3, 1, 63, 0, 1),
    (1..2, 1, 63, 0, 0),
    (0..1, 6, 63, 0, 2),
    (0..1, 1, 63, 2, 1),
    (0..3, 0, 0, 1, 0),
    (2..3, 1, 63, 1, 0),
    (0..1, 1, 63, 1, 0),
];

struct Encoder {
    random: u64,
    file: Vec<u8>,
    bits: Vec<bool>,
    /// The blocks of the open end-of-band run, and their correction bits.
    run: u32,
    corrections: Vec<bool>,
}

/// A JPEG of up to 50×50 pixels, with random coefficients and oddities.
pub fn odd_jpeg(seed: u64) -> Vec<u8> {
    let file = vec![0xFF, 0xD8];
    let mut e = Encoder { random: seed, file, bits: vec![], run: 0, corrections: vec![] };
    let size = [1 + e.below(50), 1 + e.below(50)];
    let luma = [1 + e.below(2), 1 + e.below(3)];
    let scans = [&SEQUENTIAL[..], &SEPARATE, &PROGRESSIVE, &PROGRESSIVE][e.below(4)];
    e.segment(0xFE, b"a comment before the colours");
    e.segment(0xE0, b"JFIF\0\x01\x02\0\0\x01\0\x01\0\0");
    e.segment(0xE2, b"MPF\0which the metadata leaves out");
    let [width, height] = size.map(|side| side as u8);
    let sampling = (luma[0] << 4 | luma[1]) as u8;
    let frame = [8, 0, height, 0, width, 3, 1, sampling, 2, 2, 0x11, 2, 3, 0x11, 2];
    e.segment(if scans.len() > 2 { 0xC2 } else { 0xC0 }, &frame);
    e.segment(0xDB, &[&[1][..], &[9; 64], &[2], &[3; 64]].concat());
    // A DC symbol is its own code in 5 bits. An AC symbol is, in 8 bits or from 128 on in 9.
    let dc = [&[0x01, 0, 0, 0, 0, 16][..], &[0; 11], &Vec::from_iter(0..16)].concat();
    let ac = [&[0x10][..], &[0; 7], &[128, 128], &[0; 7], &Vec::from_iter(0..=255)].concat();
    e.segment(0xC4, &[dc, ac].concat());

    let mcus = [0, 1].map(|axis| size[axis].div_ceil(8 * luma[axis]));
    let factors = [luma, [1, 1], [1, 1]];
    let planes = factors
        .map(|[x, y]| Vec::from_iter((0..mcus[0] * x * mcus[1] * y).map(|_| e.random_block())));
    for (components, ss, se, ah, al) in scans.iter().cloned() {
        let interval = e.below(5);
        e.segment(0xDD, &[0, interval as u8]);
        let selectors = components.clone().flat_map(|c| [c as u8 + 1, 0x10]);
        let mut header = Vec::from_iter([components.len() as u8].into_iter().chain(selectors));
        header.extend([ss as u8, se as u8, ah << 4 | al]);
        e.segment(0xDA, &header);
        let is_alone = components.len() == 1;
        let [across, down] = match components.start {
            0 if is_alone => size.map(|side| side.div_ceil(8)),
            _ => mcus,
        };
        let mut predictions = [0; 3];
        for mcu in 0..across * down {
            if interval > 0 && mcu > 0 && mcu % interval == 0 {
                e.end_interval();
                e.file.extend([0xFF, 0xD0 + ((mcu / interval - 1) % 8) as u8]);
                predictions = [0; 3];
            }
            for c in components.clone() {
                let [wide, high] = if is_alone { [1, 1] } else { factors[c] };
                for place in 0..wide * high {
                    let (x, y) =
                        (mcu % across * wide + place % wide, mcu / across * high + place / wide);
                    let block = &planes[c][y * mcus[0] * factors[c][0] + x];
                    e.block(block, &mut predictions[c], (ss, se), (ah, al));
                }
            }
        }
        e.end_interval();
    }
    e.segment(0xE1, b"after the last scan");
    e.file.extend([0xFF, 0xD9]);
    let trailing = e.below(4);
    e.file.extend(&b"\xFF\xD8!"[..trailing]);
    e.file
}

impl Encoder {
    fn below(&mut self, limit: usize) -> usize {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.random >> 33) as usize % limit
    }

    fn random_block(&mut self) -> [i32; 64] {
        let (sparseness, range) = ([1, 3, 30, 1000][self.below(4)], [2, 9, 600][self.below(3)]);
        std::array::from_fn(|k| match k == 0 || self.below(sparseness) == 0 {
            true => self.below(2 * range + 1) as i32 - range as i32,
            false => 0,
        })
    }

    fn segment(&mut self, code: u8, body: &[u8]) {
        let stray = [&b""[..], b"", b"\xFF\xFF", b"\0\x01"][self.below(4)];
        self.file
            .extend([stray, &[0xFF, code], &(body.len() as u16 + 2).to_be_bytes(), body].concat());
    }

    fn put(&mut self, value: u32, len: u32) {
        self.bits.extend((0..len).rev().map(|bit| value >> bit & 1 == 1));
    }

    fn symbol(&mut self, symbol: u32) {
        if symbol < 128 { self.put(symbol, 8) } else { self.put(symbol + 128, 9) }
    }

    fn value(&mut self, run: Option<u32>, value: i32) {
        let size = 32 - value.unsigned_abs().leading_zeros();
        match run {
            Some(run) => self.symbol(run << 4 | size),
            None => self.put(size, 5),
        }
        self.put((value - i32::from(value < 0)) as u32, size);
    }

    fn block(
        &mut self,
        block: &[i32; 64],
        last: &mut i32,
        (ss, se): (usize, usize),
        (ah, al): (u8, u8),
    ) {
        let dc = block[0] >> al;
        match (ss, ah) {
            (0, 0) => self.value(None, dc - std::mem::replace(last, dc)),
            (0, _) => self.put(dc as u32, 1),
            _ => {}
        }
        let band = Vec::from_iter(block[ss.max(1)..se + 1].iter().map(|value| value / (1 << al)));
        let is_known = |value: i32| ah > 0 && value.abs() > 1;
        let coded = band.iter().rposition(|&v| v != 0 && !is_known(v)).map_or(0, |at| at + 1);
        let mut zeros_left = (band.len() - coded) as u32;
        let needless = if ah == 0 && self.below(5) == 0 { self.below(5) as u32 } else { 0 };
        if coded > 0 || needless > 0 || self.below(4) == 0 {
            self.end_run();
        }
        let (mut zeros, mut corrections) = (0, Vec::new());
        for &value in &band[..coded] {
            match value {
                0 => zeros += 1,
                _ if is_known(value) => corrections.push(value & 1 == 1),
                _ => self.value(Some(std::mem::take(&mut zeros)), value),
            }
            if zeros == 16 {
                self.symbol(0xF0);
                zeros = 0;
            }
            if zeros == 0 && !is_known(value) {
                self.bits.append(&mut corrections);
            }
        }
        for _ in 0..needless.min(zeros_left / 16) {
            self.symbol(0xF0);
            zeros_left -= 16;
        }
        self.run += u32::from(zeros_left > 0);
        self.corrections.extend(band[coded..].iter().filter(|&&v| is_known(v)).map(|v| v & 1 == 1));
        if ss == 0 {
            self.end_run();
        }
    }

    fn end_run(&mut self) {
        if let Some(size) = self.run.checked_ilog2() {
            self.symbol(size << 4);
            self.put(self.run, size);
            self.bits.append(&mut self.corrections);
            self.run = 0;
        }
    }

    fn end_interval(&mut self) {
        self.end_run();
        let padding = [0, 0, 0xFF, 0x55][self.below(4)];
        self.put(padding, self.bits.len().wrapping_neg() as u32 % 8);
        for bits in std::mem::take(&mut self.bits).chunks(8) {
            let byte = bits.iter().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
            self.file.extend(&[byte, 0][..1 + usize::from(byte == 0xFF)]);
        }
        let stray = [&b""[..], b"", b"", b"\xFF", b"\x07\xFF\0"][self.below(5)];
        self.file.extend(stray);
    }
}
