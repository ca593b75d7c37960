//! Numbers as they were written, for callers that may not round.
//!
//! `serde_json` gives only the nearest double, so the spelling is looked up in the text.

/// A longer integer is not written out.
const MAX_WHOLE_DIGITS: i64 = 4096;

/// Finds the numbers of a text in turn. The text is valid JSON as far as it has been parsed.
#[derive(Default)]
pub(super) struct Spellings<'a> {
    rest: &'a str,
    passed: usize,
}

impl<'a> Spellings<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, passed: 0 }
    }

    /// Gives the spelling of the number that is `count`th in the text. `count` may only grow.
    pub fn nth(&mut self, count: usize) -> Option<&'a str> {
        let mut spelling = None;
        while self.passed < count {
            let (mut in_string, mut is_escaped) = (false, false);
            let start = self.rest.bytes().position(|byte| {
                in_string ^= byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                !in_string && matches!(byte, b'-' | b'0'..=b'9')
            })?;
            let number = self.rest.split_at(start).1;
            let end = number
                .find(|character| !matches!(character, '0'..='9' | '-' | '+' | '.' | 'e' | 'E'));
            let (number, rest) = number.split_at(end.unwrap_or(number.len()));
            (spelling, self.rest, self.passed) = (Some(number), rest, self.passed + 1);
        }
        spelling
    }
}

/// Writes a JSON number as plain decimal digits, if it is exactly an integer.
pub(crate) fn whole_digits(spelling: &str) -> Option<String> {
    let (mantissa, exponent) = spelling.split_once(['e', 'E']).unwrap_or((spelling, "0"));
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or(("", mantissa), |rest| ("-", rest));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_matches('0');
    if significant.is_empty() {
        return Some("0".to_owned());
    }
    let trailing_zeros = digits.len() - digits.trim_end_matches('0').len();
    let zeros =
        i64::from(exponent.parse::<i32>().ok()?) + trailing_zeros as i64 - fraction.len() as i64;
    (0..=MAX_WHOLE_DIGITS)
        .contains(&zeros)
        .then(|| [sign, significant, &"0".repeat(zeros as usize)].concat())
}
