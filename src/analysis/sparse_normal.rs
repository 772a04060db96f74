//! Fits a normal in many coordinates to few points.
//!
//! A covariance of d columns that is estimated from n points adds about d² / 2n to the variance of the log
//! weights of importance sampling, which swamps an estimate of the evidence from a few hundred columns on.
//! But each of a large posterior's coordinates depends on few others. So each is regressed on those earlier
//! ones that plainly help (Pourahmadi 1999), chosen one at a time.

use crate::math::linear::{Matrix, dot};

/// The most terms in a regression, which bounds its cost.
const MOST_TERMS: usize = 24;
/// A term must be this many standard errors from zero, squared. Noise passes one time in a thousand.
const LEAST_GAIN: f64 = 11.0;

/// One coordinate's regression on earlier ones, as (coordinate, coefficient), and the variance that is left.
fn regression(covariance: &Matrix, at: usize, points: f64) -> (Vec<(usize, f64)>, f64) {
    // `parts` holds each coordinate's covariance with what each term added, standardised.
    let (mut chosen, mut parts): (Vec<usize>, Vec<Vec<f64>>) = Default::default();
    let mut variances: Vec<f64> = (0..=at).map(|other| covariance[(other, other)]).collect();
    let mut shared = covariance.row(at)[..at].to_vec();
    while chosen.len() < MOST_TERMS.min(points as usize / 4) {
        let open = (0..at).filter(|&other| variances[other] > 1e-9 * covariance[(other, other)]);
        let gains = open.map(|other| (other, shared[other] * shared[other] / variances[other]));
        let best = gains.max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((term, _)) = best.filter(|(_, gain)| gain * points > LEAST_GAIN * variances[at]) else {
            break;
        };
        let mut part = covariance.row(term)[..=at].to_vec();
        for earlier in &parts {
            part.iter_mut().zip(earlier).for_each(|(value, other)| *value -= other * earlier[term]);
        }
        let sd = variances[term].sqrt();
        part.iter_mut().for_each(|value| *value /= sd);
        variances.iter_mut().zip(&part).for_each(|(variance, value)| *variance -= value * value);
        shared.iter_mut().zip(&part).for_each(|(shared, value)| *shared -= value * part[at]);
        chosen.push(term);
        parts.push(part);
    }
    let mut terms: Vec<(usize, f64)> = Vec::new();
    for (&term, part) in chosen.iter().zip(&parts).rev() {
        let later: f64 = terms.iter().map(|&(other, coefficient)| coefficient * part[other]).sum();
        terms.push((term, (part[at] - later) / part[term]));
    }
    (terms, variances[at] * (points + chosen.len() as f64) / (points - chosen.len() as f64))
}

/// The lower Cholesky factor of the covariance of centred `columns`.
pub(super) fn sparse_root(columns: &[Vec<f64>]) -> Option<Matrix> {
    let (size, count) = (columns.len(), columns[0].len() as f64);
    let lower =
        Matrix::from_fn(size, |i, j| if j <= i { dot(&columns[i], &columns[j]) / count } else { 0.0 });
    let covariance = Matrix::from_fn(size, |i, j| lower[(i.max(j), i.min(j))]);
    let mut root = lower.scaled(0.0);
    for at in 0..size {
        let (terms, variance) = regression(&covariance, at, count);
        for (term, coefficient) in terms {
            (0..=term).for_each(|column| root[(at, column)] += coefficient * root[(term, column)]);
        }
        root[(at, at)] = Some(variance.sqrt()).filter(|sd| sd.is_normal())?;
    }
    Some(root)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random;

    /// Each coordinate is 0.8 times the third before it, plus a standard normal. With as many points as coordinates,
    /// the full covariance would be singular.
    #[test]
    fn few_points_give_the_volume_and_the_dependences() {
        let (rng, mut columns) = (&mut random::stream([0; 32], 0), Vec::<Vec<f64>>::new());
        for at in 0..200usize {
            let earlier = |row: usize| at.checked_sub(3).map_or(0.0, |before| columns[before][row]);
            columns.push((0..200).map(|row| 0.8 * earlier(row) + random::normal(rng)).collect());
        }
        let root = sparse_root(&columns).unwrap();
        // Each log sd has an error of 1 / √400, so their sum has one of 0.7.
        assert!(root.log_diagonal().abs() < 3.0, "{}", root.log_diagonal());
        let slope: f64 = (3..200).map(|at| root[(at, at - 3)] / root[(at - 3, at - 3)]).sum::<f64>() / 197.0;
        assert!((slope - 0.8).abs() < 0.02, "{slope}");
    }
}
