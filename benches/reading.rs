//! How fast tables of each common shape are read.

use std::fmt::Write;
use std::io::Write as _;

use criterion::{Criterion, Throughput};
use flate2::Compression;
use flate2::write::GzEncoder;
use gibbous::data::{Column, Domain, ReadOptions, Request, Role, read};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const ROWS: usize = 1_000_000;

/// Times a file whose columns are the space-separated `names`. A name's first letter gives its kind.
fn time_reading(criterion: &mut Criterion, names: &str, gzip: bool) {
    let names: Vec<&str> = names.split(' ').collect();
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut text = names.join(",");
    for row in 0..ROWS {
        for (index, name) in names.iter().enumerate() {
            text.push(if index == 0 { '\n' } else { ',' });
            match &name[..1] {
                "i" => write!(text, "{row}"),
                "g" => write!(text, "site{}", rng.random_range(0..20_000)),
                "r" => write!(text, "\"{row}\""),
                "t" => write!(text, "\"Smith, J{}\"", rng.random_range(0..20_000)),
                "c" => write!(text, "{}", rng.random_range(0..13)),
                _ => write!(text, "{:.6}", rng.random_range(-3.0..3.0)),
            }
            .unwrap();
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    if gzip {
        GzEncoder::new(&file, Compression::default()).write_all(text.as_bytes()).unwrap();
    } else {
        std::fs::write(&file, &text).unwrap();
    }
    let named = |kinds: &'static [char]| {
        names.iter().filter(move |name| name.starts_with(kinds)).map(|&name| name.to_owned())
    };
    let column = |name: String| {
        let domain = if name == "count" { Domain::Count } else { Domain::Real };
        Column { name: Some(name), role: Role::Value, domain }
    };
    let columns = named(&['c', 'x']).map(column).collect();
    let request = Request { columns, by: named(&['g']).collect(), collapse: true, ..Request::default() };
    let mut group = criterion.benchmark_group("read");
    group.sample_size(10).throughput(Throughput::BytesDecimal(text.len() as u64));
    group.bench_function(names.join(",") + if gzip { ".gz" } else { "" }, |bencher| {
        bencher.iter(|| read(file.path(), &ReadOptions::default(), &request).unwrap());
    });
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for names in ["count", "id count", "group count", "count x", "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9"] {
        time_reading(&mut criterion, names, false);
    }
    // As R's `write.csv` saves a table, with row names and quoted text.
    for gzip in [false, true] {
        time_reading(&mut criterion, "row text1 text2 unused count", gzip);
    }
    criterion.final_summary();
}
