//! `init`: writes immune.toml for the project that it finds, and tries what it wrote.

mod causes;
mod corpus;
mod settings_text;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use immune_forge::change::{Account, Code, inert};

use super::opening::create;
use super::usage::Init;
use crate::execute::Executor;
use crate::git::Repository;
use crate::project::{Comparison, LEDGER, Project, Terms};
use crate::runners::{self, Found, MANIFESTS, Survey};
use crate::settings::FILE;
use crate::system::interrupt;
use crate::system::output::print;
use settings_text::toml_string;

const OUTLINE: &str = include_str!("outline.toml");
const MAX_KNOWN_FAILING: usize = 200;

/// The folder that is being set up.
struct Setting<'s> {
    repository: &'s Repository,
    root: &'s Path,
    options: &'s Init,
}

pub fn init(options: &Init) -> Result<()> {
    let (repository, here) = (&Repository::discover(".".as_ref())?, Path::new(".").canonicalize()?);
    let is_project = |folder: &&Path| *folder == repository.root || has_manifest(folder);
    let nearest = here.ancestors().find(is_project).unwrap_or(&repository.root);
    if !nearest.join(FILE).exists() {
        ignore_installed(repository, nearest)?;
    }
    let (root, found) = match survey(repository, nearest, runners::suites)? {
        found if found.is_empty() && options.corpus.is_none() && !nearest.join(FILE).exists() => {
            only_project_inside(repository, nearest)?.unwrap_or((nearest.to_owned(), found))
        }
        found => (nearest.to_owned(), found),
    };
    let setting = Setting { repository, root: &root, options };
    ensure!(
        !root.join(FILE).exists(),
        "{} exists already, and was left as it is",
        setting.shown(FILE)
    );
    let next = match &options.corpus {
        Some(table) => setting.for_corpus(table)?,
        None if found.is_empty() => {
            setting.write(OUTLINE)?;
            print("Wrote an outline to immune.toml, as no tests were found.\n")?;
            "Fill in `tests` and one [[suite]]. If the projects lie in folders of their own, remove it, and run init in each."
        }
        None => setting.for_suites(&found)?,
    };
    let ignored =
        [FILE, LEDGER].into_iter().filter(|name| repository.ignores(&setting.folder().join(name)));
    let mut said: String = ignored
        .map(|name| {
            format!("note: git would ignore {name}, which must be committed. Mend .gitignore.\n")
        })
        .collect();
    said.extend(
        publishing_note(&root)
            .map(|how| format!("note: to keep .immune/ out of the published package, {how}.\n")),
    );
    print(&format!("{said}next: {next}\n"))
}

/// Installed packages are no part of a change. Newer tools put this same file in such a folder.
fn ignore_installed(repository: &Repository, root: &Path) -> Result<()> {
    let signs = [".venv/pyvenv.cfg", "venv/pyvenv.cfg", "env/pyvenv.cfg", "node_modules/."];
    for (name, _) in signs
        .into_iter()
        .filter(|sign| root.join(sign).exists())
        .filter_map(|sign| sign.split_once('/'))
    {
        let folder = root.strip_prefix(&repository.root)?.join(name);
        let is_ignored = repository.ignores(&folder) || repository.ignores(&folder.join("any"));
        if !is_ignored && !repository.tracks(&folder) {
            create(&root.join(name).join(".gitignore"), "*\n")?;
            print(&format!("Wrote {name}/.gitignore, so that git leaves that folder out.\n"))?;
        }
    }
    Ok(())
}

/// It will hold attacks, which are no part of the product.
fn publishing_note(root: &Path) -> Option<&'static str> {
    let lacks = |file: &str, words: &[&str]| {
        fs::read_to_string(root.join(file))
            .is_ok_and(|text| !words.iter().any(|word| text.contains(word)))
    };
    let ways = [
        (lacks("package.json", &["\"files\"", "\"private\""]), "add it to .npmignore"),
        (
            lacks("Cargo.toml", &["include", "publish", "[workspace]"]),
            "add it to `exclude` in Cargo.toml",
        ),
    ];
    ways.into_iter().find_map(|(applies, how)| applies.then_some(how))
}

impl Setting<'_> {
    fn folder(&self) -> &Path {
        self.root.strip_prefix(&self.repository.root).unwrap_or(self.root)
    }

    fn shown(&self, name: &str) -> String {
        inert(&self.folder().join(name).to_string_lossy()).to_string()
    }

    fn write(&self, settings: &str) -> Result<()> {
        let name = toml_string(
            &self.root.file_name().map_or("defense".into(), |name| name.to_string_lossy()),
        );
        let _ = fs::remove_file(self.root.join(FILE));
        create(
            &self.root.join(FILE),
            format!("# The project's name in the ledger.\ndefense = {name}\n\n{settings}"),
        )
    }

    fn trial(&self) -> Result<Account> {
        self.with_executor(&[], |executor| executor.trial())
    }

    /// If only the files that are `written` differ from the last commit, the working tree is the
    /// next base. What it builds may then serve later runs.
    fn with_executor<T>(
        &self,
        written: &[&str],
        work: impl FnOnce(Executor<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut comparison =
            Comparison::new(Repository::discover(self.root)?, self.repository.commit("HEAD"))?;
        let mut next_base = comparison.files.old.clone();
        for path in written.iter().map(|name| self.folder().join(name)) {
            next_base.extend(comparison.files.new.get(&path).cloned().map(|entry| (path, entry)));
        }
        if next_base == comparison.files.new {
            comparison.files.old = next_base;
        }
        let project = Project::open(&comparison, self.folder())?;
        // The base may have settings that were removed to make room for these.
        let project = project.under_its_own_settings(Terms::OnTrial)?;
        work(Executor::new(&project, &self.options.running.options())?)
    }

    /// A project may depend on a runner that it does not use, or on a version that takes other flags.
    fn own_command_if_it_works(&self, found: &[Found], first: &Account) -> Result<Option<Found>> {
        if is_set_up(first) || first.passed_tests() > 0 {
            return Ok(None);
        }
        let own = survey(self.repository, self.root, runners::by_own_command)?;
        let Some(own) = own.filter(|own| found.iter().all(|other| other.1.run != own.1.run)) else {
            return Ok(None);
        };
        self.write(&settings_text::of_suites(std::slice::from_ref(&own)))?;
        Ok(self.trial().is_ok_and(|account| is_set_up(&account)).then_some(own))
    }

    /// Gives what to do next.
    fn for_suites(&self, found: &[Found]) -> Result<&'static str> {
        let canary =
            found.iter().find_map(|(runner, recipe)| Some((*runner, recipe.canary.as_ref()?)));
        let new_canary = canary
            .map(|(_, canary)| canary)
            .filter(|canary| !self.root.join(&canary.path).exists());
        // An earlier canary is kept. One that is copied among the tests fits only its own place.
        if let Some((_, kept)) =
            canary.filter(|(_, kept)| new_canary.is_none() && kept.path.starts_with(".immune/"))
        {
            let is_same = fs::read_to_string(self.root.join(&kept.path))?.replace("\r\n", "\n")
                == kept.source;
            ensure!(
                is_same,
                "{} exists already, and is not the canary that these tests need; remove it, and run init again",
                self.shown(&kept.path)
            );
        }
        new_canary
            .map(|canary| create(&self.root.join(&canary.path), &canary.source))
            .transpose()?;
        let suites = settings_text::of_suites(found);
        let mut canary_suite = canary
            .map(|(runner, canary)| settings_text::of_canary(runner, canary))
            .unwrap_or_default();
        self.write(&format!("{suites}{canary_suite}"))?;

        let names: BTreeSet<_> = found
            .iter()
            .map(|(runner, _)| runner.name().replace("unknown", "its own test command"))
            .collect();
        let tests = BTreeSet::from_iter(
            found.iter().flat_map(|(_, recipe)| &recipe.tests).map(String::as_str),
        );
        let mut said = format!(
            "Wrote {} for {}.\n  tests: {}\n",
            self.shown(FILE),
            Vec::from_iter(names).join(", "),
            inert(&Vec::from_iter(tests).join(" "))
        );
        said.extend(
            found
                .iter()
                .flat_map(|(_, recipe)| recipe.run.lines())
                .map(|line| format!("  run: {}\n", inert(line))),
        );
        said.extend(new_canary.map(|canary| format!("Wrote {}, whose tests must fail. They show that the code has not silenced the test runner.\n", self.shown(&canary.path))));
        said.extend(
            found
                .iter()
                .flat_map(|(_, recipe)| &recipe.remarks)
                .map(|remark| format!("note: {}\n", inert(remark))),
        );
        print(&said)?;

        let written =
            Vec::from_iter(new_canary.map(|canary| &*canary.path).into_iter().chain([FILE]));
        match (!self.options.no_trial).then(|| self.with_executor(&written, |it| it.trial())) {
            None => {}
            Some(Err(error)) if interrupt::is_due() => return Err(error),
            Some(Err(error)) => print(&format!(
                "The settings could not be tried: {}\n",
                inert(&format!("{error:#}").replace('\n', " "))
            ))?,
            Some(Ok(account)) => {
                let has = |code| account.findings.iter().any(|finding| finding.code == code);
                if let Some(own) = self.own_command_if_it_works(found, &account)? {
                    new_canary.map(|it| fs::remove_file(self.root.join(&it.path))).transpose()?;
                    let report = account.to_trial_report();
                    let (causes, _) = report.split_once("next: ").unwrap_or((&report, ""));
                    print(&format!(
                        "{causes}Those settings run no test, but the project's own command does. It takes their place.\n"
                    ))?;
                    return self.for_suites(&[own]);
                }
                print(&account.to_trial_report())?;
                // Kept, it would stop every change.
                if let Some(canary) =
                    new_canary.filter(|_| has(Code::CanarySilent) && !has(Code::Unfinished))
                {
                    fs::remove_file(self.root.join(&canary.path))?;
                    canary_suite.clear();
                    print("note: the canary does not work here, so it was removed again.\n")?;
                }
                let failing: String = account
                    .known_failing_lines()
                    .take(MAX_KNOWN_FAILING)
                    .map(|line| format!("# {line}\n"))
                    .collect();
                let heading = if failing.is_empty() {
                    ""
                } else {
                    "\n# These failed when `init` tried them. To accept one, remove its # and the heading's.\n# [known-failing]\n"
                };
                let steps = String::from_iter(account.left_out_lines().map(|line| line + "\n"));
                let steps_heading = if steps.is_empty() {
                    ""
                } else {
                    "\n# These steps of the project's own test command failed when `init` tried them, and are not run.\n[left-out]\n"
                };
                let causes = (has(Code::FailsOnBase) || has(Code::Skipped)).then(|| {
                    self.find_what_is_withheld(&format!("{suites}{steps_heading}{steps}"), &account)
                });
                // This comes first, so that an error leaves none of the settings that were only tried.
                self.write(&format!(
                    "{suites}{canary_suite}{steps_heading}{steps}{heading}{failing}"
                ))?;
                print(&causes.transpose()?.unwrap_or_default())?;
                if !is_set_up(&account) {
                    return Ok(
                        "Try the edited settings with `immune-harness check`, and then commit them.",
                    );
                }
            }
        }
        Ok(
            "See that `tests` lists every test file, helper and fixture, and commit. Then store an attack with `immune-harness attack`, or write a failing test and its fix and run `immune-harness judge -m \"what the fix makes true\"`.",
        )
    }
}

/// Such a folder is a project of its own, even inside a larger repository.
fn has_manifest(folder: &Path) -> bool {
    MANIFESTS.iter().any(|name| folder.join(name).exists())
}

fn is_set_up(trial: &Account) -> bool {
    let is_fatal = |code| matches!(code, Code::Unfinished | Code::NothingProtected);
    !trial.findings.iter().any(|finding| is_fatal(finding.code))
}

fn survey<T>(repository: &Repository, root: &Path, find: fn(&Survey<'_>) -> T) -> Result<T> {
    let folder = root.strip_prefix(&repository.root)?;
    Ok(find(&Survey {
        root,
        depth: folder.components().count(),
        would_ignore: &|path| repository.ignores(&folder.join(path)),
        files: Repository::working_files(root)?,
        ignored: Repository::ignored_files(root)?,
        call: None,
    }))
}

/// Some repositories keep their one project a folder down.
fn only_project_inside(
    repository: &Repository,
    outer: &Path,
) -> Result<Option<(PathBuf, Vec<Found>)>> {
    let files = Repository::working_files(outer)?;
    let folders: BTreeSet<_> =
        files.iter().filter_map(|file| Some(outer.join(file.split_once('/')?.0))).collect();
    let mut projects = folders.into_iter().filter(|folder| has_manifest(folder));
    let (Some(only), None) = (projects.next(), projects.next()) else { return Ok(None) };
    let found = survey(repository, &only, runners::suites)?;
    Ok((!found.is_empty()).then_some((only, found)))
}
