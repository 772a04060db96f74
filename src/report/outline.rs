//! A run's report. While the data are at hand, the run saves an outline: the words, the tables and a
//! sample of the rows. The plots then come from the outline and the folder alone.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::estimates::{Variable, estimate_blocks, most_telling, variables_of};
use super::figure::Figure;
use super::inputs::{chains_line, describe_inputs};
use super::page::{Report, is_replaceable};
use super::plots::chains::{MOST_PLOTTED, chain_blocks};
use super::plots::data::{DataSample, ReportRequest, check_x};
use super::plots::fitted;
use super::section::{Block, Section};
use super::{batch, comparison};
use crate::config::{Config, Settings};
use crate::fit::{Answers, Status};
use crate::results::{Case, Fit, Results};
use crate::store::{
    DRAWS, DrawsReader, FitId, Folder, Item, Key, OUTLINE, PartReader, REPORT, RUN, STATE, Versioned,
    create_folder, decode, encode, replace_file, unless_damaged,
};
use crate::{Error, Result};

/// The fits of a batch that are plotted in full, and the parameters whose chains each one shows.
const MOST_FEATURED: usize = 5;
const MOST_PLOTTED_IN_BATCH: usize = 6;
/// No further fit is added to a page of this size, which keeps it under 3 MB.
const ENOUGH_BYTES: usize = 1_200_000;

/// All of a report that needs the data.
#[derive(Serialize, Deserialize)]
struct Outline {
    /// Always 1. Builds that know no versions read an outline only if it begins so.
    marker: u8,
    /// What it was made for.
    request: ReportRequest,
    start: Report,
    featured: Vec<Featured>,
}

/// A fit that is plotted in full.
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

impl Versioned for Outline {
    const NAME: &str = "a report's outline";
    const VERSION: u8 = 1;
}

/// Finds what would stop the report of a run whose first case is `case`, before any sampling.
pub(crate) fn check_report(config: &Config, case: &Case, folder: &Folder) -> Result<()> {
    if !case.settings.output.report {
        return Ok(());
    }
    if case.settings.data.x.is_some() {
        check_x(case).map_err(|error| config.locate(error, &[]))?;
    }
    check_place(folder, "move that file, or use --no-report")
}

fn check_place(folder: &Folder, help: &str) -> Result<()> {
    let path = folder.file(REPORT);
    if is_replaceable(&path) {
        return Ok(());
    }
    Err(Error::input(format!("{} was not written by gibbous", path.display())).with_help(help))
}

/// Removes a report that new results are about to make untrue.
pub(crate) fn remove_report(folder: &Folder) -> Result<()> {
    folder.remove(OUTLINE)?;
    if is_replaceable(&folder.file(REPORT)) { folder.remove(REPORT) } else { Ok(()) }
}

/// Whether the folder has an outline, and the report too if one is requested.
pub(crate) fn has_report(folder: &Folder, request: &ReportRequest) -> bool {
    Outline::read(folder).is_ok_and(|outline| {
        *request == ReportRequest::Unwanted || outline.request == *request && folder.file(REPORT).is_file()
    })
}

/// Writes the outline of `results`, and the report if one is requested.
pub(crate) fn write_report(
    results: &Results,
    config: &Config,
    request: ReportRequest,
    folder: &Folder,
) -> Result<()> {
    let outline = Outline::new(results, config, request);
    if outline.request != ReportRequest::Unwanted {
        outline.report(folder)?.write_html(&folder.file(REPORT))?;
    }
    let path = folder.file(OUTLINE);
    path.parent().map_or(Ok(()), create_folder)?;
    replace_file(&path, &encode(&outline).map_err(|cause| Error::system("write", &path, cause))?)
}

impl Outline {
    fn new(results: &Results, config: &Config, request: ReportRequest) -> Self {
        let cases = results.bare_cases();
        let case = cases[0];
        let mut facts: Vec<_> =
            describe_inputs(&cases).map(|(heading, lines)| (heading.to_owned(), lines)).into();
        let mut sections = Vec::new();
        if results.is_batch() {
            sections = batch::sections(results);
        } else {
            let fit = results.fit(0, 0);
            facts.push(("Chains".to_owned(), chains_line(&fit).into_iter().collect()));
            sections.push(Section::new("Estimates", estimate_blocks(&variables_of(&fit))));
            sections.extend(results.components_axis().map(|_| comparison::section(results)));
        }
        sections.push(Section::new("Data and model", vec![Block::Facts(facts)]));

        let source = case.data_path().file_name().or(config.stem());
        let model =
            if results.components_axis().is_some() { "the number of components" } else { case.title() };
        let title = source.map_or(model.to_owned(), |source| format!("{}: {model}", source.display()));
        let start = Report {
            title,
            converged: results.status() == Status::Converged,
            verdict: results.verdict(),
            sections,
        };
        let fits = batch::featured(results, MOST_FEATURED);
        let samples = DataSample::of_each(&fits, &request);
        let featured =
            fits.into_iter().zip(samples).map(|(fit, data)| Featured::new(results, fit, data)).collect();
        Self { marker: 1, request, start, featured }
    }

    fn read(folder: &Folder) -> Result<Self> {
        let path = folder.file(OUTLINE);
        decode(&fs::read(&path).map_err(|cause| Error::system("read", &path, cause))?, &path)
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
    fn new(results: &Results, fit: Fit, data: DataSample) -> Self {
        let (case, variables, is_batch) = (fit.case, variables_of(&fit), results.is_batch());
        let (plotted, free_parameters) =
            most_telling(&variables, if is_batch { MOST_PLOTTED_IN_BATCH } else { MOST_PLOTTED });
        let mut blocks = Vec::new();
        if is_batch {
            blocks.extend(fit.trouble().map(|trouble| Block::Text(format!("Take care: {trouble}."))));
            blocks.extend(estimate_blocks(&variables));
        }
        blocks.push(Block::Figures(fitted::of_estimates(&fit, &data, &variables)));
        let earlier = results.fits().filter(|other| std::ptr::eq(other.case, case)).take(fit.group);
        let first_row = earlier.map(|other| other.draws()).sum::<u64>() * case.settings.sampler.chains as u64;
        let has_draws = results.cases.iter().any(|each| std::ptr::eq(each.case, case) && each.has_draws);
        Self {
            name: if is_batch { fit.name() } else { String::new() },
            folder: case.variant.folder(),
            id: fit.id,
            settings: serde_json::json!(case.settings).to_string(),
            blocks,
            data,
            plotted,
            free_parameters,
            first_row: has_draws.then_some(first_row),
            draws: fit.draws(),
        }
    }

    fn answers(&self, folder: &Folder) -> Result<Option<Answers>> {
        PartReader::open(&folder.file(STATE))?.get(Key { fit: self.id, item: Item::Answers })
    }

    /// The estimates, and the model beside the data.
    fn results(&self, folder: &Folder, settings: &Settings) -> Result<Vec<Block>> {
        let (mut blocks, spec) = (self.blocks.clone(), &settings.model);
        let early = blocks.pop_if(|block| matches!(block, Block::Figures(_)));
        let mut figures = if let Some(Block::Figures(figures)) = early { figures } else { Vec::new() };
        match self.answers(folder)? {
            Some(answers) => figures = fitted::of_answers(answers, spec, &self.data, figures)?,
            None => figures.extend(self.data.figures(None)),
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
pub(crate) fn rewrite_report(path: &Path) -> Result<Report> {
    let folder = Folder::new(path.to_owned());
    let Some(outline) = unless_damaged(Outline::read(&folder))? else {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outlines_keep_their_first_layout() {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
        let kinds = ["density", "gp", "multivariate", "poisson-gamma"];
        let paths = kinds.map(|kind| fixtures.join("run-kinds").join(kind).join(OUTLINE));
        for path in paths.into_iter().chain([fixtures.join("run-parts/outline")]) {
            let bytes = fs::read(&path).unwrap();
            let outline: Outline = decode(&bytes, &path).unwrap();
            assert!(Outline::VERSION > 1 || encode(&outline).unwrap() == bytes, "{}", path.display());
        }
    }
}
