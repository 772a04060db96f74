//! Assembles a run folder's final files from the journal.

use std::collections::BTreeSet;
use std::time::Instant;

use serde_json::{Value, json};

use super::case_folder::{CaseFolder, draws_layout};
use super::earlier_cases::{combination_of, with_earlier_cases};
use super::fingerprint::fingerprint;
use super::identity::Identity;
use super::plan::{RunPlan, SweepFolder};
use super::session::Session;
use crate::Result;
use crate::engine::{Activity, Driver};
use crate::fit::{Record, Status};
use crate::model::Spec;
use crate::report::tables::{AnswerTables, comparison_table, fits_table, summary_table};
use crate::report::{ReportRequest, has_report, remove_report, write_report};
use crate::results::{Comparison, Fit, Results, warnings};
use crate::store::{
    COMPARISON, DRAWS, FITS, FITTED_COUNTS, FORMAT_VERSION, Folder, Item, Key, MEMBERSHIP, Manifest, Part,
    RUN, STATE, SUMMARY, Seconds, Staging, sync_folders, write_draws, write_sole_value,
};

/// The cases of a sweep that wait for the disk together. Each holds up to seven files open.
const CASES_AT_ONCE: usize = 24;

/// Writes the folder of each case that was not `finished`, a sweep's top folder, and the report.
pub(super) fn publish(
    plan: &RunPlan,
    results: &Results,
    session: &Session,
    finished: &[bool],
    driver: &Driver,
    sampling_since: Instant,
) -> Result<()> {
    let _doing = driver.doing(Activity::Writing);
    remove_report(&plan.folder)?;
    let publisher =
        Publisher { plan, session, threads: driver.threads(), sampling_since, writing_since: Instant::now() };
    match &plan.sweep {
        Some(sweep) => publisher.write_sweep(sweep, results, finished, driver)?,
        None => publisher.write_cases(results, &[0])?,
    }
    update_report(plan, results, driver)
}

/// Writes the outline and the report, unless the folder has them already.
pub(super) fn update_report(plan: &RunPlan, results: &Results, driver: &Driver) -> Result<()> {
    let request = ReportRequest::of(&plan.first_case().settings);
    if has_report(&plan.folder, &request) {
        return Ok(());
    }
    match with_earlier_cases(plan) {
        Some(wider) => write_report(&wider.stored_results(driver)?, &plan.config, request, &plan.folder),
        None => write_report(results, &plan.config, request, &plan.folder),
    }
}

struct Publisher<'a> {
    plan: &'a RunPlan,
    session: &'a Session,
    threads: usize,
    sampling_since: Instant,
    writing_since: Instant,
}

impl Publisher<'_> {
    fn write_sweep(
        &self,
        sweep: &SweepFolder,
        results: &Results,
        finished: &[bool],
        driver: &Driver,
    ) -> Result<()> {
        let plan = self.plan;
        if plan.options.force {
            plan.folder.clear()?;
        }
        // Until they are written again, the tables on top would misreport the cases.
        [SUMMARY, FITS, COMPARISON].into_iter().try_for_each(|name| plan.folder.remove(name))?;
        let unfinished: Vec<usize> = (0..plan.cases.len()).filter(|&index| !finished[index]).collect();
        for cases in unfinished.chunks(CASES_AT_ONCE) {
            let folders = cases.iter().map(|&index| &plan.cases[index].folder);
            let written =
                folders.clone().try_for_each(Folder::prepare).and_then(|()| self.write_cases(results, cases));
            folders.for_each(Folder::tidy);
            written?;
        }
        match with_earlier_cases(plan) {
            Some(wider) => self.write_top(sweep, &wider.stored_results(driver)?),
            None => self.write_top(sweep, results),
        }
    }

    fn write_top(&self, sweep: &SweepFolder, results: &Results) -> Result<()> {
        let (folder, variants) = (&self.plan.folder, results.cases.iter().map(|each| &each.case.variant));
        let folders: Vec<_> = variants.clone().map(|variant| variant.folder()).collect();
        let mut others: BTreeSet<_> = sweep.covered.iter().chain(&sweep.uncovered).cloned().collect();
        for name in &folders {
            others.remove(name);
        }
        let mut manifest = Manifest {
            folders,
            combinations: Some(variants.map(|variant| combination_of(variant, &sweep.keys)).collect()),
            other_folders: Some(others.into_iter().collect()),
            ..self.manifest(&self.plan.identity, json!(self.plan.config.table))
        };
        let mut staging = folder.staging();
        if self.plan.first_case().comparison == Comparison::Sweep {
            staging.add(folder.file(STATE), |out| write_sole_value(out, &results.refits))?;
        }
        if let Some(table) = comparison_table(results) {
            staging.add(folder.file(COMPARISON), |out| table.write_csv(out))?;
            manifest.files.push(COMPARISON.to_owned());
        }
        self.stage_tables(&mut staging, folder, manifest, &sweep.keys, results.fits())?;
        staging.commit(|| self.session.renaming())
    }

    fn write_cases(&self, results: &Results, cases: &[usize]) -> Result<()> {
        let mut staged =
            cases.iter().map(|&index| self.stage_case(results, index)).collect::<Result<Vec<_>>>()?;
        Staging::sync_together(staged.iter_mut().map(|(staging, _)| staging));
        let folders = cases.iter().map(|&index| &self.plan.cases[index].folder);
        for ((staging, stale), folder) in staged.into_iter().zip(folders.clone()) {
            staging.commit(|| {
                let guard = self.session.renaming()?;
                if self.plan.options.force {
                    folder.clear()?;
                }
                stale.iter().try_for_each(|name| folder.remove(name)).map(|()| guard)
            })?;
        }
        // The checkpoints are removed next, so the renames must outlast a power cut.
        if self.plan.folder.work().exists() {
            let renamed_in =
                |folder: &Folder| [folder.path().to_owned(), folder.file(STATE).with_file_name("")];
            sync_folders(&folders.flat_map(renamed_in).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// Writes a case's files aside. Also returns the names of the old files that must go before they are renamed.
    fn stage_case(&self, results: &Results, index: usize) -> Result<(Staging, Vec<&'static str>)> {
        let target @ CaseFolder { case, folder, identity, .. } = &self.plan.cases[index];
        let mut staging = folder.staging();
        let files = self.stage_from_journal(&mut staging, target, &results.cases[index].records)?;
        let mut stale = vec![STATE, DRAWS, MEMBERSHIP, FITTED_COUNTS];
        stale.retain(|name| !files.contains(name));

        let mut settings = case.settings.clone();
        settings.sampler.draws =
            settings.sampler.draws.and(results.fits_of(index).map(|fit| fit.draws()).max());
        let files = files.into_iter().map(String::from).collect();
        let manifest = Manifest { files, ..self.manifest(identity, without_nulls(json!(settings))) };
        self.stage_tables(&mut staging, folder, manifest, &[], results.fits_of(index))?;
        Ok((staging, stale))
    }

    /// Adds a case's state, draws and answers. Returns the names that `run.json` is to list.
    fn stage_from_journal(
        &self,
        staging: &mut Staging,
        target: &CaseFolder,
        records: &[Record],
    ) -> Result<Vec<&'static str>> {
        let (CaseFolder { case, folder, fit_ids, .. }, journal) = (target, &self.session.journal);
        let state = fit_ids.iter().flat_map(|&id| journal.final_state(id));
        let weighings = (case.weighings.iter())
            .map(|(id, weighing)| Ok((Key { fit: *id, item: Item::Weighing }, journal.encode(weighing)?)));
        staging.add(folder.file(STATE), |out| Part::write(out, state.chain(weighings)))?;
        let mut files = Vec::new();
        if target.keeps_draws() {
            let layout = draws_layout(case, fit_ids, records);
            staging.add(folder.file(DRAWS), |out| {
                write_draws(out, journal, &case.by, &case.variables(), &layout)
            })?;
            files.push(DRAWS);
        }
        let tables = AnswerTables { case, load: &|group| journal.get(fit_ids[group], Item::Answers) };
        let Some(first) = tables.answers().next().transpose()? else { return Ok(files) };
        if target.keeps_membership() {
            staging.add(folder.file(MEMBERSHIP), |out| tables.write_membership(out, self.threads))?;
            files.push(MEMBERSHIP);
        }
        if first.counts.is_some() {
            staging.add(folder.file(FITTED_COUNTS), |out| tables.write_fitted_counts(out))?;
            files.push(FITTED_COUNTS);
        }
        Ok(files)
    }

    /// The keys of `run.json` that do not depend on the results.
    fn manifest(&self, identity: &Identity, config: Value) -> Manifest {
        Manifest {
            format_version: FORMAT_VERSION,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            build: fingerprint(),
            default_priors: Some(Spec::DEFAULT_PRIORS),
            config,
            data_hash: identity.data_hash().map(str::to_owned),
            threads: self.threads,
            identity: identity.0.clone(),
            ..Manifest::default()
        }
    }

    /// Adds the tables of `fits`, led by the `swept` keys, and then `run.json`. Being added last, that is
    /// renamed first, so no result is ever in the folder without being listed there.
    fn stage_tables<'a>(
        &self,
        staging: &mut Staging,
        folder: &Folder,
        mut manifest: Manifest,
        swept: &[String],
        fits: impl Iterator<Item = Fit<'a>> + Clone + 'a,
    ) -> Result<()> {
        staging.add(folder.file(SUMMARY), |out| summary_table(swept, fits.clone()).write_csv(out))?;
        staging.add(folder.file(FITS), |out| fits_table(swept, fits.clone()).write_csv(out))?;
        manifest.files.extend([SUMMARY, FITS, RUN].map(String::from));
        manifest.converged = fits.clone().all(|fit| fit.status() == Status::Converged);
        manifest.warnings = warnings(fits);
        manifest.seconds = Seconds {
            reading: self.plan.seconds_reading,
            sampling: (self.writing_since - self.sampling_since).as_secs_f64(),
            writing: self.writing_since.elapsed().as_secs_f64(),
        };
        staging.add(folder.file(RUN), |out| manifest.write(out))
    }
}

fn without_nulls(value: Value) -> Value {
    let Value::Object(entries) = value else { return value };
    entries
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key, without_nulls(value)))
        .collect()
}
