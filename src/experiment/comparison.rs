//! The choice of k among fits that differ in nothing else, and whether the prior decides it.

use std::collections::HashMap;
use std::sync::OnceLock;

use serde_json::json;

use super::columns::{COMPARISON_COLUMNS, COMPONENTS};
use super::record::WIDTHS;
use super::tables::table;
use super::{Fit, Results, Status, counted};
use crate::Result;
use crate::analysis::{Evidence, Loo, PARETO_LIMIT};
use crate::engine::Driver;
use crate::store::Table;

/// A fit whose log evidence is further behind than this is out of the running.
const HOPELESS_GAP: f64 = 8.0;

impl Fit<'_> {
    /// Its number of components.
    pub fn components(&self) -> usize {
        self.case.settings.model.components
    }

    /// Its evidence, in a sweep over k. Chains that have not converged make it untrusted.
    pub fn evidence(&self) -> Option<Evidence> {
        self.vouched(self.finished()?.assessment.as_ref()?.evidence)
    }

    /// Its cross-validation, in a sweep over k.
    pub fn loo(&self) -> Option<Loo> {
        Some(self.finished()?.assessment.as_ref()?.loo)
    }

    fn reweighted(&self, width: usize) -> Option<Evidence> {
        self.vouched(self.finished()?.assessment.as_ref()?.reweighted[width])
    }

    fn vouched(&self, evidence: Option<Evidence>) -> Option<Evidence> {
        evidence.map(|own| Evidence { trusted: own.trusted && self.status() == Status::Converged, ..own })
    }

    /// What is wrong with its evidence and cross-validation.
    pub(crate) fn comparison_doubts(&self) -> impl Iterator<Item = String> + use<> {
        let evidence = self.loo().and_then(|_| match self.evidence() {
            None => Some("the draws give no estimate of the marginal likelihood".to_owned()),
            Some(evidence) => (!evidence.trusted && self.status() == Status::Converged)
                .then(|| "the marginal likelihood is unreliable, and needs more draws".to_owned()),
        });
        let loo = self.loo().filter(|loo| loo.unreliable > 0).map(|loo| {
            let observations = counted(loo.unreliable, "observation");
            format!("elpd_loo may be too high: Pareto k is above {PARETO_LIMIT} for {observations}")
        });
        evidence.into_iter().chain(loo)
    }
}

/// The leader among some estimates of the evidence.
#[derive(Clone, Copy)]
pub struct Winner {
    /// Its number of components.
    pub components: usize,
    /// Whether every estimate near the lead is trusted, and the lead is over two standard errors.
    pub clear: bool,
}

/// One group's fits that differ in k alone.
pub struct Choice<'a> {
    /// In the sweep's order.
    pub fits: Vec<Fit<'a>>,
    /// The posterior probability of each one's k, under equal prior probabilities.
    pub probabilities: Vec<Option<f64>>,
    /// The k with the most evidence.
    pub best: Option<Winner>,
    /// The same under a tenfold wider prior, then a tenfold narrower.
    pub best_otherwise: [Option<Winner>; 2],
    /// The other swept values and the group's labels. Empty if there are none.
    pub name: String,
}

/// How far each estimate is behind the highest.
fn gaps(estimates: &[Option<Evidence>]) -> impl Iterator<Item = Option<f64>> + Clone {
    let values = estimates.iter().map(|estimate| estimate.map(|estimate| estimate.log_marginal_likelihood));
    let top = values.clone().flatten().fold(f64::MIN, f64::max);
    values.map(move |value| Some(top - value?))
}

/// Whether each fit could win, given rough estimates. A lone contender needs no second look.
fn contenders(fits: &[Fit], rough: &[Option<Evidence>]) -> Vec<bool> {
    let own: Vec<_> = fits.iter().map(Fit::evidence).collect();
    let near = |gap: Option<f64>| gap.is_some_and(|gap| gap < HOPELESS_GAP);
    let near: Vec<_> = gaps(&own).zip(gaps(rough)).map(|(own, rough)| near(own) || near(rough)).collect();
    let contested = near.iter().filter(|near| **near).count() > 1;
    near.into_iter().map(|near| near && contested).collect()
}

fn winner(fits: &[Fit], estimates: &[Option<Evidence>]) -> Option<Winner> {
    let first = gaps(estimates).position(|gap| gap == Some(0.0))?;
    let leader = estimates[first]?;
    let contenders = contenders(fits, estimates);
    let clear = estimates.iter().zip(gaps(estimates)).enumerate().all(|(index, pair)| match pair {
        (Some(other), Some(gap)) if gap < HOPELESS_GAP => {
            (other.trusted || !contenders[index]) && (index == first || gap > 2.0 * leader.se.hypot(other.se))
        }
        (other, _) => other.is_some(),
    });
    Some(Winner { components: fits[first].components(), clear })
}

impl<'a> Choice<'a> {
    /// The fit with the most evidence.
    pub fn best_fit(&self) -> Option<Fit<'a>> {
        let best = self.best?;
        self.fits.iter().copied().find(|fit| fit.components() == best.components)
    }

    /// Whether the same k clearly wins under all three priors, and its own estimate is trusted.
    pub fn is_firm(&self) -> bool {
        let Some(best) = self.best.filter(|best| best.clear && self.fits.len() > 1) else { return false };
        let agrees = |other: Winner| other.clear && other.components == best.components;
        let trusted = |fit: &Fit| fit.evidence().is_some_and(|evidence| evidence.trusted);
        self.best_otherwise.iter().all(|other| other.is_some_and(agrees))
            && self.best_fit().as_ref().is_some_and(trusted)
    }
}

impl Results<'_> {
    /// The position of [`COMPONENTS`] among the swept keys.
    pub(super) fn components_axis(&self) -> Option<usize> {
        self.swept().iter().position(|key| key == COMPONENTS)
    }

    /// The sets of fits that differ in k alone.
    fn rivals(&self) -> impl Iterator<Item = Vec<Fit<'_>>> {
        let (mut sets, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
        if let Some(axis) = self.components_axis() {
            for (index, case) in self.experiment.cases.iter().enumerate() {
                let mut others = case.variant.labels.clone();
                others.remove(axis);
                let place = *places.entry(json!(others).to_string()).or_insert(sets.len());
                sets.resize(sets.len().max(place + 1), Vec::new());
                sets[place].push(index);
            }
        }
        sets.into_iter().flat_map(move |cases| {
            let groups = 0..self.records[cases[0]].len();
            groups.map(move |group| cases.iter().map(|&case| self.fit(case, group)).collect())
        })
    }

    /// Makes the short runs that are missing where a fit could win and its draws cannot be reweighted.
    pub(super) fn refit(&mut self, driver: &Driver) -> Result<()> {
        let mut wanted = Vec::new();
        for fits in self.rivals() {
            for width in 0..WIDTHS.len() {
                let rough: Vec<_> = fits.iter().map(|fit| fit.reweighted(width)).collect();
                for ((fit, rough), could_win) in fits.iter().zip(&rough).zip(contenders(&fits, &rough)) {
                    let trusted = |evidence: Option<Evidence>| evidence.is_some_and(|own| own.trusted);
                    let held = self.refits.0.contains_key(&(fit.id(), width));
                    if could_win && trusted(fit.evidence()) && !trusted(*rough) && !held {
                        wanted.push((*fit, width, OnceLock::new()));
                    }
                }
            }
        }
        driver.for_each(wanted.len(), |index| {
            let (fit, width, result) = &wanted[index];
            let evidence = fit.case.refit(fit.group, WIDTHS[*width], driver)?;
            result.get_or_init(|| evidence);
            Ok(())
        })?;
        let made =
            wanted.into_iter().map(|(fit, width, found)| ((fit.id(), width), found.into_inner().flatten()));
        let made: Vec<_> = made.collect();
        self.refits.0.extend(made);
        Ok(())
    }

    /// The choice of k for each group and each combination of the other swept keys. There are none
    /// unless `model.components` is swept.
    pub(crate) fn choices(&self) -> impl Iterator<Item = Choice<'_>> {
        self.rivals().map(|fits| {
            let own: Vec<_> = fits.iter().map(Fit::evidence).collect();
            let odds = gaps(&own).map(|gap| Some(libm::exp(-gap?)));
            let total: f64 = odds.clone().flatten().sum();
            let best_otherwise = [0, 1].map(|width| {
                let estimate = |fit: &Fit| {
                    let (rough, refit) = (fit.reweighted(width), self.refits.0.get(&(fit.id(), width)));
                    rough.filter(|rough| rough.trusted).or(refit.copied().flatten()).or(rough)
                };
                winner(&fits, &fits.iter().map(estimate).collect::<Vec<_>>())
            });
            Choice {
                probabilities: odds.map(|odds| Some(odds? / total)).collect(),
                best: winner(&fits, &own),
                best_otherwise,
                name: self.name_without_k(&fits[0]),
                fits,
            }
        })
    }

    /// The fits that a reader will use: the best of each choice, or all of them if k is not swept.
    pub fn chosen(&self) -> impl Iterator<Item = Fit<'_>> {
        let all = self.components_axis().is_none().then(|| self.fits()).into_iter().flatten();
        all.chain(self.choices().filter_map(|choice| choice.best_fit()))
    }

    fn name_without_k(&self, fit: &Fit) -> String {
        let swept = self.swept().iter().zip(&fit.case.variant.labels).filter(|(key, _)| *key != COMPONENTS);
        let swept = swept.map(|(key, label)| format!("{key}={}", label.to_string().trim_matches('"')));
        let groups = fit.case.by.iter().zip(fit.labels()).map(|(by, label)| format!("{by}={label}"));
        swept.chain(groups).collect::<Vec<_>>().join(", ")
    }

    /// A row for each fit of a sweep over k, as in `comparison.csv`.
    pub(crate) fn comparison_table(&self) -> Option<Table<'_>> {
        self.components_axis()?;
        let rows = || {
            self.choices().flat_map(|choice| {
                let [wider, narrower] = choice.best_otherwise.map(|best| Some(best?.components));
                let (best, firm) = (choice.best.map(|best| best.components), choice.is_firm());
                choice.fits.into_iter().zip(choice.probabilities).map(move |(fit, probability)| {
                    let (evidence, loo, k) = (fit.evidence(), fit.loo(), fit.components());
                    let cells = vec![
                        json!(k),
                        json!(evidence.map(|evidence| evidence.log_marginal_likelihood)),
                        json!(evidence.map(|evidence| evidence.se)),
                        json!(probability),
                        json!(loo.map(|loo| loo.elpd)),
                        json!(loo.and_then(|loo| loo.se)),
                        json!(best == Some(k)),
                        json!(fit.status() == Status::Converged),
                        json!(evidence.is_some_and(|evidence| evidence.trusted)),
                        json!(loo.map(|loo| loo.max_pareto_k)),
                        json!(loo.map(|loo| loo.unreliable)),
                        json!(wider == Some(k)),
                        json!(narrower == Some(k)),
                        json!(firm && best == Some(k)),
                    ];
                    (fit, cells)
                })
            })
        };
        let others = self.swept().iter().enumerate().filter(|(_, key)| *key != COMPONENTS);
        Some(table(others.collect(), self.fits().next(), COMPARISON_COLUMNS, rows))
    }
}
