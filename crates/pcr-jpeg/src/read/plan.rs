//! Which blocks of which scans a request needs, and the room that they take.

use std::ops::Range;

use crate::syntax::{Scan, Stream};

/// What a caller wants of one component.
#[derive(Debug, Clone, Default)]
pub(crate) struct Request {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
    /// The last coefficient that matters, in zig-zag order.
    pub last: u8,
    /// The fewest coefficients to keep room for in each block.
    pub min_stride: usize,
}

/// Consecutive blocks, or MCUs, in coding order.
pub(super) type Span = Range<usize>;

/// Where an ascending list of spans lies in [`Plan::spans`].
type List = Range<usize>;

/// What has to be decoded of one component.
#[derive(Debug, Clone, Default)]
pub(super) struct Extent {
    /// Blocks that get written.
    pub held: Span,
    pub stride: usize,
    /// The last coefficient of the refining scans that are decoded; 0 if there are none.
    pub last_refined: u8,
    /// How many low bits those scans supply.
    pub depth: u8,
    wanted: List,
    needed: List,
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    pub extents: [Extent; 4],
    spans: Vec<Span>,
    scans: Vec<List>,
}

impl Plan {
    /// Components that have no request are skipped, and must share no scan with those that have one.
    pub fn make(&mut self, stream: &Stream, requests: &[Request]) {
        self.spans.clear();
        for (c, request) in requests.iter().enumerate() {
            let (across, first) = (stream.frame.components[c].blocks[0], self.spans.len());
            for start in request.rows.clone().map(|row| row * across) {
                self.add(first, start + request.columns.start..start + request.columns.end);
            }
            let wanted = first..self.spans.len();
            self.extents[c] = Extent {
                held: self.spans[first].start..self.spans[wanted.end - 1].end,
                stride: request.min_stride,
                needed: wanted.clone(),
                wanted,
                ..Extent::default()
            };
        }
        self.scans.clear();
        self.scans.resize(stream.scans.len(), 0..0);
        // Backwards, since a refining scan widens what the scans before it must give.
        for (index, scan) in stream.scans.iter().enumerate().rev() {
            let (spec, c, first) = (&scan.spec, scan.spec.component(), self.spans.len());
            let Some(request) = requests.get(c) else { continue };
            if spec.is_interleaved() {
                self.spans.push(interleaved_mcus(stream, scan, requests));
            } else if spec.ss <= request.last.max(self.extents[c].last_refined) {
                self.cover(scan);
            } else {
                continue;
            }
            self.scans[index] = first..self.spans.len();
            for extent in spec.indices() {
                let stride = &mut self.extents[extent].stride;
                *stride = (usize::from(spec.se) + 1).next_power_of_two().max(*stride);
            }
        }
    }

    /// What to decode of a scan. Each span starts where a restart interval does.
    pub fn of_scan(&self, index: usize) -> &[Span] {
        &self.spans[self.scans[index].clone()]
    }

    /// The blocks of a component that the caller reads.
    pub fn wanted(&self, c: usize) -> &[Span] {
        &self.spans[self.extents[c].wanted.clone()]
    }

    /// The blocks of a component that the caller or a refining scan reads.
    pub fn needed(&self, c: usize) -> &[Span] {
        &self.spans[self.extents[c].needed.clone()]
    }

    /// Lists each restart interval of a scan up to the last block that is read in it.
    fn cover(&mut self, scan: &Scan) {
        let (spec, c, first) = (&scan.spec, scan.spec.component(), self.spans.len());
        let Extent { wanted, needed, last_refined, .. } = self.extents[c].clone();
        let is_refined_later = (1..=last_refined).contains(&spec.ss);
        for at in if is_refined_later || spec.refines_ac() { needed } else { wanted } {
            let Span { start, end } = self.spans[at];
            self.add(first, start - start % scan.interval..end);
        }
        let extent = &mut self.extents[c];
        extent.held.start = extent.held.start.min(self.spans[first].start);
        if spec.refines_ac() {
            // Its codes can be read only if the earlier bits of all these blocks are known.
            extent.needed = first..self.spans.len();
            extent.last_refined = last_refined.max(spec.se);
            extent.depth = extent.depth.max(spec.ah);
        }
    }

    /// Adds a span to the list that starts at `first`, joined to the last one if they meet.
    fn add(&mut self, first: usize, span: Span) {
        match self.spans[first..].last_mut() {
            Some(last) if span.start <= last.end => last.end = span.end,
            _ => self.spans.push(span),
        }
    }
}

/// The parts of ascending `spans` that lie within `window`.
pub(super) fn clip<'a>(spans: &'a [Span], window: &'a Span) -> impl Iterator<Item = Span> + 'a {
    let inside = &spans[spans.partition_point(|span| span.end <= window.start)..];
    let clipped = inside.iter().map(|span| span.start.max(window.start)..span.end.min(window.end));
    clipped.take_while(|span| !span.is_empty())
}

fn interleaved_mcus(stream: &Stream, scan: &Scan, requests: &[Request]) -> Span {
    let across = stream.frame.mcus(&scan.spec)[0];
    let (mut start, mut end) = (scan.mcus, 0);
    for c in scan.spec.indices() {
        let ([wide, high], request) = (stream.frame.mcu_blocks(&scan.spec, c), &requests[c]);
        start = start.min(request.rows.start / high * across + request.columns.start / wide);
        end = end.max((request.rows.end - 1) / high * across + request.columns.end.div_ceil(wide));
    }
    start / scan.interval * scan.interval..end
}
