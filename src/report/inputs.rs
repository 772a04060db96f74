//! What was read and what was fitted, in words.

use crate::data::Role;
use crate::results::{Case, Fit};
use crate::wording::{counted, listed, thousands};

/// The data, model and priors of the first case, with a note where other cases differ.
pub(crate) fn describe_inputs(cases: &[&Case]) -> [(&'static str, Vec<String>); 3] {
    let first = cases[0];
    let caveat = |differs: &dyn Fn(&Case) -> bool| {
        cases.iter().copied().any(differs).then(|| format!("(for {}; other cases differ)", first.name()))
    };
    let data =
        data_lines(first).into_iter().chain(caveat(&|case| !std::ptr::eq(case.all_data(), first.all_data())));
    let model = [first.title().to_owned()].into_iter().chain(caveat(&|case| case.title() != first.title()));
    let (priors, fit) = first.priors();
    let priors_caveat = match fit {
        Some(fit) => Some(format!("(for {fit}; default priors scale with each group's data)")),
        None => caveat(&|case| case.priors().0 != priors),
    };
    let priors = priors.iter().cloned().chain(priors_caveat);
    [("Data", data.collect()), ("Model", model.collect()), ("Priors", priors.collect())]
}

fn data_lines(case: &Case) -> Vec<String> {
    let (groups, read) = (&case.all_data().groups, &case.all_data().description);
    if read.columns.is_empty() {
        return Vec::new();
    }
    let observations = groups.iter().map(|group| group.rows.observations()).sum::<f64>() as u64;
    let values = case.columns().filter(|(role, _)| role.is_observed()).map(|(_, name)| format!("`{name}`"));
    let mut columns = format!("{} of {}", counted(observations, "observation"), listed(values, 6));
    let frequency = read.frequency.as_deref().map(|name| (Role::Frequency, name));
    let others: Vec<_> = case.columns().filter(|(role, _)| !role.is_observed()).chain(frequency).collect();
    for same in others.chunk_by(|a, b| a.0 == b.0) {
        columns += &format!(
            ", with {} from {}",
            same[0].0,
            listed(same.iter().map(|(_, name)| format!("`{name}`")), 6)
        );
    }
    if !read.by.is_empty() {
        columns += &format!(", in {} by {}", counted(groups.len() as u64, "group"), listed(&read.by, 6));
    }
    let dialect = read.dialect.as_ref().map(|dialect| format!(" ({dialect})")).unwrap_or_default();
    let mut lines =
        vec![format!("{}: {}{dialect}", case.data_path().display(), counted(read.rows_read, "row")), columns];
    if read.rows_dropped > 0 {
        lines.push(format!("left out {} with a missing cell", counted(read.rows_dropped, "row")));
    }
    if !read.unused.is_empty() {
        lines.push(format!("unused columns: {}", listed(&read.unused, 8)));
    }
    lines
}

/// How many draws a fit has, and after what warm-up.
pub(crate) fn chains_line(fit: &Fit) -> Option<String> {
    let (plan, warmup) = (fit.case.plan(fit.group), &fit.outcome()?.warmup);
    let (least, most) = (*warmup.iter().min()?, *warmup.iter().max()?);
    let warmup =
        if least == most { thousands(most) } else { format!("{} to {}", thousands(least), thousands(most)) };
    let thinned =
        if plan.thin > 1 { format!(", keeping one in {}", thousands(plan.thin)) } else { String::new() };
    Some(format!(
        "{} x {}{thinned}, after a warm-up of {warmup}",
        thousands(plan.chains as u64),
        counted(fit.draws(), "draw")
    ))
}
