//! What Stan's CSV files say in their comments and column names.

use crate::Result;
use crate::data::shown;
use crate::diagnose::column_store::TableHead;

/// The settings that bear on the draws.
#[derive(Clone, Copy, Default)]
pub(super) struct StanRun {
    /// The rows of warm-up at the top of the file.
    pub warmup_rows: usize,
    pub max_depth: Option<usize>,
}

impl StanRun {
    /// The settings in a file's comments, if Stan wrote them.
    pub fn of(head: &TableHead) -> Result<Option<Self>> {
        // A setting reads `thin = 1 (Default)` from CmdStan and `thin=1` from RStan.
        let setting = |names: &[&str]| {
            let mut pairs = head.comments.iter().filter_map(|comment| comment.split_once('='));
            pairs.find(|(name, _)| names.contains(&name.trim()))?.1.split_whitespace().next()
        };
        let count = |names: &[&str]| {
            let parsed = setting(names).map(|text| {
                text.parse::<usize>().map_err(|_| {
                    let message = format!("the comments give {} as {}, not a count", names[0], shown(text));
                    head.error(message).with_help("restore the comments that Stan wrote")
                })
            });
            parsed.transpose()
        };
        if setting(&["stan_version_major", "num_samples", "save_warmup"]).is_none() {
            return Ok(None);
        }
        let approximations = ["optimize", "variational", "pathfinder", "laplace"];
        if let Some(method) = setting(&["method"]).filter(|method| approximations.contains(method)) {
            let message = format!("this is the output of Stan's `{method}`, which is not a Markov chain");
            return Err(head.error(message).with_help("give the files that `sample` wrote"));
        }
        // With nothing to adapt, Stan runs no warm-up, whatever the comments say.
        let is_fixed = setting(&["algorithm"]).is_some_and(|name| name.eq_ignore_ascii_case("fixed_param"));
        let warmup = match setting(&["save_warmup"]) {
            Some("1" | "true") if !is_fixed => count(&["num_warmup", "warmup"])?.ok_or_else(|| {
                let error = head.error("the comments say that warm-up was saved, but not how much");
                error.with_help("restore the line `# num_warmup = N` that Stan wrote")
            })?,
            _ => 0,
        };
        let warmup_rows = warmup.div_ceil(count(&["thin"])?.unwrap_or(1).max(1));
        Ok(Some(Self { warmup_rows, max_depth: count(&["max_depth", "max_treedepth"])? }))
    }
}

/// `theta.1.2` as `theta[1,2]`.
pub(super) fn bracketed(name: &str) -> String {
    match name.split_once('.') {
        Some((stem, indices)) if !stem.is_empty() => format!("{stem}[{}]", indices.replace('.', ",")),
        _ => name.to_owned(),
    }
}
