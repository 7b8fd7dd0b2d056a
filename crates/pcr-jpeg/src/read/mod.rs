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

pub(crate) use bits::Bits;
use interval::{Interval, intervals};
use plan::Plan;
pub(crate) use plan::Request;
use refine::Refiner;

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
    plan: Plan,
    refiner: Refiner,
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
        self.plan.make(stream, requests);
        let extents = &self.plan.extents[..requests.len()];
        self.coefficients
            .arrange(extents.iter().map(|extent| (extent.held.clone(), extent.stride)));
        self.read_planned(stream, requests, isa).map_err(|Damaged| damage(stream))
    }

    fn read_planned(
        &mut self,
        stream: &Stream,
        requests: &[Request],
        isa: Isa,
    ) -> Result<(), Damaged> {
        let Coefficients { values, planes } = &mut self.coefficients;
        for (c, plane) in planes[..requests.len()].iter().enumerate() {
            for span in self.plan.needed(c) {
                values[plane.span(span.clone())].fill(0);
            }
        }
        // First passes never overlap, so their order is free.
        self.read_first_bands(stream, isa)?;
        self.read_interleaved(stream, isa)?;
        for (c, request) in requests.iter().enumerate() {
            let coefficients = &mut self.coefficients;
            self.refiner.refine(stream, &self.plan, (c, request.last), coefficients, isa)?;
        }
        Ok(())
    }

    fn read_first_bands(&mut self, stream: &Stream, isa: Isa) -> Result<(), Damaged> {
        self.jobs.clear();
        self.lookups.entries.clear();
        for (index, scan) in stream.scans.iter().enumerate() {
            let spec = &scan.spec;
            if !spec.is_first_band() || self.plan.of_scan(index).is_empty() {
                continue;
            }
            let lookup = self.lookups_for(
                stream,
                scan,
                if spec.ss == 0 { Coding::Dc } else { Coding::FirstAc },
            )[0];
            let plane = &self.coefficients.planes[spec.component()];
            for span in self.plan.of_scan(index) {
                for interval in intervals(stream, scan, span.clone()) {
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

    fn read_interleaved(&mut self, stream: &Stream, isa: Isa) -> Result<(), Damaged> {
        for (index, scan) in stream.scans.iter().enumerate() {
            let spec = &scan.spec;
            let (true, [mcus]) = (spec.is_interleaved(), self.plan.of_scan(index)) else {
                continue;
            };
            let (mcus, mut tables) = (mcus.clone(), [[Lookup::default(); 4]; 2]);
            self.lookups.entries.clear();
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
