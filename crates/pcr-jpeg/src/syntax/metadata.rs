//! Application and comment segments: those that decoding depends on, and all the others.

use super::fitted::{Fitted, PCR_ID};
use super::marker::{self, APP0, APP1, APP2, APP9, APP14};
use crate::Orientation;

const JFIF_LEN: usize = 14;

#[derive(Debug, Default)]
pub(crate) struct Metadata {
    jfif: Option<[u8; JFIF_LEN]>,
    adobe: Option<[u8; 12]>,
    pub orientation: Option<Orientation>,
    /// Whether the levels were fitted for a decoder that restores held-back bits.
    pub is_fitted: bool,
    /// What such a decoder needs. Empty unless they were.
    pub fitted: Fitted,
    /// Whole segments that no decoder needs, in source order.
    pub others: Vec<u8>,
}

impl Metadata {
    pub fn clear(&mut self) {
        (self.jfif, self.adobe, self.orientation) = (None, None, None);
        self.is_fitted = false;
        self.fitted.clear();
        self.others.clear();
    }

    /// Takes in one segment. Decoders settle the colours at the first scan.
    pub fn add(&mut self, code: u8, body: &[u8], before_scans: bool) {
        if code == APP0 && body.starts_with(b"JFIF\0") && body.len() >= JFIF_LEN {
            if !before_scans {
                return;
            }
            let mut header = [0; JFIF_LEN];
            header[..12].copy_from_slice(&body[..12]);
            self.jfif = Some(header);
            // A segment with a thumbnail is kept whole as well, out of the way of training.
            if body.len() == JFIF_LEN {
                return;
            }
        } else if code == APP14 && body.starts_with(b"Adobe") && body.len() >= 12 {
            if before_scans {
                self.adobe = body.first_chunk().copied();
            }
            return;
        } else if code == APP2 && body.starts_with(b"MPF\0") {
            // It points at pictures after EOI, which are left out.
            return;
        } else if code == APP9 && body.starts_with(PCR_ID) {
            // It describes these scans alone, so it is not kept for a file with other scans.
            self.is_fitted |= before_scans && self.fitted.read(code, body);
            return;
        } else if let (APP1, Some(tiff)) = (code, body.strip_prefix(b"Exif\0\0")) {
            self.orientation = self.orientation.or_else(|| Orientation::from_tiff(tiff));
        }
        marker::write(&mut self.others, code, |out| out.extend_from_slice(body));
    }

    pub fn has_jfif(&self) -> bool {
        self.jfif.is_some()
    }

    pub fn adobe_transform(&self) -> Option<u8> {
        self.adobe.map(|body| body[11])
    }

    pub fn write_colour_markers(&self, out: &mut Vec<u8>) {
        if let Some(body) = self.jfif {
            marker::write(out, APP0, |out| out.extend(body));
        }
        if let Some(body) = self.adobe {
            marker::write(out, APP14, |out| out.extend(body));
        }
    }
}
