//! Holds each stored type to the bytes of version 1, in the folders under `tests/fixtures`.
//! If one fails, that type's layout has changed: give it a new version, as `store/versions.rs` describes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::work_order::WorkOrder;
use crate::analysis::Evidence;
use crate::engine::ChainState;
use crate::fit::{Answers, Record, Refits, Variation, Width};
use crate::store::{FitId, Item, PartReader, STATE, Versioned, decode, encode, read_sole_value};

/// A value's bytes, as they are stored.
#[derive(Serialize, Deserialize)]
struct Raw(Vec<u8>);

impl Versioned for Raw {
    const NAME: &str = "any value";
    const VERSION: u8 = 1;

    fn from_body(body: &[u8]) -> Option<Self> {
        Some(Self(body.to_vec()))
    }
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Checks that every `wanted` value in some parts decodes, and that it is written again as it was while
/// its type is at version 1.
fn assert_layout<T: Versioned>(parts: &[PathBuf], wanted: fn(Item) -> bool) {
    let mut checked = 0;
    for path in parts {
        for entry in PartReader::open(path).unwrap().values(wanted) {
            let (_, Raw(bytes)) = entry.unwrap();
            let value: T = decode(&bytes, path).unwrap();
            assert!(T::VERSION > 1 || encode(&value).unwrap() == bytes, "{}", path.display());
            checked += 1;
        }
    }
    assert!(checked > 0);
}

#[test]
fn a_fits_values_keep_their_first_layout() {
    let sweep = ["components=1", "components=2"].map(|case| fixture("run-folder/run").join(case));
    let kinds =
        ["density", "gp", "multivariate", "poisson-gamma"].map(|kind| fixture("run-kinds").join(kind));
    let states: Vec<_> = sweep.iter().chain(&kinds).map(|folder| folder.join(STATE)).collect();
    assert_layout::<Record>(&states, |item| item == Item::Record);
    assert_layout::<Answers>(&states, |item| item == Item::Answers);
    assert_layout::<ChainState>(&states, |item| matches!(item, Item::State { .. }));
}

#[test]
fn refits_keep_their_first_layout() {
    assert_layout::<Refits>(&[fixture("run-folder/run").join(STATE), fixture("run-parts/refits")], |_| true);
}

#[test]
fn an_upgraded_assessment_has_varied_the_location_alone() {
    let evidence = Some(Evidence { log_marginal_likelihood: -3.0, se: 0.1, trusted: true });
    let first = BTreeMap::from([((FitId(7), 0_usize), None), ((FitId(7), 1), evidence)]);
    let refits: Refits = decode(&postcard::to_stdvec(&first).unwrap(), Path::new("state")).unwrap();
    let key = |width| (FitId(7), Variation { prior: Variation::LOCATION, width });
    assert_eq!(refits.0, [(key(Width::Wider), None), (key(Width::Narrower), evidence)].into());

    let state = fixture("run-folder/run/components=1").join(STATE);
    let part = PartReader::open(&state).unwrap();
    let finished = part.values::<Record>(|item| item == Item::Record).find_map(|entry| entry.unwrap().1.ok());
    let again = decode::<Record>(&encode(&Record::Ok(finished.unwrap())).unwrap(), &state).unwrap().unwrap();
    let assessment = again.assessment.unwrap();
    let [location] = &assessment.varied[..] else { panic!("{assessment:?}") };
    // The data lie well within the prior, so a wider one only dilutes the evidence.
    let [own, wider] =
        [assessment.evidence, location.reweighted[0]].map(|it| it.unwrap().log_marginal_likelihood);
    assert!((own + 1664.228).abs() < 1e-3 && wider < own);
    assert!(again.outcome.draws == 300 && again.outcome.stall.is_none() && !again.check.misfits.is_empty());
}

#[test]
fn a_work_order_of_the_first_layout_is_understood() {
    let order: WorkOrder = read_sole_value(&fixture("run-parts/request")).unwrap();
    assert_eq!(order.shard.unwrap().to_string(), "1/2");
    assert!(order.complete && order.fits == 1 && order.identity.data_hash().is_some());
    assert_eq!(order.folders, ["components=1", "components=2"]);
}
