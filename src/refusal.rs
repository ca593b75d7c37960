//! Why an input was not accepted. Every layer reports bad input with this one type.

use std::borrow::Cow;
use std::fmt::{self, Display};

use crate::named_enum::named_enum;

named_enum! {
    pub(crate) enum Code {
        InvalidJson = "INVALID_JSON",
        InvalidUnicode = "INVALID_UNICODE",
        DuplicateKey = "DUPLICATE_KEY",
        InexactNumber = "INEXACT_NUMBER",
        TooDeep = "TOO_DEEP",
        TooLarge = "TOO_LARGE",
        MissingMember = "MISSING_MEMBER",
        UnknownMember = "UNKNOWN_MEMBER",
        InvalidValue = "INVALID_VALUE",
        InvalidAnchor = "INVALID_ANCHOR",
        ReservedKey = "RESERVED_KEY",
        UnreadableInput = "UNREADABLE_INPUT",
        BaselineBinding = "BASELINE_SCENARIO_BINDING_MISMATCH",
        CandidateBinding = "CANDIDATE_SCENARIO_BINDING_MISMATCH",
        DuplicateObservation = "DUPLICATE_CANDIDATE_OBSERVATION",
        DuplicateMutationId = "DUPLICATE_MUTATION_ID",
        DuplicateCandidateId = "DUPLICATE_CANDIDATE_ID",
        InvalidBaselineFitness = "INVALID_BASELINE_FITNESS",
        CandidateLimit = "CANDIDATE_LIMIT_EXCEEDED",
        InvalidPolicy = "CIF_INVALID_POLICY",
        LineageLimit = "LINEAGE_LIMIT_EXCEEDED",
        UnknownDocument = "UNKNOWN_DOCUMENT",
        WrongDocuments = "WRONG_DOCUMENTS",
        BrokenHistory = "BROKEN_HISTORY",
        HistoryGap = "HISTORY_GAP",
        MixedEpisode = "MIXED_EPISODE",
        UnknownVersion = "UNKNOWN_VERSION",
        DuplicateVersion = "DUPLICATE_VERSION",
        InvalidContract = "INVALID_CONTRACT",
        InvalidReport = "INVALID_REPORT",
        AmbiguousReport = "AMBIGUOUS_REPORT",
        GradeTooLow = "GRADE_TOO_LOW",
        UnknownDefense = "UNKNOWN_DEFENSE",
        UnexpectedHead = "UNEXPECTED_HEAD",
        OutOfScope = "OUT_OF_SCOPE",
    }
}

/// Input that was not accepted: a code, where in the input, and what was expected.
///
/// A refusal is not a verdict. Nothing was sealed and no lineage was changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    code: Code,
    path: String,
    message: String,
}

const MAX_PATH_CHARS: usize = 200;
const MAX_QUOTED_CHARS: usize = 80;

impl Refusal {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new(Details { code, path: String::new(), message: message.into() }))
    }

    pub(crate) fn unreadable(error: &std::io::Error) -> Self {
        Self::new(Code::UnreadableInput, format!("the input could not be read: {error}"))
    }

    /// A stable name for the cause, such as `DUPLICATE_KEY`.
    pub fn code(&self) -> &'static str {
        self.0.code.as_str()
    }

    /// The place in the input, such as `candidates[3].replay`. Empty when it concerns the whole.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// What was wrong, for people. The wording may change between releases.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub(crate) fn is(&self, code: Code) -> bool {
        self.0.code == code
    }

    pub(crate) fn with_code(mut self, code: Code) -> Self {
        self.0.code = code;
        self
    }

    pub(crate) fn adding(mut self, more: impl Display) -> Self {
        self.0.message = format!("{} {more}", self.0.message);
        self
    }

    /// Puts `outer` in front of the path, as the error travels outwards.
    pub(crate) fn at(mut self, outer: impl Display) -> Self {
        let inner = &self.0.path;
        let dot = if inner.is_empty() || inner.starts_with('[') { "" } else { "." };
        self.0.path = clip(&format!("{outer}{dot}{inner}"), MAX_PATH_CHARS).into_owned();
        self
    }

    pub(crate) fn at_index(self, index: usize) -> Self {
        self.at(format_args!("[{index}]"))
    }

    /// The same refusal as seen from inside `outer`, if that is where it lies.
    pub(crate) fn inside(&self, outer: &str) -> Option<Self> {
        let inner = self.path().strip_prefix(outer)?;
        let inner = if inner.is_empty() { inner } else { inner.strip_prefix('.')? };
        Some(Self::new(self.0.code, self.message()).at(inner))
    }
}

impl Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path() {
            "" => write!(formatter, "{}: {}", self.code(), self.message()),
            path => write!(formatter, "{}: {path}: {}", self.code(), self.message()),
        }
    }
}

impl std::error::Error for Refusal {}

/// At most `most` characters of `text`, with an ellipsis if any were dropped.
pub(crate) fn clip(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        return text.into();
    }
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", text.split_at(end).0).into(),
        None => text.into(),
    }
}

/// A user's text, cut short and in quotes, for use inside a message.
pub(crate) fn quoted(text: &str) -> String {
    quoted_whole(&clip(text, MAX_QUOTED_CHARS))
}

/// A user's text in quotes, which nothing inside it can close.
pub(crate) fn quoted_whole(text: &str) -> String {
    ["\"", &text.replace('\\', "\\\\").replace('"', "\\\""), "\""].concat()
}

/// A user's text as it stands in a sealed sentence. That form is released, so it escapes nothing.
pub(crate) fn quoted_for_sealing(text: &str) -> String {
    ["\"", &clip(text, MAX_QUOTED_CHARS), "\""].concat()
}

/// Joins the items that are shown, and says how many others make up `total`.
pub(crate) fn and_more(shown: impl IntoIterator<Item = String>, total: u64) -> String {
    let shown: Vec<_> = shown.into_iter().collect();
    match total.saturating_sub(shown.len() as u64) {
        0 => shown.join(", "),
        others => format!("{} and {others} more", shown.join(", ")),
    }
}
