//! The parts of a report, as plain data.

use serde::{Deserialize, Serialize};

use super::figure::Figure;
use crate::wording::counted;

/// The most fits or comparisons in one list.
pub(super) const MOST_LISTED: usize = 20;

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
    /// Where to find those of `count` things that a list of [`MOST_LISTED`] leaves out, if it leaves any.
    pub(super) fn rest(count: usize, noun: &str, file: &str) -> Option<Self> {
        (count > MOST_LISTED)
            .then(|| Self::Text(format!("And {} in {file}.", counted((count - MOST_LISTED) as u64, noun))))
    }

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
