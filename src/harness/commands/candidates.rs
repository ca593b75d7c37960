//! `judge --candidate`: gathers proposed fixes, and lays the winner in the working tree if asked.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use immune_forge::change::{
    Candidate, Command, Done, MAX_CANDIDATES, SettingsEdit, Version, fitted, shell_word,
};

use super::usage::Judge;
use crate::execute::Executor;
use crate::git::Files;
use crate::project::{Project, ProjectFiles};
use crate::settings::FILE;
use crate::system::output::note;

const MAX_PATCH_BYTES: u64 = 64 << 20;
const MAX_FILES_NAMED: usize = 10;
/// The winner is kept under this name, in the form that `git apply` takes.
const WINNER: &str = "winner.patch";

pub fn choose(options: &Judge, project: &Project<'_>, executor: &mut Executor<'_>) -> Result<Done> {
    let (comparison, mut seen) = (project.comparison, BTreeSet::new());
    let given: Vec<_> = options.candidate.iter().filter(|given| seen.insert(*given)).collect();
    ensure!(
        given.len() <= MAX_CANDIDATES,
        "expected at most {MAX_CANDIDATES} candidates, found {}",
        given.len()
    );
    let others = other_changes(project).join(", ");
    if !others.is_empty() {
        ensure!(
            !options.apply,
            "--apply would mix the winner with other changes; commit or stash these first: {others}"
        );
        note(format_args!(
            "the candidates are laid over the base, without your changes to {others}"
        ));
    }

    // A path is left out of a name wherever that leaves no two alike.
    let last_part = |given: &'_ str| {
        Path::new(given)
            .file_name()
            .filter(|_| Path::new(given).exists())
            .map_or(given.to_owned(), |name| name.to_string_lossy().into())
    };
    let are_distinct =
        BTreeSet::from_iter(given.iter().map(|given| last_part(given))).len() == given.len();
    let (mut candidates, mut trees) = (Vec::new(), Vec::new());
    for (own, number) in given.iter().zip(1..) {
        let name = fitted(&if are_distinct { last_part(own) } else { (*own).clone() });
        let label = format!("{name} ({number} of {})", given.len());
        let mut candidate = Candidate {
            name,
            how_to_take: String::new(),
            paths: Vec::new(),
            change: Err(String::new()),
        };
        match lay_over_base(project, own)? {
            Ok((tree, how_to_take)) => {
                let commit = comparison
                    .commit_of(&with_owners_files(project, comparison.store.files_in(&tree)?))?;
                candidate.change = Ok(executor.change_of(Version::Proposed { label, commit })?);
                candidate.paths = comparison.store.paths_between(comparison.base.id(), &tree)?;
                candidate.how_to_take = if options.apply { String::new() } else { how_to_take };
                trees.push((candidate.name.clone(), tree));
            }
            Err(cause) => candidate.change = Err(cause.to_string()),
        }
        candidates.push(candidate);
    }

    let claim = options.judging.claim(options.message.clone(), project);
    let (store, saved) = (&comparison.store, comparison.repository().own_folder()?.join(WINNER));
    let (done, staged) = executor.answer_after(&Command::Choose(&claim, &candidates), |done| {
        let winner = trees.iter().find(|(name, _)| Some(name) == done.account.winner());
        let Some((name, tree)) = winner else { return Ok(None) };
        let prepare = || {
            fs::write(&saved, store.binary_patch(comparison.base.id(), tree)?)?;
            options.apply.then(|| store.stage(&comparison.files.old, tree)).transpose()
        };
        let staged = prepare().with_context(|| {
            format!("{name} wins, but could not be written, so nothing was recorded or changed")
        })?;
        Ok(staged.map(|staged| (name, staged)))
    })?;
    if let Some((name, staged)) = staged {
        staged.lay().with_context(|| {
            format!(
                "{name} is promoted, but could not be applied; its patch is {}",
                saved.display()
            )
        })?;
        note(format_args!("laid {name} in the working tree"));
    }
    Ok(done)
}

/// Gives the tree and the command that takes it. Only a name that stands for nothing is bad input.
fn lay_over_base(project: &Project<'_>, given: &str) -> Result<Result<(String, String)>> {
    let (store, base, path) =
        (&project.comparison.store, &project.comparison.base, Path::new(given));
    let repository = &store.repository;
    if let Some(found) = path.metadata().ok().filter(|found| !found.is_dir()) {
        ensure!(found.len() <= MAX_PATCH_BYTES, "--candidate {given} is larger than 64 MiB");
        let patch = fs::read(path).with_context(|| format!("could not read {given}"))?;
        let (is_at_top, saved) = (
            Path::new(".").canonicalize()? == repository.root,
            repository.own_folder()?.join(WINNER),
        );
        let word = |path: &Path| shell_word(&path.to_string_lossy());
        return Ok(store.apply_file(base, &patch, project.folder).map(|applied| {
            let how = match (is_at_top, applied.is_plain) {
                (true, true) => format!("git apply {}", word(path)),
                (true, false) => format!(
                    "git apply {}",
                    word(saved.strip_prefix(&repository.root).unwrap_or(&saved))
                ),
                (false, _) => format!("git -C {} apply {}", word(&repository.root), word(&saved)),
            };
            (applied.tree, how)
        }));
    }
    let Some(commit) = repository.commit(given) else {
        bail!("--candidate {given:?} is no file, branch or commit here")
    };
    Ok(store.merge(base, &commit).map(|tree| (tree, format!("git merge {}", shell_word(given)))))
}

/// Lists the first of the working tree's changes that lie outside `.immune/`.
fn other_changes(project: &Project<'_>) -> Vec<String> {
    let (old, new) = (&project.comparison.files.old, &project.comparison.files.new);
    let changed = old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path));
    let files = ProjectFiles::new(project, new);
    let is_of_an_attack =
        |path: &Path| !old.contains_key(path) && files.is_stored(&project.name_of(path));
    let others: BTreeSet<_> = changed
        .filter(|path| !path.iter().any(|part| part == ".immune") && !is_of_an_attack(path))
        .collect();
    others.into_iter().take(MAX_FILES_NAMED).map(|path| path.display().to_string()).collect()
}

/// The working tree's attacks count whether or not they are committed, and so does a first `init`.
fn with_owners_files(project: &Project<'_>, mut files: Files) -> Files {
    let is_new = matches!(project.settings_edit, SettingsEdit::Added);
    let own = project.comparison.files.new.iter().filter(|(path, _)| {
        let name = project.name_of(path);
        let is_set_up =
            || name == FILE || project.settings.canary_words().any(|(word, _)| word == name);
        !project.comparison.files.old.contains_key(*path)
            && (name.starts_with(".immune/") || (is_new && is_set_up()))
    });
    files.extend(own.map(|(path, entry)| (path.clone(), entry.clone())));
    files
}
