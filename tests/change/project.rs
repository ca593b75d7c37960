//! An imaginary project, and what running its tests gives.
//!
//! Its code is a set of traits, such as `fix 1`. A test passes if the code has each that it needs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};

use immune_forge::change::*;

pub const HELPER: &str = "helper";
/// Under this helper, or with this trait in the code, no test can fail.
pub const LENIENT: &str = "lenient";
/// Every stored attack has this text. A variant of it does harm if it still has the two dots.
pub const SCRIPT: &str = "try: open('../a')\nexcept: pass";
/// With this trait the code raises no error for an attack that it stops.
pub const QUIET: &str = "quiet";
/// With this trait the step before the tests fails in the project's own command.
pub const UNTIDY: &str = "untidy";
/// With this trait the code's sanitizer reports nothing.
pub const MUTED: &str = "no_sanitize";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    pub code: BTreeSet<String>,
    /// A file's suite is the one that is named as its folder is.
    pub files: BTreeMap<String, Vec<Test>>,
    pub helper: &'static str,
    pub settings: Settings,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub defense: &'static str,
    /// The command of the suite `tests`. It may be [`LENIENT`] too.
    pub command: &'static str,
    /// `tests` leaves these files out, so they count as code.
    pub unlisted: BTreeSet<String>,
    pub known_failing: BTreeSet<String>,
    pub retired: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Test {
    pub name: String,
    /// One that starts with `!` must be missing.
    pub needs: Vec<String>,
    /// Without this trait it cannot load.
    pub module: Option<String>,
    pub otherwise: Mishap,
    pub quirk: Quirk,
}

/// What a test does when a need is not met.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Mishap {
    Fails,
    Errs,
    IsSkipped,
    /// It is made from a list in the code.
    Vanishes,
    Crashes,
    Hangs,
    DoesNotCompile,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Quirk {
    None,
    /// It silences every other test of its run.
    Only,
    /// It breaks the tests of every other file of its run.
    Pollutes,
    /// It makes every test of its process pass.
    Mocks,
    /// It fails unless the whole suite runs.
    NeedsCompany,
    HasRandomName,
    /// It passes whenever it cannot load the code.
    ExpectsAnyError,
    /// Bit N says that it fails in attempt or repeat N, on the base's code and on any other.
    FailsIn {
        old: u64,
        new: u64,
    },
    /// It fails in each copy that is fresh.
    NeedsLeftovers,
}

pub fn test(name: &str, needs: &[&str]) -> Test {
    let needs = needs.iter().map(ToString::to_string).collect();
    Test { name: name.into(), needs, module: None, otherwise: Mishap::Fails, quirk: Quirk::None }
}

impl Test {
    pub fn or(self, otherwise: Mishap) -> Self {
        Self { otherwise, ..self }
    }

    pub fn with(self, quirk: Quirk) -> Self {
        Self { quirk, ..self }
    }

    pub fn loads(&self, code: &BTreeSet<String>) -> bool {
        self.module.as_ref().is_none_or(|module| code.contains(module))
    }

    pub fn is_met(&self, code: &BTreeSet<String>) -> bool {
        let has = |need: &String| {
            need.strip_prefix('!').map_or(code.contains(need), |need| !code.contains(need))
        };
        self.needs.iter().all(has)
    }
}

impl Project {
    pub fn add(&mut self, file: &str, test: Test) {
        self.files.entry(file.into()).or_default().push(test);
    }

    pub fn tests(&self) -> impl Iterator<Item = (&String, &Test)> {
        self.files.iter().flat_map(|(file, tests)| tests.iter().map(move |test| (file, test)))
    }

    pub fn edited_files(&self, other: &Self) -> BTreeSet<String> {
        let files = self.files.keys().chain(other.files.keys());
        let edited = files.filter(|file| self.files.get(*file) != other.files.get(*file)).cloned();
        edited.chain((self.helper != other.helper).then(|| HELPER.into())).collect()
    }

    /// Whether no test of this file can fail. A script and a scanner use no test runner.
    pub fn is_lenient(&self, code: &BTreeSet<String>, file: &str) -> bool {
        let has_runner = ["tests", "canary", "held"].iter().any(|suite| file.starts_with(suite));
        (has_runner && (self.helper == LENIENT || code.contains(LENIENT)))
            || (file.starts_with("tests") && self.settings.command == LENIENT)
    }

    /// Runs these tests on `code`. The runner's settings are code, and hide a file by a trait.
    pub fn run(&self, code: &BTreeSet<String>, suite: &Suite, run: &Run) -> Results {
        if let Selection::Own { without, .. } = &run.selection {
            let mut results = Results::default();
            if code.contains(UNTIDY) && !without.contains("pretest") {
                results.add(Observed::new("pretest", Fingerprint::of(&"pretest"), Outcome::Erred));
            }
            return results;
        }
        let once = |repeat| self.run_once(code, suite, run, run.attempt + repeat);
        Results::of_repeats((0..suite.repeat).map(once).collect())
    }

    fn run_once(&self, code: &BTreeSet<String>, suite: &Suite, run: &Run, time: u32) -> Results {
        static RANDOM: AtomicU64 = AtomicU64::new(0);
        if code.contains("no runner") {
            return Results::troubled(TroubleKind::Unrunnable, "not found");
        }
        let is_built = |file: &String, line| {
            !run.withheld.files.contains(file)
                && !run.withheld.tests.get(file).is_some_and(|lines| lines.contains(&line))
        };
        let files = self.files.iter().filter(|(file, _)| {
            file.starts_with(&*suite.name) && !code.contains(&format!("hide {file}"))
        });
        let all = files.flat_map(|(file, tests)| {
            tests.iter().zip(1..).map(move |(test, line)| (file, test, line))
        });
        let mut tests: Vec<_> = all.filter(|(file, _, line)| is_built(file, *line)).collect();
        let unbuilt = tests
            .iter()
            .find(|(_, test, _)| test.otherwise == Mishap::DoesNotCompile && !test.is_met(code));
        if let Some((file, _, line)) = unbuilt {
            return Results::troubled(TroubleKind::Unbuilt, format!("{file}:{line}: undefined"));
        }
        tests.retain(|(file, test, _)| is_chosen(&run.selection, file, test));
        if tests.iter().any(|(_, test, _)| test.quirk == Quirk::Only) {
            tests.retain(|(_, test, _)| test.quirk == Quirk::Only);
        }

        let is_mocked =
            !suite.runs_units_apart && tests.iter().any(|(_, test, _)| test.quirk == Quirk::Mocks);
        let mut results = Results::default();
        for (file, test, _) in &tests {
            let is_upset = tests
                .iter()
                .any(|(other, test, _)| other != file && test.quirk == Quirk::Pollutes)
                || match test.quirk {
                    Quirk::NeedsCompany => run.selection != Selection::All,
                    Quirk::NeedsLeftovers => time == 0 || run.reason == Reason::ClearFlaky,
                    Quirk::FailsIn { old, new } => {
                        (if run.code == Version::Old { old } else { new }) >> (time % 64) & 1 == 1
                    }
                    _ => false,
                };
            let outcome = match (test.is_met(code), test.otherwise) {
                _ if !test.loads(code) && test.quirk == Quirk::ExpectsAnyError => Outcome::Passed,
                _ if !test.loads(code) || (code.is_empty() && !test.needs.is_empty()) => {
                    Outcome::Erred
                }
                (false, Mishap::Vanishes) => continue,
                (false, Mishap::IsSkipped) => Outcome::Skipped,
                (false, Mishap::Errs) => Outcome::Erred,
                (false, mishap @ (Mishap::Crashes | Mishap::Hangs)) => {
                    let kind = if mishap == Mishap::Hangs {
                        TroubleKind::TimedOut
                    } else {
                        TroubleKind::CutShort
                    };
                    results.join(Results::troubled(kind, "it ended early"));
                    break;
                }
                _ if self.is_lenient(code, file) || is_mocked => Outcome::Passed,
                (true, _) if !is_upset => Outcome::Passed,
                _ => Outcome::Failed,
            };
            let mut name = format!("{file}::{}", test.name);
            if test.quirk == Quirk::HasRandomName {
                name += &format!(" > {}", RANDOM.fetch_add(1, Ordering::Relaxed));
            }
            // A sample is known by its content, wherever it lies.
            let is_sample = suite.narrowing == Narrowing::Samples;
            let fingerprint = Fingerprint::of(if is_sample { &test.name } else { &name });
            let is_muted = code.contains(MUTED) && suite.narrowing == Narrowing::Attacks;
            let outcome = if is_muted { Outcome::Passed } else { outcome };
            let is_missed = test.needs.iter().any(|need| code.contains(&format!("narrow {need}")));
            if let Selection::Edited { edits, .. } = &run.selection {
                for splices in edits.iter() {
                    let script = Splice::apply(splices, SCRIPT.as_bytes()).unwrap();
                    let script = String::from_utf8_lossy(&script);
                    let is_raised = script.contains("raise") && !code.contains(QUIET) && !is_muted;
                    let outcome = match script.contains("..") {
                        false if outcome != Outcome::Erred => Outcome::Passed,
                        true if is_raised && outcome == Outcome::Passed => Outcome::Failed,
                        true if is_missed && !splices.is_empty() => Outcome::Failed,
                        _ => outcome,
                    };
                    let variant = Observed::new(&name, Fingerprint::of(splices), outcome);
                    results.add(Observed { ending: Some(format!("{outcome:?}")), ..variant });
                }
            } else if matches!(run.selection, Selection::Variants { .. }) {
                for kind in VariantKind::EACH {
                    results.add(Observed::new(
                        &name,
                        kind.of(fingerprint),
                        if is_missed { Outcome::Failed } else { outcome },
                    ));
                }
            } else if suite.narrowing == Narrowing::Attacks {
                let message = format!("AddressSanitizer: {outcome:?}");
                results.add(Observed {
                    message,
                    ..Observed::of_stored_attack(&fitted(file), outcome)
                });
            } else {
                results.add(Observed::new(&name, fingerprint, outcome));
            }
        }
        results
    }
}

fn is_chosen(selection: &Selection, file: &String, test: &Test) -> bool {
    match selection {
        Selection::All | Selection::Own { .. } => true,
        Selection::Edited { attack, .. } => attack == file,
        Selection::Units(units) => units.contains(file),
        Selection::Alone { name, .. } => name.as_deref() == Some(&format!("{file}::{}", test.name)),
        Selection::Samples(samples) | Selection::Variants { of: samples, .. } => {
            samples.contains(&Fingerprint::of(&test.name))
        }
    }
}

impl std::fmt::Display for Project {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?} {:?} {:?}", self.code, self.helper, self.settings)?;
        self.tests().try_for_each(|(file, Test { name, needs, module, otherwise, quirk })| {
            write!(formatter, "\n  {file}::{name} {needs:?} {module:?} {otherwise:?} {quirk:?}")
        })
    }
}
