//! The run folder: work in progress, the final files, and the state that lets a run be extended.

mod checkpoint;
mod contents;
mod draws_file;
mod draws_reader;
mod folder;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod index_column;
mod journal;
mod key;
mod listing;
mod lock;
mod part;
mod recovery;
mod row_file;
mod seal;
mod sink;
mod staging;
mod table;
mod user_files;

pub(crate) use checkpoint::{Occasion, discard, parts_in};
pub(crate) use draws_file::{FitDraws, INDEX_COLUMNS, MOST_DRAWS, holds_draws, import_draws, write_draws};
pub(crate) use draws_reader::DrawsReader;
pub(crate) use folder::{
    COMPARISON, DRAWS, FITS, FITTED_COUNTS, Folder, MEMBERSHIP, OUTLINE, REPORT, RUN, STATE, SUMMARY,
};
pub(crate) use journal::Journal;
pub(crate) use key::{FitId, Item, Key};
pub(crate) use listing::files_in;
pub(crate) use lock::{HEARTBEAT, Lock};
pub(crate) use part::Part;
pub use row_file::Destination;
pub(crate) use row_file::{RowFile, RowFormat};
pub(crate) use seal::Shape;
pub(crate) use sink::FitSink;
pub(crate) use staging::{Staging, create_folder, sync_folder};
pub use table::Table;
pub use user_files::Existing;
pub(crate) use user_files::UserFiles;

/// The version of a run folder's layout, as `run.json` states it.
pub const FORMAT_VERSION: u64 = 1;
