//! One variant of a config, checked against its data.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::columns::label_columns;
use super::dataset::{Dataset, Datasets};
use crate::config::{Config, Settings, Variant};
use crate::data::{Role, Table};
use crate::engine::{Outcome, Plan};
use crate::fit::{Finished, Problem, Weighing};
use crate::model::RowShape;
use crate::sampler::{LOG_POSTERIOR, Parameter};
use crate::store::FitId;
use crate::{Error, Result};

/// How a case's k is compared with others.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Comparison {
    None,
    /// By the evidence of its own fits.
    Sweep,
    /// By a weighing, before any fit is made.
    Auto,
}

/// One combination of a sweep's values, or the whole run if nothing is swept. It has a fit for each group.
pub(crate) struct Case {
    pub variant: Variant,
    /// With defaults written out, except those that differ between groups.
    pub settings: Settings,
    /// The names of the `by` columns in results.
    pub by: Vec<String>,
    pub comparison: Comparison,
    /// For each group, the weighing that chose this k for it, and that weighing's id. Empty unless k was left open.
    pub weighings: Vec<(FitId, Weighing)>,
    /// Whether its rows come from components.
    pub has_memberships: bool,
    /// Which numbers of a row are which, if its rows are taken to be independent draws from components.
    shape: Option<RowShape>,
    path: PathBuf,
    /// The groups that it fits.
    dataset: Arc<Dataset>,
    /// All that was read, with any groups that chose another k.
    whole: Arc<Dataset>,
    roles: Vec<Role>,
    title: String,
    priors: Vec<String>,
    /// The name of the fit that `priors` are for, if defaults may differ between groups.
    priors_of: Option<String>,
    parameters: Vec<Parameter>,
    /// The keys of `[model.prior]` that defaults filled.
    default_priors: Vec<String>,
    /// How many of the first parameters each belong to a row.
    row_parameters: usize,
    /// The positions of the parameters that each group lacks, if its data choose its terms.
    lacking: Vec<Range<usize>>,
}

impl Case {
    /// Reads the data and checks that the model can be built.
    pub fn new(
        config: &Config,
        variant: Variant,
        settings: Settings,
        comparison: Comparison,
        datasets: &mut Datasets,
    ) -> Result<Self> {
        let request = settings.request()?;
        let path = settings.data.path.as_ref().map(|path| config.resolve(path));
        let dataset = datasets.read(path.as_deref(), &settings.data.read_options(), &request)?;
        Self::of_dataset(variant, settings, comparison, path.unwrap_or_default(), dataset)
    }

    /// Another variant of the model for the same data.
    pub fn remade(&self, variant: Variant, settings: Settings) -> Result<Self> {
        Self::of_dataset(variant, settings, self.comparison, self.path.clone(), self.whole.clone())
    }

    fn of_dataset(
        variant: Variant,
        mut settings: Settings,
        comparison: Comparison,
        path: PathBuf,
        dataset: Arc<Dataset>,
    ) -> Result<Self> {
        let (request, Table { groups, description }) = (settings.request()?, &dataset.table);

        // One group that works shows that the config is sound. The others' faults go in their results.
        // The group with the most parameters is tried first, since its columns must cover every group's.
        let row_parameters = |group: usize| settings.model.row_parameters(&groups[group].rows);
        let mut order: Vec<usize> = (0..groups.len()).collect();
        order.sort_by_key(|&group| Reverse(row_parameters(group)));
        let build =
            |group: usize| Ok((group, settings.model.build(&groups[group].rows, &description.columns)?));
        let mut models = order.into_iter().map(build);
        let first = models.next().unwrap_or_else(|| Err(Error::input("the data have no rows")));
        let (sound, model) = first.or_else(|error| models.find_map(Result::ok).ok_or(error))?;
        let row_parameters = row_parameters(sound);
        let mut parameters = model.kernel(settings.sampler.moves())?.parameters().to_vec();
        let lacking = settings.model.unite_columns(&mut parameters, groups);
        let default_priors =
            model.resolved().prior.keys().filter(|name| !settings.model.prior.contains_key(*name));
        let default_priors = default_priors.cloned().collect();
        let priors_of = (groups.len() > 1 && *model.resolved() != settings.model).then_some(sound);
        if priors_of.is_none() {
            settings.model = model.resolved().clone();
        }
        let case = Self {
            variant,
            settings,
            by: label_columns(&description.by, &parameters),
            comparison,
            weighings: Vec::new(),
            has_memberships: model.posterior().row_model().is_some(),
            shape: model.posterior().row_model().map(|model| model.shape()),
            path,
            whole: dataset.clone(),
            dataset,
            roles: request.columns.iter().map(|column| column.role).collect(),
            title: model.title(),
            priors: model.priors(),
            priors_of: None,
            default_priors,
            parameters,
            row_parameters,
            lacking,
        };
        Ok(Self { priors_of: priors_of.map(|group| case.fit_name(group)), ..case })
    }

    /// The same case, described as one whose k is yet to be chosen.
    pub fn with_open_k(self) -> Self {
        Self { title: format!("{} mixture, with k to be chosen", self.settings.model.family), ..self }
    }

    /// The same case for only those groups whose `weighings` chose its k.
    pub fn for_weighed(mut self, weighings: Vec<(FitId, Weighing)>) -> Self {
        if weighings.len() < self.whole.table.groups.len() {
            self.dataset = Arc::new(self.whole.part(weighings.iter().map(|(_, weighing)| weighing.group)));
        }
        Self { weighings, ..self }
    }

    /// The keys of `[model.prior]` that the user left out.
    pub fn default_priors(&self) -> Vec<String> {
        self.default_priors.clone()
    }

    /// The same case, as an earlier release fitted it. Priors that each group's data decided were not recorded,
    /// and brought no columns of their own.
    pub fn under_earlier_defaults(mut self) -> Self {
        if self.priors_of.take().is_some() {
            self.priors =
                vec!["as in run.json, and otherwise an earlier release's defaults for each group".into()];
            let bare =
                self.settings.model.without_data(&self.dataset.table.description.columns).ok().flatten();
            if let Some(model) = bare.as_ref().and_then(|bare| bare.model.row_model()) {
                self.parameters = model.parameters().to_vec();
            }
            self.settings.model.share_slope_variance(&mut self.parameters);
            self.lacking.clear();
        }
        self
    }

    /// Whether its run has a sweep or groups, so that a failed fit is recorded and the rest go on.
    pub fn is_in_batch(&self) -> bool {
        self.variant.labels.len() > usize::from(self.comparison == Comparison::Auto) || !self.by.is_empty()
    }

    /// Its swept keys and their values, such as `components=2`. Empty if nothing is swept.
    pub fn name(&self) -> &str {
        &self.variant.name
    }

    /// The data file. It is empty if the model needs none.
    pub fn data_path(&self) -> &Path {
        &self.path
    }

    /// All the data that were read.
    pub fn all_data(&self) -> &Table {
        &self.whole.table
    }

    /// The data of the groups that it fits.
    pub fn data(&self) -> &Table {
        &self.dataset.table
    }

    /// The model's data columns, each with its role, such as `value` or `exposure`.
    pub fn columns(&self) -> impl Iterator<Item = (Role, &str)> + Clone {
        self.roles.iter().copied().zip(self.data().description.columns.iter().map(String::as_str))
    }

    /// What is odd about a group's rows for a mixture, in words.
    pub(super) fn data_notes(&self, group: usize) -> &[String] {
        self.shape.map_or(&[], |shape| self.dataset.notes(shape, group))
    }

    pub fn data_hash(&self) -> &str {
        &self.dataset.hash
    }

    /// The model in a few words.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The priors, a line each, and the fit that they are for if defaults may differ between groups.
    pub fn priors(&self) -> (&[String], Option<&str>) {
        (&self.priors, self.priors_of.as_deref())
    }

    /// The reported parameters. If each row has one, a group lacks those beyond its last row.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The reported parameters, with those that all rows share before those of single rows.
    /// The latter are left out if there are groups, whose rows differ.
    pub fn comparable_parameters(&self) -> impl Iterator<Item = &Parameter> {
        let (of_rows, shared) = self.parameters.split_at(self.row_parameters);
        shared.iter().chain(if self.by.is_empty() { of_rows } else { &[] })
    }

    /// The positions of the parameters that a group lacks.
    pub fn absent(&self, group: usize) -> Range<usize> {
        self.lacking.get(group).cloned().unwrap_or_else(|| self.row_parameters_of(group)..self.row_parameters)
    }

    /// How many of the first parameters of a group's fit each belong to a row.
    pub(super) fn row_parameters_of(&self, group: usize) -> usize {
        self.settings.model.row_parameters(&self.data().groups[group].rows).min(self.row_parameters)
    }

    /// The parameters of one group's fit.
    pub fn parameters_of(&self, group: usize) -> impl Iterator<Item = &Parameter> + Clone {
        let absent = self.absent(group);
        self.parameters[..absent.start].iter().chain(&self.parameters[absent.end..])
    }

    /// The columns of one group's draws: its parameters and the log posterior.
    pub fn width(&self, group: usize) -> usize {
        self.parameters.len() - self.absent(group).len() + 1
    }

    /// The chains of one group's fit.
    pub fn plan(&self, group: usize) -> Plan {
        self.settings.sampler.plan(&self.data().groups[group].labels)
    }

    /// A group's labels, such as `gene=TP53`. Empty if there are no groups.
    pub(super) fn group_name(&self, group: usize) -> String {
        let labels = self.by.iter().zip(&self.data().groups[group].labels);
        labels.map(|(by, label)| format!("{by}={label}")).collect::<Vec<_>>().join(", ")
    }

    /// The case's name and a group's labels, such as `components=2, gene=TP53`.
    pub fn fit_name(&self, group: usize) -> String {
        let parts = [self.name().to_owned(), self.group_name(group)];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }

    /// The size of one draw from every chain of every group in `draws.parquet`, if that file is wanted.
    pub fn bytes_per_draw(&self) -> f64 {
        let columns: usize = (0..self.data().groups.len()).map(|group| self.width(group)).sum();
        let floats = (self.settings.sampler.chains * columns) as f64;
        if self.settings.output.draws { floats * size_of::<f64>() as f64 } else { 0.0 }
    }

    /// What one group's fit is given.
    pub fn problem(&self, group: usize) -> Problem<'_> {
        let Table { groups, description } = self.data();
        Problem {
            spec: &self.settings.model,
            group: &groups[group],
            names: &description.columns,
            groups: self.all_data().groups.len(),
            plan: self.plan(group),
            moves: self.settings.sampler.moves(),
        }
    }

    /// The float columns of `draws.parquet`.
    pub fn variables(&self) -> Vec<&str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str()).chain([LOG_POSTERIOR]).collect()
    }

    /// Whether an outcome meets the present thresholds.
    pub fn accepts(&self, group: usize, outcome: &Outcome) -> bool {
        self.plan(group).is_converged(self.parameters_of(group), &outcome.summaries)
    }

    /// Whether an outcome is at least as long as the present request would make it.
    pub fn is_long_enough(&self, group: usize, outcome: &Outcome) -> bool {
        self.plan(group).is_long_enough(self.parameters_of(group), outcome)
    }

    /// Whether a fit is long enough, and has every analysis that is now wanted.
    pub fn is_answered_by(&self, group: usize, finished: &Finished) -> bool {
        self.is_long_enough(group, &finished.outcome)
            && (finished.assessment.is_some() || self.comparison != Comparison::Sweep)
    }
}
