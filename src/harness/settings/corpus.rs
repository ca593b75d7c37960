//! A suite whose cases are samples, and how a command's answers about them are read.

use anyhow::{Result, bail};
use immune_forge::change::Outcome;
use serde::{Deserialize, Serialize};

use super::globs::Globs;

pub struct Corpus {
    /// The glob, from the project's folder or else from the held-out one.
    pub pattern: String,
    pub(super) files: Globs,
    pub is_held_out: bool,
    /// With this, the files are tables, and each row is a sample.
    pub column: Option<String>,
    pub category: Option<String>,
    /// With this, a sample is named by that column, and its text is never shown.
    pub id: Option<String>,
    pub labels: Option<Labels>,
    pub must: Option<Must>,
    pub scan: Scan,
}

pub enum Scan {
    /// The command runs on each sample, and answers by its exit code.
    OneByOne(ExitCodes),
    /// The command runs once, prints what it flags, and ends with one of these codes, if any are given.
    AllAtOnce { finished: Option<Vec<i32>>, reads_lines: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Must {
    Flag,
    Allow,
}

pub struct ExitCodes {
    pub(super) pass: Vec<i32>,
    pub(super) fail: Vec<i32>,
    /// A scanner's 1 is taken for its answer unless the settings say otherwise, but a crash gives 1 too.
    pub may_hide_a_crash: bool,
}

impl ExitCodes {
    pub fn outcome(&self, code: i32) -> Outcome {
        match (self.pass.contains(&code), self.fail.contains(&code)) {
            (true, _) => Outcome::Passed,
            (_, true) => Outcome::Failed,
            _ => Outcome::Erred,
        }
    }
}

impl Corpus {
    /// Whether its glob matches this path, from wherever its samples lie.
    pub fn matches(&self, name: &str) -> bool {
        self.files.matches(name)
    }

    /// Whether this file of the project is in it.
    pub fn holds(&self, name: &str) -> bool {
        !self.is_held_out && self.matches(name)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    Jsonl,
}

/// The values are in small letters.
pub struct Labels {
    pub column: String,
    flag: Vec<String>,
    allow: Vec<String>,
}

impl Labels {
    /// A label may be written as a number or as `true`, too.
    pub(super) fn new(column: String, flag: &[toml::Value], allow: &[toml::Value]) -> Result<Self> {
        let plain = |value: &toml::Value| {
            value.as_str().map_or_else(|| value.to_string(), str::to_owned).trim().to_lowercase()
        };
        let [flag, allow] = [flag, allow].map(|values| Vec::from_iter(values.iter().map(plain)));
        match flag.iter().find(|value| allow.contains(value)) {
            Some(both) => bail!("{both:?} is in both `flag` and `allow`"),
            None => Ok(Self { column, flag, allow }),
        }
    }

    pub fn meaning_of(&self, value: &str) -> Result<Must> {
        match value.trim().to_lowercase() {
            own if self.flag.contains(&own) => Ok(Must::Flag),
            own if self.allow.contains(&own) => Ok(Must::Allow),
            _ => bail!(
                "the label {:.40} is in neither `flag` nor `allow`",
                format!("{:?}", value.trim())
            ),
        }
    }
}
