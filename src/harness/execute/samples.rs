//! Gathers a corpus's samples: its files, or the rows of its tables.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use immune_forge::change::{Fingerprint, Observed, Outcome, VariantKind, digest, fitted};
use immune_forge::{Digest, Text};
use walkdir::WalkDir;

use super::table::{self, Columns};
use crate::settings::Corpus;

const MAX_SAMPLES: usize = 200_000;
const MAX_SAMPLE_BYTES: u64 = 1 << 30;
const SHOWN_CHARS: usize = 80;

pub type Samples = BTreeMap<Fingerprint, Sample>;

pub struct Sample {
    pub name: String,
    category: Option<Text>,
    pub content: Content,
}

pub enum Content {
    File(PathBuf),
    /// A row or a variant, with the ending that its file is to have.
    Made(Vec<u8>, String),
}

fn start_of(text: &str) -> String {
    let mut shown: String = text
        .chars()
        .take(SHOWN_CHARS)
        .map(|character| if character.is_whitespace() { ' ' } else { character })
        .collect();
    shown.extend(text.chars().nth(SHOWN_CHARS).map(|_| '…'));
    shown
}

/// `readable` holds the folders that a sample may really lie in. The harness itself is not
/// confined, so a link among the samples must not lead it anywhere else.
pub fn gather(corpus: &Corpus, top: &Path, readable: &[PathBuf]) -> Result<Samples> {
    let plain_start = corpus.pattern.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
    let folder = top.join(plain_start.rsplit_once('/').map_or("", |(folder, _)| folder));
    let mut samples = Samples::new();
    for entry in WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git")
        .flatten()
    {
        let name = entry.path().strip_prefix(top)?.to_string_lossy().into_owned();
        if !corpus.matches(&name) || !entry.path().is_file() {
            continue;
        }
        let read = || {
            let real = entry.path().canonicalize()?;
            ensure!(
                readable.iter().any(|folder| real.starts_with(folder)),
                "it is a link that leads out of the project"
            );
            ensure!(real.metadata()?.len() <= MAX_SAMPLE_BYTES, "it is larger than 1 GiB");
            samples_in(corpus, &name, entry.path())
        };
        // A held-out file's name and its columns' names could give its cases away.
        let hidden = |_| {
            anyhow!(
                "a held-out file that `each` matches could not be read; its owner can try it in an ordinary suite"
            )
        };
        samples.extend(if corpus.is_held_out {
            read().map_err(hidden)?
        } else {
            read().context(name.clone())?
        });
        ensure!(
            samples.len() <= MAX_SAMPLES,
            "a suite may have {MAX_SAMPLES} samples, and this has more; divide it"
        );
    }
    Ok(samples)
}

fn samples_in(corpus: &Corpus, name: &str, path: &Path) -> Result<Vec<(Fingerprint, Sample)>> {
    let bytes = fs::read(path)?;
    let Some(column) = &corpus.column else {
        let sample = Sample {
            name: name.to_owned(),
            category: None,
            content: Content::File(path.to_owned()),
        };
        return Ok(vec![(Fingerprint::of(&("exit code", name, digest(&bytes))), sample)]);
    };
    let rows = table::rows(&bytes, Columns { text: column, category: corpus.category.as_deref() })?;
    let samples = rows.into_iter().map(|row| {
        let category = row
            .category
            .as_deref()
            .map(str::trim)
            .filter(|category| !category.is_empty())
            .map(|category| fitted(&category.to_lowercase()));
        let (fingerprint, name) = (
            Fingerprint::of(&("row", &row.text)),
            format!("{name}: {}", start_of(row.text.trim())),
        );
        (
            fingerprint,
            Sample { name, category, content: Content::Made(row.text.into(), ".txt".into()) },
        )
    });
    Ok(samples.collect())
}

impl Sample {
    fn ending(&self) -> String {
        match &self.content {
            Content::File(path) => {
                path.extension().map(|ending| format!(".{}", ending.display())).unwrap_or_default()
            }
            Content::Made(_, ending) => ending.clone(),
        }
    }

    /// Writes it under a name that says nothing of it, and gives its path.
    pub fn write_as(&self, stem: &str, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(stem.to_owned() + &self.ending());
        match &self.content {
            Content::File(original) => drop(fs::copy(original, &path)?),
            Content::Made(bytes, _) => fs::write(&path, bytes)?,
        }
        Ok(path)
    }

    /// Each is named by its own text, which is how it is shown.
    pub fn variants(
        &self,
        fingerprint: Fingerprint,
        seed: Digest,
    ) -> Result<Vec<(Fingerprint, Self)>> {
        let original = match &self.content {
            Content::File(path) => &fs::read(path)?,
            Content::Made(bytes, _) => bytes,
        };
        let variants = VariantKind::EACH.iter().filter_map(|kind| {
            let bytes = kind.apply(original, seed)?;
            let name = start_of(String::from_utf8_lossy(&bytes).trim_end_matches('\n'));
            Some((
                kind.of(fingerprint),
                Self { name, category: None, content: Content::Made(bytes, self.ending()) },
            ))
        });
        Ok(variants.collect())
    }

    pub fn observed(
        &self,
        fingerprint: Fingerprint,
        outcome: Outcome,
        message: String,
    ) -> Observed {
        let message = if outcome == Outcome::Passed { String::new() } else { message };
        Observed {
            category: self.category.clone(),
            message,
            ..Observed::new(&self.name, fingerprint, outcome)
        }
    }
}
