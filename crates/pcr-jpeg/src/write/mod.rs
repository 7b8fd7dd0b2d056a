//! Entropy encoding: from coefficients to scans with optimal tables and restart markers.

mod emit;
mod header;
mod restarts;
mod symbols;
mod tokens;

pub(crate) use emit::stuff;
pub(crate) use header::write_header;
pub(crate) use restarts::Restarts;

use crate::coefficients::Coefficients;
use crate::huffman::{Class, Table};
use crate::syntax::marker::{self, DHT, DRI, SOS};
use crate::syntax::{Frame, ScanSpec};
use crate::{Error, Isa, Result};
pub(crate) use tokens::Token;
use tokens::{ALPHABET, Tokens, table_base};

#[derive(Debug, Default)]
pub(crate) struct EntropyEncoder {
    tokens: Tokens,
    unstuffed: Vec<u8>,
    /// The restart interval in force.
    restart_interval: usize,
}

impl EntropyEncoder {
    pub fn start_file(&mut self) {
        self.restart_interval = 0;
    }

    pub fn write_scan(
        &mut self,
        frame: &Frame,
        coefficients: &Coefficients,
        spec: &ScanSpec,
        restarts: Restarts,
        isa: Isa,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let mcus = frame.mcus(spec).iter().product();
        let interval = restarts::interval(coefficients, spec, frame.mcus(spec), restarts);
        let in_force = if self.restart_interval == 0 { mcus } else { self.restart_interval };
        if interval != in_force.min(mcus) {
            self.restart_interval = if interval < mcus { interval } else { 0 };
            marker::write(out, DRI, |out| out.extend((self.restart_interval as u16).to_be_bytes()));
        }
        let tokens = &mut self.tokens;
        if !isa.run(symbols::Symbols { frame, coefficients, spec, mcus, interval, tokens }) {
            return Err(Error::Corrupt("a coefficient is far out of range"));
        }

        let frequencies = self.tokens.frequencies();
        let mut codes = [emit::Code::default(); ALPHABET];
        if spec.ss > 0 || spec.ah == 0 {
            marker::write(out, DHT, |out| define_tables(&frequencies, &mut codes, out));
        }
        marker::write(out, SOS, |out| {
            out.push(spec.components().len() as u8);
            for c in spec.indices() {
                let slot = table_slot(frame, spec, c) as u8;
                let (dc, ac) = (u8::from(spec.ss == 0 && spec.ah == 0), u8::from(spec.se > 0));
                out.extend([header::component_id(frame, c), (slot * dc) << 4 | (slot * ac)]);
            }
            out.extend([spec.ss, spec.se, spec.ah << 4 | spec.al]);
        });
        isa.compile(
            #[inline(always)]
            || emit::emit(&self.tokens, &codes, &mut self.unstuffed, out),
        );
        Ok(())
    }
}

/// Chroma gets tables of its own where it shares a scan with luma.
fn table_slot(frame: &Frame, spec: &ScanSpec, component: usize) -> usize {
    usize::from(spec.components().len() > 1 && frame.is_chroma(component))
}

/// Writes each table that has symbols, and fills in its codes.
fn define_tables(frequencies: &[u32], codes: &mut [emit::Code], out: &mut Vec<u8>) {
    for (class, slot) in [(Class::Dc, 0), (Class::Dc, 1), (Class::Ac, 0), (Class::Ac, 1)] {
        let base = table_base(class, slot) as usize;
        let frequencies = &frequencies[base..base + 256];
        if frequencies.iter().fold(0, |any, count| any | count) != 0 {
            let table = Table::optimal(frequencies);
            table.write(class, slot, out);
            table.for_each_code(|code| {
                codes[base + usize::from(code.symbol)] =
                    emit::Code { bits: code.bits as u16, len: code.len as u16 };
            });
        }
    }
}
