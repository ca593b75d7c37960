//! A change to a project: its settings, and its old and new files divided into code and exam.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use immune_forge::Text;
use immune_forge::change::{Change, Code, Exam, Ledgers, Sitting, Terms, digest};

use crate::git::Repository;
use crate::output::note;
use crate::settings::{self, Settings};
use crate::trees::{Files, Trees, is_submodule, listing};
use crate::{ledger_file, process};

pub struct Project<'r> {
    pub settings: Settings,
    pub terms: Terms,
    pub change: Change,
    pub trees: Trees<'r>,
    /// The listings of the old code and the new, and then of the two exams.
    code: [Vec<u8>; 2],
    exam: [Vec<u8>; 2],
    links: Vec<PathBuf>,
    /// The base's settings file and the working tree's.
    settings_entries: [Option<String>; 2],
    base_ledger: Vec<u8>,
    ledger_cure: String,
}

impl<'r> Project<'r> {
    pub fn open(repository: &'r Repository, base: Option<&str>) -> Result<Self> {
        process::catch_signals()?;
        let (base, trees) = (repository.base(base)?, Trees::new(repository)?);
        let (old, new) = (trees.files_of(&base)?, trees.snapshot()?);
        let settings_entries =
            [&old, &new].map(|files| files.get(Path::new(settings::FILE)).cloned());
        let settings = match &settings_entries {
            [Some(entry), _] => {
                Settings::parse(&trees.read(entry)?).context("the base's immune.toml")?
            }
            [None, Some(entry)] => Settings::parse(&trees.read(entry)?).context(settings::FILE)?,
            [None, None] => anyhow::bail!(
                "found no immune.toml at the top of the repository; run `immune-harness init`"
            ),
        };
        note(format_args!("comparing the working tree with {base:.12}"));
        match &settings_entries {
            [None, _] => note("the base has no immune.toml, so the working tree's is used"),
            [old, new] if old != new => note(
                "immune.toml has changed, and the base's is used: a change cannot set its own terms",
            ),
            _ => {}
        }

        let base_ledger =
            old.get(Path::new(ledger_file::PATH)).map(|it| trees.read(it)).transpose()?;
        let ledger_cure = match base_ledger {
            Some(_) => format!("git restore --source={base:.12} {}", ledger_file::PATH),
            None => format!("rm {}", ledger_file::PATH),
        };
        let links = find_links(repository, &settings, &old, &new)?;
        let [(old_code, old_exam), (new_code, new_exam)] =
            [old, new].map(|files| divide(files, &settings, &links));
        ensure!(
            !old_code.is_empty() || !new_code.is_empty(),
            "`code` in immune.toml matches no file"
        );

        let [removed, added] =
            [(&old_code, &new_code), (&new_code, &old_code)].map(|(files, others)| {
                files
                    .iter()
                    .filter(|(path, entry)| others.get(*path) != Some(entry))
                    .collect::<BTreeMap<_, _>>()
            });
        let mut changed: Vec<_> =
            removed.keys().chain(added.keys()).map(|it| it.display().to_string()).collect();
        changed.sort();
        changed.dedup();
        let lines_changed = trees.count_changed_lines(
            &trees.store(&listing(removed))?,
            &trees.store(&listing(added))?,
        )?;
        let (code, exam) =
            ([&old_code, &new_code].map(listing), [&old_exam, &new_exam].map(listing));
        let [code_digests, exam_digests] =
            [&code, &exam].map(|pair| pair.each_ref().map(|it| digest(it)));
        Ok(Self {
            terms: settings.terms(settings_entries[0].is_none()),
            change: Change {
                code: code_digests,
                exam: exam_digests,
                lines_changed,
                changed_code_files: changed,
            },
            settings,
            trees,
            code,
            exam,
            links,
            settings_entries,
            base_ledger: base_ledger.unwrap_or_default(),
            ledger_cure,
        })
    }

    pub fn ledgers<'l>(&'l self, current: &'l [u8]) -> Ledgers<'l> {
        Ledgers { base: &self.base_ledger, current, cure: &self.ledger_cure }
    }

    /// If the change edits the settings, gives the attacks that its own version retires.
    pub fn proposed_retirements(&self) -> Result<Option<BTreeMap<Text, Text>>> {
        match &self.settings_entries {
            [old, new] if old == new => Ok(None),
            [_, None] => Ok(Some(BTreeMap::new())),
            [_, Some(new)] => {
                Ok(Some(Settings::parse(&self.trees.read(new)?).context(settings::FILE)?.retired))
            }
        }
    }

    /// Fills the throwaway folder for this sitting.
    pub fn prepare(&self, sitting: Sitting) -> Result<()> {
        let ([old_code, new_code], [old_exam, new_exam]) = (&self.code, &self.exam);
        let code: &[u8] = match sitting.code {
            Code::Old => old_code,
            Code::New => new_code,
            Code::Removed => &[],
        };
        let exam: &[u8] = if sitting.exam == Exam::Old { old_exam } else { new_exam };
        self.trees.check_out(&self.trees.store(&[code, exam].concat())?, &self.links)
    }
}

/// Gives the code and the exam. The ledger and the linked folders are neither.
fn divide(mut files: Files, settings: &Settings, links: &[PathBuf]) -> (Files, Files) {
    for path in [ledger_file::PATH, ledger_file::DRAFT_PATH] {
        files.remove(Path::new(path));
    }
    files.retain(|path, entry| {
        !is_submodule(entry) && !links.iter().any(|link| path.starts_with(link))
    });
    files.into_iter().partition(|(path, _)| settings.is_code(path))
}

/// A linked folder is the working tree's in every run, so no change to it could be judged.
fn find_links(
    repository: &Repository,
    settings: &Settings,
    old: &Files,
    new: &Files,
) -> Result<Vec<PathBuf>> {
    let mut links = settings.link.clone();
    for link in &links {
        let shown = link.display();
        ensure!(
            repository.root.join(link).exists(),
            "`link` names {shown}, which does not exist; install the project's dependencies first"
        );
        ensure!(
            !old.keys().any(|path| path.starts_with(link)),
            "`link` names {shown}, which git tracks; it is for ignored folders"
        );
    }
    for (path, entry) in old.iter().filter(|it| is_submodule(it.1)) {
        ensure!(
            new.get(path) == Some(entry),
            "the submodule {} has changed, and only one version of it is at hand; judge the fix in its own repository",
            path.display()
        );
    }
    links.extend(new.iter().filter(|it| is_submodule(it.1)).map(|it| it.0.clone()));
    links.sort();
    links.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(links)
}
