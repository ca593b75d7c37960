//! What a failed verification found.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::Serialize;

use crate::json::{Value, canonical, parse};
use crate::named_enum::named_enum;
use crate::refusal::{Refusal, clip};

named_enum! {
    pub(crate) enum ProblemCode {
        Malformed = "MALFORMED",
        RootMismatch = "ROOT_MISMATCH",
        GateMismatch = "GATE_MISMATCH",
        VerdictMismatch = "VERDICT_MISMATCH",
        ScenarioMismatch = "SCENARIO_MISMATCH",
        PolicyInvalid = "POLICY_INVALID",
        CandidatesInvalid = "CANDIDATES_INVALID",
        ReservedKeyInvalid = "RESERVED_KEY_INVALID",
        MeasurementMismatch = "MEASUREMENT_MISMATCH",
        MemoryMismatch = "MEMORY_MISMATCH",
        ProofMismatch = "PROOF_MISMATCH",
        EntryHashMismatch = "ENTRY_HASH_MISMATCH",
        LinkBroken = "LINK_BROKEN",
        EntryMismatch = "ENTRY_MISMATCH",
        ExportMismatch = "EXPORT_MISMATCH",
        StatementMismatch = "STATEMENT_MISMATCH",
        EpisodeMismatch = "EPISODE_MISMATCH",
        UnexpectedRoot = "UNEXPECTED_ROOT",
        UnexpectedHead = "UNEXPECTED_HEAD",
        NoEvidence = "NO_EVIDENCE",
        NotPromoted = "NOT_PROMOTED",
        UnexpectedDefense = "UNEXPECTED_DEFENSE",
        GradeTooLow = "GRADE_TOO_LOW",
        Incomplete = "INCOMPLETE",
        NotCurrent = "NOT_CURRENT",
        WarningDenied = "WARNING_DENIED",
    }
}

/// One reason why something did not verify.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Problem {
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<&'static str>,
    /// A stable name for the kind of problem.
    code: ProblemCode,
    /// The value that should be there.
    expected: String,
    /// The value that is there.
    found: String,
    /// Where, as a path into the input.
    place: String,
}

const MAX_VALUE_CHARS: usize = 300;
const MAX_KEYS_COMPARED: usize = 64;

impl Problem {
    pub(crate) fn new(
        code: ProblemCode,
        place: impl Display,
        expected: impl Display,
        found: impl Display,
    ) -> Self {
        let short = |value: &dyn Display| clip(&value.to_string(), MAX_VALUE_CHARS).into_owned();
        Self {
            advice: None,
            code,
            place: place.to_string(),
            expected: short(&expected),
            found: short(&found),
        }
    }

    /// The first difference between two JSON texts, however deep it lies.
    fn between(code: ProblemCode, place: &dyn Display, expected: &str, found: &str) -> Self {
        let (expected, found) =
            (parse(expected).unwrap_or_default(), parse(found).unwrap_or_default());
        let (mut place, mut expected, mut found) = (place.to_string(), &expected, &found);
        while expected.is_object() && found.is_object() {
            let mut keys = expected.members().iter().chain(found.members()).take(MAX_KEYS_COMPARED);
            let Some((key, _)) = keys.find(|(key, _)| expected.get(key) != found.get(key)) else {
                break;
            };
            (place, expected, found) = (
                format!("{place}.{}", clip(key, MAX_VALUE_CHARS)),
                expected.at(key),
                found.at(key),
            );
        }
        let show = |value: &Value<'_>| match value {
            Value::Null => "nothing".to_owned(),
            Value::String(text) => text.to_string(),
            other => other.to_canonical(),
        };
        Self::new(code, place, show(expected), show(found))
    }

    /// Something that could not even be read as what it claims to be.
    pub(crate) fn unreadable(code: ProblemCode, refusal: &Refusal) -> Self {
        let found = format_args!("{}: {}", refusal.code(), refusal.message());
        Self::new(code, refusal.path(), "the specified form", found)
    }

    pub(crate) fn advising(self, advice: &'static str) -> Self {
        Self { advice: Some(advice), ..self }
    }

    /// Puts `outer` in front of the place.
    pub(crate) fn at(mut self, outer: impl Display) -> Self {
        let separator = if self.place.is_empty() { "" } else { "." };
        self.place = format!("{outer}{separator}{}", self.place);
        self
    }

    pub(crate) fn on_line(mut self, line: u64) -> Self {
        let separator = if self.place.is_empty() { "" } else { ": " };
        self.place = format!("line {line}{separator}{}", self.place);
        self
    }

    /// A stable name for the kind of problem, such as `ROOT_MISMATCH`.
    pub fn code(&self) -> &'static str {
        self.code.as_str()
    }

    /// Where it lies, such as `line 3: evidence.evidenceRoot`.
    pub fn place(&self) -> &str {
        &self.place
    }
}

impl Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { advice, code, place, expected, found } = self;
        write!(formatter, "{code} at {place}: expected {expected}, found {found}")?;
        advice.iter().try_for_each(|advice| write!(formatter, ". {advice}"))
    }
}

/// The first problems found; later ones are dropped.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Problems(Vec<Problem>);

impl Problems {
    pub const MOST: usize = 20;

    pub fn push(&mut self, problem: Problem) {
        if self.0.len() < Self::MOST {
            self.0.push(problem);
        }
    }

    /// Records a problem unless the two values are equal.
    pub fn compare<T: PartialEq + Serialize>(
        &mut self,
        code: ProblemCode,
        place: impl Display,
        expected: &T,
        found: &T,
    ) {
        if expected != found && self.0.len() < Self::MOST {
            self.push(Problem::between(code, &place, &canonical(expected), &canonical(found)));
        }
    }

    pub fn note_unknown_members(&mut self, object: &Value<'_>, known: &[&str]) {
        if let Err(refusal) = object.refuse_unknown_members(known) {
            self.push(Problem::unreadable(ProblemCode::Malformed, &refusal));
        }
    }

    /// Takes over `inner`'s problems, with `relocate` applied to each.
    pub fn absorb(&mut self, inner: Self, relocate: impl Fn(Problem) -> Problem) {
        inner.0.into_iter().for_each(|problem| self.push(relocate(problem)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_slice(&self) -> &[Problem] {
        &self.0
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}
