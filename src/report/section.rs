//! The parts of a report, as plain data.

use serde::{Deserialize, Serialize};

use super::figure::Figure;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Section {
    pub heading: String,
    pub blocks: Vec<Block>,
}

impl Section {
    pub fn new(heading: &str, blocks: Vec<Block>) -> Self {
        Self { heading: heading.to_owned(), blocks }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Block {
    Text(String),
    /// A name, and a line about it.
    Item(String, String),
    /// Lines under short headings.
    Facts(Vec<(String, Vec<String>)>),
    /// The first `words` columns hold text, and the rest numbers.
    Table {
        header: Vec<String>,
        words: usize,
        rows: Vec<Vec<String>>,
    },
    Figures(Vec<Figure>),
    /// Small figures under one name.
    Panel(String, Vec<Figure>),
}

impl Block {
    pub fn table(header: &[&str], words: usize, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let header = header.iter().map(|&name| name.to_owned()).collect();
        Self::Table { header, words, rows: rows.into_iter().collect() }
    }

    pub(super) fn figures(&self) -> &[Figure] {
        match self {
            Self::Figures(figures) | Self::Panel(_, figures) => figures,
            _ => &[],
        }
    }
}
