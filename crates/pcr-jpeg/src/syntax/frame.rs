//! The frame header: size, components and how their blocks are laid out.

use super::ScanSpec;
use crate::error::check_limit;
use crate::{Error, MAX_PIXELS, Result};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum ColourSpace {
    #[default]
    Gray,
    YCbCr,
    Rgb,
    Cmyk,
    Ycck,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Component {
    pub id: u8,
    /// Sampling factors, horizontal then vertical, as every pair of axes here is.
    pub sampling: [usize; 2],
    pub quantiser_slot: u8,
    /// In zig-zag order.
    pub quantiser: [u16; 64],
    pub samples: [usize; 2],
    /// Blocks that hold samples; those that only pad an MCU are not counted.
    pub blocks: [usize; 2],
}

impl Component {
    pub fn block_count(&self) -> usize {
        self.blocks[0] * self.blocks[1]
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Frame {
    pub size: [usize; 2],
    pub progressive: bool,
    pub colour: ColourSpace,
    pub components: Vec<Component>,
    pub max_sampling: [usize; 2],
}

impl Frame {
    pub fn parse(&mut self, body: &[u8], progressive: bool) -> Result<()> {
        let bad_length = Error::Corrupt("the frame header has the wrong length");
        let Some((&[precision, y1, y0, x1, x0, count], rest)) = body.split_first_chunk() else {
            return Err(bad_length);
        };
        self.size = [[x1, x0], [y1, y0]].map(|side| usize::from(u16::from_be_bytes(side)));
        self.progressive = progressive;
        if precision != 8 {
            return Err(Error::Unsupported("its samples have more than 8 bits"));
        } else if self.size[0] == 0 {
            return Err(Error::Corrupt("its width is zero"));
        } else if self.size[1] == 0 {
            return Err(Error::Unsupported("its height comes after the data, in a DNL marker"));
        } else if rest.len() != 3 * usize::from(count) {
            return Err(bad_length);
        } else if !matches!(count, 1 | 3 | 4) {
            return Err(Error::Unsupported("it has neither one, three nor four components"));
        }
        check_limit("pixels", self.size[0] as u64 * self.size[1] as u64, MAX_PIXELS)?;

        let fields = rest.as_chunks::<3>().0;
        let sampling = |field: &[u8; 3]| [field[1] >> 4, field[1] & 15].map(usize::from);
        if fields.iter().flat_map(sampling).any(|factor| !(1..=4).contains(&factor)) {
            return Err(Error::Corrupt("a sampling factor is not 1 to 4"));
        }
        self.max_sampling =
            [0, 1].map(|axis| fields.iter().fold(1, |max, field| sampling(field)[axis].max(max)));
        self.components.clear();
        for field in fields {
            let sampling = sampling(field);
            let samples = [0, 1]
                .map(|axis| (self.size[axis] * sampling[axis]).div_ceil(self.max_sampling[axis]));
            self.components.push(Component {
                id: field[0],
                sampling,
                quantiser_slot: field[2],
                quantiser: [1; 64],
                samples,
                blocks: samples.map(|count| count.div_ceil(8)),
            });
        }
        Ok(())
    }

    /// Follows libjpeg, since no standard says what the components mean.
    pub fn infer_colour(&mut self, has_jfif: bool, adobe_transform: Option<u8>) {
        let named_rgb = self.components.iter().map(|component| component.id).eq(*b"RGB");
        self.colour = match (self.components.len(), adobe_transform) {
            (1, _) => ColourSpace::Gray,
            (3, Some(0)) if !has_jfif => ColourSpace::Rgb,
            (3, None) if !has_jfif && named_rgb => ColourSpace::Rgb,
            (3, _) => ColourSpace::YCbCr,
            (_, None | Some(0)) => ColourSpace::Cmyk,
            (_, Some(_)) => ColourSpace::Ycck,
        };
    }

    pub fn is_chroma(&self, component: usize) -> bool {
        matches!(self.colour, ColourSpace::YCbCr | ColourSpace::Ycck) && matches!(component, 1 | 2)
    }

    /// MCUs across and down in a scan.
    pub fn mcus(&self, scan: &ScanSpec) -> [usize; 2] {
        match scan.components() {
            &[only] => self.components[usize::from(only)].blocks,
            _ => [0, 1].map(|axis| self.size[axis].div_ceil(8 * self.max_sampling[axis])),
        }
    }

    /// Blocks across and down that a component has in each MCU of a scan.
    pub fn mcu_blocks(&self, scan: &ScanSpec, component: usize) -> [usize; 2] {
        if scan.components().len() == 1 { [1, 1] } else { self.components[component].sampling }
    }

    /// Whether a scan keeps to the standard's ten blocks per MCU.
    pub fn can_interleave(&self, scan: &ScanSpec) -> bool {
        scan.indices().map(|c| self.mcu_blocks(scan, c)).map(|[x, y]| x * y).sum::<usize>() <= 10
    }

    /// Calls `visit(place in the scan, block index)` for each block of some MCUs, in coding order.
    /// Blocks that only pad an MCU have no index.
    #[inline(always)]
    pub fn walk(
        &self,
        scan: &ScanSpec,
        mcus: std::ops::Range<usize>,
        mut visit: impl FnMut(usize, Option<usize>),
    ) {
        let mut shapes = [([0; 2], [0; 2]); 4];
        for (place, c) in scan.indices().enumerate() {
            shapes[place] = (self.mcu_blocks(scan, c), self.components[c].blocks);
        }
        let shapes = &shapes[..scan.components().len()];
        let across = self.mcus(scan)[0];
        let (mut column, mut row) = (mcus.start % across, mcus.start / across);
        for _ in mcus {
            for (place, &([wide, high], blocks)) in shapes.iter().enumerate() {
                for y in row * high..(row + 1) * high {
                    for x in column * wide..(column + 1) * wide {
                        visit(place, (x < blocks[0] && y < blocks[1]).then(|| y * blocks[0] + x));
                    }
                }
            }
            column += 1;
            if column == across {
                (column, row) = (0, row + 1);
            }
        }
    }
}
