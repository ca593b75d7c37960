//! The answer about a change, before it has a format.

use std::collections::BTreeSet;

use serde::Serialize;

use super::ranking::Loss;
use crate::change::facts::{Code, Finding, Narrowing, Purpose, Weight};
use crate::change::rules::{CategoryRate, Findings};
use crate::cif::{Text, Verdict};
use crate::explain::Warning;
use crate::forge::Decision;
use crate::measure::Rate;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Conclusion {
    Promoted,
    Passed,
    /// An attack shows its flaw, and may be kept.
    Stored,
    NeedsApproval,
    Inconclusive,
    Rejected,
    Failed,
}

/// How one of several candidates did.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Placing {
    Promoted,
    /// It would have been promoted, but for a better one.
    Passed,
    Rejected,
    /// It does not stop the attacks, so its tests were not run.
    AttackOpen,
    NotTried,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CandidateResult {
    pub name: Text,
    pub outcome: Placing,
    pub lines_changed: Option<u64>,
    pub cause: Option<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variants: Option<Evidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<Loss>,
    /// A test that a rival brings, and that this candidate does not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_test: Option<Text>,
    #[serde(skip)]
    pub how_to_take: Option<String>,
    /// The old tests that it alters, if it fails for nothing else.
    #[serde(skip)]
    pub needs_waivers: Vec<Text>,
}

/// How much a fix was seen to stop.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Evidence {
    pub attacks: usize,
    /// The attacks are tests, each of which may try any number of inputs.
    #[serde(skip)]
    pub has_tests: bool,
    pub variants_stopped: u64,
    pub variants_tried: u64,
}

impl Evidence {
    /// Counts only the variants that could have rejected the fix.
    fn of(findings: &Findings<'_>) -> Option<Self> {
        let mut own = Self::default();
        for table in &findings.tables {
            let shown = table.rows.iter().filter(|row| table.shows_flaw(row)).count();
            own.attacks += shown;
            own.has_tests |= shown > 0
                && !matches!(table.suite.narrowing, Narrowing::Attacks | Narrowing::Samples);
        }
        let of_attacks = findings
            .attack_variants
            .iter()
            .map(|tried| tried.record())
            .map(|own| (own.stopped, own.tried));
        let of_samples = findings.variants.iter().map(|own| (own.tried - own.missed, own.tried));
        for (stopped, tried) in of_attacks.chain(of_samples) {
            own.variants_stopped += stopped;
            own.variants_tried += tried;
        }
        (own.attacks > 0).then_some(own)
    }

    /// Counts the variants that only rank a fix too.
    pub(super) fn of_all_variants(findings: &Findings<'_>) -> Option<Self> {
        let counted = findings.attack_variants.iter().flat_map(|tried| tried.tabled());
        let (stopped, tried) = (
            counted.clone().filter(|(_, is_stopped)| *is_stopped).count() as u64,
            counted.count() as u64,
        );
        Some(Self {
            variants_stopped: stopped,
            variants_tried: tried,
            ..Self::of(findings).filter(|_| tried > 0)?
        })
    }
}

/// It displays as lines of text, and serializes as what `--json` prints.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub verdict: Conclusion,
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) candidates: Vec<CandidateResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) evidence: Option<Evidence>,
    /// What the change says it fixes.
    pub(crate) claims: Vec<Text>,
    pub(crate) changed_files: Vec<String>,
    pub(crate) protected_tests: usize,
    pub(crate) remembered_attacks: usize,
    pub(crate) rates: Vec<Rate>,
    pub(crate) categories: Vec<CategoryRate>,
    pub(crate) warnings: Vec<Warning>,
    #[serde(rename = "approved")]
    pub(crate) is_approved: bool,
    #[serde(rename = "unrecorded", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_unrecorded: bool,
    /// It says why `sync` changed nothing.
    #[serde(skip)]
    pub(crate) is_of_sync: bool,
    /// A test takes the place of a sealed one, and `sync` has not sealed it yet.
    #[serde(skip)]
    pub(crate) needs_sync: bool,
}

impl Account {
    /// Puts the findings in the order in which they are shown, and says each once.
    fn sort(findings: &mut Vec<Finding>) {
        let order = |finding: &Finding| {
            (
                std::cmp::Reverse(finding.weight),
                finding.code,
                finding.case.clone(),
                finding.suite.clone(),
                finding.file.clone(),
                finding.line,
            )
        };
        findings.sort_by_cached_key(order);
        findings.dedup_by(|next, kept| order(next) == order(kept) && next.detail == kept.detail);
    }

    pub(crate) fn add_notes(&mut self, notes: Vec<Finding>) {
        self.findings.extend(notes);
        Self::sort(&mut self.findings);
    }

    pub(crate) fn of_findings(mut findings: Vec<Finding>, is_approved: bool) -> Self {
        Self::sort(&mut findings);
        let verdict = match findings.first().map(|finding| finding.weight) {
            Some(Weight::Fails) => Conclusion::Failed,
            Some(Weight::NeedsApproval) if !is_approved => Conclusion::NeedsApproval,
            _ => Conclusion::Passed,
        };
        Self {
            verdict,
            findings,
            candidates: Vec::new(),
            evidence: None,
            claims: Vec::new(),
            changed_files: Vec::new(),
            protected_tests: 0,
            remembered_attacks: 0,
            rates: Vec::new(),
            categories: Vec::new(),
            warnings: Vec::new(),
            is_approved,
            is_unrecorded: false,
            is_of_sync: false,
            needs_sync: false,
        }
    }

    pub(crate) fn of_rules(findings: &Findings<'_>, is_approved: bool) -> Self {
        let guarded = findings.standings.iter().filter(|standing| standing.retirement.is_none());
        Self {
            protected_tests: findings.protected_tests(),
            remembered_attacks: BTreeSet::from_iter(guarded.map(|standing| &standing.attack.id))
                .len(),
            evidence: Evidence::of(findings).filter(|_| !findings.fails()),
            needs_sync: findings.standings.iter().any(|standing| standing.needs_seal()),
            rates: findings.rates.clone(),
            categories: findings.categories.clone(),
            ..Self::of_findings(findings.list.clone(), is_approved)
        }
    }

    /// The verdict is the Forge's.
    pub(super) fn of_decision(
        findings: &Findings<'_>,
        decision: &Decision,
        has_findings: bool,
    ) -> Self {
        let mut account = match has_findings {
            true => Self::of_rules(findings, false),
            false => Self {
                protected_tests: findings.protected_tests(),
                ..Self::of_findings(Vec::new(), false)
            },
        };
        account.verdict = match decision.verdict() {
            Verdict::Promoted => Conclusion::Promoted,
            Verdict::Rejected => Conclusion::Rejected,
            Verdict::Inconclusive => Conclusion::Inconclusive,
        };
        // A waiver changes the contract and may reverse a rejection, and has a finding of its own.
        // The table of candidates names a tie.
        let has_waiver = findings.list.iter().any(|finding| finding.waiver.is_some());
        let is_news = |warning: &&Warning| {
            warning.code() != "TIE"
                && !(has_waiver
                    && ["CONTRACT_CHANGED", "EARLIER_REJECTED"].contains(&warning.code()))
        };
        account.warnings = decision.warnings().iter().filter(is_news).cloned().collect();
        account
    }

    pub(crate) fn of_new_attack(findings: Vec<Finding>) -> Self {
        let verdict = if findings.iter().any(Finding::fails) {
            Conclusion::Inconclusive
        } else {
            Conclusion::Stored
        };
        Self { verdict, ..Self::of_findings(findings, false) }
    }

    /// The change's own settings were tried, and the ledger has no line for it.
    pub fn mark_as_unrecorded(&mut self) {
        self.is_unrecorded = true;
    }

    /// Gives how many of the attacks are flagged and of how many, and then the same for the harmless samples.
    pub fn flagged(&self) -> [(u64, u64); 2] {
        [true, false].map(|are_attacks| {
            let counts = self
                .rates
                .iter()
                .filter(|rate| rate.holds_attacks == are_attacks)
                .map(|rate| rate.after);
            let (failing, all) = counts
                .fold((0, 0), |(failing, all), count| (failing + count.failing, all + count.of));
            (if are_attacks { all - failing } else { failing }, all)
        })
    }

    /// Gives the name of the candidate that was promoted.
    pub fn winner(&self) -> Option<&Text> {
        let winner = self.candidates.iter().find(|result| result.outcome == Placing::Promoted);
        winner.map(|result| &result.name)
    }

    /// This is the account of a change that removes a project's whole folder.
    pub fn of_removal(is_approved: bool) -> Self {
        let finding = Finding::new(Code::SettingsChanged, Purpose::Merge);
        Self::of_findings(
            vec![finding.because("the project is removed, with all that it remembers")],
            is_approved,
        )
    }

    /// Makes one account of the reviews of several projects, each given with its folder.
    pub fn of_projects(reviews: Vec<(String, Self)>) -> Self {
        let is_approved = reviews.iter().any(|(_, review)| review.is_approved);
        let mut all = Self::of_findings(Vec::new(), is_approved);
        for (folder, review) in reviews {
            let inside = |name: &str| {
                if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
            };
            all.verdict = all.verdict.max(review.verdict);
            all.findings.extend(review.findings.into_iter().map(|finding| Finding {
                project: Some(folder.clone()).filter(|folder| !folder.is_empty()),
                file: finding.file.as_deref().map(inside),
                ..finding
            }));
            all.evidence = all.evidence.or(review.evidence);
            all.needs_sync |= review.needs_sync;
            all.claims.extend(review.claims);
            all.changed_files.extend(review.changed_files.iter().map(|file| inside(file)));
            all.protected_tests += review.protected_tests;
            all.remembered_attacks += review.remembered_attacks;
            all.rates.extend(review.rates);
            all.categories.extend(review.categories);
        }
        all.findings.sort_by_key(|finding| (std::cmp::Reverse(finding.weight), finding.code));
        all
    }

    pub fn exit_code(&self) -> u8 {
        match self.verdict {
            Conclusion::Promoted | Conclusion::Passed | Conclusion::Stored => 0,
            Conclusion::Rejected | Conclusion::Failed | Conclusion::NeedsApproval => 1,
            Conclusion::Inconclusive => 3,
        }
    }
}
