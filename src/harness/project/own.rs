//! The command with which a project runs its tests, and how to tell which of its steps failed.

use std::collections::BTreeSet;

use immune_forge::change::{TEST_STEP, shell_word};
use serde_json::Value;

use crate::runners::{Tree, UNKNOWN, installers, rule_for, split};
use crate::settings::{Script, SuiteSettings};

const NPM_STEPS: [&str; 3] = ["pretest", TEST_STEP, "posttest"];
/// A runner's summary has one of these words, beside a number.
const WORDS_OF_A_SUMMARY: [&str; 7] =
    ["assertions", "examples", "ok", "pass", "passed", "passing", "tests"];

pub struct OwnCommand {
    /// What its user types.
    pub name: &'static str,
    pub script: String,
}

/// Gives `None` if there is none, or if the `suites` run all that it does.
pub fn command(
    tree: &dyn Tree,
    suites: &[&SuiteSettings],
    without: &BTreeSet<String>,
) -> Option<OwnCommand> {
    let first = suites.first()?;
    let is_called =
        |program| suites.iter().any(|suite| suite.script.words().any(|word| word == program));
    if installers::NODE.is_used_by(first.script.words()) && tree.has("package.json") {
        return of_npm(tree, suites, without);
    }
    if first.runner.name() == UNKNOWN.name() || without.contains(TEST_STEP) {
        return None;
    }
    let (name, script) = if has_floor_for_coverage(tree, first) {
        (
            "pytest",
            first.whole_script.as_ref().unwrap_or(&first.script).text.replace(" --no-cov", ""),
        )
    } else if is_called("ruby") && !is_called("rake") && has_more_than_tests(&tree.read("Rakefile"))
    {
        ("rake", "rake".into())
    } else {
        rule_for(tree, "", "test")
            .filter(|rule| !is_called("make") && !is_covered(rule, suites))?;
        ("make test", "make test".into())
    };
    Some(OwnCommand { name, script })
}

fn of_npm(
    tree: &dyn Tree,
    suites: &[&SuiteSettings],
    without: &BTreeSet<String>,
) -> Option<OwnCommand> {
    let manifest: Value = serde_json::from_str(&tree.read("package.json")).ok()?;
    let script_of = |step: &str| manifest.get("scripts")?.get(step)?.as_str();
    script_of(TEST_STEP).filter(|script| !script.contains("no test specified"))?;
    let (left_out, steps): (Vec<_>, Vec<_>) = NPM_STEPS
        .into_iter()
        .filter(|step| script_of(step).is_some())
        .partition(|step| without.contains(*step));
    let text = Vec::from_iter(steps.iter().filter_map(|step| script_of(step))).join("\n");
    let is_run_already = suites.iter().any(|suite| suite.script.text.contains("npm test"))
        || (is_covered(&text, suites)
            && !suites.iter().any(|suite| has_floor_for_coverage(tree, suite)));
    let skips = left_out
        .iter()
        .map(|step| format!("npm pkg set {} && ", shell_word(&format!("scripts.{step}=:"))));
    let script = String::from_iter(skips) + "npm test";
    (!is_run_already && !steps.is_empty()).then_some(OwnCommand { name: "npm test", script })
}

/// Whether the suites' commands have each word of this script, and it names all the tests that they do.
fn is_covered(script: &str, suites: &[&SuiteSettings]) -> bool {
    let script = Script::new(script);
    let theirs = BTreeSet::from_iter(script.words());
    let named = BTreeSet::from_iter(suites.iter().flat_map(|suite| suite.named_tests.words()));
    let ours =
        suites.iter().flat_map(|suite| suite.script.words()).flat_map(|word| [word, split(word).1]);
    let ours = BTreeSet::from_iter(ours.chain(named.iter().copied()));
    theirs.is_subset(&ours)
        && named.iter().all(|word| {
            theirs.contains(word) || !suites.iter().any(|suite| suite.whole_script.is_some())
        })
}

/// The suites switch coverage off, since a floor would fail every run of only some files.
fn has_floor_for_coverage(tree: &dyn Tree, suite: &SuiteSettings) -> bool {
    let is_settings =
        |file: &&str| !file.contains('/') && !file.contains("lock") && !file.ends_with(".md");
    let sets_floor = |file: &str| {
        let text = tree.read(file);
        ["fail-under", "fail_under", "coverageThreshold", "thresholds"]
            .iter()
            .any(|key| text.contains(key))
    };
    // node-tap has a floor by default.
    suite.script.words().any(|word| word.starts_with("--") && word.contains("cov"))
        && (suite.runner.name() == "tap"
            || tree.names().into_iter().filter(is_settings).any(sets_floor))
}

/// Whether the default task does anything but call the runner.
fn has_more_than_tests(rakefile: &str) -> bool {
    let lines = rakefile
        .lines()
        .filter(|line| line.trim_start().starts_with("task") && line.contains("default"));
    let mut words = lines.flat_map(|line| line.split(|next: char| !next.is_alphanumeric()));
    words.any(|word| word.len() > 1 && !["task", "default", "test", "spec"].contains(&word))
}

/// npm prints a line such as `> name@1.0.0 pretest` before each step. Gives the last, with its output.
pub fn failed_step(log: &str) -> (&'static str, &str) {
    let start_of = |step: &&'static str| {
        let is_heading = |(at, _): &(usize, &str)| {
            log.split_at(*at)
                .0
                .rsplit('\n')
                .next()
                .is_some_and(|line| line.starts_with('>') && line.matches(' ').count() < 2)
        };
        let (at, heading) = log
            .match_indices(&format!(" {step}\n"))
            .find(is_heading)
            .map(|(at, text)| (at, text.len()))?;
        Some((*step, log.split_at(at + heading).1))
    };
    let (step, output) = NPM_STEPS.iter().rev().find_map(start_of).unwrap_or((TEST_STEP, log));
    (step, output)
}

pub fn reports_tests(output: &str) -> bool {
    let lines = output
        .lines()
        .filter(|line| !line.starts_with('>') && line.contains(|next: char| next.is_ascii_digit()));
    let mut words = lines.flat_map(|line| line.split([' ', '\t', ':', ',']));
    words.any(|word| WORDS_OF_A_SUMMARY.contains(&&*word.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_step_that_failed_is_the_last_that_npm_started() {
        let log = "\n> toy@1.0.0 test\n> node --test\n\n# pass 1\n\n> toy@1.0.0 posttest\n> audit\n\nsh: 1: audit: not found\n";
        let (step, output) = failed_step(log);
        assert_eq!((step, reports_tests(output), reports_tests(log)), ("posttest", false, true));
        assert_eq!(failed_step("\n> pretest\n> npm run lint test\n").0, "pretest");
    }
}
