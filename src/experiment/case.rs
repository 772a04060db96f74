//! One variant of a config, checked against its data.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::columns::label_columns;
use super::config::Config;
use super::identity::{Identity, data_hash};
use super::record::Held;
use super::settings::Settings;
use super::sweep::Variant;
use crate::data::{self, Group, ReadOptions, Request, Role, Rows, Table};
use crate::engine::Plan;
use crate::model::Model;
use crate::sampler::{LOG_POSTERIOR, Parameter};
use crate::store::{FitDraws, FitId, Folder};
use crate::{Error, Result};

/// The tables read so far with their hashes, so that a sweep reads each file once.
pub(super) type Tables = HashMap<String, Arc<(Table, String)>>;

/// One combination of a sweep's values, or the whole run if nothing is swept. It has a fit for each group.
pub struct Case {
    pub(super) variant: Variant,
    /// With defaults written out, except those that differ between groups.
    pub(super) settings: Settings,
    pub(super) identity: Identity,
    pub(super) folder: Folder,
    pub(super) held: Held,
    /// The names of the `by` columns in results.
    pub(super) by: Vec<String>,
    /// One for each group.
    pub(super) fit_ids: Vec<FitId>,
    /// Whether its fits are compared with those of other k.
    pub(super) compared: bool,
    path: PathBuf,
    table: Arc<(Table, String)>,
    roles: Vec<Role>,
    title: String,
    priors: Vec<String>,
    priors_of: Option<usize>,
    parameters: Vec<Parameter>,
    /// How many of the first parameters each belong to a row.
    row_parameters: usize,
}

impl Case {
    /// Reads the data and checks that the model can be built. The plan gives the case its folder and ids.
    pub(super) fn new(
        config: &Config,
        variant: Variant,
        mut settings: Settings,
        tables: &mut Tables,
    ) -> Result<Self> {
        let request = settings.request()?;
        let path = settings.data.path.as_ref().map(|path| config.resolve(path));
        let options = settings.data.read_options();
        let key = format!("{:?}", (&path, &options, &request));
        if !tables.contains_key(&key) {
            let table = read(path.as_deref(), &options, &request)?;
            let hash = data_hash(&table);
            tables.insert(key.clone(), Arc::new((table, hash)));
        }
        let table = Arc::clone(&tables[&key]);
        let Table { groups, description } = &table.0;

        // One group that works shows that the config is sound. The others' faults go in their results.
        // It is the one with the most parameters, since they all share the columns of its draws.
        let row_parameters = |group: usize| settings.model.row_parameters(&groups[group].rows);
        let mut order: Vec<usize> = (0..groups.len()).collect();
        order.sort_by_key(|&group| Reverse(row_parameters(group)));
        let build =
            |group: usize| Ok((group, settings.model.build(&groups[group].rows, &description.columns)?));
        let mut models = order.into_iter().map(build);
        let first = models.next().unwrap_or_else(|| Err(Error::input("the data have no rows")));
        let (sound, model) = first.or_else(|error| models.find_map(Result::ok).ok_or(error))?;
        let row_parameters = row_parameters(sound);
        let parameters = model.kernel(settings.sampler.moves())?.parameters().to_vec();
        let priors_of = (groups.len() > 1 && *model.resolved() != settings.model).then_some(sound);
        if priors_of.is_none() {
            settings.model = model.resolved().clone();
        }
        let identity = Identity::new(&settings, &table.1);
        let roles = request.columns.iter().map(|column| column.role).collect();
        let by = label_columns(&description.by, &parameters);
        let (title, priors, held, folder) =
            (model.title(), model.priors(), Held::default(), Folder::default());
        Ok(Self {
            variant,
            settings,
            identity,
            folder,
            held,
            by,
            fit_ids: Vec::new(),
            compared: false,
            path: path.unwrap_or_default(),
            table,
            roles,
            title,
            priors,
            priors_of,
            parameters,
            row_parameters,
        })
    }

    /// Its swept keys and their values, such as `components=2`. Empty if nothing is swept.
    pub fn name(&self) -> &str {
        &self.variant.name
    }

    /// The data file. It is empty if the model needs none.
    pub fn data_path(&self) -> &Path {
        &self.path
    }

    /// The data.
    pub fn data(&self) -> &Table {
        &self.table.0
    }

    /// The model's data columns, each with its role, such as `value` or `exposure`.
    pub fn columns(&self) -> impl Iterator<Item = (Role, &str)> + Clone {
        self.roles.iter().copied().zip(self.data().description.columns.iter().map(String::as_str))
    }

    pub(super) fn data_hash(&self) -> &str {
        &self.table.1
    }

    /// The model in a few words.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The priors, a line each, and the group that they are for if defaults may differ between groups.
    pub fn priors(&self) -> (&[String], Option<usize>) {
        (&self.priors, self.priors_of)
    }

    /// The reported parameters. If each row has one, a group lacks those beyond its last row.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The reported parameters, with those that all rows share before those of single rows. Groups have
    /// rows of their own, so those are then left out.
    pub(super) fn comparable_parameters(&self) -> impl Iterator<Item = &Parameter> {
        let (of_rows, shared) = self.parameters.split_at(self.row_parameters);
        shared.iter().chain(if self.by.is_empty() { of_rows } else { &[] })
    }

    /// The positions of the parameters that a group lacks.
    fn absent(&self, group: usize) -> Range<usize> {
        let own = self.settings.model.row_parameters(&self.data().groups[group].rows);
        own.min(self.row_parameters)..self.row_parameters
    }

    /// The parameters of one group's fit.
    pub(super) fn parameters_of(&self, group: usize) -> impl Iterator<Item = &Parameter> + Clone {
        let absent = self.absent(group);
        self.parameters[..absent.start].iter().chain(&self.parameters[absent.end..])
    }

    /// The columns of one group's draws: its parameters and the log posterior.
    pub(super) fn width(&self, group: usize) -> usize {
        self.parameters.len() - self.absent(group).len() + 1
    }

    /// The chains of one group's fit.
    pub fn plan(&self, group: usize) -> Plan {
        self.settings.sampler.plan(&self.data().groups[group].labels)
    }

    /// The case's name and a group's labels, such as `components=2, gene=TP53`.
    pub fn fit_name(&self, group: usize) -> String {
        let labels =
            self.by.iter().zip(&self.data().groups[group].labels).map(|(by, label)| format!("{by}={label}"));
        let case = Some(self.name().to_owned()).filter(|name| !name.is_empty());
        case.into_iter().chain(labels).collect::<Vec<_>>().join(", ")
    }

    /// The size of one draw from every chain of every group in `draws.parquet`, if that file is wanted.
    pub fn bytes_per_draw(&self) -> f64 {
        let columns: usize = (0..self.data().groups.len()).map(|group| self.width(group)).sum();
        let floats = (self.settings.sampler.chains * columns) as f64;
        if self.settings.output.draws { floats * size_of::<f64>() as f64 } else { 0.0 }
    }

    pub(super) fn model(&self, group: &Group) -> Result<Model> {
        self.settings.model.build(&group.rows, &self.data().description.columns)
    }

    /// The float columns of `draws.parquet`.
    pub(super) fn variables(&self) -> Vec<&str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str()).chain([LOG_POSTERIOR]).collect()
    }

    /// The rows of `draws.parquet`, given each group's draws per chain.
    pub(super) fn layout(&self, draws: impl Iterator<Item = u64>) -> Vec<FitDraws<'_>> {
        let chains = self.settings.sampler.chains;
        let fits = self.data().groups.iter().zip(&self.fit_ids).zip(draws).enumerate();
        fits.map(|(index, ((group, &id), draws))| FitDraws {
            id,
            labels: &group.labels,
            chains,
            draws,
            absent: self.absent(index),
        })
        .collect()
    }
}

/// The requested data. A model that reads no column gets one group without rows.
fn read(path: Option<&Path>, options: &ReadOptions, request: &Request) -> Result<Table> {
    let mistake = |message: &str, help: &str| Err(Error::input(message).for_key("data").with_help(help));
    match (path, request.columns.is_empty()) {
        (Some(path), false) => data::read(path, options, request)
            .map_err(|error| if error.key().is_some() { error } else { error.for_key("data.path") }),
        (None, false) => mistake("the config names no data file", "add path = \"FILE\" under [data]"),
        (None, true) if request.by.is_empty() && request.frequency.is_none() => {
            let groups = vec![Group { labels: Vec::new(), rows: Rows::default() }];
            Ok(Table { groups, description: Default::default() })
        }
        _ => mistake("the model reads no data", "add model.log_likelihood, or remove [data]"),
    }
}
