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
        OverBound = "OVER_BOUND",
        Unfinished = "UNFINISHED",
        Broke = "BROKE",
        Reversed = "REVERSED",
        Changed = "CHANGED",
        FailsOnBase = "FAILS_ON_BASE",
        NewFailure = "NEW_FAILURE",
        CanarySilent = "CANARY_SILENT",
        HeldOutFails = "HELD_OUT_FAILS",
        NothingProtected = "NOTHING_PROTECTED",
        TooManyLines = "TOO_MANY_LINES",
        GateFailed = "GATE_FAILED",
        SettingsChanged = "SETTINGS_CHANGED",
        Retired = "RETIRED",
        AttackRewritten = "ATTACK_REWRITTEN",
        AttackMoved = "ATTACK_MOVED",
        SealUnfit = "SEAL_UNFIT",
        Resealed = "RESEALED",
        SampleRemoved = "SAMPLE_REMOVED",
        CanaryChanged = "CANARY_CHANGED",
        Stopped = "STOPPED",
        RateImproved = "RATE_IMPROVED",
        OpenWithinBound = "OPEN_WITHIN_BOUND",
        FailsWithinBound = "FAILS_WITHIN_BOUND",
        Unloaded = "UNLOADED",
        OtherCopyLoaded = "OTHER_COPY_LOADED",
        Flaky = "FLAKY",
        Mended = "MENDED",
        QuotesAttack = "QUOTES_ATTACK",
        Unconfined = "UNCONFINED",
        OtherDefense = "OTHER_DEFENSE",
        StillStopped = "STILL_STOPPED",
        Holds = "HOLDS",
    }
}

/// What a change asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stakes {
    /// To be promoted as a fix.
    Fix,
    /// Only to be merged.
    Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Weight {
    /// It is only counted.
    Silent,
    Note,
    NeedsApproval,
    Fails,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub code: Code,
    pub(super) weight: Weight,
    pub case: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) suite: Option<Text>,
    /// The project's folder, unless that is the top of the repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) project: Option<String>,
    /// What the case said when it failed, or else the cause in our words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) detail: Option<String>,
    /// The message of the fix that stopped this attack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fix: Option<Text>,
    /// The reason for which it is waived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) waiver: Option<Text>,
    /// How its test has changed since it was sealed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) patch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) line: Option<u64>,
}

impl Code {
    pub(super) fn weight(self, stakes: Stakes) -> Weight {
        use Code::*;
        match (self, stakes) {
            (StillStopped | Holds, _) | (FailsOnBase, Stakes::Change) => Weight::Silent,
            (
                Stopped | RateImproved | OpenWithinBound | FailsWithinBound | Unloaded
                | OtherCopyLoaded | Flaky | Mended | QuotesAttack | Unconfined | OtherDefense,
                _,
            )
            | (
                StillOpen | AttackUnmeasured | AttackWeakened | Reversed | Changed | NewFailure,
                Stakes::Change,
            ) => Weight::Note,
            (
                SettingsChanged | Retired | AttackRewritten | AttackMoved | SealUnfit | Resealed
                | SampleRemoved | CanaryChanged,
                _,
            ) => Weight::NeedsApproval,
            _ => Weight::Fails,
        }
    }

    pub(super) fn shows_flaw(self) -> bool {
        matches!(self, Self::Stopped | Self::Reversed | Self::RateImproved)
    }

    /// Whether a waiver turns it from a failure into something for the owner to approve.
    pub(super) fn is_waivable(self) -> bool {
        matches!(self, Self::Broke | Self::Changed | Self::Reversed | Self::FailsOnBase)
    }
}

impl Finding {
    pub(super) fn new(code: Code, stakes: Stakes) -> Self {
        Self {
            code,
            weight: code.weight(stakes),
            case: None,
            suite: None,
            project: None,
            detail: None,
            fix: None,
            waiver: None,
            patch: None,
            file: None,
            line: None,
        }
    }

    pub(super) fn about(self, case: &Text) -> Self {
        Self { case: Some(case.clone()), ..self }
    }

    pub(super) fn within(self, suite: &Text) -> Self {
        Self { suite: Some(suite.clone()), ..self }
    }

    pub(super) fn because(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    pub(super) fn waived(self, reason: &Text) -> Self {
        Self { weight: Weight::NeedsApproval, waiver: Some(reason.clone()), ..self }
    }

    pub(super) fn fails(&self) -> bool {
        self.weight == Weight::Fails
    }
}
