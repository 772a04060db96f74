//! Reads a cell as a number, with either decimal mark and with thousands grouped or not.

use super::records::{is_missing, tidy};
use super::request::Domain;

/// The largest count: every whole number up to it is an exact `f64`.
pub(super) const MAX_COUNT: u64 = 1 << 53;

/// Why a cell gives no number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Missing,
    NotNumber,
    /// As `1,234`, which is near one or over a thousand.
    Ambiguous,
    /// A number, but not with the decimal mark of its column.
    OtherMark,
    Infinite,
    Negative,
    Fraction,
    TooLarge,
}

impl Fault {
    /// What is wrong with the cell, and the fix.
    pub fn explain(self) -> (&'static str, &'static str) {
        match self {
            Self::Missing => {
                ("is a missing value", "fill it in, or use --set data.missing=drop to leave such rows out")
            }
            Self::NotNumber => (
                "is not a number",
                "write a plain number such as 12 or 3.5, or NA; delete rows of units, notes or totals",
            ),
            Self::Ambiguous => (
                "is ambiguous: its mark may start the decimals or group the thousands",
                "name the decimal mark with --set data.decimal=. or --set data.decimal=,",
            ),
            Self::OtherMark => (
                "does not have the decimal mark that the column is read with",
                "use one decimal mark throughout, and check data.decimal if it is set",
            ),
            Self::Infinite => {
                ("is not a finite number", "correct it, or write NA and use --set data.missing=drop")
            }
            Self::Negative => (
                "is negative, which this column cannot be",
                "correct it; if it is a code for a missing value, write NA and use --set data.missing=drop",
            ),
            Self::Fraction => (
                "is not a whole number, as a count must be",
                "give counts, not rates (a denominator goes in --exposure); if its mark groups thousands, set data.decimal",
            ),
            Self::TooLarge => {
                ("is above 2^53, the largest count", "check that this column holds counts, not ids")
            }
        }
    }
}

/// How one column writes its numbers. The first cell that shows a decimal mark fixes it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notation {
    mark: Option<u8>,
    /// The mark that is taken as decimal in a cell like `1.234` while `mark` is unknown.
    presumed: Option<u8>,
    pub saw_decimal_comma: bool,
    pub saw_grouping: bool,
}

impl Notation {
    pub fn with_mark(mark: u8) -> Self {
        Self { mark: Some(mark), ..Self::default() }
    }

    /// The notation of each of `columns`, from the first `rows` of a file.
    pub fn infer(rows: &[Vec<String>], columns: &[usize], delimiter: u8) -> Vec<Self> {
        let shown = |mark| rows.iter().flatten().any(|cell| evident_mark(cell) == Some(mark));
        let presumed = match (shown(b'.'), shown(b',')) {
            (true, false) => Some(b'.'),
            (false, true) => Some(b','),
            // Semicolons are the sign of a country where a point groups thousands.
            _ => (delimiter != b';').then_some(b'.'),
        };
        let mark = |column: usize| rows.iter().find_map(|row| evident_mark(row.get(column)?));
        columns.iter().map(|&column| Self { mark: mark(column), presumed, ..Self::default() }).collect()
    }

    /// The number in `cell`, which must lie in `domain`.
    #[inline(always)]
    pub fn parse(&mut self, cell: &[u8], domain: Domain) -> Result<f64, Fault> {
        // A short run of digits is the same in every notation, and lies in every domain.
        match self.mark.is_none().then(|| whole_number(cell)).flatten() {
            Some(number) => Ok(number),
            None => self.parse_checked(cell, domain),
        }
    }

    #[inline]
    fn parse_checked(&mut self, cell: &[u8], domain: Domain) -> Result<f64, Fault> {
        let value = match self.parse_plain(cell) {
            Some(value) if value.is_finite() => value,
            _ => self.parse_any(cell)?,
        };
        match domain {
            Domain::Count | Domain::NonNegative if value < 0.0 => Err(Fault::Negative),
            Domain::Count if value >= MAX_COUNT as f64 && exceeds_max_count(cell, value) => {
                Err(Fault::TooLarge)
            }
            Domain::Count if value as i64 as f64 != value => Err(Fault::Fraction),
            // The sum turns -0 into 0.
            _ => Ok(value + 0.0),
        }
    }

    /// Reads the forms that nearly every cell has.
    #[inline]
    fn parse_plain(&mut self, cell: &[u8]) -> Option<f64> {
        let cell = cell.trim_ascii_start();
        match self.mark {
            Some(b'.') => fast_float2::parse(cell).ok(),
            Some(_) => {
                let mut copy = [0; 32];
                let copy = copy.get_mut(..cell.len())?;
                for (to, &from) in copy.iter_mut().zip(cell) {
                    *to = match from {
                        b',' => b'.',
                        b'.' => b',',
                        other => other,
                    };
                }
                let value = fast_float2::parse(&*copy).ok()?;
                self.saw_decimal_comma = self.saw_decimal_comma || cell.contains(&b',');
                Some(value)
            }
            None => {
                whole_number(cell).or_else(|| fast_float2::parse(cell).ok().filter(|_| !cell.contains(&b'.')))
            }
        }
    }

    #[cold]
    fn parse_any(&mut self, cell: &[u8]) -> Result<f64, Fault> {
        let text = String::from_utf8_lossy(cell);
        let text = tidy(&text);
        if is_missing(text) {
            return Err(Fault::Missing);
        }
        let mark = match (read(text, b'.'), read(text, b',')) {
            (None, None) => return Err(Fault::NotNumber),
            (Some(_), None) => Some(b'.'),
            (None, Some(_)) => Some(b','),
            _ if self.mark.is_some() || !text.contains(['.', ',']) => None,
            _ => Some(self.presumed.filter(|mark| text.as_bytes().contains(mark)).ok_or(Fault::Ambiguous)?),
        };
        self.mark = self.mark.or(mark);
        let mark = self.mark.unwrap_or(b'.');
        let (value, grouped) = read(text, mark).ok_or(Fault::OtherMark)?;
        self.saw_grouping |= grouped;
        self.saw_decimal_comma |= mark == b',' && text.contains(',');
        if value.is_finite() { Ok(value) } else { Err(Fault::Infinite) }
    }
}

#[inline]
fn whole_number(cell: &[u8]) -> Option<f64> {
    if !(1..=15).contains(&cell.len()) {
        return None;
    }
    let append = |number: i64, byte: &u8| byte.is_ascii_digit().then(|| 10 * number + i64::from(byte - b'0'));
    cell.iter().try_fold(0, append).map(|number| number as f64)
}

/// Looks at the digits too, since 2^53 + 1 rounds down to 2^53.
#[cold]
fn exceeds_max_count(cell: &[u8], value: f64) -> bool {
    let digits: Vec<u8> = cell.iter().copied().filter(u8::is_ascii_digit).collect();
    value > MAX_COUNT as f64 || digits.starts_with(b"9007199254740993")
}

/// The value of `text` if `mark` is the decimal mark, and whether its thousands are grouped.
fn read(text: &str, mark: u8) -> Option<(f64, bool)> {
    let (sign, text) = match text.strip_prefix(['-', '−']) {
        Some(rest) => ("-", rest),
        None => ("", text),
    };
    let (whole, fraction) = text.split_once(char::from(mark)).map_or((text, None), |(a, b)| (a, Some(b)));
    let is_separator = |c| matches!(c, '.' | ',' | ' ' | '\u{a0}' | '\u{2009}' | '\u{202f}' | '\'' | '’');
    let separator = whole.chars().find(|&c| is_separator(c));
    let mut plain = String::from(sign);
    if let Some(separator) = separator {
        for (index, group) in whole.split(separator).enumerate() {
            let fits = if index == 0 {
                matches!(group.len(), 1..=3) && !group.starts_with('0')
            } else {
                group.len() == 3
            };
            if !fits || !group.bytes().all(|byte| byte.is_ascii_digit()) {
                return None;
            }
            plain += group;
        }
    } else {
        plain += whole;
    }
    plain.extend(fraction.into_iter().flat_map(|digits| [".", digits]));
    fast_float2::parse(plain).ok().map(|value| (value, separator.is_some()))
}

/// The decimal mark of a cell that is a number with one mark and not with the other.
fn evident_mark(cell: &str) -> Option<u8> {
    if !cell.contains(['.', ',']) {
        return None;
    }
    match (read(cell, b'.'), read(cell, b',')) {
        (Some(_), None) => Some(b'.'),
        (None, Some(_)) => Some(b','),
        _ => None,
    }
}

/// Whether a tidy cell is a number in any notation.
pub(crate) fn is_number(cell: &str) -> bool {
    !is_missing(cell)
        && (fast_float2::parse::<f64, _>(cell).is_ok()
            || read(cell, b'.').or_else(|| read(cell, b',')).is_some())
}
