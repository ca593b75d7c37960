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
        let error = match self.apply(base, file, &[]) {
            Ok(tree) => return Ok(Applied { tree, is_plain: true }),
            Err(error) => error.to_string(),
        };
        let text = encoding_rs::UTF_8.decode(file).0.trim_end_matches('\n').to_owned() + "\n";
        let forms = [text.clone().into_bytes(), text.replace("\r\n", "\n").into_bytes()];
        let mut forms = Vec::from_iter(forms.into_iter().chain(self.patch_in_mail(file)));
        forms.dedup();
        let mut folders = vec![String::new(), folder.display().to_string()];
        folders.dedup();
        for (form, folder) in
            forms.iter().flat_map(|form| folders.iter().map(move |folder| (form, folder)))
        {
            for strip in ["-p1", "-p0", "-p2", "-p3"] {
                if let Ok(tree) = self.apply(base, form, &[strip, &format!("--directory={folder}")])
                {
                    return Ok(Applied { tree, is_plain: false });
                }
            }
        }
        let cause = error.lines().find_map(|line| Some(line.split_once("error: ")?.1));
        let cause = cause.filter(|cause| !cause.starts_with("No valid patches"));
        Err(anyhow!("it does not apply: {}", cause.unwrap_or("git finds no patch in it")))
    }
}
