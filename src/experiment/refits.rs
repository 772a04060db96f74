//! The evidence under other priors, as a sweep's top folder keeps it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::analysis::Evidence;
use crate::store::{FitId, Folder, Item, Key, Part, STATE};

/// The evidence from short runs, by fit and by position in [`WIDTHS`](super::record::WIDTHS).
#[derive(Default)]
pub(super) struct Refits(pub BTreeMap<(FitId, usize), Option<Evidence>>);

impl Refits {
    /// Those that a sweep's top folder holds. If they are missing or damaged they are made again.
    pub fn read(folder: &Folder) -> Self {
        let read = || {
            let (part, index) = Part::open(&folder.file(STATE)).ok()?;
            postcard::from_bytes(&part.read(index.first()?.1).ok()?).ok()
        };
        read().map_or_else(Self::default, Self)
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let bytes = postcard::to_stdvec(&self.0).map_err(io::Error::other)?;
        Part::write(out, [Ok((Key { fit: FitId(0), item: Item::Record }, bytes.into()))].into_iter())
    }
}
