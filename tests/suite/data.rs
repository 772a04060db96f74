//! The reader, on files as people save them.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int32Array, RecordBatch, StringArray};
use gibbous::data::{Column, Domain, Missing, ReadOptions, Request, Role, RowFault, Rows, Table, read};
use gibbous::{ErrorKind, Result};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};

fn column(name: &str, domain: Domain) -> Column {
    Column { name: (!name.is_empty()).then(|| name.to_owned()), role: Role::Value, domain }
}

fn only(domain: Domain) -> Request {
    Request { columns: vec![column("", domain)], ..Request::default() }
}

/// The counts `n` with the exposures `t`.
fn pair() -> Request {
    let check = |row: &[f64]| {
        let fault =
            || RowFault { column: 1, message: "events without exposure".into(), help: "fix it".into() };
        (row[0] > 0.0 && row[1] == 0.0).then(fault)
    };
    let exposure = Column { role: Role::Exposure, ..column("t", Domain::NonNegative) };
    Request { columns: vec![column("n", Domain::Count), exposure], check: Some(check), ..Request::default() }
}

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions, request: &Request) -> Result<Table> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    read(file.path(), options, request)
}

fn table(bytes: impl AsRef<[u8]>, request: &Request) -> Table {
    let shown = String::from_utf8_lossy(bytes.as_ref()).into_owned();
    read_with(bytes, &ReadOptions::default(), request).unwrap_or_else(|error| panic!("{shown:.200}\n{error}"))
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, request: &Request, words: &str) {
    let error = read_with(bytes, &ReadOptions::default(), request).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
    let text = error.to_string();
    assert!(text.contains(words) && text.contains("\nhelp: "), "no {words:?} in: {text}");
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn parquet(counts: [Option<i32>; 2]) -> Vec<u8> {
    let columns: [(&str, ArrayRef); 3] = [
        ("id", Arc::new(StringArray::from(vec!["a", "b"]))),
        ("t", Arc::new(Float64Array::from(vec![1.5, 20.25]))),
        ("N", Arc::new(Int32Array::from(counts.to_vec()))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn every_form_gives_the_clean_numbers() {
    let clean = "n,t\n3,1.5\n1200,20.25\n";
    let texts = [
        clean,
        "\u{feff}n,t\r\n3,1.5\r\n1200,20.25",
        "n,t\r3,1.5\r1200,20.25\r",
        "n;t\n3;1,5\n1200;20,25\n",
        "n;t;note, free\n3,0;1,5;a, b\n1.200;20,25;c, d\n",
        "n\tt\n3\t1,5\n1 200\t20,25\n",
        "  n    t\n  3 \t1.5\n1200 20.25  \n",
        "sep=|\nn|t\n3|1.5\n1200|20.25\n",
        "\" N \", \"T\"\n3.0, 1.5\n1.2e+03, 20.25\n",
        "n,t\n3,\"1,5\"\n1200,\"20,25\"\n",
        "n,t,\n\n3,1.5,\n,,\n1200,20.25,\n\n",
        "n,,t\n3,,1.5\n1200,,20.25\n",
        "# a \"note\n\nClaims, 2024\nYear,2024\nn,t\n3,1.5\n1200,20.25\n",
        "# made by numpy\n# n t\n3.000e+00 1.5\n1.200e+03 20.25\n",
        "\"\",\"n\",\"t\"\n\"1\",3,1.5\n\"2\",1200,20.25\n",
        "\"n\" \"t\"\n\"a b\" 3 1.5\n\"c\" 1200 20.25\n",
        "n\tt\n1\t3\t1.5\n2\t1200\t20.25\n",
        "n,t,note\n3,1.5,\"a,\n\"\"b\"\"\"\n1200,20.25,5\" pipe\n",
    ];
    let mut files: Vec<Vec<u8>> = texts.map(Vec::from).into();
    files.push(format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect());
    files.push([gzip(&clean.as_bytes()[..9]), gzip(&clean.as_bytes()[9..])].concat());
    files.push(parquet([Some(3), Some(1200)]));
    files.push(gzip(&parquet([Some(3), Some(1200)])));
    for file in files {
        let columns = &table(&file, &pair()).groups[0].rows.columns;
        assert_eq!(columns, &[[3.0, 1200.0], [1.5, 20.25]], "{}", String::from_utf8_lossy(&file));
    }
}

/// No name decides these: more than one delimiter divides every row evenly.
#[test]
fn the_delimiter_is_told_from_marks_inside_cells() {
    for (text, name) in [
        ("3,5;1,25\n4,5;2,75\n", "V1"),
        ("3,5\t1,25\n4,5\t2,75\n", "V1"),
        ("3,5|1,25\n4,5|2,75\n", "V1"),
        ("a;b;c;3,5\nd;e;f;4,5\n", "V4"),
        ("3.5\t1,234.5\n4.5\t2,345.5\n", "V1"),
        ("3.5\t1,2,3\n4.5\t4,5,6\n", "V1"),
        ("3.5,\t1\n4.5,\t2\n", "V1"),
        ("3.5;\t1\n4.5;\t2\n", "V1"),
        ("3.5,7,1;2\n4.5,8,3;4\n", "V1"),
        ("3.5,\"a;1\"\n4.5,\"b;2\"\n", "V1"),
        ("gi|12|ref,3.5\ngi|34|ref,4.5\n", "V2"),
        ("a|name\n3.5|Lee, A\n4.5|Roy, B\n", "a"),
    ] {
        let request = Request { columns: vec![column(name, Domain::Real)], ..Request::default() };
        assert_eq!(table(text, &request).groups[0].rows.columns, [[3.5, 4.5]], "{text}");
    }
    assert_refused("n,size; cm\n1,a;b\n2,c;d\n", &only(Domain::Real), "the columns are `n`, `size; cm`");
}

#[test]
fn a_lone_column_needs_no_name() {
    for text in [
        "3.5\n4\n",
        "claim size\n3.5\n4\n\n\n",
        "size\n3,5\n4\n",
        "Sizes in 2024\n\nsize\n3.5\n4\n",
        "# note\n3.5\n4\n",
        "\"\",\"x\"\n\"1\",3.5\n\"2\",4\n",
        "\"x\"\n\"1\" 3.5\n\"2\" 4\n",
        "size;\n3,5;\n4;\n",
    ] {
        assert_eq!(table(text, &only(Domain::Real)).groups[0].rows.columns, [[3.5, 4.0]], "{text}");
    }
}

#[test]
fn faults_are_refused_with_their_place() {
    for (text, words) in [
        ("n,t\n1,1\n2.5,1\n", "line 3, column 1: `2.5` in column `n` is not a whole"),
        ("# c\r\n\r\nn,t\r\n\r\n1,-1\r\n", "line 5, column 2: `-1` in column `t` is negative"),
        ("n,t,x\n1,1,\"a\nb\"\nNA,1,c\n", "line 4, column 1: `NA` in column `n` is a missing"),
        ("n,t\n1,inf\n", "`inf` in column `t` is not a finite"),
        ("n,t\n9007199254740993,1\n", "above 2^53"),
        ("n,t\n1,1\n2,0\n", "line 3, column 2: events without exposure (`0` in column `t`)"),
        ("n,t\n1,\"1,234\"\n", "data.decimal"),
        ("n;t\n1;487\n2;1.091\n", "line 3, column 2: `1.091` in column `t` is ambiguous"),
        ("n;t\n1;1,5\n2;2.5\n", "decimal mark"),
        ("n,t\n1\n2,3\n4,5\n", "line 2, column 2: the row `1` has 1 cell"),
        ("n,t\n1,2,5\n2,3,5\n", "line 2, column 3"),
        ("x,n,t\na,1,1\n\"b,2,2\nc,3,3\n", "line 3: a quote opens"),
        ("x,n,t\n\"a,1,1\nb,2,2\n\"c\",3,3\n", "line 2: a quote opens"),
        ("x,n,t\nTotal,3,3\na,1,1\nb,2,2\n", "line 2, column 1: the first row is labelled as a total"),
        (
            "x,n,t\nUK,30,32\na,9,8\nb,8,8\nc,7,8\nd,6,8\n",
            "line 2, column 1: this row is the sum of the others",
        ),
        (
            "x,n,t\na,9,8\nb,8,8\nc,7,8\nd,6,8\nUK,30,32\n",
            "line 6, column 1: this row is the sum of the others",
        ),
        ("x,n,t\na,1,1\nb,2,2\nTotal,3,3\n", "line 4, column 1: `Total` in column `x` marks a row of totals"),
        ("x,n,t\n1,1,1\n2,2,2\n3,1,4\n,4,7\n", "line 5, column 1: this row is the sum"),
        ("n\tt\n7\t3\t1\n12\t4\t2\n", "name every column"),
        ("n,tt\n1,1\n", "did you mean `tt`?"),
        ("n,t,t\n1,1,1\n", "columns 2 and 3 are both called"),
        ("n,t\n", "no rows"),
        ("", "no table"),
        ("PK\x03\x04", "save the sheet as CSV"),
    ] {
        assert_refused(text, &pair(), words);
    }
    for (text, words) in [
        ("n\n1\n\n2\n", "line 3, column 1: the empty cell"),
        ("NA\n1\n2\n", "line 1, column 1"),
        ("<5\n1\n2\n", "line 1, column 1"),
        ("n\nabc\n2\n", "line 2, column 1"),
        (",n\na,\nb,3\n", "line 2, column 2"),
        ("n\n1,234\n5\n", "ambiguous"),
        ("n\n1,5\n2,3\n3,1\n", "row numbers"),
        ("a,b\n1,2\n", "--value"),
    ] {
        assert_refused(text, &only(Domain::Real), words);
    }
    assert_refused(parquet([Some(1), None]), &pair(), "row 2: the empty cell in column `N`");
    assert_refused(&gzip(b"n,t\n1,1\n")[..20], &pair(), "cut short");
    let weighted = |name: &str| Request { frequency: Some(name.into()), ..pair() };
    assert_refused("n,t\n1,1\n", &weighted("N"), "both data.value and data.frequency");
    assert_refused("n,t,f\n1,1,0\n", &weighted("f"), "every frequency is 0");
    assert_refused("n,t,f\n1,1,9007199254740992\n2,1,1\n", &weighted("f"), "more than 2^53");
    let absent = read("no/such.csv".as_ref(), &ReadOptions::default(), &pair()).unwrap_err();
    assert_eq!(absent.kind(), ErrorKind::Input);
}

#[test]
fn options_settle_what_the_file_does_not() {
    let values = |text, options| {
        read_with(text, &options, &only(Domain::Real)).unwrap().groups[0].rows.columns[0].clone()
    };
    let none = ReadOptions::default;
    assert_eq!(values("1,234\n", ReadOptions { decimal: Some(','), ..none() }), [1.234]);
    assert_eq!(values("n\n1,234\n", ReadOptions { decimal: Some('.'), ..none() }), [1234.0]);
    assert_eq!(values("n\n1,5\n2,3\n", ReadOptions { delimiter: Some(','), ..none() }), [5.0, 3.0]);
    assert_eq!(values("2024\n7\n", ReadOptions { header: Some(true), ..none() }), [7.0]);
    assert_eq!(values("1\n2\nn\n7\n", ReadOptions { skip: Some(2), ..none() }), [7.0]);
}

#[test]
fn the_description_accounts_for_every_row() {
    let options = ReadOptions { missing: Missing::Drop, ..ReadOptions::default() };
    let text = "Claims\n\nid;N;t\na;1;1,5\nb;NA;2\nc;3;\n";
    let description = read_with(text, &options, &pair()).unwrap().description;
    assert_eq!((description.rows_read, description.rows_dropped), (3, 2));
    assert_eq!((description.columns, description.unused), (vec!["N".into(), "t".into()], vec!["id".into()]));
    assert_eq!(description.dialect.unwrap(), "semicolons, decimal commas, 2 lines skipped");
    assert_eq!(table("n,t\n1,1\n", &pair()).description.dialect, None);
}

#[test]
fn groups_come_in_natural_order() {
    let text = b"g,n,t\na10,1,1\nZ\xfcrich S\xfcd,1,1\n10,1,1\nA2,1,1\n-2.5,1,1\n9,1,1\n a10 ,2,1\nNA,1,1\n";
    let groups = table(text, &Request { by: vec!["g".into()], ..pair() }).groups;
    let labels: Vec<&str> = groups.iter().map(|group| group.labels[0].as_str()).collect();
    assert_eq!(labels, ["-2.5", "9", "10", "A2", "a10", "NA", "Zürich Süd"]);
    assert_eq!(groups[4].rows.columns[0], [1.0, 2.0]);
}

#[test]
fn many_groups_keep_the_order_of_their_rows() {
    let label = |group: usize| format!("{}{group}", "x".repeat(group % 2 * 20));
    let text =
        (0..300_000).fold("g,n\n".to_owned(), |text, row| text + &format!("{},{row}\n", label(row % 1000)));
    let request =
        Request { columns: vec![column("n", Domain::Count)], by: vec!["g".into()], ..Request::default() };
    let groups = table(text, &request).groups;
    assert_eq!(groups.len(), 1000);
    for group in groups {
        let first = group.rows.columns[0][0] as usize;
        assert_eq!(group.labels, [label(first)]);
        assert!(group.rows.columns[0].iter().map(|&row| row as usize).eq((first..300_000).step_by(1000)));
    }
}

/// Labels lie on both sides of the longest short key, and counts on both sides of the largest tallied one.
#[test]
fn groups_keep_every_copy_of_their_counts() {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let (mut text, mut expected) = ("g,h,n\n".to_owned(), BTreeMap::<_, Vec<f64>>::new());
    for _ in 0..100_000 {
        let labels = ["x".repeat(rng.random_range(1..20)), "x".repeat(rng.random_range(1..3))];
        let count = [0, 1, 63, 64, 256][rng.random_range(0..5)];
        text += &format!("{},{}{},{count}\n", labels[0], [" ", ""][rng.random_range(0..2)], labels[1]);
        expected.entry(labels.to_vec()).or_default().push(count.into());
    }
    let (columns, by) = (vec![column("n", Domain::Count)], vec!["g".into(), "h".into()]);
    let groups = table(text, &Request { columns, by, collapse: true, ..Request::default() }).groups;
    let expected = expected.into_iter().map(|(labels, counts)| (labels, Rows::collapsed(vec![counts], None)));
    assert!(groups.into_iter().map(|group| (group.labels, group.rows)).eq(expected));
}

/// Crosses many buffers, and overflows both the table of repeated lines and the index of rows.
#[test]
fn long_files_keep_their_counts_and_line_numbers() {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let counts: Vec<u32> = (0..200_000).map(|row| rng.random_range(0..[15, 600_000][row % 2])).collect();
    let expected = Rows::collapsed(vec![counts.iter().map(|&count| f64::from(count)).collect()], None);
    let request = Request { collapse: true, ..only(Domain::Count) };
    for end in ["\n", "\r\n", "\r"] {
        let text = counts.iter().fold(format!("n{end}"), |text, count| text + &count.to_string() + end);
        let read = table(&text, &request);
        assert_eq!((&read.groups[0].rows, read.description.rows_read), (&expected, 200_000));
        assert_eq!(read.groups[0].rows.frequency.capacity(), expected.len());
        assert_refused(format!("{text}{end}{text}"), &request, "line 200002, column 1");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_frequency_table_equals_its_rows(rows in prop::collection::vec((-3..3, 0..3, 0..9usize), 20..60)) {
        let (mut tabled, mut expanded) = (String::from("a,b,f\n"), String::from("a,b\n"));
        let mut expected = BTreeMap::new();
        for &(a, b, frequency) in &rows {
            tabled += &format!("{a},{}{b},{frequency}\n", if b == 0 { "-" } else { "" });
            *expected.entry((a, b)).or_insert(0.0) += frequency as f64;
        }
        for &(a, b, frequency) in rows.iter().rev() {
            expanded += &format!("{a},{b}\n").repeat(frequency);
        }
        expected.retain(|_, frequency| *frequency > 0.0);
        let (a, b) = expected.keys().map(|&(a, b)| (f64::from(a), f64::from(b))).unzip();
        let expected = Rows { columns: vec![a, b], frequency: expected.into_values().collect() };
        let columns = vec![column("a", Domain::Real), column("b", Domain::Count)];
        let request = Request { columns, collapse: true, ..Request::default() };
        prop_assert_eq!(&table(expanded, &request).groups[0].rows, &expected);
        let tabled = table(tabled, &Request { frequency: Some("f".into()), ..request });
        prop_assert_eq!(tabled.groups[0].rows.hash(), expected.hash());
    }

    #[test]
    fn any_text_gives_finite_numbers_or_an_input_error(texts in prop::collection::vec("(n,t\n|n\n)?[nt0-2,;.\"# \t\r\né-]{0,30}", 10)) {
        for (text, request) in texts.iter().zip([pair(), only(Domain::Real)].iter().cycle()) {
            match read_with(text, &ReadOptions::default(), request) {
                Ok(table) => prop_assert!(table.groups[0].rows.columns.iter().flatten().all(|value| value.is_finite())),
                Err(error) => prop_assert_eq!(error.kind(), ErrorKind::Input),
            }
        }
    }
}
