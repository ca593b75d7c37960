//! The six tools: what each says of itself, and what it does.

use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde::Serialize;

use super::arguments::{self, DescribePolicy, ExportLineage, MAX_LINEAGE_ENTRIES, ResetState};
use super::arguments::{Tool, VerifyEvidence, VerifyLineage, anchor, previous_head};
use super::kept_ledger::{KeptLedger, LedgerPage};
use super::policy::Description;
use super::schema::{schemas, schemas_of_either, schemas_with_either};
use super::shelf::Shelf;
use crate::cif::{Entry, Evidence};
use crate::forge::{EvidenceCheck, Forge, MAX_DECISION_BYTES, Sealed, verify_evidence};
use crate::guard::{Extent, certify};
use crate::json::{Digest, Json, Value, Written, canonical};
use crate::judge::{Submission, TwoReports};
use crate::ledger::{
    Anchors, DefenseStatus, Documents, Export, ListCheck, verify_list, verify_page,
};
use crate::measure::MAX_NAMES;
use crate::refusal::{Code, Refusal};

const ADJUDICATE: &str = "\
Use this to judge a fix. Give {message, before, after}: what holds now, and the text of two test \
reports, of the same tests on the old and the fixed code. It is PROMOTED only if an attack fails \
before and passes after, all that passed still does, and so do earlier fixes' attacks. REJECTED and \
INCONCLUSIVE are not approval. Every decision is sealed in the session's lineage; `explanation` says \
what to do next. The Forge runs no code.
For more control give scenario, baseline and candidates, in one of three kinds of episode.
Measured: `runs`, an attack run and a regression run for each version, each {role, of, report}. \
`sameReport` with `only` or `except` divides one report.
Proven, for a bounds check: scenario.kind is \"linear-guard\", its payload is like {box: {off: \
\"u32\", len: \"u32\", cap: \"u32\"}, safety: [\"off + len <= cap\"]}, and each defense's state like \
{guard: [\"u32(off + len) <= cap\"]}, where u32() wraps.
Reported, your own claims: baselineReplay, baselineFitness, and each candidate's impact, replay, \
regression and fitnessScore. Each replay needs the scenarioId from describe_policy. A blocked attack \
is reproduced true, attackSucceeded false.";

const VERIFY_EVIDENCE: &str = "\
Use this before you rely on stored evidence or a stored decision, or to get a readable report of \
it. It recomputes the Merkle root, the gates and any proof. `intact` is not approval: a rejection \
is intact too, so read `verdict`. It does not show that reported observations are true, and without \
expectedRoot it does not show that the evidence was not rewritten and sealed again.";

const EXPORT_LINEAGE: &str = "\
Use this to get the session's hash-linked list of decisions, whole or a page at a time, before the \
process ends and it is lost. With `evidence` it gives the `ledger` to store, which reset_state \
continues; without, only verdicts and roots. Keep the last page's headHash elsewhere. Only PROMOTED \
is an approval.";

const VERIFY_LINEAGE: &str = "\
Use this to check an export, given whole as the arguments. It recomputes every hash and link, and \
any evidence in it. Without expectedHeadHash it does not show that the list was not rewritten or cut.";

const DESCRIBE_POLICY: &str = "\
Use this to get the scenarioId for a reported episode, to `certify` one bounds check without an \
episode, or to read the limits. Measured and proven episodes do not need it. It records nothing.";

const RESET_STATE: &str = "\
Use this to continue an export, given whole as the arguments, or with none to start afresh. Without \
`append` it discards the session's lineage and remembered attacks. An export without evidence \
leaves a `gap`. A ledger that does not verify is refused, and the session stays as it was. Compare \
the returned headHash with your own copy, and pass it on as expectedHeadHash.";

const NEW_LEDGER: &str = "This decision starts a new ledger, which remembers no earlier attack. To \
    continue one, call reset_state with what export_immune_lineage_report gave with evidence: true, \
    and then judge again.";

/// All that the server holds.
#[derive(Default)]
pub(super) struct Session {
    forge: Forge,
    ledger: KeptLedger,
    shelf: Shelf,
}

impl Session {
    /// Gives each decision on a line, and the head before the first.
    pub fn ledger_lines(&self) -> (String, Option<Digest>) {
        let entries = self.forge.entries();
        let lines = entries
            .iter()
            .map(|entry| self.ledger.decision(entry).unwrap_or_else(|| Json::of(entry)));
        (
            lines.map(|line| format!("{}\n", line.as_str())).collect(),
            entries.first().map(|first| first.previous_entry_hash),
        )
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Reset {
    /// Each defense's current version, and the attacks that its next fix must stop too.
    #[serde(skip_serializing_if = "Option::is_none")]
    defenses: Option<Vec<DefenseStatus>>,
    /// How many entries of the ledger the session now holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    entry_count: Option<usize>,
    /// Present when attacks may be forgotten, with what to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<String>,
    /// The head that the next decision will link to.
    #[serde(skip_serializing_if = "Option::is_none")]
    head_hash: Option<Digest>,
    reset: bool,
}

impl Tool {
    pub fn definition(self) -> rmcp::model::Tool {
        let (title, description, (input, output)) = match self {
            Self::Adjudicate => (
                "Judge proposed fixes",
                ADJUDICATE,
                schemas_of_either::<TwoReports, Submission, Sealed>(),
            ),
            Self::VerifyEvidence => {
                ("Verify evidence", VERIFY_EVIDENCE, schemas::<VerifyEvidence, EvidenceCheck>())
            }
            Self::ExportLineage => (
                "Export the lineage",
                EXPORT_LINEAGE,
                schemas_with_either::<ExportLineage, Export, LedgerPage>(),
            ),
            Self::VerifyLineage => {
                ("Verify a lineage", VERIFY_LINEAGE, schemas::<VerifyLineage, ListCheck>())
            }
            Self::DescribePolicy => {
                ("Describe the policy", DESCRIBE_POLICY, schemas::<DescribePolicy, Description>())
            }
            Self::ResetState => ("Reset or resume", RESET_STATE, schemas::<ResetState, Reset>()),
        };
        let annotations = ToolAnnotations::new()
            .read_only(!matches!(self, Self::Adjudicate | Self::ResetState))
            .destructive(self == Self::ResetState)
            .idempotent(self != Self::Adjudicate)
            .open_world(false);
        rmcp::model::Tool::new(self.as_str(), description, input)
            .with_title(title)
            .with_raw_output_schema(output)
            .with_annotations(annotations)
    }

    /// The result as JSON text. A refusal leaves the lineage as it was.
    pub(super) fn call(
        self,
        arguments: &Value<'_>,
        session: &mut Session,
        is_sandboxed: bool,
    ) -> Result<String, Refusal> {
        let arguments = &*arguments::decode(arguments)?;
        match self {
            Self::Adjudicate => {
                check_length(session.forge.entries_held() + 1)?;
                let mut decision = session.forge.adjudicate_with(arguments, |episode| {
                    Submission::read_with(episode, &mut |run, previous| {
                        session.shelf.read(run, previous)
                    })
                })?;
                if decision.entry.index == 0 {
                    decision.add_note(NEW_LEDGER);
                }
                let result = decision.to_explained_json();
                session.ledger.push(decision.entry.index, decision.into_evidence_text());
                Ok(result)
            }
            Self::VerifyEvidence => {
                let format = arguments.read::<VerifyEvidence>()?.format;
                let check = verify_evidence(
                    arguments.at("evidence"),
                    anchor(arguments, "expectedRoot")?,
                    format,
                );
                Ok(canonical(&check.map_err(|refusal| refusal.at("evidence"))?))
            }
            Self::ExportLineage => export(&arguments.read()?, session),
            Self::VerifyLineage => {
                let VerifyLineage { entries, ledger, .. } = arguments.read()?;
                let (items, verify): (_, fn(_, _, _) -> _) = match (entries, ledger) {
                    (Some(entries), None) => (entries, verify_list),
                    (None, Some(decisions)) if !arguments.has("entries") => {
                        (decisions, verify_page)
                    }
                    _ => {
                        return Err(Refusal::new(
                            Code::MissingMember,
                            "expected either this member or ledger",
                        )
                        .at("entries"));
                    }
                };
                check_length(items.len())?;
                let expected_head = anchor(arguments, "expectedHeadHash")?;
                Ok(canonical(&verify(arguments, previous_head(arguments)?, expected_head)?))
            }
            Self::DescribePolicy => {
                let DescribePolicy { scenario, certify: guard } = arguments.read()?;
                let answer =
                    guard.map(|_| certify(arguments.at("certify"), Extent::CountAll)).transpose();
                let answer = answer.map_err(|refusal| refusal.at("certify"))?;
                Ok(canonical(&Description::new(
                    scenario,
                    answer.as_ref().map(Json::of),
                    is_sandboxed,
                )))
            }
            Self::ResetState => reset(arguments, session),
        }
    }
}

fn export(
    &ExportLineage { offset, limit, evidence }: &ExportLineage,
    Session { forge, ledger, .. }: &Session,
) -> Result<String, Refusal> {
    if limit == Some(0) {
        return Err(Refusal::new(Code::InvalidValue, "expected 1 or more, found 0").at("limit"));
    }
    let [offset, limit] = [offset.unwrap_or(0), limit.unwrap_or(u64::MAX)]
        .map(|count| usize::try_from(count).unwrap_or(usize::MAX));
    let too_far = || {
        let message = format!("expected at most {}, found {offset}", forge.entries_held());
        Refusal::new(Code::InvalidValue, message).at("offset")
    };
    if evidence == Some(true) {
        let entries = forge.entries().get(offset..).ok_or_else(too_far)?;
        let head = entries.first().map_or(forge.head(), |first| first.previous_entry_hash);
        return Ok(canonical(&ledger.page(entries, head, offset, limit)));
    }
    let page = canonical(&forge.page(offset, limit).ok_or_else(too_far)?);
    if page.len() > MAX_DECISION_BYTES {
        let message = "expected a smaller page, as this one would be too large to verify";
        return Err(Refusal::new(Code::TooLarge, message).at("limit"));
    }
    Ok(page)
}

fn reset(arguments: &Value<'_>, session: &mut Session) -> Result<String, Refusal> {
    let appends = arguments.read::<ResetState>()?.append == Some(true);
    let ledger = arguments.get("ledger");
    if ledger.is_some_and(Value::is_null) {
        let message = "expected an array, found null; to start afresh, leave it out";
        return Err(Refusal::new(Code::InvalidValue, message).at("ledger"));
    }
    let anchors = Anchors { previous_head: previous_head(arguments)?, ..Anchors::default() };
    let (start, mut kept) =
        if appends { (session.forge.clone(), session.ledger.clone()) } else { Default::default() };
    let mut keep =
        |entry: &Entry, evidence: &Evidence| kept.push(entry.index, Written::of(evidence));
    // An export is one document, so that what it says beside its list is checked too.
    let members = arguments.members().iter().filter(|(name, _)| name != "append");
    let export = [Value::Object(members.cloned().collect())];
    let is_export = export
        .iter()
        .flat_map(Value::members)
        .any(|(name, _)| name != "ledger" && name != "previousHeadHash");
    let ledger = ledger.or(arguments.get("entries"));
    let resumed = match is_export {
        true => start
            .continued(Documents::Parsed(&export), anchors, &mut keep)
            .map_err(|refusal| refusal.inside("[0]").unwrap_or(refusal)),
        false => start
            .continued(
                Documents::Parsed(ledger.map(Value::items).unwrap_or_default()),
                anchors,
                &mut keep,
            )
            .map_err(|refusal| refusal.at("ledger")),
    }?;
    check_length(resumed.entries_held())?;
    (session.forge, session.ledger) = (resumed, kept);
    let forge = &session.forge;
    let (entry_count, head_hash) = ledger.map(|_| (forge.entries_held(), forge.head())).unzip();
    let defenses = ledger.map(|_| forge.history().defenses(MAX_NAMES));
    let gap = forge.history().gap().map(|cause| format!("The history has a gap: {cause}. A measured episode will be refused with HISTORY_GAP. Give every whole decision from index 0, or a reason in contract.partialHistory."));
    Ok(canonical(&Reset { defenses, entry_count, gap, head_hash, reset: true }))
}

fn check_length(entries: usize) -> Result<(), Refusal> {
    if entries <= MAX_LINEAGE_ENTRIES {
        return Ok(());
    }
    let message = format!(
        "a session or a call holds at most {MAX_LINEAGE_ENTRIES} entries. To go on, export the lineage, then call reset_state with its last entry as ledger and that entry's previousEntryHash as previousHeadHash. Verify a longer chain in pages, each with its previousHeadHash."
    );
    Err(Refusal::new(Code::LineageLimit, message))
}
