//! Lays a patch file, a branch or a commit over the base, without touching the working tree.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use immune_forge::change::Commit;

use super::{Ask, Store, records};
use crate::system::home::remove;

pub struct Applied {
    pub tree: String,
    /// Whether a plain `git apply` takes the patch as it is.
    pub is_plain: bool,
}

impl Store {
    /// Gives what `git apply` needs to turn one tree into the other.
    pub fn binary_patch(&self, from: &str, to: &str) -> Result<Vec<u8>> {
        self.git(&["diff-tree", "-r", "-p", "--binary", "--full-index", "--no-textconv", from, to])
            .answer()
    }

    pub fn paths_between(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let listing = self.git(&["diff-tree", "-r", "-z", "--name-only", from, to]).answer()?;
        Ok(records(&listing).map(|path| String::from_utf8_lossy(path).into()).collect())
    }

    fn apply(&self, base: &Commit, patch: &[u8], options: &[&str]) -> Result<String> {
        remove(&self.scratch.folder.join("draft"))?;
        self.git(&["read-tree", base.id()]).answer()?;
        self.git(&["apply", "--cached", "--whitespace=nowarn"]).args(options).answer_to(patch)?;
        self.git(&["write-tree", "--missing-ok"]).text()
    }

    /// Gives the tree that merging the commit into the base would.
    pub fn merge(&self, base: &Commit, commit: &Commit) -> Result<String> {
        let fork = self
            .git(&["merge-base", base.id(), commit.id()])
            .text()
            .context("it shares no history with the base")?;
        match self.binary_patch(&fork, commit.id())? {
            patch if patch.is_empty() => Err(anyhow!("it changes nothing that the base lacks")),
            patch => self
                .apply(base, &patch, &["--3way"])
                .map_err(|_| anyhow!("it conflicts with the base")),
        }
    }

    /// A mail may hold its patch in an encoded form.
    fn patch_in_mail(&self, mail: &[u8]) -> Option<Vec<u8>> {
        let [message, patch] = ["message", "patch"].map(|name| self.scratch.folder.join(name));
        self.git(&["mailinfo"]).args([&message, &patch]).answer_to(mail).ok()?;
        fs::read(patch).ok()
    }

    /// Its paths may start at the top of the repository or at `folder`, under any few other folders.
    pub fn apply_file(&self, base: &Commit, file: &[u8], folder: &Path) -> Result<Applied> {
        let plainly = self.apply(base, file, &[]);
        let text = encoding_rs::UTF_8.decode(file).0;
        // A model puts a fence around its patch, and a pipeline trims the last line's end.
        let lines = text.trim_end_matches('\n').split('\n').filter(|line| !line.starts_with("```"));
        let mut text = String::from_iter(lines.flat_map(|line| [line, "\n"]));
        // A binary file's part ends with an empty line.
        let last_file = text.rsplit("\ndiff --git ").next().unwrap_or_default();
        text.extend(last_file.contains("\nGIT binary patch").then_some('\n'));
        let with_lf = text.replace("\r\n", "\n");
        let mut forms =
            Vec::from_iter([text, with_crlf(&with_lf), with_lf].map(String::into_bytes));
        forms.extend(self.patch_in_mail(file));
        forms.dedup();
        let mut folders = vec![String::new(), folder.display().to_string()];
        folders.dedup();
        // Counts that are too small would let git drop the end of a hunk, so the lines are counted first.
        let ways = [
            &["--recount"][..],
            &[],
            &["--recount", "--unidiff-zero"],
            &["--recount", "--unidiff-zero", "--ignore-whitespace"],
        ];
        for (way, form, folder) in ways.iter().flat_map(|way| {
            forms
                .iter()
                .flat_map(|form| folders.iter().map(move |folder| (way, form, folder)))
                .collect::<Vec<_>>()
        }) {
            for strip in ["-p1", "-p0", "-p2", "-p3"] {
                if let Ok(tree) = self.apply(
                    base,
                    form,
                    &[way, &[strip, &format!("--directory={folder}")][..]].concat(),
                ) {
                    return Ok(Applied { is_plain: plainly.is_ok_and(|own| own == tree), tree });
                }
            }
            if let Some(tree) = plainly.as_ref().ok().filter(|_| way.is_empty()) {
                return Ok(Applied { tree: tree.clone(), is_plain: true });
            }
        }
        let error = forms
            .first()
            .and_then(|form| self.apply(base, form, &["--recount", "--unidiff-zero"]).err());
        Err(anyhow!(
            "it does not apply: {}",
            in_plain_words(&error.map(|error| error.to_string()).unwrap_or_default())
        ))
    }
}

/// Gives the patch as it would be for a file whose lines end in CRLF.
fn with_crlf(patch: &str) -> String {
    let is_content = |line: &str| {
        line.starts_with([' ', '+', '-']) && !line.starts_with("+++ ") && !line.starts_with("--- ")
    };
    patch.lines().flat_map(|line| [line, if is_content(line) { "\r\n" } else { "\n" }]).collect()
}

fn in_plain_words(error: &str) -> String {
    let cause =
        error.lines().find_map(|line| Some(line.split_once("error: ")?.1)).unwrap_or_default();
    let (first, rest) = cause.split_once(": ").unwrap_or((cause, ""));
    match (first, rest, rest.rsplit_once(':')) {
        ("patch failed", _, Some((file, line))) => {
            format!("the base's {file} does not have the lines that it expects near line {line}")
        }
        (file, "does not exist in index", _) => format!("the base has no file {file}"),
        (file, "already exists in index", _) => {
            format!("it adds {file}, which the base has already")
        }
        _ if cause.is_empty() || cause.starts_with("No valid patches") => {
            "it holds no unified diff, whose hunks start with a line such as @@ -2,5 +2,6 @@"
                .to_owned()
        }
        _ => cause.to_owned(),
    }
}
