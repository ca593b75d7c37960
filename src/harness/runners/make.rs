//! `make check` or `make test`. automake names each test program, and a plain Makefile is one case.

use std::collections::BTreeSet;

use immune_forge::change::{Narrowing, Results, TroubleKind, shell_word};

use super::each_file::by_exit_code;
use super::failure::build_error;
use super::recipe::{C_TESTS, is_named_as_test};
use super::{Choice, Ended, Recipe, Runner, Survey, Tree};

pub struct Make;

/// What automake prints before a test's name, with the exit code that it stands for.
const RESULTS: [(&str, i32); 6] = [
    ("PASS: ", 0),
    ("FAIL: ", 1),
    ("XPASS: ", 1),
    ("SKIP: ", 77),
    ("XFAIL: ", 77),
    ("ERROR: ", 126),
];

/// Gives what a target of the Makefile in this folder depends on, and its commands.
pub fn rule_for(tree: &dyn Tree, folder: &str, target: &str) -> Option<String> {
    let text = String::from_iter(
        ["GNUmakefile", "makefile", "Makefile"].map(|name| tree.read(&format!("{folder}{name}"))),
    );
    let mut lines = text.lines();
    let needs = lines
        .by_ref()
        .filter_map(|line| line.split_once(':'))
        .find(|(names, rest)| {
            !rest.starts_with('=') && names.split(' ').any(|name| name == target)
        })?
        .1;
    let commands = lines
        .take_while(|line| line.starts_with('\t'))
        .map(|line| line.trim_start_matches(['\t', '@']));
    Some(Vec::from_iter(commands.chain([needs])).join("\n"))
}

/// Keeps the features that the user has chosen. autoconf writes its last call into config.log.
fn configure(survey: &Survey<'_>) -> String {
    let log = survey.read("config.log");
    let call = log.lines().find_map(|line| line.strip_prefix("  $ ")).unwrap_or_default();
    let is_feature = |word: &&str| {
        ["--enable-", "--disable-", "--with"].iter().any(|start| word.starts_with(start))
    };
    let features = call.split(' ').filter(is_feature).map(|word| format!(" {}", shell_word(word)));
    format!("./configure{} && ", String::from_iter(features))
}

impl Runner for Make {
    fn name(&self) -> &'static str {
        "make"
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        // There the Makefile mostly calls some other runner.
        if survey.read("package.json").contains("\"test\"")
            && !survey.files.iter().any(|file| file.ends_with(".c"))
        {
            return None;
        }
        let make = "make -k -j\"$(getconf _NPROCESSORS_ONLN)\"";
        let configure = configure(survey);
        let run = if survey.has("Makefile.am") {
            format!("autoreconf --install && {configure}{make} check > {{report}} 2>&1")
        } else {
            let mut places = ["", "test/", "tests/"]
                .into_iter()
                .flat_map(|folder| ["test", "check", "tests"].map(|target| (folder, target)));
            let (folder, target) =
                places.find(|(folder, target)| rule_for(survey, folder, target).is_some())?;
            let configure = if survey.has("configure") { &configure } else { "" };
            let within = if folder.is_empty() { String::new() } else { format!(" -C {folder}") };
            format!("{configure}make -k{within} {target} > {{report}} 2>&1")
        };
        let mut tests = survey.test_folders(is_named_as_test);
        tests.push(C_TESTS.into());
        Some(Recipe { tests, run, ..Recipe::default() })
    }

    fn narrowing(&self) -> Narrowing {
        Narrowing::None
    }

    fn arguments(&self, _: &Choice<'_>) -> Vec<String> {
        Vec::new()
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        let printed = String::from_utf8_lossy(ended.report);
        let mut results = Results::default();
        if printed.is_empty() && ended.exit_code != 0 {
            return ended.without_report();
        }
        if let Some(error) = build_error(&printed).filter(|_| ended.exit_code != 0) {
            return Results::troubled(TroubleKind::Unbuilt, error);
        }
        let totals = printed
            .lines()
            .filter_map(|line| line.strip_prefix("# TOTAL: ")?.trim().parse::<usize>().ok());
        // With VERBOSE, automake repeats each failure in a log below its summary.
        let named = printed.lines().filter_map(|line| {
            RESULTS.iter().find_map(|(word, code)| Some((line.strip_prefix(word)?, *code)))
        });
        let named = BTreeSet::from_iter(named);
        let is_automake = !named.is_empty() && totals.sum::<usize>() == named.len();
        for (name, code) in named.iter().filter(|_| is_automake) {
            results.add(by_exit_code(name, *code, "", ended));
        }
        if !is_automake || (ended.exit_code != 0 && !results.has_failures()) {
            results.add(by_exit_code("make", ended.exit_code, &printed, ended));
        }
        results
    }
}
