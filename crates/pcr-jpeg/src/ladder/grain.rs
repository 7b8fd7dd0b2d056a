//! Measuring the detail that a level lacks, so that a decoder can add noise in its place.

use super::Step;
use super::statistics::sample;
use crate::Isa;
use crate::coefficients::Coefficients;
use crate::pixels::Quantiser;
use crate::syntax::{Component, Fitted, Frame, Grain, Progression};

/// The noise's amplitude, over the mean size of the coefficients that became zero.
const STRENGTH: f32 = 0.65;
/// The noise adds at most this share of the squared error that restoring held-back bits removes.
/// So the picture is about as close to its source as other decoders make it, or closer.
const MAX_ADDED_ERROR: f32 = 0.95;

/// Describes the grain of each level from `standard` on, which is counted from 1. Lower levels
/// share that of `standard`, but for the thumbnail, which has none.
pub(crate) fn describe_grain(
    frame: &Frame,
    coefficients: &Coefficients,
    steps: &[Step],
    standard: usize,
    isa: Isa,
) -> Fitted {
    let (mut fitted, mut sent) = (Fitted::default(), Progression::default());
    let mut start = steps.iter().take_while(|step| step.level == 0).count() + 1;
    for (scans, pair) in (1..usize::from(u8::MAX)).zip(steps.windows(2)) {
        let (step, next) = (pair[0], pair[1]);
        let is_valid = sent.advance(&step.spec, true).is_ok();
        if !is_valid || next.level == step.level || next.level < standard || scans < start {
            continue;
        }
        let loss = |c: usize| {
            isa.compile(
                #[inline(always)]
                || Loss::measure(coefficients.blocks(c), &frame.components[c], &sent.0[c]),
            )
        };
        let grains = grains(&(0..frame.components.len()).map(loss).collect::<Vec<_>>());
        if !fitted.is_empty() || grains.iter().any(|&grain| grain != Grain::default()) {
            fitted.push(start as u8, &grains);
        }
        start = scans + 1;
    }
    fitted
}

/// Each component's grain, as strong as `STRENGTH` and `MAX_ADDED_ERROR` allow.
fn grains(losses: &[Loss]) -> Vec<Grain> {
    let removed = losses.iter().map(|loss| loss.removed).sum::<f32>().max(0.0);
    let mut strength = STRENGTH;
    loop {
        let amplitude = |size: f32| ((strength * size + 0.5) as u8).min(Grain::MAX_AMPLITUDE);
        let grains: Vec<_> =
            losses.iter().map(|loss| Grain::new(loss.sizes.map(amplitude))).collect();
        let added = grains.iter().flat_map(Grain::amplitudes).map(|x| f32::from(x * x));
        if added.sum::<f32>() <= MAX_ADDED_ERROR * removed {
            return grains;
        }
        strength *= 0.95;
    }
}

/// What a level leaves out of a component's mean block, after scaling.
struct Loss {
    /// For each diagonal, the mean size of the coefficients that became zero. Noise falls on all
    /// coefficients, so this is lowered where few did.
    sizes: [f32; Grain::DIAGONALS],
    /// The squared error that restoring held-back bits removes.
    removed: f32,
}

impl Loss {
    #[inline(always)]
    fn measure(blocks: &[[i16; 64]], component: &Component, held: &[Option<u8>; 64]) -> Self {
        let blocks = sample(blocks, component.blocks[0]);
        let share = 1.0 / blocks.len() as f32;
        let masks = held.map(|bits| bits.map_or(u16::MAX, |bits| (1 << bits) - 1));
        // How many coefficients are zero, what they were, and the low bits that the others lost.
        let [mut zeros, mut vanished, mut lost] = [[0u32; 64]; 3];
        for block in blocks {
            for k in 0..64 {
                let magnitude = block[k].unsigned_abs();
                let (low, is_zero) = (u32::from(magnitude & masks[k]), magnitude <= masks[k]);
                zeros[k] += u32::from(is_zero);
                vanished[k] += if is_zero { low } else { 0 };
                lost[k] += if is_zero { 0 } else { low };
            }
        }

        let quantiser = Quantiser::new(&component.quantiser, Some(held));
        let mut removed = f32::from(quantiser.dc_offset) * f32::from(quantiser.dc_offset);
        // Sums over each diagonal.
        let [mut sizes, mut emptied, mut places] = [[0.0f32; Grain::DIAGONALS]; 3];
        for k in 1..64 {
            let (step, offset) =
                (f32::from(component.quantiser[k]), f32::from(quantiser.offsets[k]));
            let [zeros, vanished, lost] =
                [zeros[k], vanished[k], lost[k]].map(|n| n as f32 * share);
            removed += offset * (2.0 * step * lost - offset * (1.0 - zeros));
            let diagonal = Grain::diagonal(k);
            sizes[diagonal] += step * vanished;
            emptied[diagonal] += if masks[k] == 0 { 0.0 } else { zeros };
            places[diagonal] += 1.0;
        }
        let size = |at: usize| sizes[at] / (emptied[at] * places[at]).sqrt().max(1e-3);
        Self { sizes: std::array::from_fn(size), removed }
    }
}
