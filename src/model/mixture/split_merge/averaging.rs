//! The pairing for any family: the parent is the pair's weighted mean in each free coordinate.

use crate::model::component::{Family, Pairing};

pub(super) struct Averaging<'a> {
    pub family: &'a dyn Family,
    pub free: &'a [usize],
}

impl Pairing for Averaging<'_> {
    fn merge(&self, share: f64, [heavy, light]: [&[f64]; 2], parent: &mut [f64], contrast: &mut [f64]) {
        parent.copy_from_slice(heavy);
        self.free.iter().for_each(|&at| parent[at] += share * (light[at] - heavy[at]));
        for (contrast, &at) in contrast.iter_mut().zip(self.free) {
            *contrast = (light[at] - heavy[at]) * libm::exp(-self.family.log_unit(parent, at));
        }
    }

    fn split(&self, share: f64, parent: &[f64], contrast: &[f64], [heavy, light]: [&mut [f64]; 2]) -> f64 {
        heavy.copy_from_slice(parent);
        light.copy_from_slice(parent);
        let each = contrast.iter().zip(self.free).map(|(contrast, &at)| {
            let log_unit = self.family.log_unit(parent, at);
            let gap = contrast * libm::exp(log_unit);
            heavy[at] -= share * gap;
            light[at] += (1.0 - share) * gap;
            log_unit
        });
        each.sum()
    }
}
