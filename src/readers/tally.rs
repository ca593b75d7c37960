//! What every reader fills in: the cases so far, and what the file says about the run as a whole.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::choice::Choice;
use super::lines::without_colours;
use super::options::ObserveOptions;
use super::refusals::invalid;
use crate::cif::Text;
use crate::json::{MAX_DOCUMENT_BYTES, Value};
use crate::measure::{Attempts, BlindSpot, Case, Fingerprint, MAX_CASES, Patterns, Role};
use crate::refusal::{Code, Refusal, clip};

/// A case takes about this much in a run, besides its name.
const CASE_OVERHEAD_BYTES: usize = 96;
const MAX_SUITE_NAMES: usize = 50;
const MAX_FAILURES_KEPT: usize = 1000;
pub(super) const MAX_FAILURE_CHARS: usize = 300;

/// A case's fingerprint, with the one that the first revision gave it if that was another.
#[derive(Clone, Copy)]
pub(super) struct Identity {
    fingerprint: Fingerprint,
    formerly: Option<Fingerprint>,
}

impl Identity {
    pub fn new(fingerprint: Fingerprint, formerly: Fingerprint) -> Self {
        Self { fingerprint, formerly: (formerly != fingerprint).then_some(formerly) }
    }
}

impl From<Fingerprint> for Identity {
    fn from(fingerprint: Fingerprint) -> Self {
        Self { fingerprint, formerly: None }
    }
}

pub(super) struct Tally<'r> {
    options: &'r ObserveOptions,
    only: Patterns,
    except: Patterns,
    /// One case may have several rows, until they are merged.
    rows: Vec<Case>,
    bytes: usize,
    providers: Choice<'r>,
    prompts: Choice<'r>,
    /// The version of the tool.
    pub version: Option<Text>,
    /// The file shows an interruption, or its totals claim a failure that no case shows.
    pub interrupted: bool,
    /// Some case ended badly, whether or not it was selected, which explains a failing exit code.
    pub shows_failure: bool,
    /// The report says when it was made, so no second run could have given the same bytes.
    pub bears_time: bool,
    pub blind_spots: BTreeSet<BlindSpot>,
    pub suites: BTreeSet<Text>,
    pub failures: BTreeMap<Text, String>,
}

impl<'r> Tally<'r> {
    pub fn new(options: &'r ObserveOptions) -> Self {
        Self {
            options,
            only: Patterns::new(&options.report.only),
            except: Patterns::new(&options.report.except),
            rows: Vec::new(),
            bytes: 0,
            providers: Choice::new("provider", options.report.provider.as_deref()),
            prompts: Choice::new("prompt", options.report.prompt.as_deref()),
            version: None,
            interrupted: false,
            shows_failure: false,
            bears_time: false,
            blind_spots: BTreeSet::new(),
            suites: BTreeSet::new(),
            failures: BTreeMap::new(),
        }
    }

    pub fn role(&self) -> Role {
        self.options.role
    }

    pub fn allows_empty(&self) -> bool {
        self.options.report.allow_empty
    }

    pub fn is_blocked_status(&self, status: u64) -> bool {
        self.options.report.blocked_status.iter().any(|blocked| u64::from(*blocked) == status)
    }

    /// Whether a reply says nothing about the defense, as a dead backend would give it too.
    pub fn is_void(&self, reply: &Value<'_>) -> bool {
        let is_empty = match reply {
            Value::Null => true,
            Value::String(text) => text.trim().is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(members) => members.is_empty(),
            Value::Bool(_) | Value::Number(_) | Value::Literal(..) => false,
        };
        is_empty && !self.allows_empty()
    }

    pub fn note_version(&mut self, version: &Value<'_>) {
        self.version =
            version.as_str().and_then(|version| version.parse().ok()).or(self.version.take());
    }

    pub fn note_suite(&mut self, name: &str) {
        self.suites.extend(name.parse());
        if self.suites.len() > MAX_SUITE_NAMES {
            self.suites.pop_last();
        }
    }

    pub fn note_failure(&mut self, name: &str, message: &str) {
        if let Some(summary) =
            summary_of_failure(message).filter(|_| self.failures.len() < MAX_FAILURES_KEPT)
        {
            self.failures.entry(Text::fitted(name)).or_insert(summary);
        }
    }

    pub fn reserve(&mut self, cases: usize) {
        self.rows.reserve(cases);
    }

    pub fn add(
        &mut self,
        name: &str,
        identity: impl Into<Identity>,
        attempts: Attempts,
    ) -> Result<(), Refusal> {
        self.add_named(Text::fitted(name), identity.into(), attempts)
    }

    pub fn add_named(
        &mut self,
        name: Text,
        identity: Identity,
        attempts: Attempts,
    ) -> Result<(), Refusal> {
        if (self.only.is_empty() || self.only.matches(&name)) && !self.except.matches(&name) {
            self.bytes += name.len() + CASE_OVERHEAD_BYTES;
            let mut case = Case::new(name, identity.fingerprint, attempts);
            case.formerly = identity.formerly;
            self.rows.push(case);
        }
        // Merging only at twice the limits keeps its cost in proportion to the rows.
        if self.rows.len() > 2 * MAX_CASES || self.bytes > 2 * MAX_DOCUMENT_BYTES {
            self.merge()?;
        }
        Ok(())
    }

    fn merge(&mut self) -> Result<(), Refusal> {
        fn key(case: &Case) -> (&Text, Fingerprint, Option<Fingerprint>) {
            (&case.name, case.fingerprint(), case.formerly)
        }
        self.rows.sort_by(|left, right| key(left).cmp(&key(right)));
        self.rows.dedup_by(|next, kept| {
            let is_same = key(next) == key(kept);
            if is_same {
                kept.add(next.attempts());
            }
            is_same
        });
        self.bytes = self.rows.iter().map(|row| row.name.len() + CASE_OVERHEAD_BYTES).sum();
        check_room(self.rows.len(), self.bytes)
    }

    /// Whether rows of this provider and prompt belong in the run.
    pub fn selects(&mut self, provider: &str, prompt: &str) -> bool {
        self.providers.admits(provider) && self.prompts.admits(prompt)
    }

    pub fn check_selection(&self, tool: &str, has_choices: bool) -> Result<(), Refusal> {
        [&self.providers, &self.prompts].into_iter().try_for_each(|choice| match choice.wanted {
            Some(_) if !has_choices => Err(invalid(format!(
                "--{} is for promptfoo reports, and this is {tool}",
                choice.flag
            ))),
            _ => choice.check(),
        })
    }

    pub fn take_cases(&mut self) -> Result<Vec<Case>, Refusal> {
        self.merge()?;
        Ok(std::mem::take(&mut self.rows))
    }
}

/// Gives the start of a failure's message as one plain line, unless it is empty.
pub(crate) fn summary_of_failure(message: &str) -> Option<String> {
    let message = Some(message.trim()).filter(|message| !message.is_empty())?;
    let plain = without_colours(&clip(message, 4 * MAX_FAILURE_CHARS));
    let words: Vec<_> = plain.split_whitespace().collect();
    Some(clip(&words.join(" "), MAX_FAILURE_CHARS).into_owned())
}

/// Refuses a report that has outgrown a run. A reader asks too, for cases that it holds back.
pub(super) fn check_room(cases: usize, bytes: usize) -> Result<(), Refusal> {
    if cases > MAX_CASES || bytes > MAX_DOCUMENT_BYTES {
        let message = format!(
            "expected at most {MAX_CASES} cases that take at most {MAX_DOCUMENT_BYTES} bytes as a run; split the suite"
        );
        return Err(Refusal::new(Code::TooLarge, message));
    }
    Ok(())
}

/// A folder differs from machine to machine, so only the last part of such a path names a case.
pub(super) fn file_name_if_absolute(name: &str) -> Option<&str> {
    let is_absolute =
        (name.starts_with('/') && name.rfind('/') != Some(0)) || name.get(1..3) == Some(":\\");
    is_absolute.then(|| name.rsplit(['/', '\\']).next())?
}

/// Tells tests of one name apart by their order, so that deleting one leaves the last missing.
#[derive(Default)]
pub(super) struct Ordinals(IndexMap<Fingerprint, u64>);

impl Ordinals {
    pub fn number(&mut self, name: &str) -> String {
        let count = self.0.entry(Fingerprint::of(&name)).or_default();
        *count += 1;
        if *count == 1 { name.to_owned() } else { format!("{name} #{count}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_and_their_bytes_are_bounded_exactly() {
        assert!(check_room(MAX_CASES, MAX_DOCUMENT_BYTES).is_ok());
        assert!(check_room(MAX_CASES + 1, 0).is_err());
        assert!(check_room(0, MAX_DOCUMENT_BYTES + 1).is_err());
    }
}
