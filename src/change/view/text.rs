//! An account as lines for a terminal or a CI log. No line starts with a user's text.

use std::collections::BTreeSet;
use std::fmt;

use super::{advice, offers, words};
use crate::change::facts::{Code, Finding, Weight};
use crate::change::records::{Account, Conclusion};
use crate::explain::{inert, inert_json};
use crate::refusal::{clip, quoted_whole};

const ATTACKS_INFERRED: &str = "No --attack was given, so each test that is listed as stopped was taken for an attack. A feature's test looks the same.";
const MAX_OF_A_KIND: usize = 20;
const MAX_NOTES_OF_A_KIND: usize = 5;
const MAX_INPUT_CHARS: usize = 80;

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
}

impl fmt::Display for Account {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let claim = self.claims.first().filter(|_| self.is_judgement());
        let about = claim.map_or(words::summary(self.verdict), |claim| claim);
        writeln!(formatter, "{}: {}", words::heading(self.verdict), inert(about))?;
        self.body().iter().try_for_each(|line| writeln!(formatter, "  {}", inert(line)))?;
        let advice = advice::sentences(self);
        advice.iter().try_for_each(|step| writeln!(formatter, "next: {step}"))?;
        let starts = [if advice.is_empty() { "next: " } else { "  " }]
            .into_iter()
            .chain(std::iter::repeat("  "));
        offers::lines(self)
            .iter()
            .zip(starts)
            .try_for_each(|(line, start)| writeln!(formatter, "{start}{}", inert(line)))
    }
}
