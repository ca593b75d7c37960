//! The answer about a change, before it has a format.

use serde::Serialize;

use super::examination::Examined;
use super::finding::{Code, Finding, Stakes, Weight};
use super::judgement::Judgement;
use super::plan::Observations;
use super::policy::Change;
use super::rates::CategoryRate;
use crate::cif::{Text, Verdict};
use crate::explain::Warning;
use crate::forge::Decision;
use crate::measure::Rate;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Conclusion {
    Promoted,
    Passed,
    NeedsApproval,
    Inconclusive,
    Rejected,
    Failed,
}

/// It displays as lines of text, and serializes as what `--json` prints.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub verdict: Conclusion,
    pub findings: Vec<Finding>,
    /// What the change says it fixes.
    pub(super) claims: Vec<Text>,
    pub(super) changed_files: Vec<String>,
    pub(super) protected_tests: usize,
    pub(super) remembered_attacks: usize,
    pub(super) rates: Vec<Rate>,
    pub(super) categories: Vec<CategoryRate>,
    pub(super) warnings: Vec<Warning>,
    #[serde(rename = "approved")]
    pub(super) is_approved: bool,
}

impl Account {
    pub(super) fn of_findings(mut findings: Vec<Finding>, is_approved: bool) -> Self {
        findings.retain(|finding| finding.weight > Weight::Silent);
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
        let verdict = match findings.first().map(|finding| finding.weight) {
            Some(Weight::Fails) => Conclusion::Failed,
            Some(Weight::NeedsApproval) if !is_approved => Conclusion::NeedsApproval,
            _ => Conclusion::Passed,
        };
        Self {
            verdict,
            findings,
            claims: Vec::new(),
            changed_files: Vec::new(),
            protected_tests: 0,
            remembered_attacks: 0,
            rates: Vec::new(),
            categories: Vec::new(),
            warnings: Vec::new(),
            is_approved,
        }
    }

    pub(super) fn of_review(
        change: &Change,
        observations: Observations,
        examined: Examined,
        claims: Vec<Text>,
        is_approved: bool,
    ) -> Self {
        Self {
            claims,
            changed_files: change.changed_code_files.clone(),
            protected_tests: examined.protected(),
            remembered_attacks: examined
                .standings
                .iter()
                .filter(|standing| standing.code != Code::Retired)
                .count(),
            rates: observations.rates,
            categories: examined.categories,
            ..Self::of_findings(observations.findings, is_approved)
        }
    }

    /// The verdict is the Forge's.
    pub(super) fn of_judgement(
        judgement: &Judgement<'_>,
        decision: &Decision,
        remembered_attacks: usize,
    ) -> Self {
        let mut findings = judgement.observations.findings.clone();
        // A waiver changes the contract and may reverse a rejection, and has a finding of its own.
        let has_waiver = findings.iter().any(|finding| finding.waiver.is_some());
        let is_news = |warning: &&Warning| {
            !(has_waiver && ["CONTRACT_CHANGED", "EARLIER_REJECTED"].contains(&warning.code()))
        };
        if decision.verdict() != Verdict::Promoted && !findings.iter().any(Finding::fails) {
            let reasons =
                decision.explanation().to_string().split_whitespace().collect::<Vec<_>>().join(" ");
            findings.push(Finding::new(Code::GateFailed, Stakes::Fix).because(reasons));
        }
        Self {
            verdict: match decision.verdict() {
                Verdict::Promoted => Conclusion::Promoted,
                Verdict::Rejected => Conclusion::Rejected,
                Verdict::Inconclusive => Conclusion::Inconclusive,
            },
            claims: vec![judgement.message.clone()],
            changed_files: if judgement.adoption.is_some() {
                Vec::new()
            } else {
                judgement.change.changed_code_files.clone()
            },
            protected_tests: judgement.examined.protected(),
            remembered_attacks,
            rates: judgement.observations.rates.clone(),
            categories: judgement.examined.categories.clone(),
            warnings: decision.warnings().iter().filter(is_news).cloned().collect(),
            ..Self::of_findings(findings, false)
        }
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
            Conclusion::Promoted | Conclusion::Passed => 0,
            Conclusion::Rejected | Conclusion::Failed | Conclusion::NeedsApproval => 1,
            Conclusion::Inconclusive => 3,
        }
    }
}
