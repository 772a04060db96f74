//! Assembles a run folder's final files from the journal.

use std::collections::BTreeSet;
use std::time::Instant;

use serde_json::{Value, json};

use super::identity::{Identity, build};
use super::planned::Overview;
use super::session::Session;
use super::tables::{fits_table, summary_table};
use super::{Fit, Results, Status, counted};
use crate::Result;
use crate::engine::Driver;
use crate::store::{
    COMPARISON, DRAWS, FITS, FITTED_COUNTS, FORMAT_VERSION, Folder, MEMBERSHIP, Part, RUN, STATE, SUMMARY,
    Staging, sync_folder, write_draws,
};

/// `fits.csv` has every fit's reason, so `run.json` need not.
const MOST_WARNINGS: usize = 100;

/// What `run.json` says about the process that wrote it.
struct Effort {
    threads: usize,
    seconds_reading: f64,
    seconds_sampling: f64,
    writing_since: Instant,
}

/// What `run.json` says about one folder.
struct Contents<'a> {
    folder: &'a Folder,
    identity: &'a Identity,
    config: Value,
    /// The swept keys that lead the tables.
    swept: &'a [String],
    files: Vec<&'static str>,
    /// What only a sweep's top folder says.
    of_sweep: Vec<(&'static str, Value)>,
}

impl Results<'_> {
    /// Writes the folder of each case that was not `finished`, and a sweep's top folder.
    pub(super) fn publish(
        &self,
        session: &Session,
        finished: &[bool],
        driver: &Driver,
        seconds: f64,
    ) -> Result<()> {
        let experiment = self.experiment;
        let (threads, seconds_reading) = (driver.threads(), experiment.seconds_reading);
        let effort =
            Effort { threads, seconds_reading, seconds_sampling: seconds, writing_since: Instant::now() };
        let Some(sweep) = &experiment.sweep else { return self.publish_case(0, session, &effort) };

        let folder = &experiment.folder;
        if experiment.options.force {
            folder.clear()?;
        }
        // Until they are written again, the tables on top would misreport the cases.
        [SUMMARY, FITS, COMPARISON].into_iter().try_for_each(|name| folder.remove(name))?;
        for (index, case) in experiment.cases.iter().enumerate().filter(|(index, _)| !finished[*index]) {
            case.folder.prepare()?;
            let published = self.publish_case(index, session, &effort);
            case.folder.tidy();
            published?;
        }
        match experiment.with_earlier_cases() {
            Some(wider) => wider.held_results(driver)?.publish_top(sweep, session, &effort),
            None => self.publish_top(sweep, session, &effort),
        }
    }

    fn publish_top(&self, sweep: &Overview, session: &Session, effort: &Effort) -> Result<()> {
        let (experiment, folder) = (self.experiment, &self.experiment.folder);
        let folders: Vec<_> = experiment.cases.iter().map(|case| case.variant.folder()).collect();
        let mut others: BTreeSet<_> = sweep.held.iter().chain(&sweep.others).collect();
        for name in &folders {
            others.remove(name);
        }
        let mut contents = Contents {
            folder,
            identity: &sweep.identity,
            config: json!(experiment.config.table),
            swept: &sweep.keys,
            files: Vec::new(),
            of_sweep: vec![
                ("folders", json!(folders)),
                ("combinations", json!(experiment.combinations())),
                ("other_folders", json!(others)),
            ],
        };
        let mut staging = folder.staging();
        if let Some(table) = self.comparison_table() {
            staging.add(folder.file(STATE), |out| self.refits.write(out))?;
            staging.add(folder.file(COMPARISON), |out| table.write_csv(out))?;
            contents.files.push(COMPARISON);
        }
        contents.stage(&mut staging, self.fits(), effort)?;
        staging.commit(|| session.renaming())
    }

    fn publish_case(&self, index: usize, session: &Session, effort: &Effort) -> Result<()> {
        let (case, journal) = (&self.experiment.cases[index], &session.journal);
        let folder = &case.folder;
        let mut staging = folder.staging();
        let state = case.fit_ids.iter().flat_map(|&id| journal.final_state(id));
        staging.add(folder.file(STATE), |out| Part::write(out, state))?;
        let mut files = Vec::new();
        if case.keeps_draws() {
            let layout = case.layout(self.fits_of(index).map(|fit| fit.draws()));
            staging.add(folder.file(DRAWS), |out| {
                write_draws(out, journal, &case.by, &case.variables(), &layout)
            })?;
            files.push(DRAWS);
        }
        let (has_answers, has_counts) = case.has_answers(journal)?;
        if has_answers && case.keeps_membership() {
            staging
                .add(folder.file(MEMBERSHIP), |out| case.write_membership(out, journal, effort.threads))?;
            files.push(MEMBERSHIP);
        }
        if has_counts {
            staging.add(folder.file(FITTED_COUNTS), |out| case.write_fitted_counts(out, journal))?;
            files.push(FITTED_COUNTS);
        }
        let mut stale = vec![STATE, DRAWS, MEMBERSHIP, FITTED_COUNTS];
        stale.retain(|name| !files.contains(name));
        let mut settings = case.settings.clone();
        settings.sampler.draws = settings.sampler.draws.and(self.fits_of(index).map(|fit| fit.draws()).max());
        let config = without_nulls(json!(settings));
        let contents =
            Contents { folder, identity: &case.identity, config, swept: &[], files, of_sweep: Vec::new() };
        contents.stage(&mut staging, self.fits_of(index), effort)?;
        staging.commit(|| {
            let guard = session.renaming()?;
            if self.experiment.options.force {
                folder.clear()?;
            }
            stale.iter().try_for_each(|name| folder.remove(name)).map(|()| guard)
        })?;
        // The checkpoints go next, so these names must not be lost.
        if self.experiment.folder.work().exists() {
            [folder.path(), &folder.file(STATE).with_file_name("")].into_iter().for_each(sync_folder);
        }
        Ok(())
    }

    /// Everything about the results that deserves a second look.
    pub fn warnings(&self) -> Vec<String> {
        warnings(self.fits())
    }
}

impl Contents<'_> {
    /// Adds the tables, then `run.json`, which so takes its name first and claims the rest.
    fn stage<'a>(
        mut self,
        staging: &mut Staging,
        fits: impl Iterator<Item = Fit<'a>> + Clone + 'a,
        effort: &Effort,
    ) -> Result<()> {
        staging
            .add(self.folder.file(SUMMARY), |out| summary_table(self.swept, fits.clone()).write_csv(out))?;
        staging.add(self.folder.file(FITS), |out| fits_table(self.swept, fits.clone()).write_csv(out))?;
        self.files.extend([SUMMARY, FITS, RUN]);
        let mut manifest = json!({
            "format_version": FORMAT_VERSION,
            "version": env!("CARGO_PKG_VERSION"),
            "build": build(),
            "config": self.config,
            "data_hash": self.identity.data_hash(),
            "converged": fits.clone().all(|fit| fit.status() == Status::Converged),
            "warnings": warnings(fits),
            "threads": effort.threads,
            "seconds": {
                "reading": effort.seconds_reading,
                "sampling": effort.seconds_sampling,
                "writing": effort.writing_since.elapsed().as_secs_f64(),
            },
            "files": self.files,
            "folders": [],
            "identity": self.identity,
        });
        self.of_sweep.into_iter().for_each(|(key, value)| manifest[key] = value);
        staging.add(self.folder.file(RUN), |out| writeln!(out, "{manifest:#}"))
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

fn warnings<'a>(fits: impl Iterator<Item = Fit<'a>>) -> Vec<String> {
    let mut all = fits.flat_map(|fit| {
        let dropped = fit.case.data().description.rows_dropped;
        let dropped = (fit.group == 0 && dropped > 0)
            .then(|| format!("left out {} with a missing cell", counted(dropped, "row")));
        let name = fit.name();
        let own = fit
            .reason()
            .into_iter()
            .chain(fit.disagreement())
            .chain(fit.modes())
            .chain(fit.misfit())
            .chain(fit.comparison_doubts());
        dropped
            .into_iter()
            .chain(own.map(move |text| if name.is_empty() { text } else { format!("{name}: {text}") }))
    });
    let mut shown: Vec<String> = all.by_ref().take(MOST_WARNINGS).collect();
    match all.count() {
        0 => {}
        rest => shown.push(format!("and {}", counted(rest as u64, "more warning"))),
    }
    shown
}
