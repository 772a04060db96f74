//! The fuzz targets for the data reader: each short cut against the long way.

use std::collections::BTreeMap;
use std::path::Path;

use super::number::Notation;
use super::records::{Scanner, lines};
use super::role::Role;
use super::rows::sort_key;
use super::{Column, Domain, Missing, ReadOptions, Request, Table, read};
use crate::ErrorKind;

/// Records must be those of the `csv` crate, and numbers those of the standard library.
pub fn cells(input: &[u8]) {
    // The two drop byte-order marks on different lines, and no cell keeps one once it is tidy.
    if memchr::memmem::find(input, "\u{feff}".as_bytes()).is_some() {
        return;
    }
    for delimiter in *b",;\t" {
        let mut builder = csv::ReaderBuilder::new();
        let mut reference = builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(input);
        let mut scanner = Scanner::new(Path::new(""), Box::new(input), delimiter);
        let (mut expected, mut offset) = (reference.byte_records().map(Result::unwrap), 0);
        // Only a quote that is not closed may stop the scanner.
        while let Ok(has_record) = scanner.advance() {
            if !has_record {
                assert_eq!(expected.next(), None);
                break;
            }
            let before = &input[..offset];
            assert_eq!(scanner.record().line, lines(before).count() as u64 + 1);
            offset += scanner.raw().len();
            if !matches!(scanner.raw()[0], b'\n' | b'\r') {
                assert_eq!(expected.next().unwrap(), scanner.record().cells().collect::<Vec<_>>());
            }
        }
    }
    for cell in input.split(|byte| b";\n".contains(byte)).filter_map(|cell| str::from_utf8(cell).ok()) {
        let Ok(exact) = cell.parse::<f64>() else {
            let _ = Notation::default().parse(cell.as_bytes(), Domain::Count);
            continue;
        };
        let exact = exact.is_finite().then_some(exact);
        for (mark, cell) in [(b'.', cell.to_owned()), (b',', cell.replace('.', ","))] {
            assert_eq!(Notation::with_mark(mark).parse(cell.as_bytes(), Domain::Real).ok(), exact, "{cell}");
            let count = Notation::with_mark(mark).parse(cell.as_bytes(), Domain::Count).ok();
            assert!(count.is_none_or(|count| Some(count) == exact && count.fract() == 0.0), "{cell}");
        }
        let guess = Notation::default().parse(cell.as_bytes(), Domain::Real).ok();
        assert!(guess.is_none() || guess == exact, "{cell}");
    }
}

/// Each group's labels, and its rows as sort keys with their frequencies.
type Listing = Vec<(Vec<String>, Vec<(Vec<u64>, f64)>)>;

fn listing(table: &Table) -> Listing {
    let groups = table.groups.iter().map(|group| {
        assert!(group.rows.columns.iter().flatten().all(|value| value.is_finite()));
        let keys = |row: usize| group.rows.columns.iter().map(|column| sort_key(column[row])).collect();
        (group.labels.clone(), (0..group.rows.len()).map(keys).zip(group.rows.frequency.clone()).collect())
    });
    groups.collect()
}

/// Rows that merge as they stream in must be those that are read one by one and merged afterwards.
/// The length of the input chooses the request.
pub fn table(input: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let has = |bit: usize| input.len() >> bit & 1 == 1;
    let column =
        |name: Option<&str>, domain| Column { name: name.map(String::from), role: Role::Value, domain };
    let (n, t) = (column(Some("n"), Domain::Count), column(Some("t"), Domain::Real));
    let mut request = match input.len() % 4 {
        0 => Request { columns: vec![column(None, Domain::Real)], ..Request::default() },
        1 => Request { columns: vec![n, t], ..Request::default() },
        2 => Request { columns: vec![t], frequency: n.name, ..Request::default() },
        _ => Request { columns: vec![n], by: vec!["t".into()], ..Request::default() },
    };
    let missing = if has(2) { Missing::Drop } else { Missing::Refuse };
    let options = ReadOptions { missing, ..ReadOptions::default() };
    let plain = read(file.path(), &options, &request);
    request.collapse = true;
    match (plain, read(file.path(), &options, &request)) {
        (Ok(plain), Ok(merged)) => {
            let mut expected = listing(&plain);
            for (_, rows) in &mut expected {
                let mut sums = BTreeMap::new();
                rows.drain(..).for_each(|(row, frequency)| *sums.entry(row).or_insert(0.0) += frequency);
                rows.extend(sums.into_iter().filter(|(_, frequency)| *frequency > 0.0));
            }
            assert_eq!((listing(&merged), merged.description), (expected, plain.description));
        }
        (Err(plain), Err(merged)) => {
            assert_eq!((merged.kind(), merged.to_string()), (ErrorKind::Input, plain.to_string()));
        }
        differing => panic!("{differing:?}"),
    }
}
