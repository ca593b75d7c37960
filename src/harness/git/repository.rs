//! How git is started, and the simple questions about a repository.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use immune_forge::change::Commit;

/// git sets these for its hooks. Passed on, they would aim a command at the user's index.
const LOCATING_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];
/// No hook or daemon is started, and no setting lets git overlook an edit.
const SETTINGS: [&str; 10] = [
    "core.checkStat=default",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "core.splitIndex=false",
    "core.trustctime=true",
    "core.untrackedCache=false",
    "core.useReplaceRefs=false",
    "log.showSignature=false",
];

pub struct Repository {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// What all worktrees share. It is `git_dir` unless this is a linked worktree.
    pub common_dir: PathBuf,
}

pub trait Ask {
    /// Gives the command's stdout. It must take all of `input` before it writes much.
    fn answer_to(&mut self, input: &[u8]) -> Result<Vec<u8>>;

    fn answer(&mut self) -> Result<Vec<u8>> {
        self.answer_to(b"")
    }

    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.answer()?).trim_end_matches('\n').to_owned())
    }
}

impl Ask for Command {
    fn answer_to(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        let piped = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().context("could not start git")?;
        let written = child.stdin.take().map(|mut stdin| stdin.write_all(input)).transpose();
        let done = child.wait_with_output()?;
        let complaint = String::from_utf8_lossy(&done.stderr);
        // After this error `git apply` drops the rest of the patch, and still exits with 0.
        let is_whole = !complaint.contains("corrupt binary patch");
        ensure!(done.status.success() && is_whole, "git: {}", complaint.trim());
        written?;
        Ok(done.stdout)
    }
}

fn git(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    for variable in LOCATING_VARIABLES {
        command.env_remove(variable);
    }
    command.args(arguments).current_dir(folder);
    command
}

/// Divides what git writes under `-z`.
pub fn records(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// Gives the words before a record's tab, and the path after it.
pub(super) fn described_path(record: &[u8]) -> Option<(Vec<&str>, &Path)> {
    let (words, path) = record.split_at(memchr::memchr(b'\t', record)?);
    Some((
        str::from_utf8(words).ok()?.split(' ').collect(),
        OsStr::from_bytes(path.get(1..)?).as_ref(),
    ))
}

impl Repository {
    pub fn discover(folder: &Path) -> Result<Self> {
        let questions = ["rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir"];
        let answer =
            git(folder, &questions).answer().context("expected to be inside a git repository")?;
        let mut paths = answer
            .split(|byte| *byte == b'\n')
            .map(|line| folder.join(OsStr::from_bytes(line)).canonicalize());
        let mut next = || anyhow::Ok(paths.next().context("git gave no path")??);
        Ok(Self { root: next()?, git_dir: next()?, common_dir: next()? })
    }

    pub fn git(&self, arguments: &[&str]) -> Command {
        git(&self.root, arguments)
    }

    /// The folder for logs and the lock. It is inside git's own, so it is no part of any change.
    pub fn own_folder(&self) -> Result<PathBuf> {
        let folder = self.git_dir.join("immune");
        fs::create_dir_all(&folder)
            .with_context(|| format!("could not create {}", folder.display()))?;
        Ok(folder)
    }

    pub fn user_name(&self) -> Option<String> {
        self.git(&["config", "user.name"]).text().ok()
    }

    pub fn commit(&self, revision: &str) -> Option<Commit> {
        let name = format!("{revision}^{{commit}}");
        Commit::new(&self.git(&["rev-parse", "--verify", "--end-of-options", &name]).text().ok()?)
    }

    pub fn is_ancestor(&self, commit: &Commit, of: &Commit) -> bool {
        self.git(&["merge-base", "--is-ancestor", commit.id(), of.id()]).answer().is_ok()
    }

    pub fn ignores(&self, path: &Path) -> bool {
        self.git(&["check-ignore", "--quiet", "--"]).arg(Path::new(".").join(path)).answer().is_ok()
    }

    pub fn tracks(&self, path: &Path) -> bool {
        self.git(&["ls-files", "--error-unmatch", "--"]).arg(path).answer().is_ok()
    }

    /// Lists the files under `folder` that git tracks or would, by their paths from there.
    pub fn working_files(folder: &Path) -> Result<Vec<String>> {
        Self::files(folder, &["--cached", "--others"])
    }

    /// Lists those that it ignores. A folder that is ignored as a whole stands for its files.
    pub fn ignored_files(folder: &Path) -> Result<Vec<String>> {
        Self::files(folder, &["--others", "--ignored", "--directory"])
    }

    fn files(folder: &Path, kinds: &[&str]) -> Result<Vec<String>> {
        let listing =
            git(folder, &["ls-files", "-z", "--exclude-standard"]).args(kinds).answer()?;
        let mut files: Vec<String> =
            records(&listing).map(|name| String::from_utf8_lossy(name).into()).collect();
        files.sort();
        Ok(files)
    }
}
