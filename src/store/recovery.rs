//! Rebuilds a journal from the parts that earlier processes left, using only what is sound.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::journal::{Blob, FitId, Item, Journal, Key};
use super::part::Part;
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

impl Copies {
    /// The furthest state whose draws are all there, with those draws.
    fn best(&self, state_key: Key, width: usize) -> Option<Vec<(Key, Blob)>> {
        // Work that was done twice was cut at different draws, so stretches must meet end to start.
        let mut ending_at = BTreeMap::new();
        for (&(start, _), columns) in self.stretches.iter().filter(|(_, columns)| columns.len() == width) {
            let length = (columns[0].1.length() / size_of::<f64>()) as u64;
            if length > 0 && (start == 0 || ending_at.contains_key(&start)) {
                ending_at.insert(start + length, (start, columns));
            }
        }
        let states = self.states.iter().filter_map(|blob| {
            let state: ChainState = postcard::from_bytes(&blob.clone().load().ok()?).ok()?;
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

impl Journal {
    /// Adds what the numbered `parts` hold for each fit that has a `width`, and writes later parts
    /// to `folder`, the first of them after `preface`. What the journal holds already needs no saving.
    pub fn resume(
        &self,
        mut parts: Vec<(u64, PathBuf)>,
        width: impl Fn(FitId) -> Option<usize> + Sync,
        folder: &Path,
        preface: (PathBuf, Vec<u8>),
    ) {
        parts.sort();
        let opened: Vec<_> = parts.par_iter().filter_map(|(_, path)| Part::open(path).ok()).collect();
        let sound = opened.par_iter().map(|(part, index)| {
            let sound =
                index.par_iter().filter(|(key, at)| width(key.fit).is_some() && part.read(*at).is_ok());
            sound.map(|(key, extent)| (*key, Blob::stored(part.clone(), *extent))).collect()
        });
        let sound: Vec<Vec<_>> = sound.collect();

        let mut shelf = self.shelf();
        shelf.parts = opened.into_iter().map(|(part, _)| part).filter(|part| part.lies_in(folder)).collect();
        shelf.number = parts.last().map_or(0, |(number, _)| *number);
        (shelf.folder, shelf.preface) = (folder.to_owned(), Some(preface));

        let mut contents = self.contents();
        let own = contents.take_all();
        let mut chains = BTreeMap::<(FitId, usize), Copies>::new();
        for (source, blobs) in [own].into_iter().chain(sound).enumerate() {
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
            let best =
                width(fit).and_then(|width| copies.best(Key { fit, item: Item::State { chain } }, width));
            best.into_iter().flatten().for_each(|(key, blob)| contents.insert(key, blob));
        }
        contents.mark_saved();
    }
}
