//! Versions of the repository as lists of files.
//!
//! git is given an object store of its own that borrows the user's, so nothing of theirs is written.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};
use immune_forge::change::Commit;
use walkdir::WalkDir;

use super::repository::{Ask, Repository, described_path, records};
use crate::system::home::{Lease, remove};

const SUBMODULE_MODE: &str = "160000";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub mode: String,
    pub id: String,
}

/// A submodule's files stand here like any others, if its commit is at hand.
pub type Files = BTreeMap<PathBuf, Entry>;

pub struct Store {
    pub repository: Repository,
    /// The object folders that are borrowed from: the repository's, and its submodules'.
    pub borrowed: Vec<PathBuf>,
    pub submodules: Vec<PathBuf>,
    reader: Mutex<Option<(Child, BufReader<ChildStdout>)>>,
    pub(super) scratch: Lease,
}

impl Entry {
    /// It has no content yet.
    pub fn plain_file() -> Self {
        Self { mode: "100644".into(), id: String::new() }
    }

    pub fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE
    }
}

/// Writes files as `git update-index -z --index-info` reads them.
pub fn listing<'f>(files: impl IntoIterator<Item = (&'f Path, &'f Entry)>) -> Vec<u8> {
    let mut listing = Vec::new();
    for (path, Entry { mode, id }) in files {
        listing.extend(
            [mode.as_bytes(), b" ", id.as_bytes(), b"\t", path.as_os_str().as_bytes(), b"\0"]
                .concat(),
        );
    }
    listing
}

impl Store {
    pub fn new(repository: Repository, scratch: Lease) -> Result<Self> {
        let (own, modules) =
            (repository.common_dir.join("objects"), repository.git_dir.join("modules"));
        let mut store = Self {
            repository,
            borrowed: Vec::new(),
            submodules: Vec::new(),
            reader: Mutex::default(),
            scratch,
        };
        fs::create_dir_all(store.objects().join("info"))?;
        store.borrow(own)?;
        // A submodule that the change removes has its objects only here.
        let mut folders = WalkDir::new(modules).into_iter();
        while let Some(Ok(folder)) = folders.next() {
            if folder.file_name() == "objects" && folder.path().join("pack").is_dir() {
                folders.skip_current_dir();
                store.borrow(folder.into_path())?;
            }
        }
        Ok(store)
    }

    pub fn objects(&self) -> PathBuf {
        self.scratch.folder.join("objects")
    }

    pub(super) fn borrow(&mut self, objects: PathBuf) -> Result<()> {
        self.borrowed.push(objects);
        let lines: Vec<_> =
            self.borrowed.iter().map(|folder| folder.as_os_str().as_bytes()).collect();
        Ok(fs::write(self.objects().join("info/alternates"), lines.join(&b'\n'))?)
    }

    /// Starts a git command on this repository or one inside it, which writes only to `index`.
    pub(super) fn git_in(
        &self,
        repository: &Repository,
        index: &Path,
        arguments: &[&str],
    ) -> Command {
        let mut command = repository.git(&[
            "-c",
            "core.sparseCheckout=false",
            "-c",
            "index.sparse=false",
            "-c",
            "core.safecrlf=false",
        ]);
        command
            .args(arguments)
            .env("GIT_INDEX_FILE", index)
            .env("GIT_OBJECT_DIRECTORY", self.objects());
        command
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Command {
        self.git_in(&self.repository, &self.scratch.folder.join("draft"), arguments)
    }

    /// Starts a git command on a copy of the project. Its lines end as they are committed.
    pub fn git_on_copy(&self, copy: &Path, index: &Path, arguments: &[&str]) -> Command {
        let settings = [
            "core.autocrlf=false",
            "core.eol=lf",
            "core.fileMode=true",
            "checkout.workers=0",
            "submodule.recurse=false",
        ];
        let mut command =
            self.git_in(&self.repository, index, &settings.map(|setting| ["-c", setting]).concat());
        command
            .args(arguments)
            .current_dir(copy)
            .env("GIT_DIR", &self.repository.git_dir)
            .env("GIT_WORK_TREE", copy);
        command
    }

    pub fn files_of(&self, commit: &Commit) -> Result<Files> {
        self.files_in(commit.id())
    }

    pub fn files_in(&self, tree: &str) -> Result<Files> {
        self.files_under(Path::new(""), tree)
    }

    pub(super) fn files_under(&self, folder: &Path, tree: &str) -> Result<Files> {
        let mut files = Files::new();
        for (path, entry) in self.entries(folder, tree)? {
            match entry.is_submodule() {
                true => files.append(&mut self.submodule(path, entry)?),
                false => files.extend([(path, entry)]),
            }
        }
        Ok(files)
    }

    pub(super) fn entries(&self, folder: &Path, tree: &str) -> Result<Vec<(PathBuf, Entry)>> {
        let listing = self.git(&["ls-tree", "-r", "-z", "--full-tree", tree]).answer()?;
        let entries = records(&listing).filter_map(described_path).filter_map(|(words, path)| {
            let [mode, _, id] = words.as_slice() else { return None };
            Some((folder.join(path), Entry { mode: (*mode).into(), id: (*id).into() }))
        });
        Ok(entries.collect())
    }

    /// One that was never checked out stays an empty folder, as it is for the user.
    pub(super) fn submodule(&self, path: PathBuf, entry: Entry) -> Result<Files> {
        if self.git(&["cat-file", "-e", &entry.id]).answer().is_ok() {
            return self.files_under(&path, &entry.id);
        }
        ensure!(
            !self.submodules.contains(&path),
            "the submodule {} lacks its commit {:.12}; fetch it there, as with `git fetch --unshallow`",
            path.display(),
            entry.id
        );
        Ok([(path, entry)].into())
    }

    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        let mut reader = self.reader.lock().map_err(|_| anyhow!("git's reader has failed"))?;
        if reader.is_none() {
            let mut child = self
                .git(&["cat-file", "--batch"])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?;
            *reader = child.stdout.take().map(|stdout| (child, BufReader::new(stdout)));
        }
        let Some((Child { stdin: Some(questions), .. }, answers)) = &mut *reader else {
            return Err(anyhow!("could not start git"));
        };
        questions.write_all(format!("{}\n", entry.id).as_bytes())?;
        let mut heading = String::new();
        answers.read_line(&mut heading)?;
        let size: Option<usize> =
            heading.split_whitespace().nth(2).and_then(|size| size.parse().ok());
        let mut content =
            vec![0; size.with_context(|| format!("git lacks the object {}", entry.id))? + 1];
        answers.read_exact(&mut content)?;
        content.pop();
        Ok(content)
    }

    /// Gives the entry of a file that is like this one, but for its content.
    pub fn rewrite(&self, entry: &Entry, content: impl AsRef<[u8]>) -> Result<Entry> {
        let id = self
            .git(&["hash-object", "-w", "--no-filters", "--stdin"])
            .answer_to(content.as_ref())?;
        Ok(Entry { mode: entry.mode.clone(), id: String::from_utf8(id)?.trim().into() })
    }

    /// Makes a git tree of the files in a [`listing`], and gives its id.
    pub fn tree(&self, listing: &[u8]) -> Result<String> {
        remove(&self.scratch.folder.join("draft"))?;
        self.git(&["update-index", "-z", "--index-info"]).answer_to(listing)?;
        self.git(&["write-tree", "--missing-ok"]).text()
    }

    /// Makes a commit whose author, date and message do not say which version it holds.
    pub fn commit(&self, tree: &str, parent: Option<&Commit>) -> Result<String> {
        let mut command =
            self.git(&["commit-tree", "--no-gpg-sign", "-m", "The version under test", tree]);
        command.args(parent.iter().flat_map(|parent| ["-p", parent.id()]));
        for role in ["AUTHOR", "COMMITTER"] {
            let fields = [
                ("NAME", "immune-harness"),
                ("EMAIL", "harness@example.invalid"),
                ("DATE", "@2000000000 +0000"),
            ];
            command.envs(fields.map(|(field, value)| (format!("GIT_{role}_{field}"), value)));
        }
        command.text()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // Waiting closes its stdin, which ends it.
        if let Ok(Some((child, _))) = self.reader.get_mut() {
            let _ = child.wait();
        }
    }
}
