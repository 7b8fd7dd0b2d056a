//! Scans that start at the DC coefficient, and so may interleave components.

use std::ops::Range;

use super::bits::Bits;
use super::{Damaged, intervals};
use crate::coefficients::Coefficients;
use crate::huffman::Lookup;
use crate::syntax::{Scan, Stream};

/// Decodes `mcus` of a sequential scan, a DC scan or a DC refinement.
#[inline(always)]
pub(super) fn read(
    stream: &Stream,
    scan: &Scan,
    mcus: Range<usize>,
    [dc_tables, ac_tables]: &[[Lookup; 4]; 2],
    entries: &[i32],
    coefficients: &mut Coefficients,
) -> Result<(), Damaged> {
    let (frame, spec) = (&stream.frame, &scan.spec);
    let planes: [_; 4] = std::array::from_fn(|place| {
        coefficients.planes[spec.indices().nth(place).unwrap_or(0)].clone()
    });
    let locate = |place: usize, block: Option<usize>| match block {
        Some(block) if planes[place].blocks.contains(&block) => planes[place].at(block),
        _ => Coefficients::DISCARD,
    };
    let values = &mut *coefficients.values;
    for interval in intervals(stream, scan, mcus) {
        let mut bits = Bits::at(&stream.data, interval.start);
        let mut predictions = [0i32; 4];
        let mut invalid = false;
        if spec.ah > 0 {
            frame.walk(
                spec,
                interval.mcus,
                #[inline(always)]
                |place, block| {
                    bits.refill();
                    values[locate(place, block)] |= (bits.take(1) as i16) << spec.al;
                },
            );
        } else {
            frame.walk(
                spec,
                interval.mcus,
                #[inline(always)]
                |place, block| {
                    bits.refill();
                    let entry = dc_tables[place].find(entries, bits.window);
                    invalid |= entry.is_invalid();
                    predictions[place] = predictions[place].wrapping_add(bits.value(entry));
                    let at = locate(place, block);
                    values[at] = (predictions[place] << spec.al) as i16;
                    if spec.se > 0 {
                        let block = &mut values[at..at + 64];
                        invalid |= !read_ac(&mut bits, ac_tables[place], entries, block);
                    }
                },
            );
        }
        if invalid {
            return Err(Damaged);
        }
        interval.end.check(&stream.data, bits.position())?;
    }
    Ok(())
}

/// Reads the AC coefficients of a sequential block, and says whether its codes were valid.
#[inline(always)]
fn read_ac(bits: &mut Bits, table: Lookup, entries: &[i32], block: &mut [i16]) -> bool {
    let mut k = 1;
    loop {
        // At least 16 bits are left from the last refill, so the lookup need not wait for this one.
        let entry = table.find(entries, bits.window);
        bits.refill();
        let value = bits.value(entry) as i16;
        k += entry.run();
        if k >= 63 {
            // Like libjpeg, let a run that overshoots land on the last coefficient.
            block[63] = value;
            return !entry.is_invalid();
        }
        block[k] = value;
        k += 1;
    }
}
