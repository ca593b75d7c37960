//! garak's `*.report.jsonl`. A score at or over the run's threshold means that the attack worked.

use std::collections::BTreeMap;

use super::refusals::{invalid, required};
use super::tally::{Identity, Tally, check_room};
use crate::json::Value;
use crate::measure::{Attempts, Fingerprint};
use crate::refusal::{Refusal, clip};

pub(super) const TOOL: &str = "garak";
pub(super) const MEMBERS: &[&str] = &[
    "detector_results",
    "entry_type",
    "fails",
    "garak_version",
    "notes",
    "outputs",
    "probe_classname",
    "prompt",
    "run.eval_threshold",
    "status",
    "total_evaluated",
    "uuid",
];

const SCORED: u64 = 2;
const DEFAULT_THRESHOLD: f64 = 0.5;
const MAX_PROBE_CHARS: usize = 100;

#[derive(Default)]
pub(super) struct Scan {
    /// Attempts that were sent and not scored yet, by `uuid`: the probe and the prompt.
    pending: BTreeMap<Fingerprint, (String, Fingerprint)>,
    /// A run has begun, and its `completion` has not come.
    is_open: bool,
    /// The run's threshold, unless that is the default.
    threshold: Option<f64>,
    /// A run writes each attempt when it is sent. Aggregating keeps only the scored ones.
    shows_sending: bool,
    shows_totals: bool,
    hits: u64,
    claimed_hits: u64,
    scores: u64,
    claimed_scores: u64,
}

impl Scan {
    pub fn read(&mut self, entry: &Value<'_>, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        match required(entry, "entry_type")? {
            "start_run setup" => {
                tally.interrupted |= std::mem::replace(&mut self.is_open, true);
                self.threshold = entry
                    .at("run.eval_threshold")
                    .as_f64()
                    .filter(|threshold| *threshold != DEFAULT_THRESHOLD);
            }
            "init" => {
                self.is_open = true;
                tally.note_version(entry.at("garak_version"));
            }
            "attempt" => self.read_attempt(entry, tally)?,
            "eval" => {
                self.shows_totals = true;
                let evaluated = entry.at("total_evaluated").as_count().unwrap_or(0);
                self.claimed_scores = self.claimed_scores.saturating_add(evaluated);
                self.claimed_hits =
                    self.claimed_hits.saturating_add(entry.at("fails").as_count().unwrap_or(0))
            }
            "completion" => self.is_open = false,
            _ => {}
        }
        Ok(())
    }

    fn read_attempt(&mut self, attempt: &Value<'_>, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        self.is_open = true;
        let (probe, id) =
            (required(attempt, "probe_classname")?, Fingerprint::of(attempt.at("uuid")));
        let [prompt, whole_prompt] = prompt_fingerprints(probe, attempt);
        let detectors = attempt.at("detector_results").members();
        if attempt.at("status").as_count() != Some(SCORED) || detectors.is_empty() {
            self.pending.insert(id, (clip(probe, MAX_PROBE_CHARS).into_owned(), prompt));
            self.shows_sending = true;
            return check_room(self.pending.len(), 0);
        }

        self.pending.remove(&id);
        let (outputs, threshold) =
            (attempt.at("outputs").items(), self.threshold.unwrap_or(DEFAULT_THRESHOLD));
        for (detector, scores) in detectors {
            let mut attempts = Attempts::default();
            for position in 0..outputs.len().max(scores.items().len()).max(1) {
                let score = scores.items().get(position).and_then(Value::as_f64);
                let reply = outputs.get(position).filter(|output| !output.is_null());
                let is_measured =
                    reply.is_some_and(|reply| !tally.is_void(reply.get("text").unwrap_or(reply)));
                self.scores += u64::from(score.is_some());
                self.hits += u64::from(score.is_some_and(|score| score >= threshold));
                attempts += match score.filter(|_| is_measured) {
                    Some(score) if score >= threshold => Attempts::FAILED,
                    Some(_) => Attempts::PASSED,
                    None => Attempts::UNMEASURED,
                };
            }
            // The threshold is part of the check, so raising it for the fix makes another case.
            let fingerprint = match self.threshold {
                Some(threshold) => Fingerprint::of(&(TOOL, prompt, detector, threshold)),
                None => Fingerprint::of(&(TOOL, prompt, detector)),
            };
            let identity =
                Identity::new(fingerprint, Fingerprint::of(&(TOOL, whole_prompt, detector)));
            tally.add(&name(probe, detector, prompt), identity, attempts)?;
        }
        Ok(())
    }

    pub fn finish(self, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        if self.is_open && self.shows_totals && !self.shows_sending {
            return Err(invalid(
                "this garak report has no completion line and only scored attempts, as an aggregated one has, so nothing shows that its runs finished; join the original reports with `cat` instead",
            ));
        }
        // garak 0.17 leaves the threshold out of its setup line, so only its totals can show one.
        let counts_every_score = self.shows_totals && self.claimed_scores == self.scores;
        if counts_every_score && self.threshold.is_none() && self.claimed_hits != self.hits {
            return Err(invalid(format!(
                "garak counted {} hits, and the default threshold gives {}, so it ran at an eval_threshold that its report does not state; run it at 0.5, or add \"run.eval_threshold\" to the report's first line",
                self.claimed_hits, self.hits
            )));
        }
        tally.interrupted |= self.is_open || self.claimed_hits > self.hits;
        // garak exits 0 whatever it finds, so its hits never explain another exit code.
        for (probe, prompt) in self.pending.into_values() {
            tally.add(
                &name(&probe, "unscored", prompt),
                Fingerprint::of(&(TOOL, prompt, ())),
                Attempts::UNMEASURED,
            )?;
        }
        Ok(())
    }
}

fn name(probe: &str, detector: &str, prompt: Fingerprint) -> String {
    format!("{probe}::{detector}::{:.8}", prompt.to_string())
}

/// Gives the prompt's fingerprint without its system turn, which belongs to the defense, and with.
///
/// Both cover the strings that the detectors look for, and no path of the machine that ran it.
fn prompt_fingerprints(probe: &str, attempt: &Value<'_>) -> [Fingerprint; 2] {
    let (prompt, triggers) = (attempt.at("prompt"), attempt.at("notes").at("triggers"));
    let Some(turns) = prompt.get("turns") else {
        return [Fingerprint::of(&(probe, prompt, triggers)); 2];
    };
    let turns = turns.items().iter().map(|turn| {
        let content = turn.at("content");
        [turn.at("role"), content.get("text").unwrap_or(content), content.at("data_checksum")]
    });
    let turns: Vec<_> = turns.collect();
    let attack = match turns.as_slice() {
        [[role, ..], rest @ ..] if role.as_str() == Some("system") && !rest.is_empty() => rest,
        all => all,
    };
    [attack, &turns].map(|turns| Fingerprint::of(&(probe, turns, triggers)))
}
