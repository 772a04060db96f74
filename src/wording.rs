//! Numbers and lists as people write them.

use std::fmt::Display;

/// A whole number with commas between its thousands.
pub fn thousands(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// "row" for one, and otherwise "rows".
pub fn plural(count: u64, noun: &str) -> String {
    format!("{noun}{}", if count == 1 { "" } else { "s" })
}

/// "1 row" or "2,000 rows".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {}", thousands(count), plural(count, noun))
}

/// "a, b and c", or "a, b and 7 more" if there are over `most` items.
pub fn listed(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        rest => shown.push(format!("{} more", thousands(rest as u64))),
    }
    match shown.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => shown.concat(),
    }
}

/// The decimal places that show `digits` significant digits of `scale`. Negative for tens and above.
pub fn decimals_for(scale: f64, digits: i32) -> i32 {
    if scale.is_normal() { digits - 1 - scale.abs().log10().floor() as i32 } else { 0 }
}

/// `value` to so many decimal places, with an exponent where plain digits would be hard to read.
pub fn number(value: f64, decimals: i32) -> String {
    let digits = decimals - decimals_for(value, 1);
    if value == 0.0 {
        "0".to_owned()
    } else if value.abs() >= 1e15 || decimals < -5 || (decimals > 7 && value.abs() < 1e-3) {
        format!("{value:.*e}", digits.clamp(0, 15) as usize)
    } else {
        format!("{value:.*}", decimals.clamp(0, 15) as usize)
    }
}

/// A value from a data file, without the noise that arithmetic leaves in its last digits.
pub fn recorded(value: f64) -> String {
    let tidy: f64 = format!("{value:.11e}").parse().unwrap_or(value);
    if tidy == 0.0 || (1e-6..1e16).contains(&tidy.abs()) { tidy.to_string() } else { format!("{tidy:e}") }
}

/// A probability to three decimal places, which is never rounded to 0 or 1.
pub fn probability(value: f64) -> String {
    match value {
        ..0.0005 => "<0.001".to_owned(),
        0.9995.. => ">0.999".to_owned(),
        _ => format!("{value:.3}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn precision_follows_the_spread_at_any_scale() {
        let shown = |value, sd| number(value, decimals_for(sd, 2));
        assert_eq!(shown(4.73312, 0.381), "4.73");
        assert_eq!(shown(4.73312e-20, 3.81e-21), "4.73e-20");
        assert_eq!(shown(-4.73312e20, 3.81e19), "-4.73e20");
        assert_eq!(shown(1e9 + 0.12345, 0.021), "1000000000.123");
        assert_eq!(shown(123_456.7, 2_100.0), "123457");
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(listed([1], 3), "1");
        assert_eq!(listed(1..=3, 3), "1, 2 and 3");
        assert_eq!(listed(1..=2002, 2), "1, 2 and 2,000 more");
    }
}
