//! What a dataset gives back exactly, in the words that `pack`, `info` and `report` share.

use pcr_format::Manifest;

use crate::units::{bytes, counted};

/// Which source files can be given back, and what that costs.
pub fn originals(manifest: &Manifest) -> String {
    let (kept, samples, size) =
        (manifest.originals(), manifest.samples(), manifest.original_bytes());
    let share = 100.0 * size as f64 / manifest.dataset_bytes() as f64;
    let cost = format!("bit for bit, in {} ({share:.1}% of the dataset)", bytes(size));
    match kept {
        0 => {
            "none; this dataset holds no originals, so it cannot give its source files back".into()
        }
        _ if kept == samples => format!("all kept, {cost}"),
        _ => format!("only {kept} of {samples} kept, {cost}"),
    }
}

/// Whether `full` has the pixels of the source files.
pub fn full(manifest: &Manifest) -> String {
    let (lossy, decoded) = (manifest.lossy(), manifest.reencoded() - manifest.lossy());
    let verdict = match lossy {
        0 => "exact for every sample".into(),
        _ => format!("lossy for {} re-encoded as JPEG", counted(lossy, "sample")),
    };
    match decoded {
        0 => verdict,
        _ => {
            format!("{verdict}; it decodes {} instead of the levels", counted(decoded, "original"))
        }
    }
}
