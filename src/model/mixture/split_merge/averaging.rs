//! The pairing for any family: the parent has the pair's mean, and its weighted mean in each other free coordinate.

use crate::model::component::{Family, MeanLink, Pairing};

pub(super) struct Averaging<'a> {
    pub family: &'a dyn Family,
    pub free: Vec<usize>,
}

impl Averaging<'_> {
    fn link(&self, coordinate: usize) -> MeanLink {
        if coordinate == 0 { self.family.mean_link() } else { MeanLink::Identity }
    }
}

impl Pairing for Averaging<'_> {
    fn merge(&self, share: f64, [heavy, light]: [&[f64]; 2], parent: &mut [f64], contrast: &mut [f64]) {
        parent.copy_from_slice(heavy);
        for (gap, &at) in contrast.iter_mut().zip(&self.free) {
            let step = self.link(at).step(heavy[at], light[at]);
            let (between, log_slope) = self.link(at).shifted(heavy[at], share * step);
            (parent[at], *gap) = (between, step * libm::exp(-log_slope));
        }
        for (gap, &at) in contrast.iter_mut().zip(&self.free) {
            *gap *= libm::exp(-self.family.log_unit(parent, at));
        }
    }

    fn split(&self, share: f64, parent: &[f64], contrast: &[f64], [heavy, light]: [&mut [f64]; 2]) -> f64 {
        heavy.copy_from_slice(parent);
        light.copy_from_slice(parent);
        let each = contrast.iter().zip(&self.free).map(|(contrast, &at)| {
            let log_unit = self.family.log_unit(parent, at);
            let gap = contrast * libm::exp(log_unit);
            let [down, up] = [-share, 1.0 - share].map(|part| self.link(at).shifted(parent[at], part * gap));
            (heavy[at], light[at]) = (down.0, up.0);
            log_unit - down.1 - up.1
        });
        each.sum()
    }
}
