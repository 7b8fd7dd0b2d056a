//! Images, and running operations on them.

use pcr_augment::{Augmenter, Dtype, Op, Output};

/// Three planes of bytes.
#[derive(Debug, Clone, PartialEq)]
pub struct Image {
    pub size: (u32, u32),
    pub planes: Vec<u8>,
}

impl Image {
    pub fn noise(size: (u32, u32), seed: u64) -> Self {
        let step = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1));
        let bytes =
            std::iter::successors(Some(seed), step).skip(2).map(|state| (state >> 56) as u8);
        Self { size, planes: bytes.take(3 * (size.0 * size.1) as usize).collect() }
    }

    pub fn load_into(&self, augmenter: &mut Augmenter) {
        augmenter.input(self.size).unwrap().copy_from_slice(&self.planes);
    }

    pub fn after(&self, augmenter: &mut Augmenter, ops: &[Op]) -> Self {
        self.load_into(augmenter);
        augmenter.apply(ops).unwrap();
        let size = augmenter.size();
        let mut planes = vec![0; 3 * (size.0 * size.1) as usize];
        augmenter.write(&Output::new(Dtype::Uint8), &[], &mut planes).unwrap();
        Self { size, planes }
    }
}
