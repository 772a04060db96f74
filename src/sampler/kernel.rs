//! What the driver needs from a sampler: chains that step, and whose state is plain bytes.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::math::packed::{LANES, Packed};
use crate::math::random::Rng;
use crate::math::spacing::evenly_spaced;
use crate::{Error, Result};

/// The most draws that one call of [`Chain::sample`] may append.
pub const LARGEST_BATCH: usize = 512;

/// The name of the last column of every draw: the log posterior, without Jacobians.
pub const LOG_POSTERIOR: &str = "lp__";

/// A reported quantity, such as `rate[2]`.
#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Parameter {
    /// Its column's name.
    pub name: String,
    /// Whether the model holds it constant, which exempts it from the convergence checks.
    pub fixed: bool,
}

/// Components whose labels can be permuted without changing the posterior, and that sorting by one
/// parameter may not keep apart.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Interchangeable {
    /// Each one's columns, in matching order. Labels are numbered by the mean of the first column.
    pub members: Vec<Vec<usize>>,
    /// Arrays of columns with a row and a column for each member; see [`Interchangeable::with_matrix`].
    pub matrices: Vec<Vec<Vec<usize>>>,
    /// The places in each member whose values are matched by their logs, so that a long tail decides no label.
    pub logarithmic: Vec<usize>,
    /// For multivariate normals: each one's mean, covariance by rows and weight, which then decide the labels.
    pub(crate) normals: Option<Vec<Vec<usize>>>,
    /// If set, sorting is kept unless learnt labels narrow each member's columns by this much, in the sum of their log sds.
    pub(crate) least_gain: Option<f64>,
    /// If set, sorting by the first column labels the draws well enough, unless a member is often empty.
    pub(crate) sorted_unless: Option<OftenEmpty>,
}

/// In more than this `share` of draws, some member's last column, its weight, is `below` this.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OftenEmpty {
    pub below: f64,
    pub share: f64,
}

impl Interchangeable {
    /// Components whose columns move together when their labels change.
    pub fn new(members: Vec<Vec<usize>>) -> Self {
        Self {
            members,
            matrices: Vec::new(),
            logarithmic: Vec::new(),
            normals: None,
            least_gain: None,
            sorted_unless: None,
        }
    }

    /// Adds a matrix, such as one of transitions, where `columns[a][b]` belongs to members a and b. Both its
    /// rows and its columns follow the labels. An entry helps to choose them only if it is in `members` too.
    pub fn with_matrix(mut self, columns: Vec<Vec<usize>>) -> Self {
        let size = self.members.len();
        assert!(
            columns.len() == size && columns.iter().all(|row| row.len() == size),
            "a row and column each"
        );
        self.matrices.push(columns);
        self
    }
}

/// How often one Metropolis-Hastings move was accepted after tuning.
#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Acceptance {
    /// The move or its block; empty when it is the only one.
    pub name: String,
    /// The share of its proposals.
    pub rate: f64,
}

/// Consecutive draws of one chain: a column per parameter, then [`LOG_POSTERIOR`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draws {
    /// The columns, all of one length.
    pub columns: Vec<Vec<f64>>,
}

impl Draws {
    /// No draws yet, in `width` columns with room for `capacity` each.
    pub fn new(width: usize, capacity: usize) -> Self {
        Self { columns: (0..width).map(|_| Vec::with_capacity(capacity)).collect() }
    }

    /// The number of draws.
    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, Vec::len)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// At most `most` evenly spaced draws.
    pub fn thinned(&self, most: usize) -> Self {
        let thin = |column: &Vec<f64>| evenly_spaced(column.len(), most).map(|draw| column[draw]).collect();
        Self { columns: self.columns.iter().map(thin).collect() }
    }

    /// Appends every row of a table, taking each column from the table's column in `sources`.
    pub fn append(&mut self, rows: &Packed, sources: impl IntoIterator<Item = usize>) {
        let length = self.len() + rows.rows();
        for (column, index) in self.columns.iter_mut().zip(sources) {
            column.reserve(rows.packs() * LANES);
            (0..rows.packs()).for_each(|pack| column.extend_from_slice(&rows.pack(pack)[index].0));
            column.truncate(length);
        }
    }
}

/// A sampler joined to a model. It makes chains and holds nothing that changes.
pub trait Kernel: Sync {
    /// The reported parameters, in column order.
    fn parameters(&self) -> &[Parameter];

    /// The components to relabel across chains before their draws are judged.
    fn interchangeable(&self) -> &[Interchangeable] {
        &[]
    }

    /// A new chain, at a dispersed start.
    fn start(&self, rng: &mut Rng) -> Result<Box<dyn Chain + '_>>;

    /// The chain that [`Chain::save`] described.
    fn restore(&self, state: &[u8]) -> Result<Box<dyn Chain + '_>>;
}

/// One chain. What it does next depends only on its saved state and the generator, never on the clock.
pub trait Chain: Send {
    /// Takes one bounded step of tuning, and says whether tuning is over.
    fn tune(&mut self, rng: &mut Rng) -> Result<bool>;

    /// Whether tuning is still looking for modes. Only reports of progress ask.
    fn is_searching(&self) -> bool {
        false
    }

    /// Appends between 1 and [`LARGEST_BATCH`] draws from the tuned, frozen sampler.
    fn sample(&mut self, rng: &mut Rng, draws: &mut Draws) -> Result<()>;

    /// The acceptance rate of each Metropolis-Hastings move so far.
    fn acceptance(&self) -> Vec<Acceptance> {
        Vec::new()
    }

    /// The chain's point, in its target's coordinates, if it has one. It may be ahead of the last draw.
    fn position(&self) -> Option<&[f64]> {
        None
    }

    /// Moves a tuned chain to a canonical point, and keeps its tuning. With [`Chain::position`], this lets
    /// a kernel wrap others and make moves between their steps.
    fn set_position(&mut self, _point: &[f64]) -> Result<()> {
        Err(Error::input("this sampler's chains cannot be moved"))
    }

    /// Everything that the next step needs.
    fn save(&self) -> Vec<u8>;
}

/// A chain's state as bytes.
pub(crate) fn encode(state: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(state).expect("chain states are plain data")
}

/// The state that [`encode`] wrote.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| {
        Error::input("a saved chain does not belong to this sampler").with_help("start afresh with --force")
    })
}
