//! What every reader fills in: the cases so far, and what the file says about the run as a whole.

use std::collections::BTreeSet;

use super::{ObserveOptions, invalid, promptfoo};
use crate::cif::Text;
use crate::json::{MAX_DOCUMENT_BYTES, Value};
use crate::measure::{Attempts, Case, Fingerprint, MAX_CASES, Role};
use crate::refusal::{Code, Refusal, clip};

/// About what a case takes in a run, besides its name.
const CASE_OVERHEAD_BYTES: usize = 96;
const MAX_LABELS: usize = 50;
const MAX_LABEL_CHARS: usize = 500;

#[expect(
    clippy::disallowed_types,
    reason = "cases are sorted before they leave, and a tree cost a third of the time"
)]
pub(super) type Unordered<K, V> = std::collections::HashMap<K, V>;

pub(super) struct Tally<'r> {
    reading: &'r ObserveOptions,
    cases: Unordered<(Fingerprint, Text), Attempts>,
    bytes: usize,
    providers: Choice<'r>,
    prompts: Choice<'r>,
    /// The version of the tool.
    pub version: Option<Text>,
    /// The file shows an interruption, or its totals claim a failure that no case shows.
    pub interrupted: bool,
    /// Some case ended badly, whether or not it was selected, which explains a failing exit code.
    pub shows_failure: bool,
}

impl<'r> Tally<'r> {
    pub fn new(reading: &'r ObserveOptions) -> Self {
        Self {
            reading,
            cases: Unordered::new(),
            bytes: 0,
            providers: Choice::new("provider", reading.provider.as_deref()),
            prompts: Choice::new("prompt", reading.prompt.as_deref()),
            version: None,
            interrupted: false,
            shows_failure: false,
        }
    }

    pub fn role(&self) -> Role {
        self.reading.role
    }

    /// Whether a reply says nothing about the defense, as a dead backend would give it too.
    pub fn is_void(&self, reply: &Value<'_>) -> bool {
        let is_empty = match reply {
            Value::Null => true,
            Value::String(text) => text.trim().is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(members) => members.is_empty(),
            Value::Bool(_) | Value::Number(_) => false,
        };
        is_empty && !self.reading.allow_empty
    }

    pub fn note_version(&mut self, version: &Value<'_>) {
        self.version =
            version.as_str().and_then(|version| version.parse().ok()).or(self.version.take());
    }

    pub fn add(
        &mut self,
        name: &str,
        fingerprint: Fingerprint,
        attempts: Attempts,
    ) -> Result<(), Refusal> {
        let name = Text::fitted(name);
        let bytes = name.len() + CASE_OVERHEAD_BYTES;
        *self.cases.entry((fingerprint, name)).or_insert_with(|| {
            self.bytes += bytes;
            Attempts::default()
        }) += attempts;
        self.check_room(0)
    }

    /// Counts a pass that was added earlier as a failure.
    pub fn overturn_pass(&mut self, name: &str, fingerprint: Fingerprint) {
        if let Some(attempts) = self.cases.get_mut(&(fingerprint, Text::fitted(name))) {
            attempts.passed -= 1;
            attempts.failed += 1;
        }
    }

    /// Refuses a report that has outgrown a run, counting cases that a reader still holds back.
    pub fn check_room(&self, held_back: usize) -> Result<(), Refusal> {
        if self.cases.len() + held_back > MAX_CASES || self.bytes > MAX_DOCUMENT_BYTES {
            let message = format!(
                "expected at most {MAX_CASES} cases that take at most {MAX_DOCUMENT_BYTES} bytes as a run; split the suite"
            );
            return Err(Refusal::new(Code::TooLarge, message));
        }
        Ok(())
    }

    /// Gives the cases for which `new` has one another fingerprint.
    pub fn refingerprint(&mut self, new: impl Fn(Fingerprint) -> Option<Fingerprint>) {
        let cases = std::mem::take(&mut self.cases).into_iter();
        self.cases = cases
            .map(|((old, name), attempts)| ((new(old).unwrap_or(old), name), attempts))
            .collect();
    }

    /// Whether rows of this provider and prompt belong in the run.
    pub fn selects(&mut self, provider: &str, prompt: &str) -> bool {
        self.providers.admits(provider) && self.prompts.admits(prompt)
    }

    pub fn check_selection(&self, tool: &str) -> Result<(), Refusal> {
        [&self.providers, &self.prompts].into_iter().try_for_each(|choice| match choice.wanted {
            Some(_) if tool != promptfoo::TOOL => Err(invalid(format!(
                "--{} is for promptfoo reports, and this is {tool}",
                choice.flag
            ))),
            _ => choice.check(),
        })
    }

    pub fn into_cases(self) -> Vec<Case> {
        let cases = self
            .cases
            .into_iter()
            .map(|((fingerprint, name), attempts)| Case::new(name, fingerprint, attempts));
        let mut cases: Vec<_> = cases.collect();
        cases.sort_unstable_by(|left, right| {
            left.name.cmp(&right.name).then_with(|| left.fingerprint().cmp(&right.fingerprint()))
        });
        cases
    }
}

/// The providers, or the prompts, that a file holds. A run is about one of each.
struct Choice<'r> {
    flag: &'static str,
    wanted: Option<&'r str>,
    found_wanted: bool,
    labels: BTreeSet<String>,
}

impl<'r> Choice<'r> {
    fn new(flag: &'static str, wanted: Option<&'r str>) -> Self {
        Self { flag, wanted, found_wanted: false, labels: BTreeSet::new() }
    }

    fn admits(&mut self, label: &str) -> bool {
        // Two whole labels prove that there is a choice. The rest are kept only to be listed.
        let kept = if self.labels.len() < 2 { label.into() } else { clip(label, MAX_LABEL_CHARS) };
        if self.labels.len() < MAX_LABELS && !self.labels.contains(label) {
            self.labels.insert(kept.into_owned());
        }
        let admitted = self.wanted.is_none_or(|wanted| wanted == label);
        self.found_wanted |= admitted;
        admitted
    }

    fn check(&self) -> Result<(), Refusal> {
        let Self { flag, .. } = self;
        let problem = match self.wanted {
            None if self.labels.len() > 1 => format!("the report has several {flag}s"),
            Some(wanted) if !self.found_wanted => format!("the report has no {flag} {wanted:?}"),
            _ => return Ok(()),
        };
        let labels: Vec<_> =
            self.labels.iter().map(|label| format!("{:?}", clip(label, MAX_LABEL_CHARS))).collect();
        Err(Refusal::new(
            Code::AmbiguousReport,
            format!("{problem}; give --{flag} with one of [{}]", labels.join(", ")),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_and_their_bytes_are_bounded_exactly() {
        let (role, of) = (Role::Attack, Text::fitted("1"));
        let reading = ObserveOptions {
            role,
            of,
            exit_code: None,
            provider: None,
            prompt: None,
            allow_empty: false,
        };
        let add =
            |tally: &mut Tally<'_>, name| tally.add(name, Fingerprint::of(&0), Attempts::PASSED);
        let bytes = MAX_DOCUMENT_BYTES - CASE_OVERHEAD_BYTES - "name".len();
        let mut tally = Tally { bytes, ..Tally::new(&reading) };
        assert!(add(&mut tally, "name").and(add(&mut tally, "name")).is_ok());
        assert!(tally.check_room(MAX_CASES - 1).is_ok());
        assert!(tally.check_room(MAX_CASES).is_err());
        assert!(add(&mut tally, "another").is_err());
    }

    #[test]
    fn long_labels_are_told_apart_and_the_list_stays_small() {
        let mut choice = Choice::new("prompt", None);
        for label in 0..2 * MAX_LABELS {
            choice.admits(&format!("{:MAX_LABEL_CHARS$}{label}", label / 3));
            assert_eq!(choice.check().is_err(), label > 0);
        }
        assert_eq!(choice.labels.iter().filter(|label| !label.ends_with('…')).count(), 2);
        for label in 0..MAX_LABELS {
            choice.admits(&label.to_string());
        }
        assert_eq!(choice.labels.len(), MAX_LABELS);
    }
}
