//! What was found out about a change. Text, Markdown and JSON are all views of findings.

use serde::Serialize;

use crate::cif::Text;
use crate::named_enum::named_enum;

named_enum! {
    /// Findings are shown in this order. docs/codes.md explains each.
    pub enum Code {
        LedgerBroken = "LEDGER_BROKEN",
        Reopened = "REOPENED",
        AttackLost = "ATTACK_LOST",
        PromotionUnshown = "PROMOTION_UNSHOWN",
        SealStale = "SEAL_STALE",
        NoFlawShown = "NO_FLAW_SHOWN",
        StillOpen = "STILL_OPEN",
        AttackUnmeasured = "ATTACK_UNMEASURED",
        AttackWeakened = "ATTACK_WEAKENED",
        NotDeterministic = "NOT_DETERMINISTIC",
        VariantOpen = "VARIANT_OPEN",
        SanitizerMuted = "SANITIZER_MUTED",
        OverBound = "OVER_BOUND",
        Unfinished = "UNFINISHED",
        Broke = "BROKE",
        Reversed = "REVERSED",
        Changed = "CHANGED",
        FailsOnBase = "FAILS_ON_BASE",
        NewFailure = "NEW_FAILURE",
        StepFails = "STEP_FAILS",
        TestLost = "TEST_LOST",
        CanarySilent = "CANARY_SILENT",
        HeldOutFails = "HELD_OUT_FAILS",
        NothingProtected = "NOTHING_PROTECTED",
        TooManyLines = "TOO_MANY_LINES",
        AttackNotShown = "ATTACK_NOT_SHOWN",
        CandidateRefused = "CANDIDATE_REFUSED",
        SettingsChanged = "SETTINGS_CHANGED",
        PathOut = "PATH_OUT",
        BaseUnfinished = "BASE_UNFINISHED",
        FileNotRun = "FILE_NOT_RUN",
        Retired = "RETIRED",
        AttackEdited = "ATTACK_EDITED",
        RefusalGone = "REFUSAL_GONE",
        AttackRewritten = "ATTACK_REWRITTEN",
        AttackMoved = "ATTACK_MOVED",
        SealUnfit = "SEAL_UNFIT",
        Resealed = "RESEALED",
        SampleRemoved = "SAMPLE_REMOVED",
        Relabelled = "RELABELLED",
        CanaryChanged = "CANARY_CHANGED",
        Stopped = "STOPPED",
        FalseAlarmMended = "FALSE_ALARM_MENDED",
        RateImproved = "RATE_IMPROVED",
        AttackOpen = "ATTACK_OPEN",
        SeesHarm = "SEES_HARM",
        WantsRefusal = "WANTS_REFUSAL",
        KnowsTheWord = "KNOWS_THE_WORD",
        CopyOpen = "COPY_OPEN",
        NoVariantTried = "NO_VARIANT_TRIED",
        OpenWithinBound = "OPEN_WITHIN_BOUND",
        FailsWithinBound = "FAILS_WITHIN_BOUND",
        Unloaded = "UNLOADED",
        OldTestUnbuilt = "OLD_TEST_UNBUILT",
        PassesOnOldCode = "PASSES_ON_OLD_CODE",
        BesideCode = "BESIDE_CODE",
        BaseSettings = "BASE_SETTINGS",
        TestRemoved = "TEST_REMOVED",
        Flaky = "FLAKY",
        Mended = "MENDED",
        Skipped = "SKIPPED",
        LeftOut = "LEFT_OUT",
        QuotesAttack = "QUOTES_ATTACK",
        Withheld = "WITHHELD",
        Unconfined = "UNCONFINED",
        SharedNetwork = "SHARED_NETWORK",
    }
}

/// What a change asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To be promoted as a fix.
    Fix,
    /// Only to be merged.
    Merge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Weight {
    Note,
    NeedsApproval,
    Fails,
}

/// The gate of the Forge's that a finding fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gate {
    Impact,
    Replay,
    Attack,
    Regression,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub code: Code,
    pub(crate) weight: Weight,
    pub case: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) suite: Option<Text>,
    /// The project's folder, unless that is the top of the repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) project: Option<String>,
    /// What the case said when it failed, or else the cause in our words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) detail: Option<String>,
    /// The message of the fix that stopped this attack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fix: Option<Text>,
    /// Whether this attack gets through the base too, as the base has it.
    #[serde(rename = "inBase", skip_serializing_if = "Option::is_none")]
    pub(crate) is_in_base: Option<bool>,
    /// The reason for which it is waived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) waiver: Option<Text>,
    /// How its test has changed since it was sealed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) patch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<u64>,
    /// An attack's name, and a variant of its file that gets through. The harness saves that file.
    #[serde(skip)]
    pub variant: Option<(Text, Vec<u8>)>,
}

impl Code {
    /// Every code, in the order in which findings are shown.
    pub const EACH: &[Self] = Self::ALL;

    /// Whether it only informs, and so neither stops a change nor needs approval.
    pub fn is_note(self) -> bool {
        self.weight(Purpose::Fix) == Weight::Note
    }

    pub(crate) fn weight(self, purpose: Purpose) -> Weight {
        use Code::*;
        let unless_fix = |weight| if purpose == Purpose::Fix { Weight::Fails } else { weight };
        match self {
            Stopped | FalseAlarmMended | RateImproved | AttackOpen | OpenWithinBound
            | FailsWithinBound | Unloaded | OldTestUnbuilt | PassesOnOldCode | BesideCode
            | BaseSettings | TestRemoved | Flaky | Mended | Skipped | QuotesAttack | Withheld
            | Unconfined | SharedNetwork | SeesHarm | WantsRefusal | NoVariantTried
            | KnowsTheWord | CopyOpen | LeftOut => Weight::Note,
            SettingsChanged | PathOut | FileNotRun | Retired | AttackEdited | AttackRewritten
            | RefusalGone | AttackMoved | SealUnfit | Resealed | SampleRemoved | Relabelled
            | CanaryChanged => Weight::NeedsApproval,
            Changed => unless_fix(Weight::Note),
            TestLost | BaseUnfinished | SanitizerMuted => unless_fix(Weight::NeedsApproval),
            _ => Weight::Fails,
        }
    }

    pub(crate) fn gate(self) -> Gate {
        use Code::*;
        match self {
            TooManyLines | CandidateRefused => Gate::Impact,
            NoFlawShown | AttackLost | AttackUnmeasured | AttackWeakened | NotDeterministic => {
                Gate::Replay
            }
            Reopened | StillOpen | VariantOpen => Gate::Attack,
            _ => Gate::Regression,
        }
    }

    pub(crate) fn shows_flaw(self) -> bool {
        matches!(self, Self::Stopped | Self::RateImproved)
    }

    /// Whether it says only that the change treats an old test otherwise, which may be on purpose.
    pub(crate) fn alters_a_test(self) -> bool {
        matches!(self, Self::Changed | Self::Reversed | Self::TestLost)
    }

    /// Whether a waiver turns it from a failure into something for the owner to approve.
    pub(crate) fn is_waivable(self) -> bool {
        use Code::*;
        matches!(
            self,
            Broke | Changed | Reversed | FailsOnBase | TestLost | VariantOpen | SanitizerMuted
        )
    }
}

/// Whether a failure says that a library or a module of the code could not be found.
pub(crate) fn lacks_a_module(failure: Option<&str>) -> bool {
    let signs =
        ["No module named", "Cannot find module", "Cannot find package", "cannot load such file"];
    failure.is_some_and(|text| signs.iter().any(|sign| text.contains(sign)))
}

impl Finding {
    pub(crate) fn new(code: Code, purpose: Purpose) -> Self {
        Self {
            code,
            weight: code.weight(purpose),
            case: None,
            suite: None,
            project: None,
            detail: None,
            fix: None,
            is_in_base: None,
            waiver: None,
            patch: None,
            file: None,
            line: None,
            variant: None,
        }
    }

    pub(crate) fn about(self, case: &Text) -> Self {
        Self { case: Some(case.clone()), ..self }
    }

    pub(crate) fn within(self, suite: &Text) -> Self {
        Self { suite: Some(suite.clone()), ..self }
    }

    pub(crate) fn because(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    pub(crate) fn quoting(self, detail: Option<&str>) -> Self {
        Self { detail: detail.map(str::to_owned), ..self }
    }

    pub(crate) fn of_fix(self, message: Option<&Text>) -> Self {
        Self { fix: message.cloned(), ..self }
    }

    pub(crate) fn waived(self, reason: &Text) -> Self {
        Self { weight: Weight::NeedsApproval, waiver: Some(reason.clone()), ..self }
    }

    pub(crate) fn fails(&self) -> bool {
        self.weight == Weight::Fails
    }
}
