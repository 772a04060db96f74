//! What the rows hold that no mixture explains well, in plain words: piles, heaps and runs.

use crate::analysis::{Heaping, Likeness, Pile, Place, Ties};
use crate::data::Group;
use crate::model::RowShape;
use crate::wording::{listed, recorded, thousands};

/// The notes on one group, whose columns have these `names`.
pub(super) fn data_notes(group: &Group, shape: RowShape, names: &[String]) -> Vec<String> {
    let mut notes = Vec::new();
    for (column, name) in names.iter().enumerate().take(shape.values) {
        let Some(ties) = Ties::new(&group.rows, shape, column) else { continue };
        let (piles, heaping) = (ties.piles(), Heaping::find(&ties));
        for place in [Place::Floor, Place::Ceiling, Place::Apart, Place::Within] {
            let here: Vec<_> = piles.iter().filter(|pile| pile.place == place).collect();
            if !here.is_empty() && (place != Place::Within || heaping.is_none()) {
                notes.push(on_piles(&here, name, group.rows.observations()));
            }
        }
        notes.extend(heaping.map(|heaping| on_heaping(heaping, name)));
    }
    notes.extend(Likeness::find(&group.first_rows, shape).map(|likeness| on_likeness(likeness, names)));
    notes
}

/// On some piles that are all in one kind of place.
fn on_piles(piles: &[&Pile], name: &str, observations: f64) -> String {
    let frequency: f64 = piles.iter().map(|pile| pile.frequency).sum();
    let values = listed(piles.iter().map(|pile| recorded(pile.value)), 3);
    let censored = |limit: &str, side: &str, term: &str| {
        format!(
            "if that is {limit}, those rows are censored and need a model that takes them as at {side} {values}: \
             mixtures do not offer that yet, but a `density` model can give them an {term} term"
        )
    };
    let missing = "if that stands for a missing value, write NA instead and add --set data.missing=drop";
    let (place, advice) = match piles[0].place {
        Place::Floor => (", its smallest value", censored("a detection limit", "most", "_lcdf")),
        Place::Ceiling => (", its largest value", censored("a cap", "least", "_lccdf")),
        Place::Apart => {
            (", far from its other values", format!("{missing}; if for a limit, those rows are censored"))
        }
        Place::Within => ("", missing.to_owned()),
    };
    format!(
        "`{name}` has a pile of {} rows ({:.1}%) at {values}{place}, which a component may fit as if it were \
         a cluster; {advice}",
        thousands(frequency as u64),
        100.0 * frequency / observations
    )
}

fn on_heaping(Heaping { multiple, share }: Heaping, name: &str) -> String {
    let multiple = recorded(multiple);
    format!(
        "`{name}` is heaped on round numbers, which components may fit as if they were clusters: about {:.0}% of \
         its values are multiples of {multiple}, where 20% would be by chance",
        100.0 * share
    )
}

fn on_likeness(Likeness { column, correlation }: Likeness, names: &[String]) -> String {
    format!(
        "neighbouring rows are alike (`{}` has an autocorrelation of {correlation:.2}), which is harmless if the \
         file is only grouped; if it is in order of time or place, a mixture's intervals are too narrow and the \
         data need a hidden Markov model, which gibbous does not offer yet",
        names[column]
    )
}
