//! The fuzz target for checkpoints.

use std::fs;
use std::path::Path;

use super::part::{MAGIC, checksum};
use super::{DrawsShape, FitId, FitSink, Item, Journal, Key, Part, is_intact, recover};
use crate::engine::Sink;

/// A part with its checksums put right, so that damage reaches what lies behind them.
fn with_checksums(part: &[u8]) -> Option<Vec<u8>> {
    let (body, footer) = part.split_last_chunk::<24>()?;
    let length = u64::from_le_bytes(*footer.first_chunk()?) as usize;
    let (blobs, index) = body.split_at(body.len().checked_sub(length)?);
    let mut index = index.to_vec();
    if let Ok(mut entries) = postcard::from_bytes::<Vec<(Key, usize, usize, [u8; 8])>>(&index) {
        for (_, offset, length, sum) in &mut entries {
            *sum = blobs.get(*offset..).and_then(|rest| rest.get(..*length)).map_or(*sum, checksum);
        }
        index = postcard::to_stdvec(&entries).ok()?;
    }
    Some([blobs, &index, &(index.len() as u64).to_le_bytes(), &checksum(&index), &MAGIC].concat())
}

/// Three sound parts of any blobs. Each takes four bytes of input, which say where it goes and what it is.
fn sound_parts(input: &[u8]) -> Vec<Vec<u8>> {
    let blob = |&[place, column, start, size]: &[u8; 4]| {
        let (chain, column) = (usize::from(place >> 7), usize::from(column % 4));
        let (item, bytes) = match place >> 2 & 7 {
            0 => (Item::Record, vec![start; size.into()]),
            1 => (Item::Seal, vec![start; size.into()]),
            2 | 3 => (Item::State { chain }, [&[0, 0, 0, 0, start % 16][..], &[0; 17]].concat()),
            _ => {
                // Mostly a whole number of draws.
                let length = if size < 240 { 8 * (size % 8) } else { size - 230 };
                (Item::Draws { chain, column, start: u64::from(start % 16) }, vec![0; length.into()])
            }
        };
        Ok((Key { fit: FitId(0), item }, bytes.into()))
    };
    let part = |number: u8| {
        let mut bytes = Vec::new();
        Part::write(&mut bytes, input.as_chunks().0.iter().filter(|it| it[0] % 4 == number).map(blob))
            .unwrap();
        bytes
    };
    (0..3).map(part).collect()
}

/// Recovers from a damaged part, or from sound parts of any content. Whatever is kept must be usable.
pub fn checkpoint(input: &[u8]) {
    const WIDTH: usize = 2;
    let folder = tempfile::tempdir().unwrap();
    let parts = match input.ends_with(&MAGIC) {
        true => vec![with_checksums(input).unwrap_or(input.to_vec())],
        false => sound_parts(input),
    };
    let write = |(number, bytes): (u64, Vec<u8>)| {
        let path = folder.path().join(number.to_string());
        fs::write(&path, bytes).unwrap();
        (number, path)
    };
    let journal = Journal::new(folder.path().to_owned(), usize::MAX);
    recover(
        &journal,
        (1..).zip(parts).map(write).collect(),
        |_| Some(WIDTH),
        Path::new(""),
        Default::default(),
    );
    let keys: Vec<Key> = journal.contents().blobs.keys().copied().collect();
    for Key { fit, item } in keys {
        is_intact(&journal, fit, Some(DrawsShape { chains: 1, columns: WIDTH, draws: 2 }));
        let (Item::State { chain }, sink) = (item, FitSink { journal: &journal, fit }) else { continue };
        let draws = sink.state(chain).unwrap().unwrap().draws() as usize;
        (0..WIDTH).for_each(|column| sink.read(chain, column, &mut vec![0.0; draws]).unwrap());
        sink.rewrite(chain, WIDTH, &|draws| {
            assert!(draws.columns.iter().all(|column| column.len() == draws.len()));
            true
        })
        .unwrap();
    }
}
