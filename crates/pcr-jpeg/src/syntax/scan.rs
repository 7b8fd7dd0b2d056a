//! What a scan carries, and the rules for which scan may follow which.

/// The components, band and bits of one scan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ScanSpec {
    components: [u8; 4],
    count: u8,
    /// First and last coefficient, in zig-zag order.
    pub ss: u8,
    pub se: u8,
    /// Low bits held back before this scan (0 in a first pass), and after it.
    pub ah: u8,
    pub al: u8,
}

impl ScanSpec {
    /// Takes the first four of `components`.
    pub fn new(
        components: impl IntoIterator<Item = usize>,
        (ss, se): (u8, u8),
        (ah, al): (u8, u8),
    ) -> Self {
        let mut spec = Self { components: [0; 4], count: 0, ss, se, ah, al };
        for (slot, component) in spec.components.iter_mut().zip(components) {
            *slot = component as u8;
            spec.count += 1;
        }
        spec
    }

    pub fn with_components(&self, components: impl IntoIterator<Item = usize>) -> Self {
        Self::new(components, (self.ss, self.se), (self.ah, self.al))
    }

    pub fn components(&self) -> &[u8] {
        &self.components[..usize::from(self.count)]
    }

    pub fn indices(&self) -> impl Iterator<Item = usize> + '_ {
        self.components().iter().map(|&component| usize::from(component))
    }

    /// The only component of an AC scan.
    pub fn component(&self) -> usize {
        usize::from(self.components[0])
    }

    pub fn is_sequential(&self) -> bool {
        self.ss == 0 && self.se == 63
    }

    /// Whether it is coded MCU by MCU: it has several components, or whole blocks.
    pub fn is_interleaved(&self) -> bool {
        self.count > 1 || self.is_sequential()
    }

    /// Whether it first sends a band of one component, which may be the DC coefficient alone.
    pub fn is_first_band(&self) -> bool {
        self.ah == 0 && !self.is_interleaved()
    }

    pub fn refines_ac(&self) -> bool {
        self.ss > 0 && self.ah > 0
    }

    /// A bit for each coefficient of the band.
    pub fn band(&self) -> u64 {
        (u64::MAX << self.ss) & (u64::MAX >> (63 - self.se))
    }
}

/// How many low bits of each coefficient are still held back; `None` before its first scan.
#[derive(Debug, Clone)]
pub(crate) struct Progression(pub [[Option<u8>; 64]; 4]);

impl Default for Progression {
    fn default() -> Self {
        Self([[None; 64]; 4])
    }
}

impl Progression {
    /// Records a scan, or says why it may not come next.
    pub fn advance(&mut self, scan: &ScanSpec, progressive: bool) -> Result<(), &'static str> {
        if scan.ss > scan.se || scan.se > 63 {
            return Err("a scan's band is not within 0 to 63");
        } else if progressive && scan.ss == 0 && scan.se != 0 {
            return Err("a progressive scan mixes DC and AC coefficients");
        } else if scan.ss > 0 && scan.count != 1 {
            return Err("an AC scan has more than one component");
        } else if scan.al > 13 || (scan.ah != 0 && scan.ah != scan.al + 1) {
            return Err("a scan holds back over 13 bits, or refines more than one");
        }
        let expected = (scan.ah != 0).then_some(scan.ah);
        for component in scan.indices() {
            let held = &mut self.0[component];
            if scan.ss > 0 && held[0].is_none() {
                return Err("an AC scan comes before its component's DC scan");
            }
            let band = &mut held[usize::from(scan.ss)..=usize::from(scan.se)];
            if band.iter().any(|&bits| bits != expected) {
                return Err("a scan repeats or skips bits of a coefficient");
            }
            band.fill(Some(scan.al));
        }
        Ok(())
    }

    pub fn is_complete(&self, components: usize) -> bool {
        self.0[..components].iter().flatten().all(|&bits| bits == Some(0))
    }

    /// Sends the bits above `al` of a component's coefficients `ss..=se` that are not sent yet,
    /// in as few scans as the rules allow.
    pub fn send(
        &mut self,
        component: usize,
        (ss, se): (u8, u8),
        al: u8,
        mut emit: impl FnMut(ScanSpec),
    ) {
        let held = &mut self.0[component][..=usize::from(se)];
        // Coarsest first, so that neighbouring bands meet and then share their scans.
        for from in (al + 1..=13).rev().map(Some).chain([None]) {
            let to = from.map_or(al, |bits| bits - 1);
            let mut k = usize::from(ss);
            while k < held.len() {
                let run = held[k..].iter().take_while(|&&bits| bits == from).count();
                let run = if k == 0 { run.min(1) } else { run };
                if run > 0 {
                    held[k..k + run].fill(Some(to));
                    let band = (k as u8, (k + run - 1) as u8);
                    emit(ScanSpec::new([component], band, (from.unwrap_or(0), to)));
                }
                k += run.max(1);
            }
        }
    }
}
