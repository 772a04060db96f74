//! A Gaussian process's answers for a batch of rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use hashbrown::HashMap;

use super::fits::Fits;
use crate::Result;
use crate::analysis::CurvePoint;
use crate::data::{Batch, Request, Role, Seen};

const COLUMNS: [&str; 6] = ["mean", "sd", "lower", "upper", "observation_lower", "observation_upper"];

/// Drops the value from the columns to read, since the curve depends on the inputs alone.
pub(super) fn keep_inputs(request: &mut Request) {
    request.columns.remove(0);
    // A stream reads a row's numbers only if it has a value, so the first input stands for one.
    request.columns[0].role = Role::Value;
}

/// The curve at each row that has its inputs and a fit in `fits`. Equal rows are answered once.
pub(super) fn curve_points(
    run: &Fits,
    fits: &[Option<usize>],
    rows: &Batch,
) -> Result<Vec<Option<CurvePoint>>> {
    let width = run.fits[0].1.names.len() - 1;
    let (mut asked, mut positions) = (BTreeMap::<usize, Vec<&[f64]>>::new(), HashMap::new());
    let mut ask = |row: usize| {
        let fit = fits[row].filter(|_| rows.seen[row] == Seen::Value)?;
        let (place, places) = (&rows.numbers[row * width..][..width], asked.entry(fit).or_default());
        let position = positions.entry((fit, bytemuck::cast_slice::<_, u64>(place))).or_insert_with(|| {
            places.push(place);
            places.len() - 1
        });
        Some((fit, *position))
    };
    let sources: Vec<_> = (0..fits.len()).map(&mut ask).collect();
    let mut points = BTreeMap::new();
    for (fit, places) in asked {
        let (case, answers) = &run.fits[fit];
        points.insert(fit, answers.with_curve(&run.cases[*case].model, |curve| curve.at(&places))?);
    }
    Ok(sources.into_iter().map(|source| source.and_then(|(fit, position)| points[&fit][position])).collect())
}

pub(super) fn curve_columns(points: &[Option<CurvePoint>]) -> Vec<(String, ArrayRef)> {
    let numbers = |CurvePoint { mean, sd, band, observation_band }| {
        [mean, sd, band[0], band[1], observation_band[0], observation_band[1]]
    };
    let column = |at: usize| Float64Array::from_iter(points.iter().map(|point| Some(numbers((*point)?)[at])));
    COLUMNS
        .iter()
        .enumerate()
        .map(|(at, &name)| (name.to_owned(), Arc::new(column(at)) as ArrayRef))
        .collect()
}
