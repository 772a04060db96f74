//! What a column holds, and the numbers that stand for its texts.

use hashbrown::HashMap;

use crate::data::records::tidy;

/// What a column holds, or is to be read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Numbers,
    /// Text, which is read as numbers that `ColumnStore::label` turns back.
    Labels,
    /// Nothing of use.
    Other,
}

/// Gives a number to each of the distinct texts of a column.
#[derive(Default)]
pub(super) struct LabelCodes {
    codes: HashMap<Vec<u8>, usize>,
    texts: Vec<String>,
}

impl LabelCodes {
    pub fn code(&mut self, cell: &[u8]) -> f64 {
        *self.codes.entry_ref(cell).or_insert_with(|| {
            self.texts.push(tidy(&String::from_utf8_lossy(cell)).to_owned());
            self.texts.len() - 1
        }) as f64
    }

    pub fn text(&self, code: f64) -> Option<String> {
        self.texts.get(code as usize).filter(|_| code.is_finite()).cloned()
    }
}
