//! An account as lines for a terminal or a CI log. No line starts with a user's text.

use std::collections::BTreeSet;
use std::fmt;

use super::words;
use crate::change::facts::{ATTACKS_FOLDER, Code, Finding, Weight};
use crate::change::records::{Account, Conclusion};
use crate::explain::{inert, inert_json, shell_word};
use crate::refusal::{clip, quoted_whole};

const ATTACKS_INFERRED: &str = "No --attack was given, so each test that is listed as stopped was taken for an attack. A feature's test looks the same.";
const MAX_OF_A_KIND: usize = 20;
/// More lines are offered than findings are shown, since a list that is cut takes a second try.
const MAX_TO_PASTE: usize = 200;
const MAX_NOTES_OF_A_KIND: usize = 5;
const MAX_INPUT_CHARS: usize = 80;

type Filter = fn(&Finding) -> bool;
const MAX_PATCH_LINES: usize = 30;

/// Cuts each file's part of a patch short by itself, so that a long one hides no other file.
fn shortened(patch: &str) -> Vec<String> {
    let lines = Vec::from_iter(patch.lines());
    let files = lines.chunk_by(|_, next| !next.starts_with("--- "));
    let parts = files.flat_map(|file| {
        let more = file.len().saturating_sub(MAX_PATCH_LINES);
        let rest =
            (more > 0).then(|| format!("({more} more lines of this file, which --json has)"));
        file.iter().take(MAX_PATCH_LINES).map(ToString::to_string).chain(rest)
    });
    parts.collect()
}

impl Account {
    pub fn to_json(&self) -> String {
        let json = serde_json::json!(self).to_string();
        inert_json(json.as_bytes()).unwrap_or(json) + "\n"
    }

    /// Gives the verdict and the claim, with the first cause if it is no promotion.
    pub fn to_one_line(&self) -> String {
        let cause = self
            .findings
            .first()
            .filter(|finding| finding.fails())
            .and_then(|first| self.lines_of(first, &mut BTreeSet::new()).into_iter().next());
        let claim = self.claims.first().map_or(String::new(), |claim| quoted_whole(claim));
        inert(&format!(
            "{} {claim}{}",
            words::heading(self.verdict),
            cause.map(|cause| format!(": {cause}")).unwrap_or_default()
        ))
        .to_string()
    }

    pub(super) fn is_judgement(&self) -> bool {
        !matches!(self.verdict, Conclusion::Passed | Conclusion::NeedsApproval | Conclusion::Failed)
    }

    fn candidate_table(&self) -> Vec<String> {
        let names = self.candidates.iter().map(|result| quoted_whole(&result.name));
        let width =
            names.clone().map(|name| name.chars().count()).fold("candidate".len(), usize::max);
        let row = |[name, outcome, variants, lines, cause]: [&str; 5]| {
            format!("{outcome:11}  {name:width$}  {variants:>8}  {lines:>5}  {cause}")
        };
        let rows = self.candidates.iter().zip(names).map(|(result, name)| {
            let lines = result.lines_changed.map_or("-".to_owned(), |lines| lines.to_string());
            row([
                &name,
                words::placing(result.outcome),
                &words::variants_stopped(result),
                &lines,
                &words::cause(result, &quoted_whole, &|input| {
                    clip(input, MAX_INPUT_CHARS).to_string()
                }),
            ])
        });
        let head = (!self.candidates.is_empty())
            .then(|| row(["candidate", "outcome", "variants", "lines", "why"]));
        head.into_iter().chain(rows).collect()
    }

    /// A long text that several findings share is `shown` whole only once.
    fn lines_of<'f>(&self, finding: &'f Finding, shown: &mut BTreeSet<&'f String>) -> Vec<String> {
        let mut line = self.prefix(finding).to_owned() + words::label(finding.code);
        let quote = |text: &str| {
            if finding.code == Code::QuotesAttack { text.to_owned() } else { quoted_whole(text) }
        };
        line.extend(words::subject(finding, &quote).map(|subject| format!(": {subject}")));
        line += words::origin(finding, self.is_judgement());
        line.extend(finding.fix.iter().map(|fix| format!(", of the fix {}", quoted_whole(fix))));
        line.extend(
            finding.waiver.iter().map(|reason| format!(", because {}", quoted_whole(reason))),
        );
        let mut detail = finding
            .detail
            .iter()
            .filter(|_| {
                !matches!(
                    finding.code,
                    Code::Stopped | Code::Mended | Code::OpenWithinBound | Code::FailsWithinBound
                )
            })
            .flat_map(|detail| detail.lines());
        line.extend(detail.next().map(|first| format!(": {first}")));
        let [has_new_detail, has_new_patch] = [&finding.detail, &finding.patch]
            .map(|text| text.iter().any(|text| shown.insert(text)));
        let patch =
            finding.patch.iter().filter(|_| has_new_patch).flat_map(|patch| shortened(patch));
        let rest = detail.take(MAX_PATCH_LINES).filter(|_| has_new_detail);
        let quoted = rest.map(str::to_owned).chain(patch);
        [line]
            .into_iter()
            .chain(quoted.map(|more| format!("  | {}", more.replace('\t', "    "))))
            .collect()
    }

    fn prefix(&self, finding: &Finding) -> &'static str {
        match finding.weight {
            Weight::NeedsApproval if self.is_approved => "approved: ",
            Weight::NeedsApproval => "needs approval: ",
            _ if self.is_judgement() => "",
            Weight::Fails => "fails: ",
            Weight::Note => "note: ",
        }
    }

    fn body(&self) -> Vec<String> {
        let (mut lines, mut shown) = (self.candidate_table(), BTreeSet::new());
        for group in words::groups(&self.findings) {
            let Some(first) = group.first() else { continue };
            let most =
                if first.weight == Weight::Note { MAX_NOTES_OF_A_KIND } else { MAX_OF_A_KIND };
            lines.extend(
                group.iter().take(most).flat_map(|finding| self.lines_of(finding, &mut shown)),
            );
            if group.len() > most {
                lines.push(format!(
                    "{}{}: {} more, which --json lists",
                    self.prefix(first),
                    words::label(first.code),
                    group.len() - most
                ));
            }
        }
        lines.extend(self.evidence.map(|evidence| format!("evidence: {}", words::width(evidence))));
        for rate in &self.rates {
            let counts = words::rate(rate.before, rate.after, rate.holds_attacks);
            lines.push(format!(
                "rate of {}: {counts}{}",
                quoted_whole(&rate.suite),
                words::bound(rate)
            ));
            lines.extend(
                self.categories.iter().filter(|of| of.suite == rate.suite).take(MAX_OF_A_KIND).map(
                    |of| {
                        format!(
                            "  in {}: {}",
                            quoted_whole(&of.category),
                            words::rate(of.failing.old, of.failing.new, rate.holds_attacks)
                        )
                    },
                ),
            );
        }
        if (self.is_judgement() && !self.claims.is_empty())
            || self.protected_tests + self.remembered_attacks > 0
        {
            lines.push(format!(
                "protected tests: {}; remembered attacks: {}",
                self.protected_tests, self.remembered_attacks
            ));
        }
        lines.extend(self.warnings.iter().map(|warning| match warning.code() {
            // Its own words would list the attacks again.
            code @ "ATTACKS_INFERRED" => format!("warning {code}: {ATTACKS_INFERRED}"),
            _ => format!("warning {warning}"),
        }));
        lines
    }

    fn way_to_take_fewer(&self) -> Vec<String> {
        let stopped = self.findings.iter().filter(|finding| finding.code == Code::Stopped);
        let options = stopped.filter_map(|it| Some(words::attack_argument(it.case.as_ref()?)));
        let options = Vec::from_iter(options.take(MAX_OF_A_KIND));
        let is_guessed = self.warnings.iter().any(|warning| warning.code() == "ATTACKS_INFERRED");
        if !is_guessed || options.len() < 2 || self.verdict != Conclusion::Promoted {
            return Vec::new();
        }
        let claim = shell_word(self.claims.first().map_or("", |claim| claim));
        vec![
            "If one of those tests is no attack, remove the last line of .immune/ledger.jsonl, and run this without that test:".to_owned(),
            format!("  immune-harness judge -m {claim} {}", options.join(" ")),
        ]
    }

    /// Gives what can be pasted to get past a finding, if the owner agrees.
    fn offers(&self) -> Vec<String> {
        let failing = |is_wanted: &dyn Fn(&Finding) -> bool| -> Vec<_> {
            let findings =
                self.findings.iter().filter(|finding| finding.fails() && is_wanted(finding));
            findings.filter_map(|finding| finding.case.as_deref()).take(MAX_TO_PASTE).collect()
        };
        let mut lines = Vec::new();
        // Excusing single tests would not mend that.
        if self.findings.iter().any(|finding| finding.code == Code::Unfinished && finding.fails()) {
            return lines;
        }
        lines.extend(self.way_to_take_fewer());
        // Where no flaw is shown, a new test that fails may be the attack.
        let shows_no_flaw = self.findings.iter().any(|finding| finding.code == Code::NoFlawShown);
        let old_failures = failing(&|finding| {
            (finding.code == Code::FailsOnBase
                || (finding.code == Code::NewFailure && !shows_no_flaw))
                && !words::lacks_a_module(finding)
                && !finding.case.as_ref().is_some_and(|name| name.starts_with(ATTACKS_FOLDER))
        });
        if !old_failures.is_empty() {
            lines.push(
                "If a test is known to fail, add its line to immune.toml, for the owner to approve:"
                    .to_owned(),
            );
            lines.push("  [known-failing]".to_owned());
            lines.extend(
                old_failures.iter().map(|name| format!("  {}", words::known_failing_line(name))),
            );
        }
        let may_be_left_out = |finding: &&Finding| {
            finding.code == Code::StepFails
                && (finding.is_in_base == Some(true) || words::edits_manifest(self))
        };
        if let Some(step) = self.findings.iter().find(may_be_left_out) {
            lines.push(
                "If that step cannot run here, or is given up, add this to immune.toml, for the owner to approve:"
                    .to_owned(),
            );
            lines.extend(["  [left-out]".to_owned(), format!("  {}", words::left_out_line(step))]);
        }
        let given_up = failing(&|finding| {
            (matches!(finding.code, Code::Reopened | Code::AttackLost)
                && !words::lacks_a_module(finding))
                || (finding.code == Code::VariantOpen && finding.fix.is_some())
        });
        if !given_up.is_empty() {
            lines.push(
                "To give it up, the owner adds this to immune.toml, and deletes any test or stored script of it that fails:"
                    .to_owned(),
            );
            lines.push("  [retired]".to_owned());
            lines.extend(
                given_up
                    .iter()
                    .map(|name| format!("  {} = \"why\"", serde_json::Value::from(*name))),
            );
        }
        let waivable: [(Filter, _, _); 3] = [
            (
                |finding| finding.code == Code::Broke || finding.code.alters_a_test(),
                "If a test was changed on purpose",
                "changed on purpose",
            ),
            (
                |finding| finding.code == Code::VariantOpen,
                "If those variants do no harm",
                "they are harmless",
            ),
            (
                |finding| finding.code == Code::SanitizerMuted,
                "If that hides no flaw",
                "it hides nothing",
            ),
        ];
        let of_candidates = self.candidates.iter().filter(|_| self.candidates.len() > 1);
        let altered = of_candidates.flat_map(|result| &result.needs_waivers).map(|name| &**name);
        let of_candidates = (
            Vec::from_iter(BTreeSet::from_iter(altered).into_iter().take(MAX_TO_PASTE)),
            "If a candidate changes an old test on purpose",
            "changed on purpose",
        );
        let waivable =
            waivable.map(|(is_meant, condition, reason)| (failing(&is_meant), condition, reason));
        for (names, condition, reason) in waivable.into_iter().chain([of_candidates]) {
            if !names.is_empty() && self.is_judgement() {
                lines.push(format!(
                    "{condition}, add this with your own reason. The owner must approve it."
                ));
                let options = words::waiver_arguments(&names, reason);
                lines.extend(options.iter().map(|option| format!("  {option}")));
            }
        }
        lines
    }
}

impl fmt::Display for Account {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let claim = self.claims.first().filter(|_| self.is_judgement());
        let about = claim.map_or(words::summary(self.verdict), |claim| claim);
        writeln!(formatter, "{}: {}", words::heading(self.verdict), inert(about))?;
        self.body().iter().try_for_each(|line| writeln!(formatter, "  {}", inert(line)))?;
        let advice = words::advice(self);
        advice.iter().try_for_each(|step| writeln!(formatter, "next: {step}"))?;
        let starts = [if advice.is_empty() { "next: " } else { "  " }]
            .into_iter()
            .chain(std::iter::repeat("  "));
        self.offers()
            .iter()
            .zip(starts)
            .try_for_each(|(line, start)| writeln!(formatter, "{start}{}", inert(line)))
    }
}
