//! Data from a model: parameters that are not fixed come from the prior, once for each data set.

use std::path::Path;

use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

use crate::config::{Config, Settings};
use crate::data::{self, Column, Domain, Request, Role, Rows};
use crate::math::packed::{Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::model::mixture::family;
use crate::model::{Kind, Model, Spec};
use crate::report::tables::{batch, numbers};
use crate::sampler::{Draws, Target};
use crate::store::{Destination, RowFile, rename_clashes};
use crate::wording::listed;
use crate::{Error, Result};

const BATCH_ROWS: u32 = 1 << 13;
/// Larger whole numbers are not exact as floats.
const LARGEST_COUNT: f64 = (1u64 << 53) as f64;

/// A request for simulated data.
pub struct Simulation<'a> {
    /// The model, the columns' names and the seed.
    pub config: &'a Config,
    /// The rows in each data set.
    pub rows: u32,
    /// The number of data sets, if they are to be numbered.
    pub replicates: Option<u32>,
}

/// The exposures or trials in a data file, to be drawn in proportion to their frequencies.
struct Sizes(Vec<f64>, WeightedIndex<f64>);

impl Simulation<'_> {
    /// Writes the values, each row's true component and the drawn parameters. Returns notes for the user.
    pub fn write(&self, out: Destination) -> Result<Vec<String>> {
        self.simulate(out).map_err(|error| self.config.locate(error, &[]))
    }

    fn simulate(&self, out: Destination) -> Result<Vec<String>> {
        if self
            .config
            .table
            .get("sweep")
            .is_some_and(|sweep| sweep.as_table().is_none_or(|keys| !keys.is_empty()))
        {
            return Err(Error::input("data come from one model, not from a sweep")
                .for_key("sweep")
                .with_help("give each swept key one value with --set"));
        }
        let mut table = self.config.table.clone();
        table.remove("sweep");
        let settings = Settings::from_table(table)?;
        settings.sampler.check()?;
        if settings.model.kind != Kind::Mixture {
            return Err(Error::input("simulate makes data from mixtures only").for_key("model.kind"));
        }
        let path = settings.data.path.as_ref().map(|path| self.config.resolve(path));
        let file = RowFile::new(
            out,
            &path.iter().chain([&self.config.file]).map(AsRef::as_ref).collect::<Vec<_>>(),
        )?;
        let columns = settings.request()?.columns;
        let names: Vec<String> =
            columns.iter().map(|column| column.name.clone().unwrap_or("value".into())).collect();
        let (model, note) = model(&settings, path.as_deref(), &columns, &names)?;
        let size_column = columns.iter().find(|column| column.role != Role::Value);
        let sizes = size_column.map(|column| Sizes::read(&settings, path.as_deref(), column)).transpose()?;

        let (mixture, key) = (model.mixture()?, settings.sampler.plan(&[]).key);
        let key = blake3::derive_key("gibbous simulated data", &key);
        let (columns, names, sizes) = (&columns, &names, &sizes);
        let data_set = |replicate: u32| {
            let mut rng = random::stream(key, replicate.into());
            let point = Packed::from_rows(mixture.dimension(), [mixture.prior_point(&mut rng)]);
            let (scorer, mut truth) = (mixture.scorer(&point), Draws::new(mixture.parameters().len() + 1, 1));
            mixture.report(&point, &[Lanes::ZERO], &mut truth);
            (0..self.rows).step_by(BATCH_ROWS as usize).map(move |start| {
                let length = BATCH_ROWS.min(self.rows - start) as usize;
                let (mut values, mut components) =
                    (vec![0.0; length * columns.len()], Vec::with_capacity(length));
                for row in values.chunks_mut(columns.len()) {
                    sizes.iter().for_each(|sizes| row[columns.len() - 1] = sizes.draw(&mut rng));
                    let slot = scorer.simulate(0, row, &mut rng);
                    components.push(if slot < mixture.components() { slot as f64 + 1.0 } else { 0.0 });
                }
                let largest = if mixture.counts() { LARGEST_COUNT } else { f64::MAX };
                if !values
                    .chunks(columns.len())
                    .flat_map(|row| row.iter().zip(columns))
                    .all(|(value, column)| column.role != Role::Value || value.abs() <= largest)
                {
                    return Err(Error::input("the model gives values that are too large to hold")
                        .for_key("model")
                        .with_help("narrow the priors, or fix the parameters under [model.fixed]"));
                }
                let constant = |domain, value| numbers(domain, std::iter::repeat_n(value, length));
                let number = self
                    .replicates
                    .map(|_| ("replicate".to_owned(), constant(Domain::Count, replicate.into())));
                let drawn =
                    mixture.parameters().iter().zip(&truth.columns).filter(|(parameter, _)| !parameter.fixed);
                let drawn =
                    drawn.map(|(parameter, draw)| (parameter.name.clone(), constant(Domain::Real, draw[0])));
                let component = ("component".to_owned(), numbers(Domain::Count, components.into_iter()));
                let (mut added, truths): (Vec<_>, Vec<_>) =
                    number.into_iter().chain([component]).chain(drawn).unzip();
                rename_clashes(&mut added, "_true", |name| names.iter().any(|taken| taken == name));
                let mut table: Vec<_> = added.into_iter().zip(truths).collect();
                let observed = names.iter().zip(columns).enumerate().map(|(at, (name, column))| {
                    (
                        name.clone(),
                        numbers(column.domain, values.iter().copied().skip(at).step_by(columns.len())),
                    )
                });
                let place = usize::from(self.replicates.is_some());
                table.splice(place..place, observed);
                batch(table)
            })
        };
        file.write((1..=self.replicates.unwrap_or(1)).flat_map(data_set))?;
        Ok(Vec::from_iter(note))
    }
}

/// The model, and a note if its default priors had to be scaled to the data at `path`.
fn model(
    settings: &Settings,
    path: Option<&Path>,
    columns: &[Column],
    names: &[String],
) -> Result<(Model, Option<String>)> {
    let (model, scaled) = model_without_data(&settings.model, columns, names)?;
    if scaled.is_empty() {
        return Ok((model, None));
    }
    let scaled = listed(scaled, 4);
    let Some(path) = path.filter(|path| path.exists()) else {
        let lack =
            path.map_or("the config names none".to_owned(), |path| format!("there is no {}", path.display()));
        let message = format!(
            "there is no prior to draw {scaled} from: the default is scaled to a data file, and {lack}"
        );
        return Err(Error::input(message).for_key("model").with_help(
            "write the prior out in full under [model.prior], give values under [model.fixed], or set data.path",
        ));
    };
    let rows = all_rows(settings, path, settings.request()?)?;
    let note = format!("drew {scaled} from the default prior, scaled to {}", path.display());
    Ok((settings.model.build(&rows, names)?, Some(note)))
}

/// The requested rows of every group together.
fn all_rows(settings: &Settings, path: &Path, request: Request) -> Result<Rows> {
    let request = Request { by: Vec::new(), ..request };
    Ok(data::read(path, &settings.data.read_options(), &request)?.groups.swap_remove(0).rows)
}

/// The model on made-up rows, and the names of the priors that change when those rows do.
fn model_without_data(spec: &Spec, columns: &[Column], names: &[String]) -> Result<(Model, Vec<String>)> {
    let bounded = family::find(&spec.family)?.bounded;
    let build = |scale: f64| {
        let rng = &mut random::stream([0; 32], 0);
        let mut made_up = |column: &Column, row: usize| match column.domain {
            _ if column.role != Role::Value => 1.0,
            _ if bounded => (row % 2) as f64,
            Domain::Real => scale * (random::normal(rng) + scale - 1.0),
            Domain::Count | Domain::NonNegative => scale * (row + 1) as f64,
        };
        let values =
            columns.iter().map(|column| (0..4 * columns.len()).map(|row| made_up(column, row)).collect());
        spec.build(&Rows::collapsed(values.collect(), None), names)
    };
    let (model, other) = (build(1.0)?, build(3.0)?);
    let priors = model.priors().into_iter().zip(other.priors()).filter(|(a, b)| a != b);
    let scaled: Vec<_> =
        priors.map(|(line, _)| format!("`{}`", line.split([' ', '[']).next().unwrap_or_default())).collect();
    Ok((model, scaled))
}

impl Sizes {
    fn read(settings: &Settings, path: Option<&Path>, column: &Column) -> Result<Self> {
        let role = column.role;
        let path = path.ok_or_else(|| {
            Error::input(format!("each row's {role} is drawn from a data file, but the config names none"))
                .for_key(format!("data.{role}"))
                .with_help(format!("add path = \"FILE\" under [data]; the file needs only the {role} column"))
        })?;
        let frequency = settings.request()?.frequency;
        let request =
            Request { columns: vec![column.clone()], frequency, collapse: true, ..Request::default() };
        let Rows { mut columns, frequency } = all_rows(settings, path, request)?;
        let index = WeightedIndex::new(frequency)
            .map_err(|cause| Error::input(cause.to_string()).at(path, None, None))?;
        Ok(Self(columns.swap_remove(0), index))
    }

    fn draw(&self, rng: &mut Rng) -> f64 {
        self.0[self.1.sample(rng)]
    }
}
