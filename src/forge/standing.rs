//! What a ledger holds each defense to, asked without adding a decision.

use std::collections::BTreeSet;
use std::io::Read;

use serde::Serialize;

use super::referee::Referee;
use crate::cif::{Counts, Text};
use crate::json::Digest;
use crate::ledger::{Anchors, DefenseStatus, Documents, wrong_documents};
use crate::measure::{Lapse, MAX_NAMES, Role, find_lapses};
use crate::refusal::{Code, Refusal, and_more, quoted};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    counts: Counts,
    defenses: Vec<DefenseStatus>,
    /// Why there may be remembered attacks that are not listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gap: Option<String>,
    head_hash: Digest,
}

pub(crate) fn status(mut ledger: impl Read, anchors: Anchors) -> Result<Status, Refusal> {
    let mut referee = Referee::default();
    referee.restore(Documents::Stream(&mut ledger), anchors, |_, _| {})?.refuse_any()?;
    let history = referee.history;
    Ok(Status {
        counts: history.chain.counts,
        defenses: history.defenses(usize::MAX),
        gap: history.gap(),
        head_hash: history.chain.next_link().previous,
    })
}

#[derive(Serialize)]
pub(crate) struct Standing {
    defense: Text,
    pub holds: bool,
    pub lapses: Vec<Lapse>,
    pub remembered: usize,
}

/// Reads a ledger and attack runs, and says which of the defense's remembered attacks have lapsed.
pub(crate) fn check_standing(
    mut input: impl Read,
    anchors: Anchors,
    defense: Text,
) -> Result<Standing, Refusal> {
    let mut referee = Referee::default();
    let pending = referee.restore(Documents::Stream(&mut input), anchors, |_, _| {})?;
    let history = referee.history;
    if pending.episode.is_some() {
        return Err(wrong_documents("expected a ledger and attack runs, found an episode"));
    }
    let attack_runs = pending.runs.by_digest.values().filter(|run| run.role == Role::Attack);
    if attack_runs.map(|run| &run.of).collect::<BTreeSet<_>>().len() > 1 {
        return Err(wrong_documents("expected the attack runs of one version, found several"));
    }
    if let Some(gap) = history.gap() {
        let message = format!("expected every decision, as attacks may be forgotten, but {gap}");
        return Err(Refusal::new(Code::HistoryGap, message));
    }
    if !history.knows(&defense) {
        let known = history.defenses(0);
        let ids = and_more(
            known.iter().take(MAX_NAMES).map(|defense| quoted(&defense.id)),
            known.len() as u64,
        );
        let ids = if known.is_empty() { "none" } else { &ids };
        let message =
            format!("no promotion names the defense {}; the ledger knows {ids}", quoted(&defense));
        return Err(Refusal::new(Code::UnknownDefense, message));
    }
    let remembered = history.memory.of(&defense);
    let lapses = find_lapses(&remembered, &pending.runs);
    Ok(Standing { defense, holds: lapses.is_empty(), lapses, remembered: remembered.len() })
}
