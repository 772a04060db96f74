//! Each prior, widened, against the prior that the manual says it becomes.

use super::*;
use crate::Result;
use crate::math::packed::Packed;

fn assert_widens<P: Prior>(read: impl Fn(&mut PriorTable) -> Result<P>, before: &str, after: &str) {
    let log_density = |written: &str, widening| {
        let (written, fixed) = (written.parse().unwrap(), toml::Table::new());
        let mut table = PriorTable::new(&written, &fixed, 2, widening);
        let prior = read(&mut table).unwrap();
        let (prior, slots) =
            (table.location(prior), [0, 1].map(|component| Slot { component, free: vec![true] }));
        let width = prior.link().dimension();
        let theta: Vec<f64> = (0..2 * width).map(|at| 0.3 * at as f64 - 0.4).collect();
        let mut terms = Packed::new(1, 3);
        let places = Places { slots: &slots, parameter: 0, start: 0, width };
        prior.add_terms(places, &Packed::from_rows(theta.len(), [theta]), &mut terms);
        terms.row(0).sum::<f64>()
    };
    assert_eq!(log_density(before, Some(10.0)), log_density(after, None), "{before}");
    assert_ne!(log_density(before, None), log_density(after, None));
}

#[test]
fn priors_widen_about_their_centres() {
    let rate = |table: &mut PriorTable| RatePrior::read(table, "x", (1.0, None));
    assert_widens(
        rate,
        "x.gamma = { shape = [0.5, 21], rate = 5 }",
        "x.gamma = { shape = [0.5, 3], rate = 0.5 }",
    );
    assert_widens(
        rate,
        "x.gamma = { shape = 11, rate.gamma = { shape = 2, rate = 3 } }",
        "x.gamma = { shape = 2, rate.gamma = { shape = 2, rate = 30 } }",
    );
    assert_widens(
        |table| BetaPrior::read(table, "x", 1.0),
        "x.beta = { alpha = 5, beta = 20 }",
        "x.beta = { alpha = 0.5, beta = 2 }",
    );
    assert_widens(
        |table| NormalPrior::read(table, "x", Some(2), None),
        "x.normal = { mean = 1, sd = [2, 3] }",
        "x.normal = { mean = 1, sd = [20, 30] }",
    );
    assert_widens(
        |table| LogNormalPrior::read(table, "x", (None, 1.0)),
        "x.lognormal = { meanlog = 1, sdlog = 0.5 }",
        "x.lognormal = { meanlog = 1, sdlog = 5 }",
    );
    assert_widens(
        |table| PrecisionPrior::read(table, "x", (1.0, None)),
        "x.gamma = { shape = 11, rate = 5 }",
        "x.gamma = { shape = 2, rate = 0.5 }",
    );
    assert_widens(
        |table| WishartPrior::read(table, "x", 2, (4.0, None)),
        "x.wishart = { df = 13, rate = [5, 20] }",
        "x.wishart = { df = 4, rate = [0.5, 2] }",
    );
}

#[test]
fn a_model_that_widens_nothing_is_refused() {
    let empty = toml::Table::new();
    assert!(PriorTable::new(&empty, &empty, 1, Some(10.0)).finish().is_err());
}
