//! The Gibbs update of the precisions and spreads. It draws the regime and Ω first, and forgets them.

use rand::RngExt;

use super::HierarchicalWishart;
use crate::math::linear::{Matrix, entry};
use crate::math::packed::{Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::model::lattice::Step;
use crate::model::prior::cholesky;
use crate::model::prior::contract::{BatchDensity, Place, Places};
use crate::model::prior::gamma_prior::{Conditional, GammaPrior};
use crate::model::prior::regimes::{Regime, Regimes};
use crate::model::prior::wishart::{Factored, PrecisionMatrixPrior, Scatter, multivariate_log_gamma};
use crate::sampler::{accepts, slice};

/// Components that have one Ω.
struct Sharers<'a> {
    places: &'a [Place],
    shape: Matrix,
}

impl HierarchicalWishart {
    /// Each sharer's posterior given Ω and df.
    fn posteriors(
        &self,
        df: f64,
        sharers: &Sharers,
        scatters: &[Scatter],
        theta: &[f64],
    ) -> Option<Vec<Factored>> {
        let posterior = |&place: &Place| {
            let factor = df * self.size(place, theta);
            Factored::posterior(df, |i, j| factor * sharers.shape[(i, j)], &scatters[place.slot])
        };
        sharers.places.iter().map(posterior).collect()
    }

    /// Proposes the next df up or down with the precisions integrated out, since where df is large they would pin it.
    /// New precisions come with it, and the lattices' part of the likelihood is left to a second test (Christen and Fox 2005).
    fn change_df(
        &self,
        (regime, posteriors): (&mut usize, &mut Vec<Factored>),
        sharers: &Sharers,
        scatters: &[Scatter],
        theta: &mut [f64],
        rng: &mut Rng,
    ) -> Option<()> {
        let other = regime.checked_add_signed(if rng.random() { 1 } else { -1 })?;
        let [old, new] = [self.regimes[*regime], *self.regimes.get(other)?];
        let proposed = (old.is_shared && new.is_shared)
            .then(|| self.posteriors(new.strength, sharers, scatters, theta))??;
        let (d, log_root) = (self.d(), sharers.shape.cholesky()?.log_diagonal());
        let log_marginal = |df: f64, posteriors: &[Factored]| {
            let each = sharers.places.iter().zip(posteriors).map(|(&place, posterior)| {
                df * (log_root + d as f64 / 2.0 * libm::log(df * self.size(place, theta)))
                    - posterior.df * posterior.root.log_diagonal()
                    + multivariate_log_gamma(d, posterior.df / 2.0)
            });
            each.sum::<f64>() - posteriors.len() as f64 * multivariate_log_gamma(d, df / 2.0)
        };
        let log_ratio = log_marginal(new.strength, &proposed) - log_marginal(old.strength, posteriors);
        accepts(log_ratio, random::uniform(rng)).then_some(())?;

        let (mut moved, mut log_ratio) = (theta.to_vec(), 0.0);
        for (place, posterior) in sharers.places.iter().zip(&proposed) {
            cholesky::store(&posterior.draw(rng), &mut moved[place.at..]);
            for (row, step) in scatters[place.slot].steps.iter().enumerate() {
                let [old, new] =
                    [&*theta, &moved].map(|theta| step.log_total(-theta[place.at + entry(row, row)]));
                log_ratio += scatters[place.slot].members * (old - new);
            }
        }
        accepts(log_ratio, random::uniform(rng)).then(|| {
            theta.copy_from_slice(&moved);
            (*regime, *posteriors) = (other, proposed);
        })
    }

    /// Multiplies the sharers' spreads and divides Ω to match, which only their priors notice. Single steps
    /// would creep along that line. The proposal is exact for Ω's prior (Liu and Sabatti 2000).
    fn rescale(
        &self,
        prior: &GammaPrior,
        spreads: Places,
        sharers: &Sharers,
        theta: &mut [f64],
        rng: &mut Rng,
    ) {
        if sharers.places.iter().any(|place| !spreads.slots[place.slot].free[spreads.parameter]) {
            return;
        }
        let rate = self.hyper_rate.inner(&sharers.shape) / 2.0;
        let step = -0.5 * (random::log_gamma(self.hyper_df * self.d() as f64 / 2.0, rng) - libm::log(rate));
        let mut moved = theta.to_vec();
        sharers.places.iter().filter_map(|&place| self.spread_at(place)).for_each(|at| moved[at] += step);
        let mut log_priors = [Lanes::ZERO];
        prior.add_log_density(spreads, &Packed::from_rows(theta.len(), [&*theta, &moved]), &mut log_priors);
        // That prior is on 1 / spread².
        let log_jacobian = -2.0 * step * sharers.places.len() as f64;
        if accepts(log_priors[0].0[1] - log_priors[0].0[0] + log_jacobian, random::uniform(rng)) {
            theta.copy_from_slice(&moved);
        }
    }

    /// Draws a spread with its product with the precision held, so that its members decide it. Where they are few
    /// and df is large, the two would otherwise pin each other (Yu and Meng 2011).
    fn stretch(
        &self,
        given: &Conditional,
        scatter: &Scatter,
        precision: &Matrix,
        theta: &mut [f64],
        rng: &mut Rng,
    ) {
        let (d, last) = (self.d(), entry(self.d(), 0));
        let squares = libm::exp(2.0 * theta[last]) * precision.inner(&scatter.products);
        let step = theta[last]
            + 0.5 * given.log_posterior_draw(scatter.members * d as f64 / 2.0, squares / 2.0, rng);
        let change = |(row, lattice): (usize, &Step)| {
            lattice.log_total(-theta[entry(row, row)]) - lattice.log_total(-theta[entry(row, row)] - step)
        };
        let log_ratio = scatter.members * scatter.steps.iter().enumerate().map(change).sum::<f64>();
        if step.is_finite() && accepts(log_ratio, random::uniform(rng)) {
            cholesky::scale(d, step, theta);
            theta[last] -= step;
        }
    }

    /// Updates each free spread given its own precision and Ω, and given its members. Then rescales each set of sharers.
    fn update_spreads(
        &self,
        df: f64,
        places: Places,
        all: &[Sharers],
        scatters: &[Scatter],
        theta: &mut [f64],
        rng: &mut Rng,
    ) {
        let Some(prior) = &self.spread else { return };
        let d = self.d();
        let spreads = Places { parameter: places.parameter + 1, start: places.start + entry(d, 0), ..places };
        let hyperparameters = prior.draw_hyperparameters(spreads, theta, rng);
        for spread in spreads.free() {
            let given = prior.given(hyperparameters, spread, theta, rng);
            let own = all.iter().find(|sharers| sharers.places.iter().any(|place| place.slot == spread.slot));
            // With t = spread², the Wishart's density is tᵖᵒʷᵉʳ exp(−rate t). A fixed covariance has none.
            let start = spread.at - entry(d, 0);
            let precision = cholesky::precision(d, &theta[start..]);
            let [power, rate] = own.map_or([0.0; 2], |sharers| {
                [df * d as f64 / 2.0, df / 2.0 * precision.inner(&sharers.shape)]
            });
            let log_density = |log: f64| power * log - rate * libm::exp(log) + given.log_density_of_log(-log);
            let sd = (power + given.shape).sqrt().recip();
            theta[spread.at] = 0.5 * slice::scalar(2.0 * theta[spread.at], sd, log_density, rng);
            if own.is_some() {
                self.stretch(&given, &scatters[spread.slot], &precision, &mut theta[start..], rng);
            }
        }
        all.iter().for_each(|sharers| self.rescale(prior, spreads, sharers, theta, rng));
    }
}

impl PrecisionMatrixPrior for HierarchicalWishart {
    /// Where rounding leaves a matrix indefinite, what is left of the update is skipped.
    fn update(&self, places: Places, scatters: &[Scatter], theta: &mut [f64], rng: &mut Rng) {
        let free: Vec<_> = places.free().collect();
        let (mut regime, mut all) = (self.draw_regime(places, theta, rng), Vec::new());
        let Regime { strength: df, is_shared, .. } = self.regimes[regime];
        for places in free.chunks(if is_shared { free.len().max(1) } else { 1 }) {
            let Some(shape) = self.draw_shape(df, places, theta, rng) else { return };
            let sharers = Sharers { places, shape };
            let Some(mut posteriors) = self.posteriors(df, &sharers, scatters, theta) else { return };
            self.change_df((&mut regime, &mut posteriors), &sharers, scatters, theta, rng);
            for (place, posterior) in places.iter().zip(posteriors) {
                posterior.update(&scatters[place.slot], &mut theta[place.at..], rng);
            }
            all.push(sharers);
        }
        self.update_spreads(self.regimes[regime].strength, places, &all, scatters, theta, rng);
    }

    fn given(&self, places: Places, theta: &[f64], rng: &mut Rng) -> Option<Vec<Factored>> {
        let (free, mut priors): (Vec<_>, _) = (places.free().collect(), Vec::new());
        let Regime { strength: df, is_shared, .. } = self.regimes[self.draw_regime(places, theta, rng)];
        for sharers in free.chunks(if is_shared { free.len().max(1) } else { 1 }) {
            let root = self.draw_shape(df, sharers, theta, rng)?.cholesky()?;
            let prior =
                |&place: &Place| Factored { df, root: root.scaled((df * self.size(place, theta)).sqrt()) };
            priors.extend(sharers.iter().map(prior));
        }
        Some(priors)
    }
}
