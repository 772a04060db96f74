//! The components of one class, in no order, as a move that adds or removes one sees them.

#[derive(Clone)]
pub(super) struct Members {
    pub log_weights: Vec<f64>,
    pub own: Vec<f64>,
    pub width: usize,
}

impl Members {
    pub fn len(&self) -> usize {
        self.log_weights.len()
    }

    pub fn own(&self, member: usize) -> &[f64] {
        &self.own[member * self.width..][..self.width]
    }

    pub fn remove(&mut self, member: usize) {
        self.log_weights.remove(member);
        self.own.drain(member * self.width..(member + 1) * self.width);
    }

    pub fn log_total(&self) -> f64 {
        let top = self.log_weights.iter().copied().fold(f64::MIN, f64::max);
        top + libm::log(self.log_weights.iter().map(|log_weight| libm::exp(log_weight - top)).sum())
    }
}
