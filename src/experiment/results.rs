//! The finished fits of an experiment.

use super::record::Record;
use super::refits::Refits;
use super::{Experiment, Fit, Status};

/// Every fit of an experiment, finished.
pub struct Results<'a> {
    pub(super) experiment: &'a Experiment,
    /// By case, then by group.
    pub(super) records: Vec<Vec<Record>>,
    pub(super) refits: Refits,
}

impl Results<'_> {
    /// The fits, by case and then by group.
    pub fn fits(&self) -> impl Iterator<Item = Fit<'_>> + Clone {
        (0..self.records.len()).flat_map(|case| self.fits_of(case))
    }

    pub(super) fn fits_of(&self, case: usize) -> impl Iterator<Item = Fit<'_>> + Clone {
        (0..self.records[case].len()).map(move |group| self.fit(case, group))
    }

    pub(super) fn fit(&self, case: usize, group: usize) -> Fit<'_> {
        Fit { case: &self.experiment.cases[case], group, record: &self.records[case][group] }
    }

    /// The worst status of any fit.
    pub fn status(&self) -> Status {
        self.fits().map(|fit| fit.status()).max().unwrap_or(Status::Converged)
    }

    pub(super) fn swept(&self) -> &[String] {
        self.experiment.sweep.as_ref().map_or(&[], |sweep| &sweep.keys)
    }
}
