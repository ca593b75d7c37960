//! What `describe_policy` publishes. Each limit is the very constant that enforces it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::arguments::{MAX_LINEAGE_ENTRIES, Tool};
use super::framing::{MAX_LARGE_REQUEST_BYTES, MAX_REQUEST_BYTES};
use crate::cif::{self, Grade, LINEAGE_PROTOCOL, PROTOCOL, Problems, Rejection, Scenario, Verdict};
use crate::json::{self, Digest, Json};
use crate::{explain, forge, guard, measure, readers};

const LIMITS: [(&str, u64); 30] = [
    ("maxAtomsPerList", guard::MAX_ATOMS as u64),
    ("maxAttemptsPerEpisode", measure::MAX_ATTEMPTS),
    ("maxBoxVariables", guard::MAX_VARIABLES as u64),
    ("maxCandidatesPerEpisode", cif::MAX_CANDIDATES as u64),
    ("maxCasesPerEpisode", measure::MAX_EPISODE_CASES as u64),
    ("maxCasesPerRun", measure::MAX_CASES as u64),
    ("maxContractListLength", measure::MAX_LIST_LENGTH as u64),
    ("maxDocumentBytes", json::MAX_DOCUMENT_BYTES as u64),
    ("maxDocumentDepth", json::MAX_NESTING as u64),
    ("maxDocumentValues", json::MAX_VALUES as u64),
    ("maxEvidenceBytes", forge::MAX_DECISION_BYTES as u64),
    ("maxExplainedCandidates", explain::MAX_EXPLAINED as u64),
    ("maxFreeJsonDepth", json::MAX_FREE_DEPTH as u64),
    ("maxGuardDigits", guard::MAX_DIGITS as u64),
    ("maxGuardSearch", guard::SEARCH_BUDGET),
    ("maxGuardWraps", guard::MAX_WRAPS as u64),
    ("maxGuardWork", guard::WORK_BUDGET),
    ("maxKeptLedgerBytes", super::kept_ledger::MAX_KEPT_LEDGER_BYTES as u64),
    ("maxLargeRequestBytes", MAX_LARGE_REQUEST_BYTES as u64),
    ("maxLineageEntries", MAX_LINEAGE_ENTRIES as u64),
    ("maxListedNames", measure::MAX_NAMES as u64),
    ("maxListedProblems", Problems::MOST as u64),
    ("maxRememberedAttacks", measure::MAX_REMEMBERED as u64),
    ("maxRememberedNameBytes", measure::MAX_REMEMBERED_BYTES as u64),
    ("maxRequestBytes", MAX_REQUEST_BYTES as u64),
    ("maxRunsPerEpisode", measure::MAX_RUNS as u64),
    ("maxShelvedBytes", super::shelf::MAX_SHELVED_BYTES as u64),
    ("maxTextLength", cif::MAX_TEXT_UNITS as u64),
    ("maxWildcardTargets", measure::MAX_WILDCARD_TARGETS as u64),
    ("maxXmlDepth", readers::MAX_XML_DEPTH as u64),
];

/// The policy. Each member that starts with `max` is a limit.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Description {
    /// Only a `verdict` of CERTIFIED is an approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    certification: Option<Json>,
    default_required_fitness_margin: u64,
    /// Weakest first.
    grades: &'static [Grade],
    hash: &'static str,
    lineage_protocol: &'static str,
    #[serde(flatten)]
    limits: BTreeMap<&'static str, u64>,
    protocol: &'static str,
    /// In the order of the gates.
    rejection_reasons: &'static [Rejection],
    require_attack_neutralized: bool,
    require_attack_reproduction: bool,
    /// `seccomp` when the kernel denies this process files, sockets and new processes, else `none`.
    sandbox: &'static str,
    /// The hash of the scenario that was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    scenario_id: Option<Digest>,
    server: &'static str,
    side_effects: &'static str,
    tools: &'static [Tool],
    verdicts: &'static [Verdict],
    version: &'static str,
}

impl Description {
    pub fn new(
        scenario: Option<Scenario>,
        certification: Option<Json>,
        is_sandboxed: bool,
    ) -> Self {
        Self {
            certification,
            default_required_fitness_margin: 0,
            grades: Grade::ALL,
            hash: "sha256",
            lineage_protocol: LINEAGE_PROTOCOL,
            limits: LIMITS.into(),
            protocol: PROTOCOL,
            rejection_reasons: Rejection::ALL,
            require_attack_neutralized: true,
            require_attack_reproduction: true,
            sandbox: if is_sandboxed { "seccomp" } else { "none" },
            scenario_id: scenario.map(|scenario| scenario.seal().id()),
            server: env!("CARGO_PKG_NAME"),
            side_effects: "none: stdin, stdout and stderr only, with the lineage held in memory",
            tools: Tool::ALL,
            verdicts: Verdict::ALL,
            version: env!("CARGO_PKG_VERSION"),
        }
    }
}
