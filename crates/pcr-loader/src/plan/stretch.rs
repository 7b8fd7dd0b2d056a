//! Sets of an epoch's slots that lie in one record.

use std::ops::Range;

use pcr_format::Manifest;

/// What the `streaming` order knows of a record.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub ids: Range<u64>,
    /// At full fidelity, so that the order does not depend on the level.
    pub bytes: u64,
}

impl Extent {
    pub fn all(manifest: &Manifest) -> Vec<Self> {
        let records = manifest.records().iter();
        Self::of_sizes(manifest, records.map(|record| record.level_end(manifest.levels())))
    }

    /// For records whose last levels ended at `level_ends`, as they may have before an edit.
    pub fn of_sizes(manifest: &Manifest, level_ends: impl IntoIterator<Item = u64>) -> Vec<Self> {
        let extent = |(position, level_end): (usize, u64)| {
            let record = &manifest.records()[position];
            // At `full`, a window holds originals that may be several times their levels' size.
            let surplus = record.full_bytes().saturating_sub(record.level_end(manifest.levels()));
            Self { ids: manifest.ids(position), bytes: level_end + surplus }
        };
        (0..manifest.records().len()).zip(level_ends).map(extent).collect()
    }

    /// The number of samples in all of `records`.
    pub fn samples(records: &[Self]) -> u64 {
        records.last().map_or(0, |record| record.ids.end)
    }

    pub fn bytes_per_sample(&self) -> u64 {
        self.bytes.div_ceil(self.ids.end - self.ids.start)
    }
}

/// Slots of one record, in rising order.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    pub record: usize,
    pub slots: Slots,
}

#[derive(Clone, Debug)]
pub(super) enum Slots {
    All(Range<u64>),
    /// What is left of a window that was in use when the ranks changed.
    Some(Vec<u64>),
}

impl Stretch {
    pub fn len(&self) -> u64 {
        match &self.slots {
            Slots::All(range) => range.end - range.start,
            Slots::Some(list) => list.len() as u64,
        }
    }

    pub fn slot(&self, index: u64) -> u64 {
        match &self.slots {
            Slots::All(range) => range.start + index,
            Slots::Some(list) => list[index as usize],
        }
    }

    pub fn part(&self, Range { start, end }: Range<u64>) -> Self {
        let slots = match &self.slots {
            Slots::All(range) => Slots::All(range.start + start..range.start + end),
            Slots::Some(list) => Slots::Some(list[start as usize..end as usize].into()),
        };
        Self { record: self.record, slots }
    }

    /// Takes in `next` if it starts where this ends.
    pub fn absorb(&mut self, next: &Self) -> bool {
        match (&mut self.slots, &next.slots) {
            (Slots::All(a), Slots::All(b)) if self.record == next.record && a.end == b.start => {
                a.end = b.end;
                true
            }
            _ => false,
        }
    }
}

/// Stretches one after another.
#[derive(Default)]
pub(super) struct Chain {
    pub stretches: Vec<Stretch>,
    ends: Vec<u64>,
}

impl Chain {
    pub fn len(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The stretch at `position`, and the slot there.
    pub fn get(&self, position: u64) -> (usize, u64) {
        let index = self.ends.partition_point(|&end| end <= position);
        (index, self.stretches[index].slot(position - self.start(index)))
    }

    pub fn part(&self, range: Range<u64>) -> Vec<Stretch> {
        let first = self.ends.partition_point(|&end| end <= range.start);
        let touched = (first..self.ends.len()).take_while(|&index| self.start(index) < range.end);
        let cut = |index| {
            let (start, end) = (self.start(index), self.ends[index]);
            self.stretches[index].part(range.start.max(start) - start..range.end.min(end) - start)
        };
        touched.map(cut).filter(|stretch| stretch.len() > 0).collect()
    }

    fn start(&self, index: usize) -> u64 {
        self.ends[index] - self.stretches[index].len()
    }
}

impl FromIterator<Stretch> for Chain {
    fn from_iter<I: IntoIterator<Item = Stretch>>(stretches: I) -> Self {
        let mut chain = Self::default();
        for stretch in stretches.into_iter().filter(|stretch| stretch.len() > 0) {
            chain.ends.push(chain.len() + stretch.len());
            chain.stretches.push(stretch);
        }
        chain
    }
}

#[cfg(test)]
mod tests {
    use pcr_format::{NewSample, Packing, RecordWriter};

    use super::*;

    #[test]
    fn a_record_counts_its_originals_if_they_outweigh_their_levels() {
        let record = |original: &[u8]| {
            let (pieces, mut writer) = ([vec![1; 100]], RecordWriter::new(1));
            let mut sample = NewSample::new("a", (1, 1), &pieces);
            (sample.original, sample.reencoded) = (original, true);
            writer.push(&sample).unwrap();
            writer.finish(&mut Vec::new()).unwrap()
        };
        let records = vec![record(&[1; 30]), record(&[1; 500])];
        let head = records[0].head_end();
        let manifest = Manifest::new(Packing::new("any", 1, 1), vec![], records).unwrap();
        let sizes: Vec<_> = Extent::all(&manifest).iter().map(|extent| extent.bytes).collect();
        assert_eq!(sizes, [head + 100, head + 500]);
    }
}
