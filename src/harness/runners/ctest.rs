//! CMake with CTest. A test is a program, and its name does not show its source file.

use immune_forge::change::{Narrowing, Results, TroubleKind};

use super::failure::{from_first, last_lines};
use super::recipe::{C_TESTS, is_in_test_folder, resolve, split, strings};
use super::{Build, Choice, Ended, Recipe, Runner, Survey, Tree, exactly, with_lines_replaced};

pub struct Ctest;

const BUILD: &str = "immune-build";
const SIGNS_OF_AN_ERROR: [&str; 4] =
    ["CMake Error", "error:", ": in function `", "undefined reference"];
/// An option with one of these words switches the tests off, or builds others that need more tools.
const NOT_FOR_BUILDING_TESTS: [&str; 9] =
    ["DISABLE", "DONT", "EXCLUDE", "FUZZ", "NO", "NOT", "OMIT", "SKIP", "WITHOUT"];

fn is_test(file: &str) -> bool {
    split(file).1.split(['.', '_', '-']).any(|word| ["test", "tests", "unittest"].contains(&word))
}

/// A Makefile beside the lists shows how the project's own developers configure it.
fn options_in(makefile: &str) -> Vec<String> {
    let joined = makefile.replace("\\\n", " ");
    let command = joined.lines().find(|line| line.contains("cmake ") && line.contains("-D"));
    let is_plain =
        |word: &&str| word.starts_with("-D") && !word.contains(['$', '"', '\'', '`', ';']);
    command
        .unwrap_or_default()
        .split_whitespace()
        .filter(is_plain)
        .map(|option| format!(" {option}"))
        .collect()
}

/// Gives the words of each call of a command in a CMakeLists.txt.
fn calls<'t>(text: &'t str, command: &str) -> Vec<Vec<&'t str>> {
    let calls = text.split(')').filter_map(|piece| piece.rsplit_once('('));
    let is_meant = |before: &str| {
        before.split_whitespace().next_back().is_some_and(|name| name.eq_ignore_ascii_case(command))
    };
    let arguments = calls.filter(|(before, _)| is_meant(before)).map(|(_, arguments)| arguments);
    let words =
        |text: &'t str| text.split(|next: char| next.is_whitespace() || "\"<>:".contains(next));
    arguments.map(|text| words(text).filter(|word| !word.is_empty()).collect()).collect()
}

/// Gives the file with the `main` of each program that a test runs. A program that is installed, or
/// that has the project's name, is the product.
fn mains_of_tests(survey: &Survey<'_>, lists: &[(&str, String)]) -> Vec<String> {
    let words_of =
        |command| Vec::from_iter(lists.iter().flat_map(|(_, text)| calls(text, command)).flatten());
    let (run, products) =
        (words_of("add_test"), [words_of("install"), words_of("project")].concat());
    let mut mains = Vec::new();
    for (folder, text) in lists {
        for words in calls(text, "add_executable") {
            let Some((program, sources)) = words.split_first() else { continue };
            if run.contains(program) && !products.contains(program) {
                let files = sources.iter().filter_map(|source| resolve(folder, source));
                let has_main = |file: &String| {
                    let text = if survey.has(file) { survey.read(file) } else { String::new() };
                    text.split('(')
                        .any(|before| before.split_whitespace().next_back() == Some("main"))
                };
                mains.extend(files.filter(has_main).filter(|file| !is_in_test_folder(file)));
            }
        }
    }
    mains
}

impl Runner for Ctest {
    fn name(&self) -> &'static str {
        "ctest"
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        let lists: Vec<_> = survey
            .folders_with("CMakeLists.txt")
            .map(|folder| (folder, survey.read(&format!("{folder}CMakeLists.txt"))))
            .collect();
        let adds_tests = |text: &str| {
            ["add_test", "_discover_tests"].iter().any(|sign| text.to_lowercase().contains(sign))
        };
        let adding: Vec<_> =
            lists.iter().filter(|(_, text)| adds_tests(text)).map(|(folder, _)| *folder).collect();
        if !survey.has("CMakeLists.txt") || adding.is_empty() {
            return None;
        }
        let mut tests = survey.test_folders(is_test);
        tests.push(C_TESTS.into());
        tests.extend(mains_of_tests(survey, &lists).iter().map(|file| globset::escape(file)));
        // The list of the tests must be of the same version as they are.
        if !adding.iter().any(|folder| is_in_test_folder(folder)) {
            tests.extend(
                adding.iter().map(|folder| format!("{}CMakeLists.txt", globset::escape(folder))),
            );
        }
        let top = survey.read("CMakeLists.txt");
        let options = top.lines().filter_map(|line| {
            line.trim()
                .split_once('(')
                .filter(|(command, _)| command.trim().eq_ignore_ascii_case("option"))?
                .1
                .split_whitespace()
                .next()
        });
        let builds_tests = |option: &&str| {
            let is_name = option
                .chars()
                .all(|character| character.is_ascii_alphanumeric() || character == '_');
            let words: Vec<_> = option.rsplit('_').collect();
            is_name
                && words.first().is_some_and(|last| ["TEST", "TESTS", "TESTING"].contains(last))
                && !words.iter().any(|word| NOT_FOR_BUILDING_TESTS.contains(word))
        };
        let options: String = options
            .filter(builds_tests)
            .map(|option| format!(" -D{option}=ON"))
            .chain(options_in(&survey.read("Makefile")))
            .collect();
        let run = format!(
            "cmake -S . -B {BUILD}{options}\ncmake --build {BUILD} --parallel \"$(getconf _NPROCESSORS_ONLN)\"\nctest --test-dir {BUILD} --output-on-failure --output-junit {{report}} {{tests}}\n"
        );
        Some(Recipe { tests, run, build: strings([BUILD]), ..Recipe::default() })
    }

    fn narrowing(&self) -> Narrowing {
        Narrowing::Names
    }

    fn runs_units_apart(&self) -> bool {
        true
    }

    /// Once a test's source is withheld, CMake names each command that speaks of its program.
    fn without_test_at(&self, file: &str, source: &str, line: usize) -> Option<String> {
        let mut lines = source.lines().zip(1..).skip(line.checked_sub(1)?).peekable();
        let command = lines.peek()?.0.trim_start().to_lowercase();
        let is_about_program = ["add_executable", "target_", "set_target_properties"]
            .iter()
            .any(|start| command.starts_with(start));
        let (_, end) = lines.find(|(text, _)| text.trim_end().ends_with(')'))?;
        (is_about_program && file.ends_with("CMakeLists.txt"))
            .then(|| with_lines_replaced(source, line..=end, ""))
    }

    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        // CTest's report has each name twice, as its class and as its own.
        let pattern = |name: &str| {
            let own = name.split_at_checked(name.len().saturating_sub(2) / 2);
            exactly(own.map_or(name, |(own, _)| own))
        };
        let of_units = || Vec::from_iter(choice.units.iter().map(|name| pattern(name))).join("|");
        vec!["--tests-regex".into(), choice.name_pattern(pattern).unwrap_or_else(of_units)]
    }

    fn build(&self) -> Build {
        Build::ListsItsTests
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        let error = || {
            from_first(ended.log, |line| SIGNS_OF_AN_ERROR.iter().any(|sign| line.contains(sign)))
        };
        if let Some(error) = ended.report.is_empty().then(error).flatten() {
            return Results::troubled(TroubleKind::Unbuilt, error);
        }
        let mut results = ended.results();
        // The report says only that a test failed. What it printed follows its line in the log.
        results.reword_failures(|name, _| {
            let heading = format!(": {} .", name.split("::").next()?);
            let mut lines = ended
                .log
                .lines()
                .skip_while(|line| !(line.contains(&heading) && line.contains("***")));
            let status = lines.next()?.split("***").nth(1)?.split("  ").next()?;
            let printed: Vec<_> = lines
                .take_while(|line| {
                    !line.trim_start().starts_with("Start ") && !line.contains("% tests passed")
                })
                .collect();
            let is_telling = |line: &str| {
                ["FAIL", "ERROR", "ssert", "rror"].iter().any(|sign| line.contains(sign))
            };
            let printed = printed.join("\n");
            Some(format!(
                "{status}: {}",
                printed
                    .lines()
                    .find(|line| is_telling(line))
                    .map_or_else(|| last_lines(&printed), str::to_owned)
            ))
        });
        results
    }
}
