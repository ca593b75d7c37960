//! A decision as an in-toto Statement v1, for signing with keys that the Forge never sees.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::cif::{Evidence, Problem, ProblemCode, Problems};
use crate::json::{Digest, Value};

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "urn:immune-forge:decision:1";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Statement<P> {
    #[serde(rename = "_type")]
    kind: String,
    predicate: P,
    predicate_type: String,
    subject: Vec<Subject>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Subject {
    digest: DigestSet,
    name: String,
}

/// A verifier may match a subject by any of its digests, so one that is not checked is refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct DigestSet {
    sha256: Digest,
}

impl<P> Statement<P> {
    /// `evidence` is the one in `predicate`.
    pub fn new(evidence: &Evidence, predicate: P) -> Self {
        // A rejection is never about a defense, so no tool can take it for that defense's approval.
        let (name, sha256) = match evidence.outcome().winner() {
            Some(winner) => ("defense", winner.defense_hash),
            None => ("evidence", evidence.evidence_root),
        };
        let subject = vec![Subject { name: name.to_owned(), digest: DigestSet { sha256 } }];
        Self {
            kind: STATEMENT_TYPE.to_owned(),
            predicate_type: PREDICATE_TYPE.to_owned(),
            subject,
            predicate,
        }
    }
}

/// Checks the members that the Forge writes. in-toto has a consumer ignore any other.
pub(super) fn check_statement(statement: &Value<'_>, evidence: &Evidence, problems: &mut Problems) {
    let expected = Statement::new(evidence, ());
    match statement.read_exactly::<Statement<IgnoredAny>>() {
        Ok(found) => {
            let code = ProblemCode::StatementMismatch;
            problems.compare(code, "_type", &expected.kind, &found.kind);
            problems.compare(
                code,
                "predicateType",
                &expected.predicate_type,
                &found.predicate_type,
            );
            problems.compare(code, "subject", &expected.subject, &found.subject);
        }
        Err(refusal) => {
            problems.push(Problem::unreadable(ProblemCode::StatementMismatch, &refusal))
        }
    }
}
