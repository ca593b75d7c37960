//! Runs the project's own test command, which counts by its exit code alone.

use anyhow::Result;
use immune_forge::change::{Fingerprint, Observed, Outcome, Results};

use super::run::{Invocation, describe};
use crate::project::own::{OwnCommand, failed_step, reports_tests};
use crate::runners::first_error_and_end;
use crate::settings::Placeholder;
use crate::system::supervisor::Ending;

impl Invocation<'_> {
    pub(super) fn for_own_command(&self, command: &OwnCommand) -> Result<Results> {
        let report = self.workplace.output.join("report");
        let (ending, log) =
            self.shell(&command.script, &[(Placeholder::Report, &report)], &|| {
                self.suite.time_limit()
            })?;
        self.take_report()?;
        let (step, output) = failed_step(&log);
        let outcome = match ending {
            Ending::Exit(0) => Outcome::Passed,
            _ if reports_tests(output) => Outcome::Failed,
            _ => Outcome::Erred,
        };
        let said = Vec::from_iter(output.lines().filter(|line| !line.starts_with("> "))).join("\n");
        let message = format!(
            "`{}` ended with {}: {}",
            command.name,
            describe(ending),
            first_error_and_end(&said).replace('\n', " ")
        );
        let message = message.trim_end_matches([':', ' ']).to_owned();
        let mut results = Results::default();
        results.add(Observed { message, ..Observed::new(step, Fingerprint::of(&step), outcome) });
        Ok(results)
    }
}
