//! The few rows that a report keeps of a fit's data, and their plots.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::smooth::Weighted;
use crate::Result;
use crate::config::Settings;
use crate::data::{self, Column, Domain, Role, Rows, Table};
use crate::math::spacing::evenly_spaced;
use crate::math::systematic::systematic_sample;
use crate::report::figure::{Colour, Figure, Mark, Series};
use crate::results::{Case, Fit};
use crate::wording::thousands;

/// The most distinct rows behind a histogram.
const MOST_ROWS: usize = 4096;
/// The most dots in one plot.
const MOST_DOTS: usize = 1000;
/// The most rows that are read a second time, for their order.
const MOST_REREAD: u64 = 50_000;
/// The most columns of a multivariate fit that are plotted.
pub(super) const MOST_DIMENSIONS: usize = 4;

/// Whether a run is to have a report.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) enum ReportRequest {
    Unwanted,
    /// The data are plotted against the column `x`, or else against their row numbers.
    Wanted {
        x: Option<String>,
    },
}

impl ReportRequest {
    pub fn of(settings: &Settings) -> Self {
        if settings.output.report { Self::Wanted { x: settings.data.x.clone() } } else { Self::Unwanted }
    }
}

/// Rows in the file's order.
#[derive(Serialize, Deserialize)]
struct Ordered {
    axis: String,
    places: Vec<f64>,
    columns: Vec<Vec<f64>>,
    caption: String,
}

/// What the plots need of one group's data.
#[derive(Serialize, Deserialize)]
pub(crate) struct DataSample {
    /// The model's columns. There are none if it has no data.
    pub names: Vec<String>,
    /// How many of them, from the first, are observed values.
    pub values: usize,
    /// Every row, or else rows at evenly spaced quantiles of the frequencies.
    pub columns: Vec<Vec<f64>>,
    frequency: Vec<f64>,
    /// Whether the rows differ in their exposures or trials, so that only their rates can be compared.
    pub is_uneven: bool,
    /// The rows in order, or why there are none. Models that show every row anyway have neither.
    ordered: Option<Result<Ordered, String>>,
}

/// Gives each row's most probable component: from 1, or 0 for a structural zero.
pub(super) type Classify<'a> = &'a dyn Fn(&Rows) -> Vec<Option<usize>>;

/// The file's first rows, in order, and the position of the column `x` among theirs.
fn first_rows(case: &Case, x: Option<&str>, most: u64) -> Result<(Table, Option<usize>)> {
    let mut request = case.settings.request()?;
    let names = &case.data().description.columns;
    let known = x.and_then(|x| names.iter().position(|name| name.to_lowercase() == x.to_lowercase()));
    let added = x.filter(|_| known.is_none()).map(|x| {
        request.columns.push(Column { name: Some(x.to_owned()), role: Role::Axis, domain: Domain::Real });
        names.len()
    });
    Ok((
        data::read_first(case.data_path(), &case.settings.data.read_options(), request, most)?,
        known.or(added),
    ))
}

fn why_unordered(case: &Case) -> Option<&'static str> {
    if case.data().description.frequency.is_some() {
        Some("a frequency table has no order")
    } else {
        (case.data_path() == "-" || !case.data_path().is_file()).then_some("a pipe can be read only once")
    }
}

/// Refuses a `data.x` that is not a column of numbers.
pub(crate) fn check_x(case: &Case) -> Result<()> {
    let x = case.settings.data.x.as_deref();
    why_unordered(case).map_or_else(|| first_rows(case, x, MOST_DOTS as u64).map(drop), |_| Ok(()))
}

fn pick(columns: &[Vec<f64>], rows: impl Iterator<Item = usize> + Clone) -> Vec<Vec<f64>> {
    columns.iter().map(|column| rows.clone().map(|row| column[row]).collect()).collect()
}

/// A systematic sample: each row that covers one of `most` evenly spaced observations, with their weight.
fn thinned(rows: &Rows, most: usize) -> Rows {
    if rows.len() <= most {
        return rows.clone();
    }
    let gap = rows.observations() / most as f64;
    let picked = systematic_sample(&rows.frequency, gap).enumerate().filter(|(_, picks)| *picks > 0.0);
    let (kept, frequency): (Vec<_>, _) = picked.map(|(row, picks)| (row, picks * gap)).unzip();
    Rows { columns: pick(&rows.columns, kept.into_iter()), frequency }
}

impl Ordered {
    fn new(fit: &Fit, (table, x): &(Table, Option<usize>)) -> Result<Self, String> {
        let first = format!("the file's first {} rows", thousands(MOST_REREAD));
        let is_whole = fit.case.data().description.rows_read <= MOST_REREAD;
        let group = table.groups.iter().find(|group| group.labels == fit.labels());
        let rows = &group.ok_or_else(|| format!("{first} have none that can be placed"))?.rows;
        let kept = evenly_spaced(rows.len(), MOST_DOTS);
        let mut caption = if is_whole { String::new() } else { format!(" From {first}.") };
        if rows.len() > MOST_DOTS {
            caption += &format!(" {} evenly spaced rows are shown.", thousands(MOST_DOTS as u64));
        }
        Ok(Self {
            axis: x.map_or("row".to_owned(), |x| table.description.columns[x].clone()),
            places: kept.clone().map(|row| x.map_or(row as f64 + 1.0, |x| rows.columns[x][row])).collect(),
            columns: pick(&rows.columns[..fit.case.columns().count()], kept),
            caption,
        })
    }
}

impl DataSample {
    /// A sample for each fit. The file is read again, for its order, only if a report is wanted.
    pub fn of_each(fits: &[Fit], request: &ReportRequest) -> Vec<Self> {
        let mut tables = HashMap::new();
        let mut ordered = |fit: &Fit| {
            let ReportRequest::Wanted { x } = request else {
                return Err(
                    "the run had no report; repeat its command with the report on to add this plot".into()
                );
            };
            why_unordered(fit.case).map_or(Ok(()), Err)?;
            let table = tables.entry(std::ptr::from_ref(fit.case.data()));
            let table = table.or_insert_with(|| first_rows(fit.case, x.as_deref(), MOST_REREAD));
            Ordered::new(fit, table.as_ref().map_err(|error| error.message().to_owned())?)
        };
        let sample = |fit: &Fit| {
            let (case, data) = (fit.case, fit.case.data());
            let Rows { columns, frequency } = thinned(&data.groups[fit.group].rows, MOST_ROWS);
            let values = case.columns().filter(|(role, _)| role.is_observed()).count();
            let ordered =
                (values > 0 && case.columns().all(|(role, _)| role != Role::Input)).then(|| ordered(fit));
            let mut sizes = case.columns().zip(&columns).filter(|((role, _), _)| role.is_size());
            let is_uneven = sizes.any(|(_, sizes)| sizes.iter().any(|size| *size != sizes[0]));
            Self { names: data.description.columns.clone(), values, columns, frequency, is_uneven, ordered }
        };
        fits.iter().map(sample).collect()
    }

    pub fn why_unordered(&self) -> Option<String> {
        let cause = self.ordered.as_ref()?.as_ref().err()?;
        Some(format!("The data are not plotted in order: {cause}."))
    }

    /// As many rows as make a legible scatter.
    pub fn dots(&self) -> Rows {
        thinned(&Rows { columns: self.columns.clone(), frequency: self.frequency.clone() }, MOST_DOTS)
    }

    /// The name of a value column as it is plotted: for uneven rows, as a rate.
    pub fn label(&self, column: usize) -> String {
        if self.is_uneven {
            format!("{} / {}", self.names[0], self.names[1])
        } else {
            self.names[column].clone()
        }
    }

    /// A value column of some rows as it is plotted.
    pub fn plotted(&self, columns: &[Vec<f64>], column: usize) -> Vec<f64> {
        if self.is_uneven {
            columns[0].iter().zip(&columns[1]).map(|(value, size)| value / size).collect()
        } else {
            columns[column].clone()
        }
    }

    pub fn weighted(&self, column: usize) -> Option<Weighted> {
        Weighted::new(
            self.plotted(&self.columns, column).into_iter().zip(&self.frequency).map(|(x, f)| [x, *f]),
        )
    }

    /// Each value column in order, and its histogram.
    pub fn figures(&self, classify: Option<Classify>) -> Vec<Figure> {
        let ordered = self.ordered.iter().flatten().next().map(|ordered| {
            let rows = Rows { columns: ordered.columns.clone(), frequency: vec![1.0; ordered.places.len()] };
            (ordered, classify.map(|classify| classify(&rows)))
        });
        let mut figures = Vec::new();
        for column in 0..self.values.min(MOST_DIMENSIONS) {
            let label = self.label(column);
            if let Some((Ordered { axis, places, columns, caption }, components)) = &ordered {
                let points: Vec<_> =
                    places.iter().zip(self.plotted(columns, column)).map(|(x, y)| [*x, y]).collect();
                let (series, colours) = match components {
                    Some(components) => (by_component(&points, components), COLOURS),
                    None => (vec![Series::new("", Mark::Points, Colour::Numbered(0), points)], ""),
                };
                let figure = Figure::new(&format!("{label} by {axis}"), [axis, &label], series);
                figures.push(figure.with_caption(format!("{colours}{caption}")));
            }
            figures.extend(self.weighted(column).map(|values| histogram(&label, &values)));
        }
        figures
    }
}

pub(super) fn histogram(label: &str, values: &Weighted) -> Figure {
    // Silverman's rule is made for one peak, and would blur several.
    let smooth = Series::new("smoothed", Mark::Line, Colour::Ink, values.density(values.range(), 0.6));
    Figure::new(&format!("Histogram of {label}"), [label, "density"], [values.histogram(), smooth])
        .with_caption("The data alone, with a kernel estimate of their density.")
        .with_zero()
}

pub(super) const COLOURS: &str = "Each row has the colour of its most probable component.";

/// The name and colour of a component, from 1, or of the structural zero, 0.
pub(super) fn component_style(component: usize) -> (String, Colour) {
    match component {
        0 => ("structural zero".to_owned(), Colour::Numbered(6)),
        _ => (format!("component {component}"), Colour::Numbered(component - 1)),
    }
}

/// A series of dots for each component.
pub(super) fn by_component(points: &[[f64; 2]], components: &[Option<usize>]) -> Vec<Series> {
    let series = |component: usize| {
        let members = points.iter().zip(components).filter(|(_, other)| **other == Some(component));
        let (name, colour) = component_style(component);
        Series::new(&name, Mark::Points, colour, members.map(|(point, _)| *point))
    };
    (0..=components.iter().flatten().copied().max().unwrap_or(0)).map(series).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_a_frequent_rows_share() {
        let mut frequency = vec![1.0; 10_000];
        frequency[77] = 30_001.0;
        let few = thinned(&Rows { columns: vec![(0..10_000).map(f64::from).collect()], frequency }, 100);
        let at = few.columns[0].iter().position(|&value| value == 77.0).unwrap();
        assert_eq!((few.len(), few.observations(), few.frequency[at]), (26, 40_000.0, 30_000.0));
    }
}
