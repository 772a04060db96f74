//! Data from a model: parameters that are not fixed come from the prior, once for each data set.

use std::path::Path;

use arrow_array::RecordBatch;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

use crate::config::{COMPONENTS, Config, Settings, asks_for_auto};
use crate::data::{self, Column, Domain, Request, Rows};
use crate::math::random::{self, Rng};
use crate::model::{Kind, PriorModel, RowModel, Scorer};
use crate::report::tables::{batch, numbers};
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

    /// The config's settings, unless it is a sweep.
    fn settings(&self) -> Result<Settings> {
        let mut table = self.config.table.clone();
        if table.remove("sweep").is_some_and(|sweep| sweep.as_table().is_none_or(|keys| !keys.is_empty())) {
            return Err(Error::input("data come from one model, not from a sweep")
                .for_key("sweep")
                .with_help("give each swept key one value with --set"));
        }
        if asks_for_auto(&table) {
            return Err(Error::input("data come from one number of components, not from \"auto\"")
                .for_key(COMPONENTS)
                .with_help("give it with --set model.components=K"));
        }
        let settings = Settings::from_table(table)?;
        settings.sampler.check().map(|()| settings)
    }

    fn simulate(&self, out: Destination) -> Result<Vec<String>> {
        let settings = self.settings()?;
        let refusal = || Error::input("simulate makes data from mixtures only").for_key("model.kind");
        if settings.model.kind != Kind::Mixture {
            return Err(refusal());
        }
        let columns = settings.request()?.columns;
        let names: Vec<String> =
            columns.iter().map(|column| column.name.clone().unwrap_or("value".into())).collect();
        let PriorModel { model, unscaled } = settings.model.without_data(&names)?.ok_or_else(refusal)?;
        let path = settings.data.path.as_ref().map(|path| self.config.resolve(path));
        let file = RowFile::new(
            out,
            &path.iter().chain([&self.config.file]).map(AsRef::as_ref).collect::<Vec<_>>(),
        )?;

        let scale = scale_of_defaults(&settings, path.as_deref(), &unscaled)?;
        let scaled = scale.as_ref().map(|(rows, _)| settings.model.build(rows, &names)).transpose()?;
        let model = scaled
            .as_ref()
            .map_or(model.row_model(), |scaled| scaled.posterior().row_model())
            .ok_or_else(refusal)?;
        let sizes =
            model.shape().size.map(|at| Sizes::read(&settings, path.as_deref(), &columns[at])).transpose()?;

        let generator = &Generator { model, columns: &columns, names: &names, sizes };
        let key = blake3::derive_key("gibbous simulated data", &settings.sampler.plan(&[]).key);
        let data_set = |replicate: u32| {
            let mut rng = random::stream(key, replicate.into());
            let (parameters, scorer) = model.at_prior_draw(&mut rng);
            let truth = Truth { replicate: self.replicates.map(|_| replicate), parameters, scorer };
            let lengths =
                (0..self.rows).step_by(BATCH_ROWS as usize).map(|start| BATCH_ROWS.min(self.rows - start));
            lengths.map(move |length| generator.batch(&truth, length as usize, &mut rng))
        };
        file.write((1..=self.replicates.unwrap_or(1)).flat_map(data_set))?;
        Ok(scale.into_iter().map(|(_, note)| note).collect())
    }
}

/// What every data set shares.
struct Generator<'a> {
    model: &'a dyn RowModel,
    columns: &'a [Column],
    names: &'a [String],
    sizes: Option<Sizes>,
}

/// One data set's number, if they are numbered, and its parameters.
struct Truth<'a> {
    replicate: Option<u32>,
    parameters: Vec<f64>,
    scorer: Box<dyn Scorer + 'a>,
}

impl Generator<'_> {
    fn batch(&self, truth: &Truth, length: usize, rng: &mut Rng) -> Result<RecordBatch> {
        let (shape, width) = (self.model.shape(), self.columns.len());
        let largest = if shape.counts { LARGEST_COUNT } else { f64::MAX };
        let (mut values, mut components) = (vec![0.0; length * width], Vec::with_capacity(length));
        for row in values.chunks_mut(width) {
            self.sizes.iter().zip(shape.size).for_each(|(sizes, at)| row[at] = sizes.draw(rng));
            components.push(self.model.label(truth.scorer.simulate(0, row, rng)) as f64);
            if !row[..shape.values].iter().all(|value| value.abs() <= largest) {
                return Err(Error::input("the model gives values that are too large to hold")
                    .for_key("model")
                    .with_help("narrow the priors, or fix the parameters under [model.fixed]"));
            }
        }
        let constant = |domain, value| numbers(domain, std::iter::repeat_n(value, length));
        let number =
            truth.replicate.map(|number| ("replicate".to_owned(), constant(Domain::Count, number.into())));
        let component = ("component".to_owned(), numbers(Domain::Count, components.into_iter()));
        let drawn =
            self.model.parameters().iter().zip(&truth.parameters).filter(|(parameter, _)| !parameter.fixed);
        let drawn = drawn.map(|(parameter, &value)| (parameter.name.clone(), constant(Domain::Real, value)));
        let (mut added, truths): (Vec<_>, Vec<_>) =
            number.into_iter().chain([component]).chain(drawn).unzip();
        rename_clashes(&mut added, "_true", |name| self.names.iter().any(|taken| taken == name));
        let mut table: Vec<_> = added.into_iter().zip(truths).collect();
        let observed = self.names.iter().zip(self.columns).enumerate().map(|(at, (name, column))| {
            (name.clone(), numbers(column.domain, values.iter().copied().skip(at).step_by(width)))
        });
        let place = usize::from(truth.replicate.is_some());
        table.splice(place..place, observed);
        batch(table)
    }
}

/// The rows at `path` and a note that says so, if the default priors of `unscaled` parameters need them.
fn scale_of_defaults(
    settings: &Settings,
    path: Option<&Path>,
    unscaled: &[String],
) -> Result<Option<(Rows, String)>> {
    if unscaled.is_empty() {
        return Ok(None);
    }
    let names = listed(unscaled.iter().map(|name| format!("`{name}`")), 4);
    let Some(path) = path.filter(|path| path.exists()) else {
        let lack =
            path.map_or("the config names none".to_owned(), |path| format!("there is no {}", path.display()));
        let message = format!(
            "there is no prior to draw {names} from: the default is scaled to a data file, and {lack}"
        );
        return Err(Error::input(message).for_key("model").with_help(
            "write the prior out in full under [model.prior], give values under [model.fixed], or set data.path",
        ));
    };
    let note = format!("drew {names} from the default prior, scaled to {}", path.display());
    Ok(Some((all_rows(settings, path, settings.request()?)?, note)))
}

/// The requested rows of every group together.
fn all_rows(settings: &Settings, path: &Path, request: Request) -> Result<Rows> {
    let request = Request { by: Vec::new(), ..request };
    Ok(data::read(path, &settings.data.read_options(), &request)?.groups.swap_remove(0).rows)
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
