//! The one driver: seeds, warm-up, thinning, stopping and progress, for any kernel.

mod cause;
mod driver;
mod outcome;
mod plan;
mod progress;
mod relabel;
mod segment;
mod sink;
mod stall;
#[cfg(test)]
mod tests;
mod warmup;

pub use cause::Cause;
pub use driver::Driver;
pub(crate) use outcome::{BYTES_PER_DRAW, column_by_column};
pub use outcome::{Camp, Disagreement, Outcome};
pub use plan::{Length, Plan};
pub use progress::{Activity, Snapshot, Unit};
pub(crate) use relabel::Labels;
pub use segment::ChainState;
pub use sink::{MemorySink, Sink, sample_draws};
pub use stall::Stall;
