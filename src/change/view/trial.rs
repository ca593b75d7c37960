//! What `init` says of its trial.

use super::words;
use crate::change::facts::{Code, Finding};
use crate::change::records::Account;
use crate::explain::inert;
use crate::refusal::quoted_whole;

const MAX_OF_A_KIND: usize = 10;
const MAX_DETAIL_LINES: usize = 8;

impl Account {
    pub fn to_trial_report(&self) -> String {
        let failed =
            self.findings.iter().filter(|finding| finding.code == Code::FailsOnBase).count();
        let mut lines =
            vec![format!("Tried the settings: {} passed, {failed} failed.", self.protected_tests)];
        for group in words::groups(&self.findings) {
            let label = |finding: &Finding| match finding.code {
                Code::FailsOnBase => "fails",
                Code::Skipped => "skipped",
                Code::NothingProtected => "no test of this suite passes",
                Code::FileNotRun => "no test of this file ran",
                other => words::label(other),
            };
            for finding in group.iter().take(MAX_OF_A_KIND) {
                let subject =
                    words::subject(finding, &quoted_whole).map(|subject| format!(": {subject}"));
                lines.push(format!("  {}{}", label(finding), subject.unwrap_or_default()));
                let detail = finding.detail.iter().flat_map(|detail| detail.lines());
                lines.extend(
                    detail
                        .take(MAX_DETAIL_LINES)
                        .map(|line| format!("    | {}", line.replace('\t', "    "))),
                );
            }
            lines.extend(
                group
                    .get(MAX_OF_A_KIND)
                    .map(|next| format!("  {}: {} more", label(next), group.len() - MAX_OF_A_KIND)),
            );
        }
        let has = |code| self.findings.iter().any(|finding| finding.code == code);
        let is_not_installed = self.findings.iter().any(words::is_not_installed);
        let advice = [
            (is_not_installed, words::MEND_THE_INSTALL),
            (
                has(Code::Unfinished) && !is_not_installed,
                "A suite did not finish, so no change can pass yet. Mend its `run`. If one folder does not build, leave that out; if the tests need no dependencies, set install = \"\".",
            ),
            (
                self.known_failing_lines().next().is_some(),
                "A test that fails stops every change. Mend it, or accept its line under [known-failing] in immune.toml by removing the #.",
            ),
            (
                has(Code::StepFails),
                "A step that fails stops every change. Mend it, or name it under [left-out] in immune.toml.",
            ),
            (
                has(Code::NothingProtected),
                "A suite in which no test passes is not set up yet. Install the dependencies, or mend its `run`, which must build what the tests load.",
            ),
            (
                has(Code::FileNotRun),
                "If those files hold tests that count, add them to the suite's command, or give them a [[suite]] of their own.",
            ),
        ];
        lines.extend(
            advice
                .into_iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, advice)| format!("next: {advice}")),
        );
        lines.iter().map(|line| format!("{}\n", inert(line))).collect()
    }

    /// Gives a line of `[left-out]` for each step that the trial found it cannot run.
    pub fn left_out_lines(&self) -> impl Iterator<Item = String> {
        self.findings
            .iter()
            .filter(|finding| finding.code == Code::LeftOut)
            .map(words::left_out_line)
    }

    pub fn passed_tests(&self) -> usize {
        self.protected_tests
    }

    /// Gives a line of `[known-failing]` for each test that fails, unless none of its suite passes.
    pub fn known_failing_lines(&self) -> impl Iterator<Item = String> {
        let with = |code| self.findings.iter().filter(move |finding| finding.code == code);
        let failing = with(Code::FailsOnBase)
            .filter(move |test| with(Code::NothingProtected).all(|idle| idle.suite != test.suite));
        failing.filter_map(|finding| Some(words::known_failing_line(finding.case.as_ref()?)))
    }
}
