//! The run folder: work in progress, the final files, and the state that lets a run be extended.

mod checkpoint;
mod contents;
mod draws_file;
mod draws_reader;
mod folder;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod journal;
mod key;
mod listing;
mod lock;
mod manifest;
mod part;
mod part_reader;
mod recovery;
mod row_file;
mod run_columns;
mod seal;
mod sink;
mod staging;
mod syncing;
mod table;
mod user_files;
mod versions;

pub(crate) use checkpoint::{SaveReason, discard, parts_in};
pub(crate) use draws_file::{FitDraws, INDEX_COLUMNS, MOST_DRAWS, write_draws};
pub(crate) use draws_reader::{DrawsReader, holds_draws, import_draws};
pub(crate) use folder::{
    COMPARISON, DRAWS, FITS, FITTED_COUNTS, Folder, MEMBERSHIP, OUTLINE, REPORT, RUN, STATE, SUMMARY,
};
pub(crate) use journal::Journal;
pub(crate) use key::{FitId, Item, Key};
pub(crate) use listing::files_in;
pub(crate) use lock::{HEARTBEAT, Lock};
pub(crate) use manifest::{Combination, FORMAT_VERSION, Manifest, Seconds};
pub(crate) use part::Part;
pub(crate) use part_reader::{PartReader, read_sole_value, write_sole_value};
pub(crate) use recovery::recover;
pub use row_file::Destination;
pub(crate) use row_file::{RowFile, RowFormat};
pub(crate) use seal::{DrawsShape, is_intact, seal_fit};
pub(crate) use sink::FitSink;
pub(crate) use staging::{Staging, create_folder, folder_of, replace_file};
pub(crate) use syncing::sync_folders;
pub use table::Table;
pub(crate) use table::rename_clashes;
pub use user_files::Existing;
pub(crate) use user_files::UserFiles;
pub(crate) use versions::{Versioned, decode, decode_body, encode, unless_damaged};
