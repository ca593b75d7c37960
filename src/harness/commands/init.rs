//! `init`: writes immune.toml for a project that it recognises, and an outline for any other.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use immune_forge::change::inert;

use super::opening::create;
use crate::git::Repository;
use crate::project::LEDGER;
use crate::runners::{self, Recipe, Runner, Survey};
use crate::settings;
use crate::system::output::print;

const OUTLINE: &str = include_str!("outline.toml");
/// A folder with one of these is a project of its own, even inside a larger repository.
const MANIFESTS: [&str; 8] = [
    "CMakeLists.txt",
    "Cargo.toml",
    "go.mod",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
];

type Found = (&'static dyn Runner, Recipe);

pub fn init() -> Result<()> {
    let (repository, here) = (Repository::discover(".".as_ref())?, Path::new(".").canonicalize()?);
    let is_project = |folder: &&Path| *folder == repository.root || has_manifest(folder);
    let nearest = here.ancestors().find(is_project).unwrap_or(&repository.root);
    let (root, found) = match recognise(&repository, nearest)? {
        None if !nearest.join(settings::FILE).exists() => {
            only_project_inside(&repository, nearest)?.unzip()
        }
        found => (None, found),
    };
    let root = root.as_deref().unwrap_or(nearest);
    let folder = root.strip_prefix(&repository.root)?;
    ensure!(
        !root.join(settings::FILE).exists(),
        "{} exists already, and was left as it is",
        folder.join(settings::FILE).display()
    );
    let name = root.file_name().map_or("defense".into(), |name| name.to_string_lossy());
    let heading = format!(
        "# The name under which the ledger remembers attacks. Keep it the same.\ndefense = {}\n\n",
        toml_string(&name)
    );

    let (written, mut said, next);
    match found {
        Some((runner, recipe)) => {
            let canary = recipe.canary.as_ref().filter(|canary| !root.join(&canary.path).exists());
            // An earlier canary is kept. One that is copied among the tests fits only its own place.
            if let Some(kept) = recipe.canary.as_ref().filter(|_| canary.is_none()) {
                ensure!(
                    !kept.path.starts_with(".immune/")
                        || fs::read_to_string(root.join(&kept.path))?.replace("\r\n", "\n")
                            == kept.source,
                    "{} exists already, and is not the canary that these tests need; remove it, and run init again",
                    folder.join(&kept.path).display()
                );
            }
            canary.map(|canary| create(&root.join(&canary.path), &canary.source)).transpose()?;
            create(&root.join(settings::FILE), &(heading + &to_toml(runner, &recipe)))?;
            said = format!(
                "Wrote {} for {}.\n  tests: {}\n",
                folder.join(settings::FILE).display(),
                runner.name(),
                inert(&recipe.tests.join(" "))
            );
            said.extend(recipe.run.lines().map(|line| format!("  run: {}\n", inert(line))));
            said.extend(canary.map(|canary| format!("Wrote {}, whose tests must fail. They show that the code has not silenced the test runner.\n", inert(&folder.join(&canary.path).to_string_lossy()))));
            said.extend(recipe.remarks.iter().map(|remark| format!("note: {}\n", inert(remark))));
            written = canary.map(|canary| canary.path.clone());
            next = "See that `tests` lists every test file, helper and fixture, and commit. Then write a failing test and its fix, and run: immune-harness judge -m \"what holds now\"";
        }
        None => {
            create(&root.join(settings::FILE), &(heading + OUTLINE))?;
            let known: Vec<_> = runners::ALL.into_iter().map(Runner::name).collect();
            said = format!(
                "Wrote an outline to immune.toml, as no tests were found for any of: {}.\n",
                known.join(", ")
            );
            (written, next) = (
                None,
                "Fill in `tests` and one [[suite]]. If the projects lie in folders of their own, remove it, and run init in each.",
            );
        }
    }
    let ignored = [settings::FILE, LEDGER]
        .into_iter()
        .chain(written.as_deref())
        .filter(|name| repository.ignores(&folder.join(name)));
    said.extend(ignored.map(|name| {
        format!(
            "note: git would ignore {}, which must be committed. Mend .gitignore.\n",
            inert(name)
        )
    }));
    print(&format!("{said}next: {next}\n"))
}

fn has_manifest(folder: &Path) -> bool {
    MANIFESTS.iter().any(|name| folder.join(name).exists())
}

fn recognise(repository: &Repository, root: &Path) -> Result<Option<Found>> {
    let folder = root.strip_prefix(&repository.root)?;
    let survey = Survey {
        root,
        depth: folder.components().count(),
        would_ignore: &|path| repository.ignores(&folder.join(path)),
        files: Repository::working_files(root)?,
        ignored: Repository::ignored_files(root)?,
    };
    Ok(runners::ALL.into_iter().find_map(|runner| Some((runner, runner.recipe(&survey)?))))
}

/// Some repositories keep their one project a folder down.
fn only_project_inside(repository: &Repository, outer: &Path) -> Result<Option<(PathBuf, Found)>> {
    let files = Repository::working_files(outer)?;
    let folders: BTreeSet<_> =
        files.iter().filter_map(|file| Some(outer.join(file.split_once('/')?.0))).collect();
    let mut projects = folders.into_iter().filter(|folder| has_manifest(folder));
    let (Some(only), None) = (projects.next(), projects.next()) else { return Ok(None) };
    Ok(recognise(repository, &only)?.map(|found| (only, found)))
}

fn toml_string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn to_toml(runner: &dyn Runner, recipe: &Recipe) -> String {
    let list = |comment: &str, key: &str, items: &[String]| match items {
        [] => String::new(),
        _ => format!(
            "{comment}{key} = [{}]\n",
            items.iter().map(|item| toml_string(item)).collect::<Vec<_>>().join(", ")
        ),
    };
    let command =
        |run: &str| format!("runner = \"{}\"\nrun = {}\n", runner.name(), toml_string(run));
    let mut text = list(
        "# The tests, with their helpers and data. Every other file is code.\n",
        "tests",
        &recipe.tests,
    );
    text += &list("\n# What git ignores and the tests need.\n", "link", &recipe.link);
    text += &list(
        "\n# What the command builds, and may keep from one run to the next.\n",
        "build",
        &recipe.build,
    );
    text.push('\n');
    text.extend(recipe.remarks.iter().map(|remark| format!("# {}\n", inert(remark))));
    text += &format!("[[suite]]\n{}", command(&recipe.run));
    text.extend(recipe.all.iter().map(|all| {
        format!("# What {{tests}} stands for in a whole run.\nall = {}\n", toml_string(all))
    }));
    text += &list("# The files that can be run alone.\n", "files", &recipe.files);
    text.extend(
        recipe
            .canary
            .iter()
            .map(|canary| format!("\n[[suite]]\ncanary = true\n{}", command(&canary.run))),
    );
    text
}
