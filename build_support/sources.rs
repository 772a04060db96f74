//! A hash of the code that makes draws. Comments, layout, tests and the words of messages do not change it.

use std::hash::Hasher;
use std::path::Path;
use std::{fs, io};

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use twox_hash::XxHash64;

/// The folders and files in `src` that decide a draw or a saved chain state.
/// The readers of data are not among them, since a run hashes the rows that they give.
pub const DRAW_SOURCES: [&str; 8] = [
    "config/sampler.rs",
    "data/rows.rs",
    "diagnostics",
    "engine",
    "fit/weighing",
    "math",
    "model",
    "sampler",
];
/// What stands for any message.
const MESSAGE: &str = "\"\"";

/// The hash of the [`DRAW_SOURCES`] in `src`. It fails if one is missing, so a rename cannot drop one unnoticed.
pub fn hash_sources(src: &Path) -> io::Result<u64> {
    let mut hasher = XxHash64::default();
    DRAW_SOURCES.iter().try_for_each(|name| add_path(&mut hasher, &src.join(name)))?;
    Ok(hasher.finish())
}

fn add_path(hasher: &mut XxHash64, path: &Path) -> io::Result<()> {
    if !path.is_dir() {
        hasher.write(Code::read(path)?.tokens.join(" ").as_bytes());
        return Ok(());
    }
    let root = path.join("mod.rs");
    let tests = if root.exists() { Code::read(&root)?.test_modules } else { Vec::new() };
    let mut entries = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| entry.is_dir() || entry.extension().is_some_and(|end| end == "rs"));
    entries.retain(|entry| !tests.iter().any(|name| entry.file_stem() == Some(name.as_ref())));
    entries.sort();
    entries.iter().try_for_each(|entry| add_path(hasher, entry))
}

/// What is left of a file without the parts that cannot change a draw.
#[derive(Default)]
struct Code {
    tokens: Vec<String>,
    /// The modules that it declares for tests alone.
    test_modules: Vec<String>,
}

impl Code {
    fn read(path: &Path) -> io::Result<Self> {
        let text = fs::read_to_string(path)
            .map_err(|cause| io::Error::other(format!("{}: {cause}", path.display())))?;
        let mut code = Self::default();
        // The compiler explains a file that cannot be parsed better than a failed build script would.
        code.add_stream(text.parse().unwrap_or_default());
        Ok(code)
    }

    fn add_stream(&mut self, stream: TokenStream) {
        let trees: Vec<TokenTree> = stream.into_iter().collect();
        let words: Vec<String> = trees.iter().map(word).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let is_match = words.windows(2).any(|pair| pair == ["=", ">"]);
        let mut at = 0;
        while at < trees.len() {
            at += self.add_next(&trees[at..], &words[at..], is_match);
        }
    }

    /// Adds or skips the start of `trees`, and returns how many it used. `words` has the [`word`] for each.
    fn add_next(&mut self, trees: &[TokenTree], words: &[&str], is_match: bool) -> usize {
        let inside = |at: usize| match &trees[at] {
            TokenTree::Group(group) => group.stream().into_iter().map(|tree| tree.to_string()).collect(),
            _ => Vec::new(),
        };
        let length_to = |ends: &[&str]| {
            words.iter().position(|word| ends.contains(word)).map_or(words.len(), |end| end + 1)
        };
        match words {
            ["#", "[", ..] if inside(1).starts_with(&["doc".into(), "=".into()]) => 2,
            ["#", "!", "[", ..] if inside(2).starts_with(&["doc".into(), "=".into()]) => 3,
            ["#", "[", ..] if is_for_tests(&inside(1).concat()) => {
                let length = length_to(&[";", ",", "{"]);
                if let [.., "mod", name, ";"] = words[..length] {
                    self.test_modules.push(name.to_owned());
                }
                length
            }
            ["use", "crate", ":", ":", "wording" | "error", ..] => length_to(&[";"]),
            [".", "with_help", "(", ..] => 3,
            ["Error", ":", ":", "input", "(", ..] => self.add_message(5),
            ["format", "!", "(", ..] if inside(2).first().is_some_and(|text| is_prose(text)) => {
                self.add_message(3)
            }
            [text, ..] if is_prose(text) => self.add_message(1),
            _ => {
                match &trees[0] {
                    TokenTree::Group(group) => self.add_group(group),
                    // As lines change in length, the formatter adds and removes commas after last items and arms.
                    _ if words[0] == "," && (words.len() == 1 || is_match) => {}
                    _ => self.tokens.push(words[0].to_owned()),
                }
                1
            }
        }
    }

    fn add_message(&mut self, length: usize) -> usize {
        self.tokens.push(MESSAGE.to_owned());
        length
    }

    fn add_group(&mut self, group: &Group) {
        let follows_arm_or_closure = match &self.tokens[..] {
            [.., a, b] => b == "|" || a == "=" && b == ">",
            _ => false,
        };
        // The formatter also puts braces around the body of a long match arm or closure.
        let is_optional = group.delimiter() == Delimiter::Brace && follows_arm_or_closure;
        let start = self.tokens.len();
        self.add_stream(group.stream());
        let statements = group.stream().into_iter().filter(|tree| word(tree) == ";").count();
        if is_optional && statements == 1 && self.tokens.get(start).is_some_and(|first| first == "return") {
            self.tokens.pop();
        } else if !is_optional || statements > 0 {
            self.tokens.insert(start, format!("{:?}(", group.delimiter()));
            self.tokens.push(")".to_owned());
        }
    }
}

/// A token's text, or a group's opening bracket.
fn word(tree: &TokenTree) -> String {
    match tree {
        TokenTree::Group(group) => match group.delimiter() {
            Delimiter::Brace => "{",
            Delimiter::Bracket => "[",
            Delimiter::Parenthesis | Delimiter::None => "(",
        }
        .to_owned(),
        other => other.to_string(),
    }
}

fn is_for_tests(attribute: &str) -> bool {
    ["cfg(test)", "cfg(feature=\"fuzz\")"].contains(&attribute.replace(' ', "").as_str())
}

/// Whether a token is a string with two words in a row. The formulas of the density library are strings
/// too, and do count, but an operator or a comma stands between any two of their names.
fn is_prose(token: &str) -> bool {
    let pieces: Vec<&str> = token.split_whitespace().collect();
    let is_letter = |character: char| character.is_alphabetic() || "`{}:".contains(character);
    token.ends_with(['"', '#'])
        && pieces.windows(2).any(|pair| pair[0].ends_with(is_letter) && pair[1].starts_with(is_letter))
}
