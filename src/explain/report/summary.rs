//! What a report says: the latest decision in full, and for a ledger how it came to that.

use std::collections::BTreeMap;

use super::page::Tone::{Bad, Code, Good, Plain, Unsure};
use super::page::{Block, Cell, Page, Tone};
use crate::cif::{Counts, Entry, Grade, Problem, Reason, Record, Rejection, Text, Verdict};
use crate::explain::explanation::{WINNER, fate, gate_name};
use crate::explain::{Explanation, Precedents, Warning};
use crate::json::Digest;
use crate::judge::{Grounds, VerifiedEvidence};
use crate::measure::{CandidateFindings, MAX_NAMES, Measurement};
use crate::refusal::{clip, quoted};

const MAX_CELL_CHARS: usize = 64;

/// Collects verified decisions and entries, in order.
#[derive(Default)]
pub(crate) struct LedgerSummary {
    precedents: Precedents,
    counts: Counts,
    rejections: BTreeMap<Rejection, u64>,
    /// With the order in which the scenarios first appear.
    trails: BTreeMap<Digest, (u64, Vec<Attempt>)>,
    /// The first index and the head.
    span: Option<(u64, Digest)>,
    latest: Option<Latest>,
}

struct Attempt {
    index: Option<u64>,
    reason: Reason,
    /// `None` for an entry with no evidence.
    grade: Option<Grade>,
    detail: String,
}

struct Latest {
    decision: VerifiedEvidence,
    entry: Option<Entry>,
    warnings: Vec<Warning>,
}

impl LedgerSummary {
    pub fn add(&mut self, decision: Option<&VerifiedEvidence>, entry: Option<&Entry>) {
        let evidence = decision.map(VerifiedEvidence::evidence);
        let from_evidence =
            evidence.map(|evidence| (evidence.scenario_id, evidence.reason, &evidence.winner_id));
        let Some((scenario, reason, winner)) = from_evidence
            .or(entry.map(|entry| (entry.scenario_id, entry.reason, &entry.winner_id)))
        else {
            return;
        };
        let warnings =
            decision.map(|decision| self.precedents.warnings(decision)).unwrap_or_default();
        let mut rejections = BTreeMap::<Rejection, u64>::new();
        for rejection in evidence
            .iter()
            .flat_map(|evidence| &evidence.candidates)
            .filter_map(|record| record.rejected_reason)
        {
            *rejections.entry(rejection).or_default() += 1;
            *self.rejections.entry(rejection).or_default() += 1;
        }
        let attempt = Attempt {
            index: entry.map(|entry| entry.index),
            reason,
            grade: decision.map(VerifiedEvidence::grade),
            detail: detail(winner.as_ref(), reason, &rejections, &warnings),
        };
        self.trails.entry(scenario).or_insert((self.counts.total(), Vec::new())).1.push(attempt);
        self.counts.add(reason.verdict());
        if let Some(entry) = entry {
            self.precedents.note(entry, decision);
            self.span = Some((self.span.map_or(entry.index, |(first, _)| first), entry.entry_hash));
        }
        self.latest = decision.map(|decision| Latest {
            decision: decision.clone(),
            entry: entry.cloned(),
            warnings,
        });
    }

    /// The last item, if it is a whole decision.
    pub fn latest(&self) -> Option<(&VerifiedEvidence, &Entry)> {
        self.latest.as_ref().and_then(|latest| Some((&latest.decision, latest.entry.as_ref()?)))
    }

    /// `is_anchored` says that the head was compared with one kept elsewhere.
    pub fn page(&self, is_anchored: bool) -> Page {
        let mut blocks = Vec::new();
        let verdict = self.latest.as_ref().map(|latest| latest.decision.evidence().verdict);
        let is_ledger = self.counts.total() > 1 || verdict.is_none();
        if let Some(latest) = &self.latest {
            latest.describe(&mut blocks);
        }
        if is_ledger {
            self.describe_ledger(&mut blocks);
        }
        self.describe_assurance(is_anchored, &mut blocks);
        let title = match verdict {
            Some(verdict) if is_ledger => {
                format!("Ledger of {} decisions; the latest is {verdict}", self.counts.total())
            }
            Some(verdict) => format!("Decision: {verdict}"),
            None => format!("Lineage of {} entries", self.counts.total()),
        };
        Page { title, tone: verdict.map_or(Plain, tone_of), blocks }
    }

    fn describe_ledger(&self, blocks: &mut Vec<Block>) {
        let Counts { promoted, rejected, inconclusive } = self.counts;
        let mut facts = vec![
            ("Promoted", Plain.cell(promoted)),
            ("Rejected", Plain.cell(rejected)),
            ("Inconclusive", Plain.cell(inconclusive)),
        ];
        facts.extend(self.span.iter().flat_map(|(first, head)| {
            [("First index", Plain.cell(first)), ("Head", Code.cell(head))]
        }));
        blocks.extend([Block::Heading("The ledger".into()), Block::Facts(facts)]);

        let mut reasons: Vec<_> = self.rejections.iter().collect();
        reasons.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        if !reasons.is_empty() {
            let rows = reasons
                .into_iter()
                .map(|(reason, count)| vec![Plain.cell(reason), Plain.cell(count)])
                .collect();
            blocks.extend([
                Block::Subheading("Commonest rejection reasons".into()),
                Block::Table { columns: vec!["Reason", "Candidates"], rows },
            ]);
        }

        let mut trails: Vec<_> = self.trails.iter().collect();
        trails.sort_by_key(|(_, (order, _))| *order);
        for (scenario, (_, attempts)) in trails {
            let row = |Attempt { index, reason, grade, detail }: &Attempt| {
                let index = index.map_or("none".to_owned(), |index| index.to_string());
                let grade = grade.map_or("entry only", Grade::as_str);
                vec![
                    Plain.cell(index),
                    tone_of(reason.verdict()).cell(reason.verdict()),
                    Plain.cell(grade),
                    Plain.cell(detail),
                ]
            };
            blocks.push(Block::Subheading(format!("Attempts at scenario {scenario}")));
            blocks.push(Block::Table {
                columns: vec!["Index", "Verdict", "Grade", "Detail"],
                rows: attempts.iter().map(row).collect(),
            });
        }
    }

    fn describe_assurance(&self, is_anchored: bool, blocks: &mut Vec<Block>) {
        let attempts = || self.trails.values().flat_map(|(_, attempts)| attempts);
        let has = |grade| attempts().any(|attempt| attempt.grade == grade);
        let has_evidence = attempts().any(|attempt| attempt.grade.is_some());
        let list = |items: &[(bool, &str)]| {
            Block::List(items.iter().filter(|item| item.0).map(|item| item.1.to_owned()).collect())
        };
        blocks.push(Block::Heading("What was verified".into()));
        blocks.push(list(&[
            (has_evidence, "Each evidence root was computed again, and each verdict follows from the sealed observations."),
            (self.span.is_some(), "Each lineage entry's hash was computed again, links to any entry before it here, and matches any evidence that came with it."),
            (has(Some(Grade::Measured)), "In measured decisions, the observations follow from the sealed counts and contract."),
            (has(Some(Grade::Proven)), "In proven decisions, every state was counted again."),
            (is_anchored, "The head is the one that was expected."),
        ]));
        blocks.push(Block::Heading("What that does not prove".into()));
        blocks.push(list(&[
            (!is_anchored, "That nothing was rewritten or cut from the end. Anyone can compute hashes: compare the head with a copy kept elsewhere."),
            (self.span.is_some_and(|(first, _)| first > 0), "Anything about the entries before the first one here."),
            (has(None), "Anything about the evidence behind entries that came without it."),
            (has(Some(Grade::Reported)), "That reported observations are true. They are the caller's claims."),
            (has(Some(Grade::Measured)), "That the test reports are genuine, came from the builds they name, or that no test's body was edited."),
            (has(Some(Grade::Proven)), "Anything outside a proof's box, or that the real code matches the guard as transcribed."),
            (true, "Who made a decision, when, or that a defense stops attacks other than those it faced."),
        ]));
    }
}

fn detail(
    winner: Option<&Text>,
    reason: Reason,
    rejections: &BTreeMap<Rejection, u64>,
    warnings: &[Warning],
) -> String {
    let mut parts: Vec<_> =
        winner.iter().map(|winner| format!("winner {}", quoted(winner))).collect();
    parts.extend(rejections.iter().map(|(rejection, count)| format!("{count} {rejection}")));
    if parts.is_empty() {
        parts.push(reason.to_string());
    }
    parts.extend(warnings.iter().map(|warning| format!("warning {}", warning.code())));
    parts.join(", ")
}

fn tone_of(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Promoted => Good,
        Verdict::Rejected => Bad,
        Verdict::Inconclusive => Unsure,
    }
}

impl Latest {
    fn describe(&self, blocks: &mut Vec<Block>) {
        let evidence = self.decision.evidence();
        let explanation = Explanation::new(&self.decision, &[], self.warnings.clone());
        blocks.push(Block::Paragraph(explanation.summary.clone()));
        if !self.warnings.is_empty() {
            blocks.extend([
                Block::Heading("Warnings".into()),
                Block::List(self.warnings.iter().map(Warning::to_string).collect()),
            ]);
        }

        if !evidence.candidates.is_empty() {
            let gates = Rejection::ALL.iter().copied().map(gate_name);
            let columns = ["#", "candidate"].into_iter().chain(gates).chain(["outcome"]).collect();
            let outcome = evidence.outcome();
            let rows = evidence.candidates.iter().enumerate().map(|(position, record)| {
                matrix_row(position, record, fate(outcome, position, record))
            });
            let notes = explanation.candidates.iter().map(|note| {
                format!(
                    "Candidate {}, \"{}\". {} Next: {}",
                    note.index, note.candidate_id, note.why, note.next
                )
            });
            blocks.push(Block::Heading("Candidates and gates".into()));
            blocks.push(Block::Table { columns, rows: rows.collect() });
            blocks.push(Block::List(notes.chain(explanation.omissions()).collect()));
        }
        if let Grounds::Measured(measurement) = self.decision.grounds() {
            describe_measurement(
                measurement,
                explanation.candidates.iter().map(|note| note.index),
                blocks,
            );
        }

        let mut facts = vec![
            ("Reason", Plain.cell(evidence.reason)),
            ("Grade", Plain.cell(self.decision.grade())),
            ("Scenario", Code.cell(evidence.scenario_id)),
            ("Baseline", Code.cell(evidence.baseline_hash)),
        ];
        facts.extend(
            evidence
                .outcome()
                .winner()
                .map(|winner| ("Winning defense", Code.cell(winner.defense_hash))),
        );
        facts.push(("Evidence root", Code.cell(evidence.evidence_root)));
        facts.extend(self.entry.iter().flat_map(|entry| {
            [
                ("Lineage index", Plain.cell(entry.index)),
                ("Entry hash", Code.cell(entry.entry_hash)),
            ]
        }));
        facts.extend(
            evidence.dream_insights.as_ref().map(|_| ("Not sealed", Unsure.cell("dreamInsights"))),
        );
        blocks.extend([Block::Heading("The seal".into()), Block::Facts(facts)]);
    }
}

fn matrix_row(position: usize, record: &Record, fate: &str) -> Vec<Cell> {
    let gates = Rejection::ALL.iter().map(|gate| match record.rejected_reason {
        Some(failed) if failed == *gate => Bad.cell("FAIL"),
        Some(failed) if failed < *gate => Plain.cell("-"),
        _ => Good.cell("pass"),
    });
    let name = [Plain.cell(position), Plain.cell(clip(&record.candidate_id, MAX_CELL_CHARS))];
    name.into_iter()
        .chain(gates)
        .chain([if fate == WINNER { Good } else { Plain }.cell(fate)])
        .collect()
}

fn describe_measurement(
    measurement: &Measurement,
    positions: impl Iterator<Item = usize>,
    blocks: &mut Vec<Block>,
) {
    let (baseline, contract) = (&measurement.baseline, &measurement.baseline.contract);
    let mut facts = vec![
        (
            "Baseline",
            Plain.cell(format!(
                "{} at version {}",
                quoted(&baseline.defense_id),
                quoted(&baseline.version)
            )),
        ),
        ("Runs", Plain.cell(baseline.runs.len())),
        ("Contract", Plain.cell(contract.without_waivers())),
    ];
    facts.extend(
        (!baseline.leaking.is_empty())
            .then(|| ("Got through", Plain.cell(baseline.leaking.listing(MAX_NAMES)))),
    );
    facts.extend(
        contract.waivers().iter().map(|waiver| {
            ("Waived", Unsure.cell(format!("\"{}\": {}", waiver.case, waiver.reason)))
        }),
    );
    blocks.extend([Block::Heading("Measurements".into()), Block::Facts(facts)]);
    for (position, findings) in positions
        .filter_map(|position| Some((position, measurement.candidates.get(position)?.as_ref()?)))
    {
        blocks.push(Block::Subheading(format!(
            "Candidate {position}, version {}",
            quoted(&findings.version)
        )));
        blocks.push(Block::Facts(case_facts(findings)));
    }
}

fn case_facts(findings: &CandidateFindings) -> Vec<(&'static str, Cell)> {
    let (attempts, cases) = (findings.attempts, &findings.cases);
    let totals = format!(
        "{} stopped, {} got through, {} unmeasured",
        attempts.passed, attempts.failed, attempts.unmeasured
    );
    let lists = [
        ("Fixed", &cases.fixed),
        ("Still leak", &cases.leaking),
        ("Missing targets", &cases.missing),
        ("Changed targets", &cases.changed),
        ("Unmeasured", &cases.unmeasured),
        ("Too few attempts", &cases.under_attempted),
        ("Broke", &cases.broke),
        ("Protected, missing", &cases.protected_missing),
        ("Protected, changed", &cases.protected_changed),
        ("Newly failing", &cases.newly_failing),
        ("Open", &cases.open),
    ];
    let lists = lists
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(label, names)| (label, Plain.cell(names.listing(MAX_NAMES))));
    [("Targets", Plain.cell(findings.targets)), ("Attempts", Plain.cell(totals))]
        .into_iter()
        .chain(lists)
        .collect()
}

/// Shows no verdict, because one that does not verify must not be mistaken for one that does.
pub(crate) fn broken(problems: &[Problem]) -> Page {
    let blocks = vec![
        Block::Paragraph(
            "This input does not verify, so none of its claims is shown. Do not rely on it.".into(),
        ),
        Block::List(problems.iter().map(Problem::to_string).collect()),
    ];
    Page { title: "NOT INTACT".into(), tone: Bad, blocks }
}
