//! The HTML report and its plots, as a user gets them.

use std::fs;
use std::process::Command;

use crate::common::{Row, Scratch, assert_mentions, counts, finish, number};

/// A column name and a label that would be markup, maths and a formula if they were not kept as text.
const NAME: &str = "=<b>$x^2$ & \\$y\\$";
const LABEL: &str = "=</p><img src=x>";

fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

fn run_example(scratch: &Scratch, name: &str, flags: &str) {
    let config = format!("{}/configs/{name}.toml", env!("CARGO_MANIFEST_DIR"));
    finish(scratch.command(&format!("run --out {name} --allow-unconverged {flags}")).arg(config), 0);
}

/// The path of the first exported plot whose name ends like this.
fn plot(scratch: &Scratch, ending: &str) -> String {
    let files = fs::read_dir(scratch.path("plots")).unwrap().map(|file| file.unwrap().file_name());
    let found = files.map(|name| name.into_string().unwrap()).filter(|name| name.ends_with(ending)).min();
    format!("plots/{}", found.unwrap_or_else(|| panic!("no plot ends in {ending}")))
}

fn series(scratch: &Scratch, ending: &str, name: &str) -> Vec<Row> {
    scratch.csv(&plot(scratch, ending)).into_iter().filter(|row| row["series"] == name).collect()
}

/// Two groups with awkward labels, each with the standard counts under an awkward name.
fn run_awkward(scratch: &Scratch) {
    let rows =
        [LABEL, "b"].map(|label| counts().map(|count| format!("{label},{count}\n")).collect::<String>());
    scratch.write("odd.csv", &format!("site,{NAME}\n{}", rows.concat()));
    finish(scratch.command("fit odd.csv --by site --out odd --value").arg(NAME), 0);
}

#[test]
fn every_kind_of_model_has_its_plots() {
    let scratch = Scratch::new();
    let kinds: [(&str, &[&str]); 9] = [
        ("coup", &["count by row", "Histogram of count", "The fitted mixture", "Rootogram", "Membership"]),
        ("galaxies", &["The fitted mixture", "Trace of sd[3]"]),
        ("aircon", &["The fitted mixture", "Ranks of rate[1]"]),
        ("articles", &["structural zero", "a frequency table has no order"]),
        ("betablocker", &["The fitted components", "deaths / patients"]),
        ("faithful", &["waiting by eruptions", "Each ellipse"]),
        ("pumps", &["Each unit's rate", "Density of beta"]),
        ("mcycle", &["accel by times", "new observation"]),
        ("beta-binomial", &["Autocorrelation of theta"]),
    ];
    for (name, phrases) in kinds {
        run_example(&scratch, name, "--draws 300");
        let page = text(&scratch, &format!("{name}/report.html"));
        assert_mentions(&page, phrases);
        assert!(page.len() < 3_000_000 && !page.contains("NaN"), "{name}");
    }
}

#[test]
fn the_report_is_made_again_without_the_data() {
    let scratch = Scratch::new();
    scratch.run("fit counts.csv -k 1..3 --out a --allow-unconverged --draws 2000", 0);
    let page = text(&scratch, "a/report.html");
    assert_mentions(&page, &["k = 2 is chosen", "Probability of each k", "count by row"]);
    assert!(page.find("<h2>components=2").unwrap() < page.find("<h2>components=1").unwrap());
    fs::rename(scratch.path("a"), scratch.path("b")).unwrap();
    ["counts.csv", "b/report.html"].iter().for_each(|name| fs::remove_file(scratch.path(name)).unwrap());
    scratch.run("report b", 0);
    assert!(text(&scratch, "b/report.html") == page);
    assert_mentions(&scratch.run("report b/components=2", 2).err, &["one case of a sweep"]);
    assert_mentions(&scratch.run("report .", 2).err, &["not the folder of a finished run"]);
}

#[test]
fn a_groups_trace_is_its_own_draws() {
    let scratch = Scratch::new();
    let rows: String = counts().map(|count| format!("a,{count}\nb,{}\n", 3 * count)).collect();
    scratch.write("sites.csv", &format!("site,count\n{rows}"));
    scratch.run("fit sites.csv --value count --by site -k 1 --draws 700 --out out", 0);
    scratch.run("report out --plots plots", 0);
    let draws = scratch.parquet("out/draws.parquet");
    let mut traces: Vec<_> = scratch.snapshot("plots").into_keys().collect();
    traces.retain(|path| path.to_str().unwrap().ends_with("trace-of-rate-1.csv"));
    assert_eq!(traces.len(), 2);
    for (group, trace) in traces.iter().enumerate() {
        let rows = scratch.csv(trace.to_str().unwrap());
        assert_eq!(rows.len(), 1200);
        for row in rows {
            let chain: usize = row["series"].trim_start_matches("chain ").parse().unwrap();
            let draw = &draws[(4 * group + chain - 1) * 700 + number(&row, "draw") as usize - 1];
            assert_eq!(number(&row, "rate[1]"), number(draw, "rate[1]"));
        }
    }
    assert!(scratch.read(&plot(&scratch, "rootogram.png")).starts_with(b"\x89PNG"));
}

#[test]
fn the_fitted_density_has_unit_area_in_the_datas_units() {
    let scratch = Scratch::new();
    run_example(&scratch, "galaxies", "--draws 1000");
    scratch.run("report galaxies --plots plots", 0);
    let curve = series(&scratch, "the-fitted-mixture.csv", "mixture");
    let strip = |pair: &[Row]| {
        let [left, right] = [0, 1].map(|end| (number(&pair[end], "velocity"), number(&pair[end], "density")));
        0.5 * (right.0 - left.0) * (left.1 + right.1)
    };
    // The outer components, with an eighth of the weight, reach past the ends of the data.
    let area: f64 = curve.windows(2).map(strip).sum();
    assert!((0.9..1.0).contains(&area), "{area}");
}

#[test]
fn data_x_places_the_rows_and_leaves_the_run_alone() {
    let scratch = Scratch::new();
    let rows: String = (1900..).zip(counts()).map(|(year, count)| format!("{year},{count},no\n")).collect();
    scratch.write("years.csv", &format!("year,count,word\n{rows}"));
    let fit = "fit years.csv --value count --out out";
    scratch.run(fit, 0);
    assert_mentions(&scratch.run(&format!("{fit} --set data.x=year"), 0).err, &["nothing was sampled"]);
    scratch.run("report out --plots plots", 0);
    let high = series(&scratch, "count-by-year.csv", "component 2");
    let expected = (1900..).zip(counts()).skip(60).map(|(year, count)| (f64::from(year), f64::from(count)));
    assert!(high.iter().map(|row| (number(row, "year"), number(row, "count"))).eq(expected));
    assert_mentions(&scratch.run(&format!("{fit} --set data.x=yaer"), 2).err, &["yaer", "year"]);
    assert_mentions(&scratch.run(&format!("{fit} --set data.x=word"), 2).err, &["`no`", "`word`"]);
}

#[test]
fn a_report_is_optional_never_stale_and_never_replaces_the_users_own() {
    let scratch = Scratch::new();
    let exists = || scratch.path("out/report.html").exists();
    scratch.run("run run.toml --out out --no-report", 0);
    assert!(!exists());
    scratch.run("report out", 0);
    assert_mentions(&text(&scratch, "out/report.html"), &["4 x 1,000 draws", "the run had no report"]);
    scratch.run("run run.toml --out out --draws 1500", 0);
    assert_mentions(&text(&scratch, "out/report.html"), &["4 x 1,500 draws", "count by row"]);
    scratch.run("run run.toml --out out --draws 2000 --set output.report=false", 0);
    assert!(!exists());

    scratch.write("out/report.html", "mine");
    for command in ["run run.toml --out out --force", "report out"] {
        assert_mentions(&scratch.run(command, 2).err, &["report.html was not written by gibbous"]);
    }
    scratch.run("run run.toml --out out --force --no-report", 0);
    assert_eq!(text(&scratch, "out/report.html"), "mine");
}

#[test]
fn missing_plots_are_explained() {
    let scratch = Scratch::new();
    let mut command = scratch.command("fit - --out out --set output.draws=false");
    finish(command.stdin(fs::File::open(scratch.path("counts.csv")).unwrap()), 0);
    let page = text(&scratch, "out/report.html");
    assert_mentions(&page, &["a pipe can be read only once", "no draws.parquet", "The fitted mixture"]);
}

#[test]
fn a_batch_leads_with_its_troubles() {
    let scratch = Scratch::new();
    scratch.write("sweep.toml", "data.path = \"counts.csv\"\n[sweep]\n\"sampler.draws\" = [2000, 20]\n");
    scratch.run("run sweep.toml --out out", 3);
    let page = text(&scratch, "out/report.html");
    let first = page.split("<section>").nth(1).unwrap();
    assert_mentions(first, &["Fits that need attention", "draws=20 (unconverged)"]);
    assert!(!first.contains("draws=2000"));
}

#[test]
fn groups_of_many_rows_are_compared_by_their_shared_parameters() {
    let scratch = Scratch::new();
    let rows: String = (0..12).map(|row| format!("a,{row}\nb,{}\n", 3 * row)).collect();
    scratch.write("sites.csv", &format!("site,count\n{rows}"));
    scratch.run("fit sites.csv --value count --by site --set model.kind=poisson-gamma --out out", 0);
    let page = text(&scratch, "out/report.html");
    let titles = page.split("<h3>").filter_map(|rest| Some(rest.split_once(" across the fits</h3>")?.0));
    assert_eq!(titles.collect::<Vec<_>>(), ["beta", "alpha"]);
}

#[test]
fn names_and_labels_stay_text() {
    let scratch = Scratch::new();
    run_awkward(&scratch);
    scratch.run("report odd --plots plots", 0);
    let (page, escaped) = (text(&scratch, "odd/report.html"), ">=&lt;b&gt;$x^2$ &amp; \\$y\\$</text>");
    let markup = page.split('"').step_by(2).collect::<String>();
    assert!(!markup.contains("<img") && !markup.contains("<b>$"));
    assert_mentions(&page, &[escaped, "<h2>site==&lt;/p&gt;&lt;img src=x&gt;</h2>"]);
    assert_mentions(&text(&scratch, &plot(&scratch, "rootogram.svg")), &[escaped]);
    assert!(scratch.csv(&plot(&scratch, "rootogram.csv"))[0].contains_key(&format!("'{NAME}")));
}

/// Loads the page in a frame of each width, and has the browser say what it laid out.
const PROBE: &str = r#"<body><script>
for (const width of [1280, 360]) {
  const frame = Object.assign(document.createElement("iframe"), { width, height: 800, src: "odd/report.html" });
  frame.onload = () => {
    const page = frame.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
    const box = (element) => element.getBoundingClientRect();
    const cut = (text) => {
      const [inner, outer] = [box(text), box(text.ownerSVGElement)];
      return inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.bottom > outer.bottom + 1;
    };
    document.body.append(`width ${width}: sideways scroll ${page.documentElement.scrollWidth > width}, ` +
      `plots drawn ${all("svg").length > 30 && all("svg").every((svg) => box(svg).width > 140 && box(svg).height > 90)}, ` +
      `labels cut [${all("svg text").filter(cut).map((text) => text.textContent)}], ` +
      `foreign elements ${all("img, script, svg b").length};`);
  };
  document.body.append(frame);
}
</script></body>"#;

#[test]
#[ignore = "needs chromium on the PATH; `.ci/run browser` runs it"]
fn a_browser_lays_the_page_out_on_a_desktop_and_a_phone() {
    let scratch = Scratch::new();
    run_awkward(&scratch);
    scratch.write("probe.html", PROBE);
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom";
    let mut browser = Command::new("chromium");
    browser
        .args(flags.split_whitespace())
        .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    browser
        .arg(format!("--user-data-dir={}", scratch.path("profile").display()))
        .arg(scratch.path("probe.html"));
    let seen = finish(&mut browser, 0).out;
    for width in [1280, 360] {
        let expected = "sideways scroll false, plots drawn true, labels cut [], foreign elements 0;";
        assert_mentions(&seen, &[&format!("width {width}: {expected}")]);
    }
}
