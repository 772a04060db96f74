//! From a config to a run folder: planning, resuming, sampling and publishing, and a folder's status.

mod case_folder;
mod earlier_cases;
mod earlier_defaults;
mod experiment;
mod fingerprint;
mod identity;
mod open_case;
mod options;
mod plan;
mod publish;
mod resources;
mod resume;
mod session;
mod shard;
mod status;
#[cfg(test)]
mod stored_layouts;
mod task;
mod work_order;

pub(crate) use case_folder::CaseFolder;
pub use experiment::Experiment;
pub(crate) use experiment::OnFit;
pub(crate) use identity::refuse_build;
pub use options::Options;
pub(crate) use plan::RunPlan;
pub(crate) use resources::available_memory;
pub(crate) use resume::{check_order, continuation, open_session};
pub(crate) use shard::Shard;
pub(crate) use status::{FolderStatus, Tally, Work, WorkState};
pub(crate) use work_order::WorkOrder;
