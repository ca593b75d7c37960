//! The command with which a project runs its tests, and how to tell which of its steps failed.

use std::collections::BTreeSet;

use immune_forge::change::{TEST_STEP, shell_word};
use serde_json::Value;

use crate::runners::{
    REPORT_OPTIONS, Tree, UNKNOWN, build_script_in, installers, members_with_tests, rule_for, split,
};
use crate::settings::{Script, SuiteSettings};

const NPM_STEPS: [&str; 3] = ["pretest", TEST_STEP, "posttest"];
/// A runner's summary has one of these words, beside a number.
const WORDS_OF_A_SUMMARY: [&str; 8] =
    ["assertions", "examples", "fail", "ok", "pass", "passed", "passing", "tests"];

pub struct OwnCommand {
    /// What its user types.
    pub name: &'static str,
    pub script: String,
}

/// Gives the command of `tree`, if it has one. Unless it `is_forced`, a command is left out if it is
/// as the `base` has it, and the `suites` run all that it does. A command that the change removes is
/// still given, and fails.
pub fn command(
    [base, tree]: [&dyn Tree; 2],
    suites: &[&SuiteSettings],
    without: &BTreeSet<String>,
    is_forced: bool,
) -> Option<OwnCommand> {
    let first = suites.first()?;
    let is_called =
        |program| suites.iter().any(|suite| suite.script.words().any(|word| word == program));
    if installers::NODE.is_used_by(first.script.words()) && tree.has("package.json") {
        return of_npm([base, tree], suites, without, is_forced);
    }
    if first.runner.name() == UNKNOWN.name() || without.contains(TEST_STEP) {
        return None;
    }
    let (name, script) = if has_floor_for_coverage(tree, first) {
        (
            "pytest",
            first.whole_script.as_ref().unwrap_or(&first.script).text.replace(" --no-cov", ""),
        )
    } else if (is_called("ruby") || is_called("rspec"))
        && !is_called("rake")
        && needs_rake([base, tree], is_forced)
    {
        ("rake", if is_called("bundle") { "bundle exec rake" } else { "rake" }.into())
    } else {
        let [old, new] = [base, tree].map(|tree| rule_for(tree, "", "test"));
        let is_run_already = |rule: String| !is_forced && is_covered(&rule, suites);
        if is_called("make") || (old == new && new.is_none_or(is_run_already)) {
            return None;
        }
        ("make test", "make test".into())
    };
    Some(OwnCommand { name, script })
}

/// Where the top of a workspace has no test script, each member's is run.
fn of_npm(
    versions @ [base, tree]: [&dyn Tree; 2],
    suites: &[&SuiteSettings],
    without: &BTreeSet<String>,
    is_forced: bool,
) -> Option<OwnCommand> {
    let of_member = |folder: &str| {
        let enter = Script::entering(folder);
        let own = suites.iter().copied().filter(|suite| suite.script.text.starts_with(&enter));
        let script = of_package(folder, versions, &Vec::from_iter(own), without, is_forced)?;
        Some(format!("({enter}{script})"))
    };
    let script = match versions.iter().all(|tree| steps_of("", *tree).is_empty()) {
        true => {
            let members = BTreeSet::from_iter(versions.into_iter().flat_map(members_with_tests));
            let present = members.into_iter().filter(|it| tree.has(&format!("{it}package.json")));
            Vec::from_iter(present.filter_map(of_member)).join(" && ")
        }
        false => of_package("", versions, suites, without, is_forced)?,
    };
    (!script.is_empty())
        .then(|| OwnCommand { name: "npm test", script: preparation(base, suites) + &script })
}

/// Gives the builds that the suites start with, and that the base's `npm test` takes as done.
/// For example, the tests may load `dist`, which only `npm run build` makes.
fn preparation(base: &dyn Tree, suites: &[&SuiteSettings]) -> String {
    let folders = members_with_tests(base).into_iter().chain([""]);
    let scripts = Vec::from_iter(folders.flat_map(|folder| steps_of(folder, base)));
    let own_steps = scripts.iter().flat_map(|(_, script)| script.split(" && "));
    let own_steps = own_steps.chain(["npm run pretest"]);
    let of_suite = |suite: &&SuiteSettings| {
        let text = &suite.script.text;
        let before =
            format!("(: && {} && :) && ", build_script_in(text).and(text.rsplit_once(" && "))?.0);
        Some(
            own_steps
                .clone()
                .fold(before, |text, step| text.replace(&format!("&& {step} && "), "&& ")),
        )
    };
    suites.iter().filter_map(of_suite).collect()
}

/// Gives each step of a package's `npm test`, with its script.
fn steps_of(folder: &str, tree: &dyn Tree) -> Vec<(&'static str, String)> {
    let manifest: Value =
        serde_json::from_str(&tree.read(&format!("{folder}package.json"))).unwrap_or_default();
    let script_of = |step: &str| manifest.get("scripts")?.get(step)?.as_str();
    let has_tests = script_of(TEST_STEP).is_some_and(|text| !text.contains("no test specified"));
    let steps = NPM_STEPS.into_iter().filter(|_| has_tests);
    steps.filter_map(|step| Some((step, script_of(step)?.to_owned()))).collect()
}

fn of_package(
    folder: &str,
    versions @ [_, tree]: [&dyn Tree; 2],
    suites: &[&SuiteSettings],
    without: &BTreeSet<String>,
    is_forced: bool,
) -> Option<String> {
    let [old, new] = versions.map(|tree| steps_of(folder, tree));
    let (left_out, steps): (Vec<_>, Vec<_>) =
        new.iter().partition(|(step, _)| without.contains(*step));
    let text = Vec::from_iter(steps.iter().map(|(_, script)| script.as_str())).join("\n");
    let is_run_already = suites.iter().any(|suite| suite.script.text.contains("npm test"))
        || (old == new
            && !is_forced
            && is_covered(&text, suites)
            && !suites.iter().any(|suite| has_floor_for_coverage(tree, suite)));
    let skips = left_out
        .iter()
        .map(|(step, _)| format!("npm pkg set {} && ", shell_word(&format!("scripts.{step}=:"))));
    let is_removed = new.is_empty() && !old.is_empty() && !without.contains(TEST_STEP);
    (!is_run_already && (is_removed || !steps.is_empty()))
        .then(|| String::from_iter(skips) + "npm test")
}

/// Whether each step of this script stands in a suite's command as it is written, or else is the
/// call of a suite's runner. No suite stands for two calls.
fn is_covered(script: &str, suites: &[&SuiteSettings]) -> bool {
    let steps = script.lines().flat_map(|line| line.split(" && ")).map(str::trim);
    let is_kept = |step: &&str| {
        suites
            .iter()
            .any(|suite| format!("&& {}", suite.script.text).contains(&format!("&& {step} && ")))
    };
    let mut unused = suites.to_vec();
    steps.filter(|step| !step.is_empty() && !is_kept(step)).all(|step| {
        let position = unused.iter().position(|suite| is_call_of(step, suite));
        position.map(|position| unused.remove(position)).is_some()
    })
}

/// Whether it is one plain command, has no word that the suite's lacks, and names the same tests.
fn is_call_of(step: &str, suite: &SuiteSettings) -> bool {
    let script = Script::new(step);
    let (mut words, mut theirs) = (script.words(), BTreeSet::new());
    while let Some(word) = words.next() {
        // How the results are printed changes none of them.
        if REPORT_OPTIONS.contains(&word) {
            words.next();
        } else {
            theirs.insert(word);
        }
    }
    let named = BTreeSet::from_iter(suite.named_tests.words());
    let ours = suite.script.words().flat_map(|word| [word, split(word).1]);
    !step.contains([';', '&', '|', '<', '>', '`', '$', '!'])
        && theirs.is_subset(&ours.chain(named.iter().copied()).collect())
        && (suite.whole_script.is_none() || named.is_subset(&theirs))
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

/// Whether there is a default task, and the change edits its file or it does more than call the runner.
fn needs_rake(versions: [&dyn Tree; 2], is_forced: bool) -> bool {
    let [old, new] = versions.map(|version| version.read("Rakefile"));
    let tasks = old.lines().chain(new.lines()).filter(|line| line.trim_start().starts_with("task"));
    let words = |line| {
        str::split(line, |next: char| !next.is_alphanumeric()).filter(|word| word.len() > 1).skip(1)
    };
    let is_usual = |word: &str| ["default", "test", "spec"].contains(&word);
    let mut of_tests = tasks.clone().filter(|line| words(line).next().is_some_and(is_usual));
    tasks.clone().any(|line| words(line).next() == Some("default"))
        && (is_forced || old != new || of_tests.any(|line| !words(line).all(is_usual)))
}

/// In a workspace npm goes on after a member has failed, and ends each such member's output with
/// this text.
const MEMBER_FAILED: &str = " Lifecycle script `";

/// Gives a step that failed, with its output. A failing test may be excused, so any other step comes first.
pub fn failed_step(log: &str) -> (&'static str, &str) {
    let ends =
        log.match_indices(MEMBER_FAILED).filter_map(|(at, _)| log.split_at(at).0.rsplit_once('\n'));
    let steps = ends.map(|(before, _)| last_step(before));
    let first = steps.min_by_key(|(step, output)| *step == TEST_STEP && reports_tests(output));
    first.unwrap_or_else(|| last_step(log))
}

/// npm prints a line such as `> name@1.0.0 pretest` before each step.
fn last_step(log: &str) -> (&'static str, &str) {
    let start_of = |step: &&'static str| {
        let is_heading = |(at, _): &(usize, &str)| {
            log.split_at(*at)
                .0
                .rsplit('\n')
                .next()
                .is_some_and(|line| line.starts_with('>') && line.matches(' ').count() < 2)
        };
        let heading = format!(" {step}\n");
        let (at, _) = log.rmatch_indices(&heading).find(is_heading)?;
        Some((at + heading.len(), *step))
    };
    let (start, step) = NPM_STEPS.iter().filter_map(start_of).max().unwrap_or((0, TEST_STEP));
    (step, log.split_at(start).1)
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
        let failed = "npm error Lifecycle script `test` failed with error:";
        let members = format!(
            "> a@1 test\n# fail 1\n{failed}\n> b@1 pretest\nno type\n{failed}\n> c@1 test\n# pass 1\n"
        );
        assert_eq!(failed_step(&members), ("pretest", "no type"));
        assert_eq!(failed_step("\n> pretest\n> npm run lint test\n").0, "pretest");
    }
}
