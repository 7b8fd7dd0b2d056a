//! Scans that add one more bit to coefficients that an earlier scan sent.
//!
//! AC scans are decoded into a few 64-bit masks for each block, and never touch a coefficient.
//! All their bits are added in one pass at the end. The work goes a strip of blocks at a time, so
//! that the masks stay in the cache and take a fixed amount of memory.

mod blocks;
mod codes;
mod lane;
mod position;
mod scan;
mod values;

use super::plan::{Plan, Span, clip};
use super::{Damaged, dc, intervals};
use crate::Isa;
use crate::coefficients::Coefficients;
use crate::huffman::Class;
use crate::syntax::{Scan, Stream};
use blocks::{STRIP_BLOCKS, Strip};
use lane::Lane;
use position::Position;
use scan::{DecodeScan, Job};
use values::{Apply, Prepare};

#[derive(Debug, Default)]
pub(super) struct Refiner {
    strip: Strip,
    jobs: Vec<Job>,
    dc_scans: Vec<usize>,
    /// For each scan, where the interval that runs on into the next strip has got to.
    suspended: Vec<Lane>,
}

impl Refiner {
    /// Decodes the scans that refine component `c` alone, up to coefficient `last` at least. Its
    /// first passes must be in `coefficients`.
    pub fn refine(
        &mut self,
        stream: &Stream,
        plan: &Plan,
        (c, last): (usize, u8),
        coefficients: &mut Coefficients,
        isa: Isa,
    ) -> Result<(), Damaged> {
        let refines = |scan: &Scan| scan.spec.ah > 0 && scan.spec.components() == [c as u8];
        let scans = stream.scans.iter().enumerate().filter(|(_, scan)| refines(scan));
        let ac_scans = (scans.clone())
            .filter(|&(index, scan)| scan.spec.ss > 0 && !plan.of_scan(index).is_empty());
        self.dc_scans.clear();
        self.dc_scans.extend(scans.filter(|(_, scan)| scan.spec.ss == 0).map(|(index, _)| index));
        self.suspended.resize(stream.scans.len(), Lane::default());

        let (extent, needed, wanted) = (&plan.extents[c], plan.needed(c), plan.wanted(c));
        let (plane, values) = (&coefficients.planes[c], &mut *coefficients.values);
        for start in (needed[0].start..extent.held.end).step_by(STRIP_BLOCKS) {
            let window = start..extent.held.end.min(start + STRIP_BLOCKS);
            if extent.depth > 0 {
                self.strip.reset(window.clone(), extent.depth);
                isa.run(Prepare { strip: &mut self.strip, needed, plane, values });
                for (index, _) in ac_scans.clone() {
                    self.decode(stream, index, plan.of_scan(index), &window, isa)?;
                }
                let last = last.min(extent.last_refined);
                isa.run(Apply { strip: &mut self.strip, wanted, last, plane, values });
            }
            if !self.dc_scans.is_empty() {
                let scans = self.dc_scans.iter().map(|&index| &stream.scans[index]);
                isa.compile(
                    #[inline(always)]
                    || dc::refine(stream, scans, (wanted, &window), plane, values),
                )?;
            }
        }
        Ok(())
    }

    /// Decodes the part of a scan's `spans` that lies in `window` into the strip's masks.
    fn decode(
        &mut self,
        stream: &Stream,
        index: usize,
        spans: &[Span],
        window: &Span,
        isa: Isa,
    ) -> Result<(), Damaged> {
        let scan = &stream.scans[index];
        self.jobs.clear();
        for interval in clip(spans, window).flat_map(|span| intervals(stream, scan, span)) {
            let (band, end) = (scan.spec.band(), interval.mcus.end - window.start);
            let lane = match interval.mcus.start.checked_sub(window.start) {
                Some(block) => Lane {
                    position: Position(interval.start as i64),
                    block,
                    end,
                    rest: band,
                    job: 0,
                },
                None => Lane { block: 0, end, ..self.suspended[index] },
            };
            self.jobs.push(Job::new(lane, interval.end));
        }
        let table = &stream.tables[scan.tables[Class::Ac as usize][0]];
        let Self { strip, jobs, .. } = self;
        isa.run(DecodeScan { jobs, data: &stream.data, table, spec: &scan.spec, strip })?;
        for Job { lane, limit, .. } in &self.jobs {
            limit.check(&stream.data, lane.position.bit())?;
            self.suspended[index] = *lane;
        }
        Ok(())
    }
}
