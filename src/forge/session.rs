//! A lineage held in memory.

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Decision;
use super::referee::Referee;
use crate::cif::{Defense, Entry, Evidence, Harness, HarnessError, Policy, SealedScenario, drive};
use crate::cif::{Ruling, Text};
use crate::json::{Digest, Value, canonical, parse};
use crate::judge::{Submission, TwoReports, VerifiedEvidence};
use crate::ledger::{Anchors, Documents, Export, History};
use crate::measure::Runs;
use crate::refusal::Refusal;

/// The referee, with the lineage of its decisions and the attacks that it remembers.
///
/// Whatever fails leaves it as it was.
#[derive(Clone, Debug, Default)]
pub struct Forge {
    referee: Referee,
    entries: Vec<Entry>,
}

impl Forge {
    /// A Forge with an empty lineage.
    pub fn new() -> Self {
        Self::default()
    }

    /// Continues a ledger: decisions or lineage entries, as JSON documents one after another.
    ///
    /// # Errors
    ///
    /// If it does not verify, or does not fit the `anchors`.
    pub fn resume(mut ledger: impl Read, anchors: Anchors) -> Result<Self, Refusal> {
        Self::new().continued(Documents::Stream(&mut ledger), anchors, &mut |_, _| {})
    }

    /// `keep` is shown each whole decision.
    pub(crate) fn continued(
        mut self,
        ledger: Documents<'_>,
        anchors: Anchors,
        keep: &mut dyn FnMut(&Entry, &Evidence),
    ) -> Result<Self, Refusal> {
        let take = |entry: Entry, verified: Option<VerifiedEvidence>| {
            verified.iter().for_each(|verified| keep(&entry, verified.evidence()));
            self.entries.push(entry);
        };
        self.referee.restore(ledger, anchors, take)?.refuse_any()?;
        Ok(self)
    }

    /// Judges an episode of any grade, given as JSON, and appends the decision to the lineage.
    ///
    /// # Errors
    ///
    /// If the episode is malformed. A rejection is a decision, not an error.
    pub fn adjudicate(&mut self, episode: &str) -> Result<Decision, Refusal> {
        self.adjudicate_with(&parse(episode)?, Submission::read)
    }

    /// `read` is for the long form.
    pub(crate) fn adjudicate_with(
        &mut self,
        episode: &Value<'_>,
        read: impl FnOnce(&Value<'_>) -> Result<Submission, Refusal>,
    ) -> Result<Decision, Refusal> {
        let (mut episode, mut runs) = match TwoReports::is_meant(episode) {
            true => self.referee.lower(TwoReports::read(episode)?)?,
            false => (read(episode)?, Runs::default()),
        };
        episode.pool_runs(&mut runs)?;
        let decision = self.referee.adjudicate(episode, &runs)?;
        self.entries.push(decision.entry.clone());
        Ok(decision)
    }

    /// Seals what the gates have ruled, and appends it to the lineage.
    pub(crate) fn seal(&mut self, ruling: Ruling, baseline_id: &Text) -> Result<Decision, Refusal> {
        let decision = self.referee.seal(ruling, &[], baseline_id)?;
        self.entries.push(decision.entry.clone());
        Ok(decision)
    }

    /// Drives your own code through an episode, and appends the decision to the lineage.
    ///
    /// # Errors
    ///
    /// If a step fails, or returns something that cannot be sealed.
    pub fn run<H: Harness>(
        &mut self,
        harness: &mut H,
        scenario: &SealedScenario,
        baseline: &Defense,
        policy: Policy,
    ) -> Result<Decision, HarnessError<H::Error>> {
        let mut decision = self.seal(drive(harness, scenario, baseline, policy)?, &baseline.id)?;
        // The hook sees only text, so nothing of ours can be left half changed by its panic.
        let evidence = decision.evidence_json();
        let dream = AssertUnwindSafe(|| harness.dream(&evidence));
        if let Ok(Ok(insights)) = catch_unwind(dream) {
            decision.attach(insights);
        }
        Ok(decision)
    }

    /// The hash of the last entry, or the genesis hash. Keep it apart from the ledger.
    pub fn head(&self) -> Digest {
        self.referee.history.chain.next_link().previous
    }

    /// The lineage, as a CIF-LINEAGE/0.1 export in canonical JSON.
    pub fn export(&self) -> String {
        canonical(&self.page(0, usize::MAX))
    }

    pub(crate) fn page(&self, offset: usize, limit: usize) -> Option<Export<'_>> {
        Export::page(&self.entries, offset, limit)
    }

    pub(crate) fn history(&self) -> &History {
        &self.referee.history
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn entries_held(&self) -> usize {
        self.entries.len()
    }
}
