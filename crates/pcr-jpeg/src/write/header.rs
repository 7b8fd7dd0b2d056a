//! All that comes before the first scan.

use crate::syntax::marker::{self, DQT, SOF0, SOF1, SOF2, SOI};
use crate::syntax::{Fitted, Frame, Metadata};

pub(crate) fn write_header(
    frame: &Frame,
    metadata: &Metadata,
    progressive: bool,
    fitted: Option<&Fitted>,
    out: &mut Vec<u8>,
) {
    out.extend([0xFF, SOI]);
    metadata.write_colour_markers(out);
    if let Some(fitted) = fitted {
        fitted.write(out);
    }

    // Slots are dealt afresh, since a source may redefine one between its components' scans.
    let (mut slots, mut used, mut any_wide) = ([0; 4], 0, false);
    marker::write(out, DQT, |out| {
        for (c, component) in frame.components.iter().enumerate() {
            let table = &component.quantiser;
            if let Some(same) =
                frame.components[..c].iter().position(|other| other.quantiser == *table)
            {
                slots[c] = slots[same];
                continue;
            }
            let wide = table.iter().any(|&step| step > 255);
            out.push(u8::from(wide) << 4 | used);
            out.extend(
                table
                    .iter()
                    .flat_map(|step| step.to_be_bytes().into_iter().skip(usize::from(!wide))),
            );
            (slots[c], used, any_wide) = (used, used + 1, any_wide | wide);
        }
    });

    let code = match (progressive, any_wide) {
        (true, _) => SOF2,
        (false, true) => SOF1,
        (false, false) => SOF0,
    };
    marker::write(out, code, |out| {
        out.push(8);
        out.extend(frame.size.iter().rev().flat_map(|&side| (side as u16).to_be_bytes()));
        out.push(frame.components.len() as u8);
        for (c, component) in frame.components.iter().enumerate() {
            let [across, down] = component.sampling;
            out.extend([component_id(frame, c), (across << 4 | down) as u8, slots[c]]);
        }
    });
}

/// The source's id, unless ids repeat: a scan of one component could then not name it.
pub(super) fn component_id(frame: &Frame, component: usize) -> u8 {
    let all = &frame.components;
    let repeats = (1..all.len()).any(|c| all[..c].iter().any(|earlier| earlier.id == all[c].id));
    if repeats { component as u8 + 1 } else { all[component].id }
}
