//! What a command left behind, and how to read it when nothing is known of its runner.

use immune_forge::change::{ReportOptions, Results, TroubleKind};

use super::failure::mark_missing_names;
use super::traces;

/// No path in the report or the log holds the copy's own folder.
pub struct Ended<'e> {
    pub report: &'e [u8],
    pub log: &'e str,
    pub exit_code: i32,
    pub options: &'e ReportOptions,
    /// Whether a file that a stack trace names is one of the code's.
    pub is_code: &'e dyn Fn(&str) -> bool,
}

impl Ended<'_> {
    pub fn results(&self) -> Results {
        let mut results = self.results_of(self.report, self.exit_code);
        if let Some(traces) =
            results.has_failures().then(|| traces::of_report(self.report)).flatten()
        {
            mark_missing_names(&mut results, &traces, self.is_code);
        }
        // node-tap adds these for a file that hung or stopped short.
        results.mark_as_erred(|name, _| {
            ["timeout!", "test unfinished"].iter().any(|stand_in| name.ends_with(stand_in))
        });
        results
    }

    pub fn results_of(&self, report: &[u8], exit_code: i32) -> Results {
        if report.is_empty() {
            return self.without_report();
        }
        Results::of_report(report, self.options, exit_code).unwrap_or_else(|refusal| {
            Results::troubled(
                TroubleKind::CutShort,
                format!("its report could not be read: {}", refusal.message()),
            )
        })
    }

    pub fn without_report(&self) -> Results {
        let cause = format!(
            "its command wrote no whole report to {{report}}, and ended with exit code {}",
            self.exit_code
        );
        Results::troubled(TroubleKind::CutShort, cause)
    }
}
