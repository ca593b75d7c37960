//! The short form of a measured episode: a message, and one test report from each side of a fix.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::submission::{Proposal, Submission};
use crate::cif::{Defense, Impact, Mutation, Scenario, Text};
use crate::json::{Digest, Json, Value};
use crate::measure::{Contract, Role, Run, Runs, select_names};
use crate::readers::{ObserveOptions, ReportOptions, observe};
use crate::refusal::Refusal;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct TwoReports {
    /// Short form: what holds now, and did not before.
    message: Text,
    /// Short form: the whole text of a test report on the old code.
    before: String,
    /// Short form: the same tests' report on the fixed code.
    after: String,
    /// Short form: the tests that show the flaw; `*` is any text. By default, those that went from failing to passing.
    attacks: Option<Vec<Text>>,
    proposer: Option<Text>,
    expected_head_hash: Option<Digest>,
}

impl TwoReports {
    pub fn is_meant(document: &Value<'_>) -> bool {
        ["before", "after", "message"].iter().any(|name| document.has(name))
            && !document.has("scenario")
            && !document.has("baseline")
    }

    pub fn read(document: &Value<'_>) -> Result<Self, Refusal> {
        super::submission::refuse_null_head(document).and_then(|()| document.read())
    }

    /// `baseline` is the defense as the history has it, and `index` the decision's place there.
    pub fn lower(self, baseline: Defense, index: u64) -> Result<(Submission, Runs), Refusal> {
        let fixed = Defense { version: Text::fitted(&format!("fix-{index}")), ..baseline.clone() };
        let read = |report: &str, of: &Defense, place: &str| {
            let options = |role| ObserveOptions {
                role,
                of: of.version.clone(),
                exit_code: None,
                exam: None,
                report: ReportOptions::default(),
            };
            let run = |role| {
                observe(report.as_bytes(), &options(role))
                    .map(|seen| seen.run)
                    .map_err(|refusal| refusal.at(place))
            };
            Ok::<_, Refusal>([run(Role::Attack)?, run(Role::Regression)?])
        };
        let (before, after) =
            (read(&self.before, &baseline, "before")?, read(&self.after, &fixed, "after")?);
        let attacks = self.attack_names(&before[0], &after[0])?;

        let mut runs = Runs::default();
        for mut run in before.into_iter().chain(after) {
            let is_for_attacks = run.role == Role::Attack;
            run.cases.retain(|case| attacks.contains(&*case.name) == is_for_attacks);
            runs.add(run)?;
        }
        let scenario = Scenario {
            kind: Text::fitted("test-reports"),
            payload: Json::of(&baseline),
            expected_security_property: self.message.clone(),
        };
        let mutation = Mutation {
            description: self.message,
            id: Some(Text::fitted("the fix")),
            patch: Json::of(&fixed.version),
        };
        // The tests have been run, so there is nothing left to screen the change for.
        let fix = Proposal {
            mutation,
            defense: fixed,
            impact: Some(Impact::safe()),
            replay: None,
            regression: None,
            fitness_score: None,
            metrics: None,
        };
        let mut episode = Submission::measured(scenario, baseline, Contract::default(), vec![fix]);
        (episode.proposer, episode.expected_head_hash) = (self.proposer, self.expected_head_hash);
        episode.attacks_inferred = self.attacks.is_none_or(|named| named.is_empty());
        Ok((episode, runs))
    }

    fn attack_names(&self, before: &Run, after: &Run) -> Result<BTreeSet<String>, Refusal> {
        if let Some(named) = self.attacks.as_ref().filter(|named| !named.is_empty()) {
            let names = before.cases.iter().chain(&after.cases).map(|case| &*case.name).collect();
            let selected = select_names(named, &names).map_err(|refusal| refusal.at("attacks"))?;
            return Ok(selected.into_iter().map(str::to_owned).collect());
        }
        let now: BTreeMap<_, _> =
            after.cases.iter().map(|case| (case.fingerprint(), case.attempts())).collect();
        let mended = before.cases.iter().filter(|case| {
            case.attempts().failed > 0
                && now.get(&case.fingerprint()).is_some_and(|now| now.all_passed())
        });
        Ok(mended.map(|case| case.name.to_string()).collect())
    }
}
