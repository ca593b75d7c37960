//! Any command that runs one test file. A file is one case, unless it prints TAP.

use std::collections::BTreeMap;

use immune_forge::change::{Fingerprint, Observed, Outcome, Results, shell_word};

use super::failure::{Trace, mark_missing_names};
use super::reporting::{Reporting, USUAL};
use super::{Ended, Reporter, telling_lines, why_it_could_not_run};

const MARK: &str = "\nimmune-harness: ";

pub const EACH_FILE: Reporting = Reporting {
    name: "each-file",
    reporter: Some(Reporter {
        file_name: "each-file.sh",
        source: ["", include_str!("reporters/each-file.sh")],
    }),
    choose: None,
    runs_files_apart: true,
    read,
    ..USUAL
};

/// Gives what runs `program FILE` for each file that follows.
pub fn command(program: &str) -> String {
    format!("sh {{reporter}} {}", shell_word(program))
}

fn read(ended: &Ended<'_>) -> Results {
    let report = String::from_utf8_lossy(ended.report);
    let Some(report) = report.strip_suffix(&format!("{MARK}end\n")) else {
        return ended.without_report();
    };
    let mut results = Results::default();
    for section in report.split(&format!("{MARK}file ")).skip(1) {
        let (file, rest) = section.split_once('\n').unwrap_or_default();
        let (printed, code) = rest.rsplit_once(&format!("{MARK}exit ")).unwrap_or_default();
        let (code, expected_failures) = code.split_once('\n').unwrap_or((code, ""));
        let Ok(code) = code.trim().parse() else { return ended.without_report() };
        let is_tap = printed.lines().any(|line| line.starts_with("TAP version "));
        match is_tap
            .then(|| ended.results_of(printed.as_bytes(), code))
            .filter(|own| own.trouble.is_none())
        {
            Some(mut own) => {
                let traces = thrown_in_tap(printed);
                own.reword_failures(|name, _| Some(traces.get(name)?.0.lines().next()?.to_owned()));
                mark_missing_names(&mut own, &traces, ended.is_code);
                own.mark_passes_as_skipped(|name| is_expected_to_fail(name, expected_failures));
                results.join(own.within(file));
            }
            None => results.add(by_exit_code(file, code, printed, ended)),
        }
    }
    results
}

fn is_expected_to_fail(title: &str, source: &str) -> bool {
    let mut calls = source.split(".failing").skip(1).filter_map(|call| call.split_once('('));
    calls.any(|(_, arguments)| {
        let rest = arguments.trim_start().strip_prefix(['"', '\'', '`']);
        rest.and_then(|rest| rest.strip_prefix(title))
            .is_some_and(|end| end.starts_with(['"', '\'', '`']))
    })
}

/// Gives the one case of a test program. automake's code for a skip is 77.
pub fn by_exit_code(name: &str, code: i32, printed: &str, ended: &Ended<'_>) -> Observed {
    let (outcome, message) = match (code, why_it_could_not_run(printed, ended.is_code)) {
        (0, _) => (Outcome::Passed, String::new()),
        (77, _) => (Outcome::Skipped, String::new()),
        (_, Some(cause)) => (Outcome::Erred, cause),
        (126 | 127, _) => (Outcome::Erred, telling_lines(printed)),
        _ => (Outcome::Failed, format!("exit code {code} {}", telling_lines(printed))),
    };
    Observed { message, ..Observed::new(name, Fingerprint::of(&("file", name)), outcome) }
}

/// ava calls whatever a test throws an assertion, and shows the real error only in its details.
fn thrown_in_tap(printed: &str) -> BTreeMap<String, Trace> {
    let traces = printed.split("\nnot ok ").skip(1).filter_map(|point| {
        let (name, block) = point.split_once(" - ")?.1.split_once('\n')?;
        let lines = || block.lines().map(str::trim).take_while(|line| *line != "...");
        let mut details = lines()
            .skip_while(|line| {
                !line.contains("thrown in test") && !line.contains("ejected promise")
            })
            .skip(1);
        let kind = details.next()?.strip_suffix(" {")?;
        let message =
            details.find_map(|line| line.strip_prefix("message: "))?.trim_matches(['\'', ',']);
        let mut place = lines()
            .skip_while(|line| !line.starts_with("at: "))
            .map(|line| line.trim_start_matches("at: "));
        let place = place.find(|line| line.contains(':'))?.trim_matches('\'');
        Some((name.to_owned(), Trace(format!("{kind}: {message}\nat {place}"))))
    });
    traces.collect()
}
