//! An account as a comment on a pull request, and as notes on its lines.

use super::words;
use crate::change::facts::{Code, Finding, Weight};
use crate::change::records::{Account, Conclusion};
use crate::explain::inert;
use crate::explain::report::escape_markdown as escape;
use crate::refusal::{and_more, clip};

/// With the heading, the table's head and the rest, these keep what is not folded within 20 lines.
const MAX_ATTACK_ROWS: usize = 4;
const MAX_CANDIDATE_ROWS: usize = 30;
const MAX_POINTS: usize = 7;
const MAX_RATES: usize = 2;
const MAX_FILES: usize = 5;
const MAX_CHARS: usize = 160;
/// A comment on GitHub may have 65,536 characters.
const MAX_FOLDED_CHARS: usize = 50_000;

/// A code span needs no escapes, once its fence is longer than any run of backticks in it.
fn code(text: &str) -> String {
    let text = inert(&clip(text, MAX_CHARS));
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn cell(text: &str) -> String {
    code(text).replace('|', "\\|")
}

fn point(finding: &Finding, others: usize) -> String {
    let start = match finding.weight {
        Weight::Fails => "**Must be mended:** ",
        Weight::NeedsApproval => "**For the owner to approve:** ",
        Weight::Note => "Note: ",
    };
    let mut line = format!("- {start}{}", words::label(finding.code));
    line.extend(words::subject(finding, &code).map(|subject| format!(": {subject}")));
    line.extend(
        finding
            .fix
            .iter()
            .map(|fix| format!(", of the fix *{}*", escape(clip(fix, MAX_CHARS).trim()))),
    );
    line.extend(
        finding
            .waiver
            .iter()
            .map(|reason| format!(", because *{}*", escape(clip(reason, MAX_CHARS).trim()))),
    );
    line.extend(
        finding
            .detail
            .iter()
            .flat_map(|detail| detail.lines().next())
            .map(|detail| format!(": {}", escape(&clip(detail, 2 * MAX_CHARS)))),
    );
    line.extend((others > 0).then(|| format!(" (and {others} more)")));
    line
}

impl Account {
    pub fn to_markdown(&self) -> String {
        let stops = format!("The fix stops {}", words::width(self.evidence.unwrap_or_default()));
        let title = match self.verdict {
            Conclusion::Promoted => &stops,
            Conclusion::Rejected => "The fix does not hold",
            Conclusion::Inconclusive => "No test shows the flaw",
            Conclusion::Stored => "The attack shows a flaw",
            Conclusion::Passed => "This change reopens no attack",
            Conclusion::NeedsApproval => "This change needs the owner's approval",
            Conclusion::Failed => "This change may not be merged as it is",
        };
        let mut parts = vec![format!("## {}: {title}", words::heading(self.verdict))];
        let claims: Vec<_> =
            self.claims.iter().map(|claim| escape(&clip(claim, 2 * MAX_CHARS))).collect();
        parts.extend((!claims.is_empty()).then(|| format!("**Claim:** {}", claims.join("; "))));
        parts.extend(self.candidates_table());
        // What went well must not stand before the cause of a refusal.
        let (mut table, is_refused) = (self.attack_table(), self.exit_code() != 0);
        parts.extend(table.take_if(|_| !is_refused));

        let others: Vec<_> = self
            .findings
            .iter()
            .filter(|finding| {
                !matches!(finding.code, Code::Stopped | Code::RateImproved | Code::Mended)
            })
            .cloned()
            .collect();
        let groups: Vec<_> = words::groups(&others).collect();
        let each = (MAX_POINTS / groups.len().max(1)).max(1);
        let points = groups.iter().flat_map(|group| {
            let shown = group.len().min(each);
            group.iter().take(shown).enumerate().map(move |(position, finding)| {
                point(finding, if position + 1 == shown { group.len() - shown } else { 0 })
            })
        });
        let mut list: Vec<_> = points.take(MAX_POINTS).collect();
        list.extend(self.rates.iter().take(MAX_RATES).map(|rate| {
            format!(
                "- {}: {}{}",
                code(&rate.suite),
                words::rate(rate.before, rate.after, rate.holds_attacks),
                words::bound(rate)
            )
        }));
        list.extend(
            self.evidence
                .filter(|_| !self.is_judgement())
                .map(|evidence| format!("- Evidence: {}", words::width(evidence))),
        );
        let files = &self.changed_files;
        list.extend((!files.is_empty()).then(|| {
            format!(
                "- Code changed: {}",
                and_more(files.iter().take(MAX_FILES).map(|file| code(file)), files.len() as u64)
            )
        }));
        list.push(format!(
            "- Protected: tests that passed before, {}; remembered attacks, {}",
            self.protected_tests, self.remembered_attacks
        ));
        parts.push(list.join("\n"));
        parts.extend(table);

        // Indented, the whole account stays text.
        let whole: String = clip(&self.to_string(), MAX_FOLDED_CHARS)
            .lines()
            .map(|line| format!("    {line}\n"))
            .collect();
        parts.push(format!("<details>\n<summary>Every finding, and what to do next</summary>\n\n{whole}\n</details>\n"));
        parts.join("\n\n")
    }

    /// The best come first, and the folded part has them all.
    fn candidates_table(&self) -> Option<String> {
        let mut results: Vec<_> = self.candidates.iter().collect();
        results.sort_by_key(|result| (result.outcome as u8, result.lines_changed));
        let rows = results.iter().take(MAX_CANDIDATE_ROWS).map(|result| {
            let lines = result.lines_changed.map(|lines| lines.to_string()).unwrap_or_default();
            let (outcome, why) =
                (words::placing(result.outcome), words::cause(result, &cell, &cell));
            format!(
                "\n| {} | {outcome} | {} | {lines} | {why} |",
                cell(&result.name),
                words::variants_stopped(result)
            )
        });
        let more = results
            .len()
            .checked_sub(MAX_CANDIDATE_ROWS + 1)
            .map(|more| format!("\n| {} more | | | | |", more + 1));
        let rows: String = rows.chain(more).collect();
        (!rows.is_empty())
            .then(|| format!("| Candidate | Outcome | Variants stopped | Lines | Why |\n|---|---|---|---|---|{rows}"))
    }

    fn attack_table(&self) -> Option<String> {
        let attacks: Vec<_> =
            self.findings.iter().filter(|finding| finding.code.shows_flaw()).collect();
        let rows = attacks.iter().take(MAX_ATTACK_ROWS).map(|finding| {
            let (name, detail) = (
                cell(finding.case.as_deref().unwrap_or_default())
                    + words::origin(finding, self.is_judgement()),
                finding.detail.as_deref(),
            );
            match finding.code {
                Code::RateImproved => format!(
                    "\n| {name} | gets through | less often, {} |",
                    detail.unwrap_or_default()
                ),
                _ => format!(
                    "\n| {name} | gets through{} | stopped |",
                    detail.map(|failure| format!(": {}", cell(failure))).unwrap_or_default()
                ),
            }
        });
        let more = attacks
            .len()
            .checked_sub(MAX_ATTACK_ROWS + 1)
            .map(|more| format!("\n| {} more | get through | stopped |", more + 1));
        (!attacks.is_empty()).then(|| {
            format!(
                "| Attack | Old code | New code |\n|---|---|---|{}",
                rows.chain(more).collect::<String>()
            )
        })
    }
}

/// Gives a GitHub Actions command for each finding that concerns a file.
pub fn annotations(account: &Account) -> String {
    let data = |text: &str| inert(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let commands = account.findings.iter().filter_map(|finding| {
        let level = match finding.weight {
            Weight::Fails => "error",
            Weight::NeedsApproval => "warning",
            _ if finding.code == Code::QuotesAttack => "notice",
            _ => return None,
        };
        let parts =
            [Some(words::label(finding.code)), finding.case.as_deref(), finding.detail.as_deref()];
        let (file, message) = (
            property(finding.file.as_ref()?),
            data(&parts.into_iter().flatten().collect::<Vec<_>>().join(": ")),
        );
        Some(format!("::{level} file={file},line={}::{message}\n", finding.line.unwrap_or(1)))
    });
    commands.take(50).collect()
}
