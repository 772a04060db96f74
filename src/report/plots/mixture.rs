//! A mixture beside its data: the fitted density, the rootogram and the memberships.

use super::data::{COLOURS, DataSample, by_component, component_style};
use super::ellipses::dimension_pairs;
use super::smooth::{Weighted, grid};
use crate::analysis::{FittedCount, FittedCounts, Memberships, Unit};
use crate::data::Rows;
use crate::math::packed::Packed;
use crate::model::RowModel;
use crate::report::figure::{Colour, Figure, Mark, Series};
use crate::sampler::Draws;

/// The draws that curves and colours are averaged over.
const MOST_DRAWS: usize = 200;
const GRID_POINTS: usize = 160;
/// The dots of a membership plot, over all components.
const MOST_MEMBERSHIP_DOTS: usize = 1500;

struct Fitted<'a> {
    mixture: &'a dyn RowModel,
    draws: &'a Draws,
    memberships: Memberships<'a>,
    data: &'a DataSample,
}

/// All of a mixture's plots. The `ellipses` of a multivariate one gain their dots here.
pub(super) fn figures(
    mixture: &dyn RowModel,
    draws: &Draws,
    counts: Option<FittedCounts>,
    data: &DataSample,
    ellipses: Vec<Figure>,
) -> Vec<Figure> {
    let draws = draws.thinned(MOST_DRAWS);
    let fitted = Fitted { mixture, draws: &draws, memberships: Memberships::new(mixture, &draws), data };
    let mut figures = data.figures(Some(&|rows| components(&fitted.units(rows))));
    if data.values > 1 {
        figures.splice(0..0, fitted.scatters(ellipses));
    } else if data.is_uneven {
        figures.extend(fitted.funnel());
    } else {
        figures.extend(data.weighted(0).into_iter().flat_map(|values| fitted.curves(&values)));
    }
    figures.extend(counts.map(|counts| rootogram(&counts, &data.names[0])));
    figures
}

fn components(units: &[Option<Unit>]) -> Vec<Option<usize>> {
    units.iter().map(|unit| Some(unit.as_ref()?.component)).collect()
}

/// The mean of some draws, and the ends of their central 95%.
fn mean_and_band(draws: &mut [f64]) -> [f64; 3] {
    draws.sort_unstable_by(f64::total_cmp);
    let tail = draws.len() / 40;
    [draws.iter().sum::<f64>() / draws.len() as f64, draws[tail], draws[draws.len() - 1 - tail]]
}

impl Fitted<'_> {
    fn units(&self, rows: &Rows) -> Vec<Option<Unit>> {
        self.memberships.of(rows, 0..rows.len())
    }

    fn slot_style(&self, slot: usize) -> (String, Colour) {
        component_style(self.mixture.label(slot))
    }

    /// Each slot's probability against `places`, if there is more than one slot.
    fn membership(&self, mark: Mark, places: &[f64], units: &[Option<Unit>]) -> Option<Figure> {
        let slots = self.mixture.slots();
        let step = if mark == Mark::Points {
            (slots * places.len()).div_ceil(MOST_MEMBERSHIP_DOTS).max(1)
        } else {
            1
        };
        let series = (0..slots).map(|slot| {
            let (name, colour) = self.slot_style(slot);
            let rows = places.iter().zip(units).step_by(step);
            Series::new(
                &name,
                mark,
                colour,
                rows.filter_map(|(x, unit)| Some([*x, unit.as_ref()?.membership[slot]])),
            )
        });
        let figure = Figure::new("Membership", [&self.data.label(0), "probability"], series);
        (slots > 1)
            .then(|| figure.with_caption("The probability that a row came from each component.").with_zero())
    }

    /// The fitted density with its components, and the memberships, over the range of the data.
    fn curves(&self, values: &Weighted) -> Vec<Figure> {
        let mut places: Vec<f64> = grid(values.range(), GRID_POINTS).collect();
        // A narrow component would slip between evenly spaced places, so some follow the data.
        places.extend(grid([0.01, 0.99], GRID_POINTS / 4).map(|share| values.quantile(share)));
        if self.mixture.shape().counts {
            places.iter_mut().for_each(|place| *place = place.round());
        }
        places.sort_unstable_by(f64::total_cmp);
        places.dedup();
        let sizes = self.data.columns[1..].iter().map(|sizes| vec![sizes[0]; places.len()]);
        let rows = Rows {
            columns: [places.clone()].into_iter().chain(sizes).collect(),
            frequency: vec![1.0; places.len()],
        };

        let (slots, draws) = (self.mixture.slots(), self.draws.len());
        let (scorer, encoded) =
            (self.mixture.at_draws(self.draws), self.mixture.encode(&rows, 0..rows.len()));
        let (mut parts, mut totals) =
            (vec![vec![0.0; rows.len()]; slots], vec![vec![0.0; draws]; rows.len()]);
        let mut scores = Packed::new(rows.len(), slots);
        for draw in 0..draws {
            scorer.score(draw, &encoded, &mut scores);
            for (row, total) in totals.iter_mut().enumerate() {
                for (part, density) in parts.iter_mut().zip(scores.row(row).map(libm::exp)) {
                    part[row] += density / draws as f64;
                    total[draw] += density;
                }
            }
        }
        let whole = places.iter().zip(&mut totals).map(|(&x, totals)| {
            let [mean, lower, upper] = mean_and_band(totals);
            [x, mean, lower, upper]
        });
        let parts = parts.iter().enumerate().filter(|_| slots > 1).map(|(slot, part)| {
            let (name, colour) = self.slot_style(slot);
            Series::new(&name, Mark::Dashed, colour, places.iter().zip(part).map(|(x, y)| [*x, *y]))
        });
        let series = [values.histogram(), Series::spanned("mixture", Mark::Line, Colour::Ink, whole)];
        let height = if self.mixture.shape().counts { "probability" } else { "density" };
        let density =
            Figure::new("The fitted mixture", [&self.data.names[0], height], series.into_iter().chain(parts))
                .with_caption("The posterior mean with its 95% band, and each component times its weight.")
                .with_zero();
        [density].into_iter().chain(self.membership(Mark::Line, &places, &self.units(&rows))).collect()
    }

    /// For rows of different sizes: each row's observed rate against its size, beside the components' rates.
    fn funnel(&self) -> Vec<Figure> {
        let (data, rows) = (self.data, self.data.dots());
        let (units, rates) = (self.units(&rows), data.plotted(&rows.columns, 0));
        let points: Vec<_> = rows.columns[1].iter().zip(&rates).map(|(size, rate)| [*size, *rate]).collect();
        let ends =
            [f64::min, f64::max].map(|pick| rows.columns[1].iter().copied().fold(rows.columns[1][0], pick));
        let levels = (0..self.mixture.components()).map(|component| {
            let column = self.mixture.location_columns(component)[0];
            let [mean, lower, upper] = mean_and_band(&mut self.draws.columns[column].clone());
            Series::spanned(
                "",
                Mark::Line,
                Colour::Numbered(component),
                ends.map(|x| [x, mean, lower, upper]),
            )
        });
        let series = levels.chain(by_component(&points, &components(&units)));
        let funnel = Figure::new("The fitted components", [&data.names[1], &data.label(0)], series)
            .with_caption(format!("Each line is a component, with its 95% band. {COLOURS}"));
        [funnel].into_iter().chain(self.membership(Mark::Points, &rates, &units)).collect()
    }

    /// Each pair of dimensions, and how sure the memberships are.
    fn scatters(&self, mut ellipses: Vec<Figure>) -> Vec<Figure> {
        let rows = self.data.dots();
        let units = self.units(&rows);
        for (figure, [across, up]) in ellipses.iter_mut().zip(dimension_pairs(self.data)) {
            let points: Vec<_> =
                rows.columns[across].iter().zip(&rows.columns[up]).map(|(x, y)| [*x, *y]).collect();
            let dots = by_component(&points, &components(&units));
            figure.series.splice(0..0, dots.into_iter().filter(|series| !series.points.is_empty()));
        }
        let mut sure: Vec<_> = units
            .iter()
            .flatten()
            .map(|unit| (unit.membership[unit.component - 1], unit.component))
            .collect();
        sure.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (points, owners): (Vec<_>, Vec<_>) = (1..)
            .zip(sure)
            .map(|(rank, (probability, owner))| ([f64::from(rank), probability], Some(owner)))
            .unzip();
        let membership = Figure::new(
            "Membership",
            ["rows, least certain first", "probability"],
            by_component(&points, &owners),
        )
        .with_caption("The probability of each row's most probable component.")
        .with_zero();
        ellipses.extend((self.mixture.components() > 1).then_some(membership));
        ellipses
    }
}

/// Tukey's hanging rootogram. Bins of several counts show the frequency for each count.
fn rootogram(FittedCounts(counts): &FittedCounts, name: &str) -> Figure {
    let seen = |count: &FittedCount| count.observed > 0 || count.expected >= 0.5 && count.value_to.is_some();
    let shown =
        &counts[counts.iter().position(seen).unwrap_or(0)..=counts.iter().rposition(seen).unwrap_or(0)];
    let width = |count: &FittedCount| (count.value_to.unwrap_or(count.value) - count.value + 1) as f64;
    let roots = |count: &FittedCount| {
        let [lower, upper] = count.band.map(|end| end as f64);
        let roots = [count.observed as f64, count.expected, lower, upper]
            .map(|frequency| (frequency / width(count)).sqrt());
        (count.value as f64 + 0.5 * (width(count) - 1.0), roots)
    };
    let bars = shown.chunk_by(|a, b| width(a) == width(b)).enumerate().map(|(index, alike)| {
        let hung = alike
            .iter()
            .map(roots)
            .map(|(x, [observed, expected, ..])| [x, observed, expected - observed, expected]);
        Series::spanned(
            if index == 0 { "observed" } else { "" },
            Mark::Bars(width(&alike[0])),
            Colour::Pale,
            hung,
        )
    });
    let curve = shown.iter().map(roots).map(|(x, [_, expected, ..])| [x, expected]);
    // A bar's foot is the root expected less the root observed, so the band for the one gives the other's.
    let feet = shown
        .iter()
        .map(roots)
        .map(|(x, [_, expected, lower, upper])| [x, 0.0, expected - upper, expected - lower]);
    let band = Series::spanned("95% band", Mark::Band, Colour::Numbered(0), feet.clone());
    let lines = [
        Series::new("", Mark::Dashed, Colour::Ink, feet.map(|[x, ..]| [x, 0.0])),
        Series::new("expected", Mark::Line, Colour::Ink, curve),
    ];
    Figure::new("Rootogram", [name, "square root of frequency"], [band].into_iter().chain(bars).chain(lines)).with_caption(
        "Observed frequencies hang from the expected ones. Where the model fits, bars end within the band.",
    )
}
