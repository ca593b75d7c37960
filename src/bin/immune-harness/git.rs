//! The user's own `git`, asked about the repository.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

/// git sets these for its hooks. Passed on, they would aim a test's own git at the user's index.
pub const LOCATING_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];
const MAIN_BRANCHES: [&str; 4] = ["main", "master", "trunk", "develop"];

pub struct Repository {
    pub root: PathBuf,
    pub git_dir: PathBuf,
}

/// Starts a git command that runs no hook and starts no daemon.
pub fn git(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    for setting in ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false"] {
        command.args(["-c", setting]);
    }
    for variable in LOCATING_VARIABLES {
        command.env_remove(variable);
    }
    command.args(arguments).current_dir(folder);
    command
}

/// Gives a command's stdout. It must take all of `input` before it writes much.
pub fn output(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().context("could not start git")?;
    let written = child.stdin.take().map(|mut stdin| stdin.write_all(input)).transpose();
    let done = child.wait_with_output()?;
    ensure!(done.status.success(), "git: {}", String::from_utf8_lossy(&done.stderr).trim());
    written?;
    Ok(done.stdout)
}

pub fn line(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8(output(command, b"")?)?.trim_end_matches('\n').to_owned())
}

impl Repository {
    pub fn discover(folder: &Path) -> Result<Self> {
        let ask = |question| line(&mut git(folder, &["rev-parse", question])).map(PathBuf::from);
        let root = ask("--show-toplevel").context("expected to be inside a git repository")?;
        Ok(Self { root, git_dir: ask("--absolute-git-dir")? })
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
        line(&mut self.git(&["config", "user.name"])).ok()
    }

    pub fn has_ever_tracked(&self, path: &str) -> bool {
        line(&mut self.git(&["rev-list", "-1", "HEAD", "--", path])).is_ok_and(|it| !it.is_empty())
    }

    /// Gives the commit that `revision` names, or else the one where this branch left the main one.
    pub fn base(&self, revision: Option<&str>) -> Result<String> {
        let commit = |name: &str| {
            line(&mut self.git(&[
                "rev-parse",
                "--verify",
                "--end-of-options",
                &format!("{name}^{{commit}}"),
            ]))
        };
        if let Some(revision) = revision {
            return commit(revision).ok().with_context(|| {
                format!(
                    "--base {revision:?} names no commit here; a shallow clone may need to fetch it"
                )
            });
        }
        let head = commit("HEAD")
            .ok()
            .context("the repository has no commit yet; commit the old code first")?;
        let current = line(&mut self.git(&["symbolic-ref", "--quiet", "HEAD"])).unwrap_or_default();
        let refs = line(&mut self.git(&[
            "for-each-ref",
            "--format=%(refname)",
            "refs/heads",
            "refs/remotes/origin",
        ]))?;
        let is_main = |name: &&str| {
            let branch =
                name.strip_prefix("refs/heads/").or(name.strip_prefix("refs/remotes/origin/"));
            branch.is_some_and(|it| it == "HEAD" || MAIN_BRANCHES.contains(&it))
        };
        let mains: Vec<_> = refs.lines().filter(is_main).filter(|name| *name != current).collect();
        if mains.is_empty() {
            if is_main(&&*current) || refs == current && !current.is_empty() {
                return Ok(head);
            }
            bail!("found no main branch to compare with; give --base");
        }
        let branch_point = line(self.git(&["merge-base", "HEAD"]).args(mains));
        branch_point.ok().context(
            "this branch shares no history with the main one, as in a shallow clone; give --base",
        )
    }

    /// Lists the working tree's files, tracked or not, but none that is ignored.
    pub fn working_files(&self) -> Result<Vec<String>> {
        let listing = output(
            &mut self.git(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]),
            b"",
        )?;
        let mut files: Vec<_> =
            String::from_utf8_lossy(&listing).split_terminator('\0').map(str::to_owned).collect();
        files.sort();
        Ok(files)
    }
}
