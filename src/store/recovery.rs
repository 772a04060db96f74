//! Rebuilds a journal from the parts that earlier processes left, using only what is sound.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::contents::Blob;
use super::journal::Journal;
use super::key::{FitId, Item, Key};
use super::part::Part;
use super::versions::decode;
use crate::engine::ChainState;

/// Every copy of one chain's blobs. A source is a part, numbered by age, or 0 for the journal itself.
#[derive(Default)]
struct Copies {
    /// Oldest first.
    states: Vec<Blob>,
    /// The columns of each stretch, by its first draw and its source. Relabelling permutes columns,
    /// so those of different sources must not be mixed.
    stretches: BTreeMap<(u64, usize), Vec<(Key, Blob)>>,
}

/// The draws in a stretch, or 0 unless it has each of `width` columns once, all of one length.
fn whole_length(columns: &[(Key, Blob)], width: usize) -> u64 {
    let draws = columns[0].1.length() / size_of::<f64>();
    // A part lists its blobs in the order of their keys.
    let fits = |(place, (key, blob)): (usize, &(Key, Blob))| {
        matches!(key.item, Item::Draws { column, .. } if column == place)
            && blob.length() == draws * size_of::<f64>()
    };
    if columns.len() == width && columns.iter().enumerate().all(fits) { draws as u64 } else { 0 }
}

impl Copies {
    /// The furthest state whose draws are all there, with those draws.
    fn best(&self, state_key: Key, width: usize) -> Option<Vec<(Key, Blob)>> {
        // Work that was done twice was cut at different draws, so stretches must meet end to start.
        let mut ending_at = BTreeMap::new();
        for (&(start, _), columns) in &self.stretches {
            let length = whole_length(columns, width);
            if length > 0 && (start == 0 || ending_at.contains_key(&start)) {
                ending_at.insert(start + length, (start, columns));
            }
        }
        let states = self.states.iter().filter_map(|blob| {
            let state: ChainState = decode(&blob.clone().load().ok()?, Path::new("")).ok()?;
            (state.draws() == 0 || ending_at.contains_key(&state.draws())).then_some((state.draws(), blob))
        });
        let (mut end, state) = states.max_by_key(|(draws, _)| *draws)?;
        let mut blobs = vec![(state_key, state.clone())];
        while let Some((start, columns)) = ending_at.get(&end) {
            blobs.extend_from_slice(columns);
            end = *start;
        }
        Some(blobs)
    }
}

/// Adds to the journal what the numbered `parts` hold for each fit that has a `width`, and writes later parts
/// to `folder`, the first of them after `preface`. What the journal holds already needs no saving.
pub(crate) fn recover(
    journal: &Journal,
    mut parts: Vec<(u64, PathBuf)>,
    width: impl Fn(FitId) -> Option<usize> + Sync,
    folder: &Path,
    preface: (PathBuf, Vec<u8>),
) {
    parts.sort();
    let opened: Vec<_> = parts.par_iter().filter_map(|(_, path)| Part::open(path).ok()).collect();
    let sound = opened.par_iter().map(|(part, index)| {
        let sound = index.par_iter().filter(|(key, at)| width(key.fit).is_some() && part.read(*at).is_ok());
        sound.map(|(key, extent)| (*key, Blob::stored(part.clone(), *extent))).collect()
    });
    let sound: Vec<Vec<_>> = sound.collect();

    let mut checkpoints = journal.checkpoints();
    checkpoints.parts =
        opened.into_iter().map(|(part, _)| part).filter(|part| part.lies_in(folder)).collect();
    checkpoints.number = parts.last().map_or(0, |(number, _)| *number);
    (checkpoints.path, checkpoints.preface) = (folder.to_owned(), Some(preface));

    let mut contents = journal.contents();
    let present = contents.take_all();
    let mut chains = BTreeMap::<(FitId, usize), Copies>::new();
    for (source, blobs) in [present].into_iter().chain(sound).enumerate() {
        for (key, blob) in blobs {
            match key.item {
                Item::State { chain } => chains.entry((key.fit, chain)).or_default().states.push(blob),
                Item::Draws { chain, start, .. } => {
                    let stretches = &mut chains.entry((key.fit, chain)).or_default().stretches;
                    stretches.entry((start, source)).or_default().push((key, blob));
                }
                _ => contents.insert(key, blob),
            }
        }
    }
    for ((fit, chain), copies) in chains {
        let best = width(fit).and_then(|width| copies.best(Key { fit, item: Item::State { chain } }, width));
        best.into_iter().flatten().for_each(|(key, blob)| contents.insert(key, blob));
    }
    contents.mark_saved();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{ChainState, Sink};
    use crate::sampler::Draws;
    use crate::store::{FitSink, SaveReason, parts_in};

    const FIT: FitId = FitId(1);

    fn reopen(folder: &Path) -> Journal {
        let journal = Journal::new(folder.to_owned(), usize::MAX);
        recover(&journal, parts_in(folder), |_| Some(2), folder, (folder.join("preface"), Vec::new()));
        journal
    }

    /// Saves draws up to `end`. Draw i is (i, -i).
    fn advance(journal: &Journal, end: u64) {
        let sink = FitSink { journal, fit: FIT };
        let range = sink.state(0).unwrap().map_or(0, |state| state.draws())..end;
        let columns = [1.0, -1.0].map(|sign| range.clone().map(|draw| sign * draw as f64).collect()).into();
        sink.record(0, ChainState::with_draws(end), Draws { columns }).unwrap();
        journal.save(SaveReason::Routine).unwrap();
    }

    /// The chain's length, after checking that each draw is itself or its relabelled self.
    fn length(journal: &Journal) -> usize {
        let sink = FitSink { journal, fit: FIT };
        let mut columns =
            [(); 2].map(|()| vec![0.0; sink.state(0).unwrap().map_or(0, |state| state.draws() as usize)]);
        (0..2).for_each(|column| sink.read(0, column, &mut columns[column]).unwrap());
        for (draw, (a, b)) in columns[0].iter().zip(&columns[1]).enumerate() {
            assert!(a.abs() == draw as f64 && a + b == 0.0, "draw {draw} is ({a}, {b})");
        }
        columns[0].len()
    }

    /// Changes a draw in the first column of a part, and leaves its index sound.
    fn damage(folder: &Path, number: u64) {
        let (_, path) = parts_in(folder).into_iter().find(|(other, _)| *other == number).unwrap();
        let mut bytes = std::fs::read(&path).unwrap();
        bytes[400] ^= 1;
        std::fs::write(path, bytes).unwrap();
    }

    #[test]
    fn a_chain_rolls_back_to_the_damage_and_may_be_cut_differently_after_it() {
        let folder = tempfile::tempdir().unwrap();
        let journal = reopen(folder.path());
        [100, 200, 300].into_iter().for_each(|end| advance(&journal, end));
        assert_eq!(length(&reopen(folder.path())), 300);
        damage(folder.path(), 2);
        let journal = reopen(folder.path());
        assert_eq!(length(&journal), 100);
        [150, 250, 350].into_iter().for_each(|end| advance(&journal, end));
        assert_eq!(length(&reopen(folder.path())), 350);
    }

    #[test]
    fn columns_from_before_and_after_relabelling_are_never_mixed() {
        let folder = tempfile::tempdir().unwrap();
        let journal = reopen(folder.path());
        advance(&journal, 100);
        let swap = |draws: &mut Draws| {
            draws.columns.swap(0, 1);
            true
        };
        FitSink { journal: &journal, fit: FIT }.rewrite(0, 2, &swap).unwrap();
        journal.save(SaveReason::Routine).unwrap();
        damage(folder.path(), 2);
        assert_eq!(length(&reopen(folder.path())), 100);
    }

    #[test]
    fn a_stretch_with_sound_checksums_and_the_wrong_shape_is_left_out() {
        // Each blob's column and its length in bytes.
        for shape in [[(0, 80), (2, 80)], [(0, 80), (1, 72)], [(0, 80), (1, 83)]] {
            let folder = tempfile::tempdir().unwrap();
            let journal = reopen(folder.path());
            advance(&journal, 100);
            let draws = shape
                .map(|(column, bytes)| (Item::Draws { chain: 0, column, start: 100 }, vec![0; bytes].into()));
            let state = (Item::State { chain: 0 }, journal.encode(&ChainState::with_draws(110)).unwrap());
            journal.put(FIT, draws.into_iter().chain([state])).unwrap();
            journal.save(SaveReason::Routine).unwrap();
            assert_eq!(length(&reopen(folder.path())), 100);
        }
    }

    #[test]
    fn small_parts_are_joined_across_restarts() {
        let folder = tempfile::tempdir().unwrap();
        for step in 1..=40 {
            advance(&reopen(folder.path()), 10 * step);
            assert!(parts_in(folder.path()).len() <= 16);
        }
        assert_eq!(length(&reopen(folder.path())), 400);
    }
}
