//! Every shipped config, and every command that the README and the worked analysis print.

use std::path::Path;

use crate::common::{Scratch, assert_mentions};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn names() -> Vec<String> {
    let files = root()
        .join("configs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    files.filter_map(|file| file.strip_suffix(".toml").map(String::from)).collect()
}

#[test]
fn every_example_is_listed_and_converges_in_an_empty_folder() {
    let listing = Scratch::new().run("example", 0).out;
    assert!(names().len() > 15);
    for name in names() {
        let scratch = Scratch::new();
        assert_mentions(&listing, &[&name]);
        scratch.run(&format!("example {name}"), 0);
        scratch.run(&format!("run {name}.toml --out out"), 0);
        assert_eq!(scratch.json("out/run.json")["converged"], true, "{name}");
    }
}

#[test]
fn an_example_never_replaces_a_changed_file() {
    let scratch = Scratch::new();
    scratch.run("example coup", 0);
    scratch.run("example coup", 0);
    scratch.write("coup.toml", "# mine");
    assert_mentions(&scratch.run("example coup", 2).err, &["coup.toml is already here"]);
    assert_eq!(scratch.read("coup.toml"), b"# mine");
    assert_mentions(&scratch.run("example cuop", 2).err, &["did you mean `coup`"]);
}

#[test]
fn the_printed_commands_work() {
    for page in ["README.md", "docs/worked-example.md"] {
        let scratch = Scratch::new();
        for file in ["configs/coup.toml", "configs/data/coup551.csv"] {
            scratch.write(file, &std::fs::read_to_string(root().join(file)).unwrap());
        }
        let text = std::fs::read_to_string(root().join(page)).unwrap();
        let commands = text.lines().filter_map(|line| {
            line.strip_prefix("gibbous ").or(line.strip_prefix("cargo run --release -- "))
        });
        let commands: Vec<&str> = commands
            .filter_map(|line| line.split(" #").next())
            .filter(|line| !line.starts_with("fits "))
            .collect();
        assert!(commands.len() >= 5, "{page}");
        for command in commands {
            scratch.run(command, 0);
        }
    }
}

#[test]
fn completions_and_the_schema_know_the_options() {
    let scratch = Scratch::new();
    assert_mentions(&scratch.run("completions bash", 0).out, &["--exposure", "markov"]);
    let schema: serde_json::Value = serde_json::from_str(&scratch.run("schema", 0).out).unwrap();
    assert!(schema["$defs"]["StopSettings"]["properties"]["max_draws"].is_object());
    let components = &schema["$defs"]["Spec"]["properties"]["components"];
    assert!(components["anyOf"][1]["const"] == "auto" && components["default"] == 2);
}
