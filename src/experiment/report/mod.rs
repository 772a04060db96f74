//! A run's report. While the data are at hand, the run saves an outline: the words, the tables and a
//! sample of the rows. The plots then come from the outline and the folder alone.

mod batch;
mod data;
mod mixture;
mod models;

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub(crate) use self::batch::FIT_ROW_COLUMNS;
use self::data::DataSample;
use super::answers::Answers;
use super::settings::Settings;
use super::{Experiment, Fit, Results, Status};
use crate::engine::Driver;
use crate::model::Kind;
use crate::report::{
    Block, Figure, MOST_PLOTTED, Report, Section, Variable, chain_blocks, estimate_blocks, is_replaceable,
    most_telling, replace_file,
};
use crate::store::{DRAWS, DrawsReader, FitId, Folder, Item, Key, OUTLINE, Part, REPORT, RUN, STATE};
use crate::{Error, Result};

/// Rises with any change to what an [`Outline`] holds.
const LAYOUT: u64 = 1;
/// The fits of a batch that have plots of their own, and the parameters whose chains each one shows.
const MOST_FEATURED: usize = 5;
const MOST_PLOTTED_IN_BATCH: usize = 6;
/// No further fit is added to a page of this size, which keeps it under 3 MB.
const ENOUGH_BYTES: usize = 1_200_000;

/// All of a report that needs the data.
#[derive(Serialize, Deserialize)]
struct Outline {
    layout: u64,
    /// The `data.x` that it was made with, or none if no report was wanted.
    x: Option<Option<String>>,
    start: Report,
    featured: Vec<Featured>,
}

/// A fit that has plots of its own.
#[derive(Serialize, Deserialize)]
struct Featured {
    /// Empty for a run's only fit.
    name: String,
    /// Its case's sub-folder, which is empty without a sweep.
    folder: String,
    id: FitId,
    /// Its case's settings, as JSON.
    settings: String,
    /// What comes before its plots.
    blocks: Vec<Block>,
    data: DataSample,
    plotted: Vec<(usize, Variable)>,
    free_parameters: usize,
    /// Where it starts in `draws.parquet`, if that file is kept.
    first_row: Option<u64>,
    draws: u64,
}

impl Experiment {
    /// Finds what would stop the report, before any sampling.
    pub(super) fn check_report(&self) -> Result<()> {
        let case = &self.cases[0];
        if !case.settings.output.report {
            return Ok(());
        }
        if case.settings.data.x.is_some() {
            case.check_x().map_err(|error| self.config.locate(error, &[]))?;
        }
        check_place(&self.folder, "move that file, or use --no-report")
    }

    /// Removes a report that new results are about to make untrue.
    pub(super) fn remove_report(&self) -> Result<()> {
        self.folder.remove(OUTLINE)?;
        if is_replaceable(&self.folder.file(REPORT)) { self.folder.remove(REPORT) } else { Ok(()) }
    }

    /// The `data.x` of the report, if one is wanted.
    fn report_wanted(&self) -> Option<Option<String>> {
        let settings = &self.cases[0].settings;
        settings.output.report.then(|| settings.data.x.clone())
    }
}

fn check_place(folder: &Folder, help: &str) -> Result<()> {
    let path = folder.file(REPORT);
    if is_replaceable(&path) {
        return Ok(());
    }
    Err(Error::input(format!("{} was not written by gibbous", path.display())).with_help(help))
}

impl Results<'_> {
    /// Writes the outline and the report, unless the folder has them already.
    pub(super) fn bring_report_up_to_date(&self, driver: &Driver) -> Result<()> {
        let (folder, x) = (&self.experiment.folder, self.experiment.report_wanted());
        let is_current = |held: Outline| x.is_none() || held.x == x && folder.file(REPORT).is_file();
        if Outline::read(folder).is_some_and(is_current) {
            return Ok(());
        }
        let outline = match self.experiment.with_earlier_cases() {
            Some(wider) => wider.held_results(driver)?.outline(x),
            None => self.outline(x),
        };
        if outline.x.is_some() {
            outline.report(folder)?.write_html(&folder.file(REPORT))?;
        }
        let path = folder.file(OUTLINE);
        path.parent().map_or(Ok(()), crate::store::create_folder)?;
        replace_file(
            &path,
            &postcard::to_stdvec(&outline).map_err(|cause| Error::system("write", &path, cause))?,
        )
    }

    fn outline(&self, x: Option<Option<String>>) -> Outline {
        let (experiment, case) = (self.experiment, &self.experiment.cases[0]);
        let mut facts: Vec<_> = experiment.setup().map(|(heading, lines)| (heading.to_owned(), lines)).into();
        let mut sections = Vec::new();
        if experiment.is_batch() {
            sections = batch::sections(self);
        } else {
            let fit = self.fit(0, 0);
            facts.push(("Chains".to_owned(), fit.chains_line().into_iter().collect()));
            sections.push(Section::new("Estimates", estimate_blocks(&fit.variables())));
        }
        sections.push(Section::new("Data and model", vec![Block::Facts(facts)]));

        let source = case.data_path().file_name().or(experiment.config.stem());
        let model = if case.compared { "the number of components" } else { case.title() };
        let title = source.map_or(model.to_owned(), |source| format!("{}: {model}", source.display()));
        let start = Report {
            title,
            converged: self.status() == Status::Converged,
            verdict: self.verdict(),
            sections,
        };
        let fits = batch::featured(self, MOST_FEATURED);
        let samples = DataSample::of_each(&fits, x.as_ref().map(Option::as_deref));
        let featured = fits.into_iter().zip(samples).map(|(fit, data)| self.feature(fit, data)).collect();
        Outline { layout: LAYOUT, x, start, featured }
    }

    fn feature(&self, fit: Fit, data: DataSample) -> Featured {
        let (case, variables, is_batch) = (fit.case, fit.variables(), self.experiment.is_batch());
        let (plotted, free_parameters) =
            most_telling(&variables, if is_batch { MOST_PLOTTED_IN_BATCH } else { MOST_PLOTTED });
        let mut blocks = Vec::new();
        if is_batch {
            blocks.extend(fit.trouble().map(|trouble| Block::Text(format!("Take care: {trouble}."))));
            blocks.extend(estimate_blocks(&variables));
        }
        let figures = match case.settings.model.kind {
            Kind::PoissonGamma => models::unit_rates(&fit, &variables),
            Kind::Mixture => models::ellipses(&data, &variables),
            _ => Vec::new(),
        };
        blocks.push(Block::Figures(figures));
        let earlier = self.fits().filter(|other| std::ptr::eq(other.case, case)).take(fit.group);
        let first_row = earlier.map(|other| other.draws()).sum::<u64>() * case.settings.sampler.chains as u64;
        Featured {
            name: fit.name(),
            folder: if self.experiment.sweep.is_some() { case.variant.folder() } else { String::new() },
            id: fit.id(),
            settings: serde_json::json!(case.settings).to_string(),
            blocks,
            data,
            plotted,
            free_parameters,
            first_row: case.keeps_draws().then_some(first_row),
            draws: fit.draws(),
        }
    }
}

impl Fit<'_> {
    pub(super) fn variables(&self) -> Vec<Variable> {
        let variables = self.estimates().map(|(parameter, summary)| Variable {
            name: parameter.name.clone(),
            summary: summary.clone(),
            fixed: parameter.fixed,
        });
        variables.collect()
    }
}

impl Outline {
    fn read(folder: &Folder) -> Option<Self> {
        let bytes = fs::read(folder.file(OUTLINE)).ok()?;
        let (layout, _) = postcard::take_from_bytes::<u64>(&bytes).ok()?;
        (layout == LAYOUT).then(|| postcard::from_bytes(&bytes).ok())?
    }

    fn report(&self, top: &Folder) -> Result<Report> {
        let mut report = self.start.clone();
        for fit in &self.featured {
            if report.figures().map(Figure::bytes).sum::<usize>() > ENOUGH_BYTES {
                break;
            }
            let folder = Folder::new(top.file(&fit.folder));
            let settings: Settings = serde_json::from_str(&fit.settings)
                .map_err(|cause| Error::system("read", &top.file(OUTLINE), cause))?;
            let (results, chains) = (fit.results(&folder, &settings)?, fit.chains(&folder, &settings)?);
            if fit.name.is_empty() {
                report.sections.extend([Section::new("The fit", results), Section::new("Chains", chains)]);
            } else {
                report.sections.push(Section::new(&fit.name, [results, chains].concat()));
            }
        }
        Ok(report)
    }
}

impl Featured {
    fn answers(&self, folder: &Folder) -> Result<Option<Answers>> {
        let (part, index) = Part::open(&folder.file(STATE))?;
        let found = index.into_iter().find(|(key, _)| *key == Key { fit: self.id, item: Item::Answers });
        let decode = |(_, extent)| {
            postcard::from_bytes(&part.read(extent)?)
                .map_err(|cause| Error::system("read", &folder.file(STATE), cause))
        };
        found.map(decode).transpose()
    }

    /// The estimates, and the model beside the data.
    fn results(&self, folder: &Folder, settings: &Settings) -> Result<Vec<Block>> {
        let (mut blocks, spec) = (self.blocks.clone(), &settings.model);
        let early = blocks.pop_if(|block| matches!(block, Block::Figures(_)));
        let mut figures = if let Some(Block::Figures(figures)) = early { figures } else { Vec::new() };
        match (spec.kind, self.answers(folder)?) {
            (Kind::Gp, Some(answers)) => figures = models::curves(answers, spec, &self.data)?,
            (Kind::Mixture, Some(answers)) => figures = mixture::figures(answers, spec, &self.data, figures)?,
            _ => figures.extend(self.data.figures(None)),
        }
        figures.retain(|figure| !figure.series.is_empty());
        blocks.extend((!figures.is_empty()).then_some(Block::Figures(figures)));
        blocks.extend(self.data.why_unordered().map(Block::Text));
        Ok(blocks)
    }

    fn chains(&self, folder: &Folder, settings: &Settings) -> Result<Vec<Block>> {
        let (path, chains) = (folder.file(DRAWS), settings.sampler.chains);
        let Some(first_row) = self.first_row.filter(|_| path.is_file()) else {
            return Ok(vec![Block::Text(format!(
                "The chains are not plotted, since the folder has no {DRAWS}."
            ))]);
        };
        let file = DrawsReader::open(&path)?;
        let names: std::collections::HashMap<_, _> =
            self.plotted.iter().map(|(at, each)| (*at, &each.name)).collect();
        chain_blocks(&self.plotted, self.free_parameters, chains, &mut |variable, chain, draws| {
            let start = first_row + chain as u64 * self.draws;
            file.read(names[&variable], start..start + self.draws, draws)
        })
    }
}

/// Writes the `report.html` of a finished run again, without its data, and returns the report.
pub fn write_report(path: &Path) -> Result<Report> {
    let folder = Folder::new(path.to_owned());
    let Some(outline) = Outline::read(&folder) else {
        let (fault, help) = if !folder.file(RUN).is_file() {
            (
                "is not the folder of a finished run",
                "give the folder that `gibbous fit` or `gibbous run` wrote; if that run was stopped, repeat its command first",
            )
        } else if folder.file("..").join(OUTLINE).is_file() {
            ("is one case of a sweep", "give the folder above it")
        } else {
            (
                "has no report that this version can make",
                "repeat the command that made it, which samples nothing again",
            )
        };
        return Err(Error::input(format!("{} {fault}", path.display())).with_help(help));
    };
    check_place(&folder, "move that file")?;
    let report = outline.report(&folder)?;
    report.write_html(&folder.file(REPORT))?;
    Ok(report)
}
