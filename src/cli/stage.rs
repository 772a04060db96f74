//! What a run is doing, in words.

use crate::engine::{Activity, Snapshot, Unit};
use crate::wording::{counted, listed, thousands};

/// The work in hand.
pub(super) struct Stage {
    pub words: String,
    /// How much of it is done, from 0 to 1.
    pub share: f64,
    /// A count whose pace foretells its end. A stopping rule gives none, and nor do fits of different models.
    pub steady: Option<Count>,
}

/// So many of so many pieces of a task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Count {
    pub task: &'static str,
    pub done: u64,
    pub wanted: u64,
}

impl Count {
    fn stage(self, words: String, is_steady: bool) -> Stage {
        Stage { words, share: self.done as f64 / self.wanted as f64, steady: is_steady.then_some(self) }
    }

    fn of(self, noun: &str) -> String {
        format!("{} of {}", thousands(self.done), counted(self.wanted, noun))
    }
}

fn verb(activity: Activity) -> &'static str {
    match activity {
        Activity::Resuming => "reading earlier draws",
        Activity::Weighing(_) => "weighing",
        Activity::Searching => "searching for modes",
        Activity::WarmingUp => "warming up",
        Activity::Sampling => "sampling",
        Activity::Diagnosing => "checking convergence",
        Activity::Assessing => "estimating the evidence",
        Activity::CheckingFit => "checking the fit",
        Activity::Refitting => "refitting under other priors",
        Activity::Writing => "writing results",
    }
}

/// Nothing in the moment between two activities.
pub(super) fn describe(snapshot: &Snapshot) -> Option<Stage> {
    let mut activities = snapshot.activities.clone();
    activities.sort();
    activities.dedup();
    // Weighings and refits run chains of their own, which are not the news.
    if activities.contains(&Activity::Refitting) {
        activities = vec![Activity::Refitting];
    }
    let weighed = activities.iter().filter_map(|activity| match activity {
        Activity::Weighing(k) => Some(k),
        _ => None,
    });
    let is_counting = snapshot.units_done < snapshot.units;
    let is_weighing = is_counting && snapshot.unit == Unit::Weighing;
    let words = match listed(weighed, 4) {
        weighed if !weighed.is_empty() => format!("weighing k = {weighed}"),
        _ if is_weighing => "weighing each k".to_owned(),
        _ if activities.is_empty() => return None,
        _ => listed(activities.iter().copied().map(verb), 3),
    };
    Some(if is_counting && snapshot.units > 1 {
        let (task, noun) = if is_weighing { ("weighing", "weighing") } else { ("fitting", "fit") };
        let count = Count { task, done: snapshot.units_done as u64, wanted: snapshot.units as u64 };
        count.stage(format!("{} done; {words}", count.of(noun)), snapshot.are_alike)
    } else if is_counting && !is_weighing && activities.contains(&Activity::Sampling) {
        of_sampling(snapshot, words, activities.len() == 1)
    } else {
        Stage { words, share: f64::from(snapshot.units > 0 && !is_counting), steady: None }
    })
}

/// How far a lone fit's chains are. Their pace is steady once none is warming up.
fn of_sampling(snapshot: &Snapshot, words: String, is_steady: bool) -> Stage {
    let count = Count { task: "sampling", done: snapshot.draws_done, wanted: snapshot.draws_wanted };
    if count.wanted > 0 {
        return count.stage(format!("{words}: {}", count.of("draw")), is_steady);
    }
    let words = format!("{words}: {}", counted(count.done, "draw"));
    let Some([ess, wanted]) = snapshot.ess else { return Stage { words, share: 0.0, steady: None } };
    let [ess_text, wanted_text] = [ess, wanted].map(|ess| thousands(ess as u64));
    let words = format!("{words}, ESS {ess_text} of {wanted_text} at the last check");
    Stage { words, share: (ess / wanted).min(1.0), steady: None }
}

#[cfg(test)]
mod tests {
    use Activity::*;

    use super::*;

    fn told(snapshot: &Snapshot, activities: &[Activity]) -> (String, bool) {
        let stage = describe(&Snapshot { activities: activities.to_vec(), ..snapshot.clone() }).unwrap();
        (stage.words, stage.steady.is_some())
    }

    #[test]
    fn only_a_fixed_length_or_fits_that_are_alike_foretell_their_end() {
        let until =
            Snapshot { units: 1, draws_done: 6000, ess: Some([340.0, 2000.0]), ..Snapshot::default() };
        let words = "sampling: 6,000 draws, ESS 340 of 2,000 at the last check";
        assert_eq!(told(&until, &[Sampling, Sampling]), (words.into(), false));
        let fixed = Snapshot { draws_wanted: 8000, ess: None, ..until };
        assert_eq!(told(&fixed, &[Sampling]), ("sampling: 6,000 of 8,000 draws".into(), true));
        assert!(!told(&fixed, &[Sampling, WarmingUp]).1);

        let sweep = Snapshot { units: 6, units_done: 4, ..fixed };
        let words = "4 of 6 fits done; searching for modes and estimating the evidence";
        assert_eq!(told(&sweep, &[Assessing, Searching]), (words.into(), false));
        assert!(told(&Snapshot { are_alike: true, ..sweep }, &[Sampling]).1);
    }

    #[test]
    fn the_chains_of_a_weighing_or_a_refit_are_named_by_their_purpose() {
        let weighing = Snapshot { unit: Unit::Weighing, units: 1, draws_wanted: 80, ..Snapshot::default() };
        assert_eq!(told(&weighing, &[Weighing(4), Sampling]), ("weighing k = 4".into(), false));
        let fitted = Snapshot { units: 6, units_done: 6, ..Snapshot::default() };
        assert_eq!(told(&fitted, &[Refitting, Sampling]), ("refitting under other priors".into(), false));
    }
}
