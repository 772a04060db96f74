//! Probabilities as people print them: `0.333`, `1/3` or `33.3%`, each with its rounding.

use crate::data::records::tidy;
use crate::data::{Domain, Notation};

/// `0.5` is taken for `0.50`: with one decimal, nearly any slip would pass as rounding.
const MOST_ROUNDING: f64 = 0.005;
/// The most that rounding excuses in a sum, however many terms it has.
const MOST_EXCUSED: f64 = 0.05;
/// Always excused, since the numbers may have been computed in single precision.
const LEAST_EXCUSED: f64 = 2.0 * f32::EPSILON as f64;

/// A number, or a sum of numbers, and how far rounding may have moved it.
#[derive(Clone, Copy, Default)]
pub(super) struct Printed {
    pub value: f64,
    rounding: f64,
}

impl Printed {
    /// The finite number in `cell`, if it holds one.
    pub fn read(cell: &[u8]) -> Option<Self> {
        let text = tidy(str::from_utf8(cell).ok()?);
        // No probability has thousands to group, so a comma is a decimal mark.
        let number = |text: &str| {
            let mark = if text.as_bytes().contains(&b',') { b',' } else { b'.' };
            Notation::with_mark(mark).parse(text.as_bytes(), Domain::Real).ok()
        };
        let (value, rounding) = if let Some(percent) = text.strip_suffix('%').map(str::trim_end) {
            (number(percent)? / 100.0, half_unit(percent).unwrap_or(0.5) / 100.0)
        } else if let Some((above, below)) = text.split_once('/') {
            (number(above)? / number(below)?, 0.0)
        } else {
            (number(text)?, half_unit(text).unwrap_or(0.0))
        };
        value.is_finite().then_some(Self { value, rounding: rounding.min(MOST_ROUNDING) })
    }

    pub fn add(&mut self, term: Self) {
        self.value += term.value;
        self.rounding += term.rounding;
    }

    /// Whether this sum may have been 1 before its terms were rounded.
    pub fn is_one(self) -> bool {
        (self.value - 1.0).abs() <= self.rounding.min(MOST_EXCUSED) + LEAST_EXCUSED
    }

    /// The value without the noise of binary arithmetic, for a message.
    pub fn tidy_value(self) -> f64 {
        format!("{:.11e}", self.value).parse().unwrap_or(self.value)
    }
}

/// Half a unit in the last place of a number that has decimals.
fn half_unit(number: &str) -> Option<f64> {
    let start = number.bytes().position(|byte| matches!(byte, b'.' | b','))? + 1;
    let decimals = number[start..].bytes().take_while(u8::is_ascii_digit).count();
    let exponent: i16 = number.get(start + decimals + 1..).and_then(|text| text.parse().ok()).unwrap_or(0);
    Some(0.5 * 10f64.powi(i32::from(exponent) - decimals as i32))
}
