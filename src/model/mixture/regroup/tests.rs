//! Regroupings against Gibbs sweeps, on rounded rows, which Geweke's test cannot simulate.

use crate::data::Rows;
use crate::diagnostics::summarise;
use crate::math::random;
use crate::model::Spec;

#[test]
fn regroupings_agree_with_sweeps_on_rounded_rows() {
    let column = |values: [u8; 14]| values.map(f64::from).to_vec();
    let columns = [
        column([1, 1, 1, 1, 2, 2, 2, 3, 4, 5, 5, 6, 8, 9]),
        column([3, 3, 3, 4, 3, 3, 4, 4, 1, 6, 2, 5, 7, 4]),
    ];
    for (family, d) in [("normal", 1), ("multivariate-normal", 2)] {
        let spec = Spec { family: family.into(), components: 3, ..Spec::default() };
        let model =
            spec.build(&Rows::collapsed(columns[..d].to_vec(), None), &vec![String::new(); d]).unwrap();
        let (moves, rng) = (model.posterior().conditionals().unwrap(), &mut random::stream([3; 32], 0));
        let [plain, regrouped] = [0, 2].map(|regroupings| {
            let (mut point, mut series) = (moves.start(rng), vec![Vec::new(); moves.dimension() + 1]);
            for _ in 0..60_000 {
                let log_density = moves.sweep(&mut point, rng);
                (0..regroupings).for_each(|_| _ = moves.regroup(&mut point, 2, rng));
                let bounded = point.iter().map(|value| libm::atan(*value)).chain([log_density]);
                series.iter_mut().zip(bounded).for_each(|(series, value)| series.push(value));
            }
            series.iter().map(|series| summarise(&series[1000..], 1)).collect::<Vec<_>>()
        });
        for (at, (a, b)) in plain.iter().zip(&regrouped).enumerate() {
            let z = (a.mean.unwrap() - b.mean.unwrap()) / a.mcse_mean.unwrap().hypot(b.mcse_mean.unwrap());
            assert!(z.abs() < 4.5, "{family} {at}: {z}");
        }
    }
}
