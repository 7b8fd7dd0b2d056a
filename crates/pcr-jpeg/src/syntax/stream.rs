//! A whole JPEG, parsed and checked down to its restart intervals but not yet decoded.

use std::ops::Range;

use super::marker::*;
use super::unstuff::Unstuff;
use super::{Frame, Grain, Metadata, Progression, ScanSpec, Segments};
use crate::error::{MAX_BYTES, MAX_SCANS, check_limit};
use crate::huffman::{Class, Table};
use crate::{Error, Isa, Result};

#[derive(Debug, Clone)]
pub(crate) struct Scan {
    pub spec: ScanSpec,
    /// For each class and each component of the scan, an index into [`Stream::tables`].
    pub tables: [[usize; 4]; 2],
    pub mcus: usize,
    /// MCUs in each restart interval.
    pub interval: usize,
    /// The bytes that its data takes in the file, with stuffing and restart markers.
    pub stuffed_len: usize,
    first_interval: usize,
}

/// Reused from image to image, so that parsing allocates nothing once its vectors have grown.
#[derive(Debug, Default)]
pub(crate) struct Stream {
    pub frame: Frame,
    pub metadata: Metadata,
    pub scans: Vec<Scan>,
    pub tables: Vec<Table>,
    pub progression: Progression,
    /// Entropy-coded data without stuffing or markers, then [`Self::PADDING`] zeros.
    pub data: Vec<u8>,
    /// Zero, then the offset in `data` at which each restart interval ends.
    bounds: Vec<u32>,
    pub has_eoi: bool,
    pub has_trailing_data: bool,
}

/// What table and restart markers have set so far.
#[derive(Default)]
struct Settings<'a> {
    quantisers: [Option<[u16; 64]>; 4],
    huffman: [[Option<&'a [u8]>; 4]; 2],
    restart_interval: usize,
}

impl Stream {
    /// Lets a reader load a whole word at the last byte of data.
    const PADDING: usize = 16;

    /// Parses a file that is cut into `pieces` between scans. EOI is optional.
    pub fn parse(&mut self, pieces: &[&[u8]], isa: Isa) -> Result<()> {
        let bytes: usize = pieces.iter().map(|piece| piece.len()).sum();
        check_limit("bytes", bytes as u64, MAX_BYTES as u64)?;
        self.clear();
        let mut settings = Settings::default();
        'pieces: for (index, piece) in pieces.iter().enumerate() {
            let mut segments =
                if index == 0 { Segments::after_soi(piece)? } else { Segments::new(piece) };
            while let Some((code, body)) = segments.next()? {
                match code {
                    EOI => {
                        self.has_eoi = true;
                        self.has_trailing_data = !segments.rest().is_empty();
                        break 'pieces;
                    }
                    SOS => self.add_scan(body, &settings, &mut segments, isa)?,
                    _ => self.add_segment(code, body, &mut settings)?,
                }
            }
        }
        if self.scans.is_empty() {
            return Err(self.ran_out("it has no image data"));
        }
        self.data.extend([0; Self::PADDING]);
        Ok(())
    }

    /// The bits of `data` that one restart interval of a scan takes.
    #[inline]
    pub fn bits(&self, scan: &Scan, interval: usize) -> Range<usize> {
        let at = scan.first_interval + interval;
        8 * self.bounds[at] as usize..8 * self.bounds[at + 1] as usize
    }

    /// The noise that the image asks for in a component, in place of what its scans lack.
    pub fn grain(&self, c: usize) -> Option<Grain> {
        let components = self.frame.components.len();
        let grain = self.metadata.fitted.grain(self.scans.len(), components, c);
        grain.filter(|_| !self.progression.is_complete(components))
    }

    /// The error for data that is missing: in a file with no end, the likely cause is a cut.
    pub fn ran_out(&self, cause: &'static str) -> Error {
        if self.has_eoi { Error::Corrupt(cause) } else { Error::Truncated }
    }

    fn clear(&mut self) {
        self.frame.components.clear();
        self.metadata.clear();
        self.scans.clear();
        self.tables.clear();
        self.data.clear();
        self.bounds.clear();
        self.bounds.push(0);
        self.progression = Progression::default();
        (self.has_eoi, self.has_trailing_data) = (false, false);
    }

    fn add_segment<'a>(
        &mut self,
        code: u8,
        body: &'a [u8],
        settings: &mut Settings<'a>,
    ) -> Result<()> {
        match code {
            SOF0 | SOF1 | SOF2 if self.frame.components.is_empty() => {
                self.frame.parse(body, code == SOF2)?;
            }
            SOF0 | SOF1 | SOF2 | SOI => {
                return Err(Error::Corrupt("a second image starts inside it"));
            }
            SOF9 | SOF10 => {
                return self.frame.parse(body, code == SOF10).and(Err(Error::Arithmetic));
            }
            DHT => settings.define_huffman(body)?,
            DQT => settings.define_quantisers(body)?,
            DRI => {
                let count = body.try_into().or(Err(Error::Corrupt("a DRI marker is malformed")))?;
                settings.restart_interval = usize::from(u16::from_be_bytes(count));
            }
            APP0..=APP15 | COM => self.metadata.add(code, body, self.scans.is_empty()),
            DAC | DNL => {}
            0xC3..=0xCF | 0xDE | 0xDF | 0xF7 | 0xF8 => {
                return Err(Error::Unsupported("it uses lossless, hierarchical or JPEG-LS coding"));
            }
            _ => return Err(Error::Corrupt("it has an unknown marker")),
        }
        Ok(())
    }

    fn add_scan(
        &mut self,
        body: &[u8],
        settings: &Settings,
        segments: &mut Segments,
        isa: Isa,
    ) -> Result<()> {
        check_limit("scans", self.scans.len() as u64 + 1, MAX_SCANS as u64)?;
        let (spec, selectors) = self.parse_scan_header(body)?;
        if self.scans.is_empty() {
            self.frame.infer_colour(self.metadata.has_jfif(), self.metadata.adobe_transform());
        }
        // A component keeps the quantiser that was in force at its first scan.
        for c in spec.indices().filter(|&c| self.progression.0[c][0].is_none()) {
            let component = &mut self.frame.components[c];
            let table = settings.quantisers.get(usize::from(component.quantiser_slot));
            component.quantiser = table
                .copied()
                .flatten()
                .ok_or(Error::Corrupt("a quantisation table is missing"))?;
        }
        self.progression.advance(&spec, self.frame.progressive).map_err(Error::Corrupt)?;

        let mut tables = [[0; 4]; 2];
        let uses = [(Class::Dc, spec.ss == 0 && spec.ah == 0), (Class::Ac, spec.se > 0)];
        for (class, _) in uses.into_iter().filter(|&(_, used)| used) {
            let mut loaded = [None; 16];
            for (place, selector) in selectors[..spec.components().len()].iter().enumerate() {
                let slot =
                    usize::from(if class == Class::Dc { selector >> 4 } else { selector & 15 });
                if loaded[slot].is_none() {
                    self.tables.push(settings.huffman_table(class, slot)?);
                }
                tables[class as usize][place] = *loaded[slot].get_or_insert(self.tables.len() - 1);
            }
        }

        let mcus = self.frame.mcus(&spec).iter().product();
        let interval =
            if settings.restart_interval == 0 { mcus } else { settings.restart_interval };
        let (first_interval, before) = (self.bounds.len() - 1, self.data.len());
        let (stuffed, intervals) = (segments.rest(), mcus.div_ceil(interval));
        let (data, ends) = (&mut self.data, &mut self.bounds);
        let rest = isa.run(Unstuff { rest: stuffed, intervals, data, ends })?;
        *segments = Segments::new(rest);
        // Every DC coefficient takes a bit. A header that claims more is refused before any
        // memory is set aside for it.
        let blocks: usize = spec.indices().map(|c| self.frame.components[c].block_count()).sum();
        if spec.ss == 0 && 8 * (self.data.len() - before) < blocks {
            return Err(Error::Truncated);
        }
        let stuffed_len = stuffed.len() - rest.len();
        self.scans.push(Scan { spec, tables, mcus, interval, stuffed_len, first_interval });
        Ok(())
    }

    /// Gives the scan, and each of its components' table selectors.
    fn parse_scan_header(&self, body: &[u8]) -> Result<(ScanSpec, [u8; 4])> {
        let malformed = Error::Corrupt("a scan header is malformed");
        let &[count @ 1..=4, ref fields @ .., ss, se, bits] = body else { return Err(malformed) };
        let count = usize::from(count);
        if fields.len() != 2 * count {
            return Err(malformed);
        }
        let (mut indices, mut selectors) = ([0; 4], [0; 4]);
        for (place, &[id, selector]) in fields.as_chunks().0.iter().enumerate() {
            // Some cameras give every component the same id.
            indices[place] = (0..self.frame.components.len())
                .find(|c| self.frame.components[*c].id == id && !indices[..place].contains(c))
                .ok_or(Error::Corrupt("a scan names a component that the frame lacks"))?;
            selectors[place] = selector;
        }
        // Sequential files often carry nonsense here, which decoders ignore.
        let (band, bits) = if self.frame.progressive {
            ((ss, se), (bits >> 4, bits & 15))
        } else {
            ((0, 63), (0, 0))
        };
        Ok((ScanSpec::new(indices[..count].iter().copied(), band, bits), selectors))
    }
}

impl<'a> Settings<'a> {
    fn define_quantisers(&mut self, mut body: &[u8]) -> Result<()> {
        let malformed = || Error::Corrupt("a quantisation table is malformed");
        while let Some((&kind, rest)) = body.split_first() {
            let wide = kind >> 4 != 0;
            let (values, rest) =
                rest.split_at_checked(64 << u8::from(wide)).ok_or_else(malformed)?;
            let slot = self.quantisers.get_mut(usize::from(kind & 15)).ok_or_else(malformed)?;
            *slot = Some(std::array::from_fn(|k| match wide {
                true => u16::from_be_bytes([values[2 * k], values[2 * k + 1]]),
                false => u16::from(values[k]),
            }));
            body = rest;
        }
        Ok(())
    }

    fn define_huffman(&mut self, mut body: &'a [u8]) -> Result<()> {
        let malformed = || Error::Corrupt("a Huffman table is malformed");
        while let Some((&kind, rest)) = body.split_first() {
            let len = Table::stored_len(rest).ok_or_else(malformed)?;
            let (table, rest) = rest.split_at_checked(len).ok_or_else(malformed)?;
            let class = self.huffman.get_mut(usize::from(kind >> 4)).ok_or_else(malformed)?;
            *class.get_mut(usize::from(kind & 15)).ok_or_else(malformed)? = Some(table);
            body = rest;
        }
        Ok(())
    }

    /// Motion JPEG frames leave their tables out, and mean the standard's examples.
    fn huffman_table(&self, class: Class, slot: usize) -> Result<Table> {
        match self.huffman[class as usize].get(slot) {
            Some(Some(bytes)) => Table::parse(bytes),
            _ if slot < 2 => Ok(Table::standard(class, slot == 1)),
            _ => Err(Error::Corrupt("a Huffman table is missing")),
        }
    }
}
