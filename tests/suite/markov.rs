//! Markov chains: the examples in chapter 3 of Abu Hamdah (2015), hard chains, and users' files.

use crate::common::{Scratch, assert_mentions, finish, number};
use gibbous::markov::{Chain, MOST_STATES};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

const TRAFFIC_LIGHT: &str = include_str!("../../configs/data/traffic-light.csv");
const GAMBLERS_RUIN: &str = include_str!("../../configs/data/gamblers-ruin.csv");
const RANDOM_WALK: &str = include_str!("../../configs/data/random-walk.csv");

fn run(matrix: &str, flags: &str, status: i32) -> crate::common::Printed {
    let scratch = Scratch::new();
    scratch.write("p.csv", matrix);
    scratch.run(&format!("markov p.csv {flags}"), status)
}

fn answers(matrix: &str, flags: &str) -> Value {
    serde_json::from_str(&run(matrix, &format!("--format json {flags}"), 0).out).unwrap()
}

#[track_caller]
fn assert_near(found: &Value, expected: &[f64]) {
    let found: Vec<f64> = serde_json::from_value(found.clone()).unwrap();
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-10), "{found:?} is not {expected:?}");
}

#[track_caller]
fn assert_relative(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-11 * expected, "{found} is not {expected}");
}

fn entries(states: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Vec<f64> {
    (0..states * states).map(|index| entry(index / states, index % states)).collect()
}

fn as_csv(entries: &[f64]) -> String {
    let line = |row: &[f64]| row.iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n";
    entries.chunks(entries.len().isqrt()).map(line).collect()
}

#[test]
fn example_3_3_1_traffic_light() {
    let two = answers(TRAFFIC_LIGHT, "--steps 2");
    assert_near(&two["matrix"][0], &[0.076, 0.924]);
    assert_near(&two["matrix"][1], &[0.0735, 0.9265]);
    assert_near(&two["classes"][0]["stationary"], &[7.0 / 95.0, 88.0 / 95.0]);
    let six = answers(TRAFFIC_LIGHT, "--steps 6");
    assert_near(&six["matrix"][0], &[0.0736842250, 0.9263157750]);
    assert_near(&six["matrix"][1], &[0.0736842094, 0.9263157906]);
    assert_eq!(answers(TRAFFIC_LIGHT, "--steps 0")["matrix"], json!([[1.0, 0.0], [0.0, 1.0]]));
}

#[test]
fn example_3_3_2_gamblers_ruin() {
    let found = answers(GAMBLERS_RUIN, "--steps 10");
    let from_three = [0.116543488, 0.0084934656, 0.0, 0.0127401984, 0.862222848];
    assert_near(&found["matrix"][1], &[0.574815232, 0.0127401984, 0.0, 0.0191102976, 0.393334272]);
    assert_near(&found["matrix"][2], &[0.2998521856, 0.0, 0.0254803968, 0.0, 0.6746674176]);
    assert_near(&found["matrix"][3], &from_three);
    assert_near(&answers(GAMBLERS_RUIN, "--steps 10 --start 3")["distribution"], &from_three);
    for (index, win) in [27.0 / 65.0, 45.0 / 65.0, 57.0 / 65.0].into_iter().enumerate() {
        let fate = &found["absorption"][index];
        assert_near(&fate["probabilities"], &[1.0 - win, win]);
        // Wald's identity: the mean gain is 0.2 a game.
        assert_relative(fate["mean_steps"].as_f64().unwrap(), (4.0 * win - (index + 1) as f64) / 0.2);
    }
    assert_eq!(found["classes"][0]["kind"], "absorbing");
    assert_eq!(
        found["classes"][1],
        json!({ "class": 2, "kind": "transient", "period": 2, "states": ["1", "2", "3"], "stationary": null })
    );
}

#[test]
fn example_3_3_3_random_walk() {
    let five = answers(RANDOM_WALK, "--steps 5");
    assert_eq!(five["matrix"], answers(RANDOM_WALK, "--steps 1")["matrix"]);
    assert_eq!((&five["irreducible"], &five["classes"][0]["period"]), (&json!(true), &json!(2)));
    let after = |flags| answers(RANDOM_WALK, flags)["distribution"].clone();
    assert_near(&after("--steps 5 --start 1/4,1/4,1/4,1/4"), &[0.25; 4]);
    assert_near(&after("--steps 5 --start uniform"), &[0.25; 4]);
    assert_near(&after("--steps 1000000000 --start 1"), &[0.5, 0.0, 0.5, 0.0]);
    assert_near(&after("--steps 18446744073709551615 --start 1"), &[0.0, 0.5, 0.0, 0.5]);
}

#[test]
fn example_3_4_1_two_closed_classes() {
    let found = answers("0.5,0.5,0,0\n0.3,0.7,0,0\n0,0,0.2,0.8\n0,0,0.8,0.2\n", "");
    assert_eq!(found["irreducible"], false);
    for (index, (states, stationary)) in
        [(["1", "2"], [0.375, 0.625]), (["3", "4"], [0.5, 0.5])].iter().enumerate()
    {
        let class = &found["classes"][index];
        assert_eq!(json!([class["states"], class["kind"], class["period"]]), json!([states, "recurrent", 1]));
        assert_near(&class["stationary"], stationary);
    }
}

#[test]
fn examples_3_6_1_and_3_7_1_are_not_reversible() {
    for (matrix, stationary, doubly) in [
        ("0.7,0.2,0.1\n0.3,0.5,0.2\n0.2,0.4,0.4\n", [22.0 / 47.0, 16.0 / 47.0, 9.0 / 47.0], false),
        ("0.5,0.5,0\n0.3,0.1,0.6\n0.2,0.4,0.4\n", [1.0 / 3.0; 3], true),
    ] {
        let found = answers(matrix, "");
        assert_near(&found["classes"][0]["stationary"], &stationary);
        assert_eq!(json!([found["detailed_balance"], found["doubly_stochastic"]]), json!([false, doubly]));
    }
}

#[test]
fn example_3_6_2_textbooks() {
    let found = answers(&as_csv(&entries(4, |i, j| if i == j { 0.64 } else { 0.12 })), "--steps 7 --start 1");
    assert_near(&found["classes"][0]["stationary"], &[0.25; 4]);
    assert_eq!(json!([found["detailed_balance"], found["doubly_stochastic"]]), json!([true, true]));
    // The other eigenvalues are 0.52.
    let decay = 0.52f64.powi(7);
    assert_near(&found["distribution"], &[3.0, -1.0, -1.0, -1.0].map(|sign| (1.0 + sign * decay) / 4.0));
}

#[test]
fn leaks_below_machine_precision_are_right() {
    let chain = Chain::new(vec![1.0, 1e-18, 3e-18, 1.0]).unwrap();
    assert_relative(chain.analyse().stationary[1], 0.25);
    let after = chain.distribution(&[1.0, 0.0], 250_000_000_000_000_000).unwrap();
    assert_relative(after[1], 0.25 * (1.0 - (-1.0f64).exp()));

    let leaky = entries(4, |i, j| {
        [[0.5, 0.5, 1e-30, 0.0], [0.5, 0.5, 0.0, 3e-30], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]][i][j]
    });
    let fate = &Chain::new(leaky).unwrap().analyse().absorption[0];
    assert_relative(fate.probabilities[0], 0.25);
    assert_relative(fate.mean_steps.unwrap(), 5e29);
}

#[test]
fn two_wells_with_odds_of_1e_minus_600_between_them_share_the_mass() {
    // A walk on 0 to 400 that drifts from the middle, with its states shuffled.
    let place = |state: usize| state * 97 % 401;
    let up = |at: usize| [0.001, 0.5, 0.999][usize::from(at >= 200) + usize::from(at > 200)];
    let walk = entries(401, |i, j| {
        let (from, to) = (place(i), place(j));
        f64::from(to == (from + 1).min(400)) * up(from)
            + f64::from(to == from.saturating_sub(1)) * up(400 - from)
    });
    let analysis = Chain::new(walk).unwrap().analyse();
    assert_relative((0..401).filter(|&i| place(i) < 200).map(|i| analysis.stationary[i]).sum(), 0.5);
    assert!(analysis.has_detailed_balance());
}

#[test]
fn random_chains_agree_with_single_steps_and_with_their_limits() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for (states, moves) in (1..40).map(|states| (states, 1.0)).chain([(173, 1.0), (301, 1.0), (301, 99.0)]) {
        let mut p = entries(states, |_, _| f64::from(random.random_bool(moves / states as f64)));
        for row in p.chunks_mut(states) {
            row[random.random_range(0..states)] += 0.5;
            let sum: f64 = row.iter().sum();
            row.iter_mut().for_each(|entry| *entry /= sum);
        }
        let step = |from: &[f64]| -> Vec<f64> {
            (0..states).map(|j| (0..states).map(|i| from[i] * p[i * states + j]).sum()).collect()
        };
        let chain = Chain::new(p.clone()).unwrap();
        let last = &p[(states - 1) * states..];
        let expected = (1..77).fold(last.to_vec(), |from, _| step(&from));
        assert_near(&json!(chain.power(77)[(states - 1) * states..]), &expected);
        assert_near(&json!(chain.distribution(last, 76).unwrap()), &expected);

        let (analysis, limit) = (chain.analyse(), chain.power(1 << 40));
        assert_near(&json!(step(&analysis.stationary)), &analysis.stationary);
        for fate in &analysis.absorption {
            let closed = analysis.classes.iter().filter(|class| class.closed);
            let mass: Vec<f64> = closed
                .map(|class| class.states.iter().map(|j| limit[fate.state * states + j]).sum())
                .collect();
            assert_near(&json!(fate.probabilities), &mass);
        }
    }
}

#[test]
fn the_period_is_the_divisor_of_the_cycles() {
    // Cycles of 9 and 6 through state 0, and a state that is never seen again.
    let moves = entries(10, |i, j| f64::from(j == (i + 1) % 9 || (i, j) == (5, 0)));
    let classes = Chain::new(moves).unwrap().analyse().classes;
    assert_eq!(classes.iter().map(|class| class.period).collect::<Vec<_>>(), [Some(3), None]);
}

#[test]
fn every_layout_gives_the_same_chain() {
    for (text, states) in [
        ("3/4,1/4\n1/2,1/2", ["1", "2"]),
        ("\u{feff}Weather\r\n\r\n0,75;0,25\r\n0,5;0,5\r\n", ["1", "2"]),
        ("  0.75   0.25\n  5e-1   .5\n", ["1", "2"]),
        ("wet,dry\n75%,25%\n50%,50%\n", ["wet", "dry"]),
        ("wet\t0.75\t0.25\ndry\t0.5\t0.5\n", ["wet", "dry"]),
        ("Weather\nfrom,dry,wet\nwet,0.25,0.75\ndry,0.5,0.5\n", ["wet", "dry"]),
        ("\"wet\" \"dry\"\n\"wet\" 0.75 0.25\n\"dry\" 0.5 0.5\n", ["wet", "dry"]),
        ("\"\",\"V1\",\"V2\"\n\"1\",0.75,0.25\n\"2\",0.5,0.5\n", ["1", "2"]),
        (",0,1\n0,0.75,0.25\n1,0.5,0.5\n", ["0", "1"]),
        ("0,1\n0.75,0.25\n0.5,0.5\n", ["0", "1"]),
        ("0 1\n0 0.75 0.25\n1 0.5 0.5\n", ["0", "1"]),
    ] {
        let found = answers(text, "--steps 1");
        assert_eq!(
            json!([found["states"], found["matrix"]]),
            json!([states, [[0.75, 0.25], [0.5, 0.5]]]),
            "{text}"
        );
    }
    assert_eq!(answers("1\n", "")["classes"][0]["kind"], "absorbing");
}

#[test]
fn rounding_is_excused_and_mistakes_are_named() {
    assert_mentions(&run(&"0.333,0.333,0.333\n".repeat(3), "", 0).err, &["3 rounded rows", "0.999"]);
    for (text, flags, phrases) in [
        (",a,b\na,0.5,0.5\nb,0.333,0.665\n", "", &["line 3", "`b`", "0.998"][..]),
        ("0.5,0.4\n0.5,0.5\n", "", &["line 1", "0.9"]),
        ("1/3,1/2\n0,1\n", "", &["0.8333"]),
        ("0.9,0.5\n0.1,0.5\n", "", &["transpose"]),
        ("1.5,-0.5\n0,1\n", "", &["column 2", "`-0.5`"]),
        ("0.5,0.5\n1/0,1\n", "", &["line 2", "`1/0`"]),
        ("0.5,0.5\n0.5,0.5\n0.5,0.5\n", "", &["3 rows and 2 columns"]),
        ("0.2,0.5,0.5\n0.2,0.5,0.5\n", "", &["2 rows and 3 columns"]),
        ("a,a\n1,0\n0,1\n", "", &["`a` is used twice"]),
        (",a,b\na,1,0\nc,0,1\n", "", &["`c` has a row but no column"]),
        ("", "", &["no table"]),
        (TRAFFIC_LIGHT, "--steps 1 --start workin", &["`working`"]),
        (TRAFFIC_LIGHT, "--steps 1 --start 0.5,0.6", &["not a distribution"]),
        (&("0,".repeat(MOST_STATES + 1) + "1\n"), "", &["limit of 4000 states"]),
    ] {
        assert_mentions(&run(text, flags, 2).err, phrases);
    }
    assert!(Chain::new(vec![f64::NAN]).is_err() && Chain::new(vec![0.5; 2]).is_err());
}

#[test]
fn a_large_chain_fits_a_screen_and_its_csv_is_whole_and_reproducible() {
    let scratch = Scratch::new();
    let entry = |i, j| if i < 8 { f64::from(i == j) } else { (j + 1) as f64 / 20100.0 };
    scratch.write("p.csv", &as_csv(&entries(200, entry)));
    let screen = scratch.run("markov p.csv --steps 9", 0).out;
    assert!(
        screen.lines().count() <= 42 && screen.lines().all(|line| line.chars().count() <= 100),
        "{screen}"
    );

    let arguments = "markov p.csv --steps 9 --format csv";
    let table = scratch.run(arguments, 0).out;
    let mut plain = scratch.command(arguments);
    assert!(table == finish(plain.env("GIBBOUS_SIMD", "portable").env("RAYON_NUM_THREADS", "1"), 0).out);
    scratch.write("out.csv", &table);
    let rows = scratch.csv("out.csv");
    assert_eq!((rows.len(), number(&rows[0], "to[1]")), (200, 1.0));
    assert_relative(number(&rows[199], "absorption[8]"), 8.0 / 36.0);
}

#[test]
fn large_numbers_are_read_with_exponents_and_shown_with_separators() {
    let leak = "24690/24692,2/24692\n0,1\n";
    assert_mentions(&run(leak, "--steps 1e6", 0).out, &["1,000,000 from", " 12,346\n"]);
    assert_eq!(answers(leak, "--steps 1_000")["steps"], 1000);
    let row = |from: usize| {
        (0..1001).map(|to| if to == (from + 1) % 1001 { "1" } else { "0" }).collect::<Vec<_>>().join(",")
            + "\n"
    };
    assert_mentions(
        &run(&(0..1001).map(row).collect::<String>(), "", 0).out,
        &["(1,001 in all)", "10 of 1,001 states"],
    );
}
