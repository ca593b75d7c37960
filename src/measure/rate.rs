//! How much of a suite may fail, and how much of it did.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::cif::Text;
use crate::json::read_parsed;
use crate::refusal::{Code, Refusal, quoted};

const MILLION: u64 = 1_000_000;
/// A percentage with this many decimals is a whole number of millionths.
const DECIMALS: usize = 4;

/// The most attempts of a suite that may fail. It is written as `3` or as `0.5%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// This many.
    Count(u32),
    /// This many in a million.
    Share(u32),
}

/// Attempts that did not pass, out of all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Failing {
    pub failing: u64,
    pub of: u64,
}

/// One suite's failures before and after a change.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Rate {
    /// The new code on the new cases.
    pub after: Failing,
    /// The new code on the base's cases, so that padding widens nothing.
    pub after_on_old_cases: Failing,
    /// The old code on the new cases.
    pub before: Failing,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<Bound>,
    pub holds_attacks: bool,
    /// The first of the cases that fail on the new code. The first releases did not say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub open: Vec<Text>,
    pub suite: Text,
    /// The candidate's failed attempts at targets of this suite, which the bound allows.
    pub tolerated: u64,
}

impl Bound {
    fn admits(self, Failing { failing, of }: Failing) -> bool {
        match self {
            Self::Count(most) => failing <= most.into(),
            Self::Share(millionths) => {
                u128::from(failing) * u128::from(MILLION) <= u128::from(of) * u128::from(millionths)
            }
        }
    }
}

impl Rate {
    /// Gives the count that is over the bound, if one is.
    pub fn excess(&self) -> Option<Failing> {
        let bound = self.bound?;
        [self.after, self.after_on_old_cases].into_iter().find(|count| !bound.admits(*count))
    }

    /// Whether these could be the counts of real runs.
    pub(super) fn is_possible(&self) -> bool {
        let most_tolerated = if self.bound.is_some() { self.after.failing } else { 0 };
        let counts = [self.before, self.after, self.after_on_old_cases];
        self.tolerated <= most_tolerated && counts.iter().all(|count| count.failing <= count.of)
    }
}

impl FromStr for Bound {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let share = |percent: &str| {
            let (whole, decimals) = percent.split_once('.').unwrap_or((percent, ""));
            let millionths: u32 = format!("{whole}{decimals:0<DECIMALS$}").parse().ok()?;
            let is_exact = decimals.len() <= DECIMALS && !percent.is_empty();
            (is_exact && u64::from(millionths) <= MILLION).then_some(Self::Share(millionths))
        };
        let bound = match text.trim().strip_suffix('%') {
            Some(percent) => share(percent.trim_end()),
            None => text.trim().parse().ok().map(Self::Count),
        };
        bound.ok_or_else(|| {
            let message = format!(
                "expected a count such as 3, or a share such as \"0.5%\" with at most {DECIMALS} decimals, found {}",
                quoted(text)
            );
            Refusal::new(Code::InvalidValue, message)
        })
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Count(most) => write!(formatter, "{most}"),
            Self::Share(millionths) => write!(formatter, "{}%", f64::from(millionths) / 1e4),
        }
    }
}

impl Serialize for Bound {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Bound {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_parsed(deserializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_is_exact_at_its_edge() {
        for (text, most, of) in [("0.5%", 5, 1000), ("40 %", 40, 100), ("3", 3, 9), ("0%", 0, 7)] {
            let bound: Bound = text.parse().unwrap();
            assert!(bound.admits(Failing { failing: most, of }), "{text}");
            assert!(!bound.admits(Failing { failing: most + 1, of }), "{text}");
            assert_eq!(bound.to_string().parse::<Bound>().unwrap(), bound);
        }
        for text in ["", "%", "0.4", "101%", "-1", "0.00001%", "0,5%"] {
            assert!(text.parse::<Bound>().is_err(), "{text}");
        }
    }
}
