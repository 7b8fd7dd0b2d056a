//! Entropy decoding: from a parsed stream to the coefficients that a caller wants.

mod band;
mod bits;
mod dc;
mod effects;
mod first_pass;
mod interleaved;
mod interval;
mod lanes;
mod plan;
mod refine;
mod streams;

use std::ops::Range;

pub(crate) use bits::Bits;
use interval::{Interval, intervals};
pub(crate) use plan::Request;

use crate::coefficients::Coefficients;
use crate::huffman::{Class, Coding, Lookup, Lookups};
use crate::syntax::{Scan, Stream};
use crate::{Error, Isa, Result};

/// Why a restart interval could not be decoded.
#[derive(Debug, Clone, Copy)]
struct Damaged;

/// Tables past this many entries are used and dropped before more are built.
const MAX_LOOKUP_ENTRIES: usize = 1 << 18;

#[derive(Debug, Default)]
pub(crate) struct EntropyDecoder {
    pub coefficients: Coefficients,
    lookups: Lookups,
    mcus: Vec<Range<usize>>,
    jobs: Vec<band::BandJob>,
    scratch: first_pass::Scratch,
}

impl EntropyDecoder {
    /// Decodes every coefficient.
    pub fn read_all(&mut self, stream: &Stream, isa: Isa) -> Result<()> {
        let mut requests: [Request; 4] = Default::default();
        for (request, component) in requests.iter_mut().zip(&stream.frame.components) {
            let [across, down] = component.blocks;
            *request = Request { columns: 0..across, rows: 0..down, last: 63, min_stride: 64 };
        }
        self.read(stream, &requests[..stream.frame.components.len()], isa)
    }

    /// Decodes at least what `requests` asks of each component. Other blocks hold anything.
    pub fn read(&mut self, stream: &Stream, requests: &[Request], isa: Isa) -> Result<()> {
        let extents = &plan::plan(stream, requests, &mut self.mcus)[..requests.len()];
        self.coefficients
            .arrange(extents.iter().map(|extent| (extent.held.clone(), extent.stride)));
        for (extent, plane) in extents.iter().zip(&self.coefficients.planes) {
            self.coefficients.values[plane.span(extent.valid.clone())].fill(0);
        }
        // First passes never overlap, so their order is free. Refinements then go in file order.
        self.read_first_passes(stream, requests, extents, isa)
            .and_then(|()| self.read_others(stream, isa))
            .map_err(|Damaged| damage(stream))
    }

    fn read_first_passes(
        &mut self,
        stream: &Stream,
        requests: &[Request],
        extents: &[plan::Extent],
        isa: Isa,
    ) -> Result<(), Damaged> {
        self.jobs.clear();
        self.lookups.entries.clear();
        for (index, scan) in stream.scans.iter().enumerate() {
            let (spec, c, mcus) = (&scan.spec, scan.spec.component(), self.mcus[index].clone());
            if !spec.is_first_band() || mcus.is_empty() {
                continue;
            }
            let lookup = self.lookups_for(
                stream,
                scan,
                if spec.ss == 0 { Coding::Dc } else { Coding::FirstAc },
            )[0];
            let across = stream.frame.components[c].blocks[0];
            for interval in intervals(stream, scan, mcus) {
                if extents[c].refined || requests[c].touches(&interval.mcus, across) {
                    let plane = &self.coefficients.planes[c];
                    self.jobs.push(band::BandJob::new(spec, lookup, plane, &interval));
                }
            }
            if self.lookups.entries.len() > MAX_LOOKUP_ENTRIES {
                self.run_jobs(stream, isa)?;
            }
        }
        self.run_jobs(stream, isa)
    }

    fn run_jobs(&mut self, stream: &Stream, isa: Isa) -> Result<(), Damaged> {
        let result = isa.run(first_pass::Bands {
            jobs: &self.jobs,
            scratch: &mut self.scratch,
            data: &stream.data,
            entries: &self.lookups.entries,
            values: &mut self.coefficients.values,
        });
        for job in self.jobs.drain(..).filter(band::BandJob::is_dc) {
            dc::accumulate(&job, &mut self.coefficients.values);
        }
        self.lookups.entries.clear();
        result
    }

    fn read_others(&mut self, stream: &Stream, isa: Isa) -> Result<(), Damaged> {
        for (index, scan) in stream.scans.iter().enumerate() {
            let (spec, mcus) = (&scan.spec, self.mcus[index].clone());
            if mcus.is_empty() || spec.is_first_band() {
                continue;
            }
            self.lookups.entries.clear();
            if spec.se == 0 && spec.components().len() == 1 {
                dc::refine(stream, scan, mcus, &mut self.coefficients)?;
            } else if spec.ss == 0 {
                let mut tables = [[Lookup::default(); 4]; 2];
                if spec.ah == 0 {
                    tables[0] = self.lookups_for(stream, scan, Coding::Dc);
                }
                if spec.is_sequential() {
                    tables[1] = self.lookups_for(stream, scan, Coding::SequentialAc);
                }
                let (entries, coefficients) = (&self.lookups.entries, &mut self.coefficients);
                isa.compile(
                    #[inline(always)]
                    || interleaved::read(stream, scan, mcus, &tables, entries, coefficients),
                )?;
            } else {
                let lookup = self.lookups_for(stream, scan, Coding::RefiningAc)[0];
                let (entries, coefficients) = (&self.lookups.entries, &mut self.coefficients);
                isa.run(refine::Refine {
                    stream,
                    scan,
                    blocks: mcus,
                    lookup,
                    entries,
                    coefficients,
                })?;
            }
        }
        Ok(())
    }

    /// Builds the table of one class for each component of a scan.
    fn lookups_for(&mut self, stream: &Stream, scan: &Scan, coding: Coding) -> [Lookup; 4] {
        let class = if coding == Coding::Dc { Class::Dc } else { Class::Ac };
        let tables = &scan.tables[class as usize][..scan.spec.components().len()];
        let mut lookups = [Lookup::default(); 4];
        for (place, table) in tables.iter().enumerate() {
            lookups[place] = match tables[..place].iter().position(|earlier| earlier == table) {
                Some(earlier) => lookups[earlier],
                None => self.lookups.add(&stream.tables[*table], coding),
            };
        }
        lookups
    }
}

fn damage(stream: &Stream) -> Error {
    stream.ran_out("its compressed data is invalid, or does not fit the image's size")
}
