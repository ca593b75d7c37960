//! Gathers a corpus's samples: its files, or the rows of its tables.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use immune_forge::change::{Fingerprint, Observed, Outcome, VariantKind, digest, fitted};
use immune_forge::{Digest, Text};
use walkdir::WalkDir;

use super::table::Table;
use crate::settings::Corpus;

const MAX_SAMPLES: usize = 200_000;
const MAX_SAMPLE_BYTES: u64 = 1 << 30;
const SHOWN_CHARS: usize = 80;

pub type Samples = BTreeMap<Fingerprint, Sample>;

pub struct Sample {
    pub name: String,
    category: Option<Text>,
    pub content: Content,
    aliases: Vec<Fingerprint>,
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
    let Some(column) = &corpus.column else { return Ok(vec![of_file(corpus, name, path, &bytes)]) };
    let table = Table::read(&bytes, Some(column))?;
    let others = [
        corpus.category.as_ref(),
        corpus.id.as_ref(),
        corpus.labels.as_ref().map(|labels| &labels.column),
    ];
    let [categories, ids, labels] =
        others.map(|column| column.map(|column| table.column(column)).transpose());
    let mut others = [categories?, ids?, labels?];
    let (mut samples, mut meanings) = (Vec::new(), HashMap::new());
    for (text, (line, _)) in table.column(column)?.zip(&table.rows) {
        let [category, id, label] =
            others.each_mut().map(|values| values.as_mut()?.next().map(str::trim));
        if text.trim().is_empty() {
            continue;
        }
        ensure!(id != Some(""), "line {line} has no id");
        if let Some((labels, label)) = corpus.labels.as_ref().zip(label) {
            let must = labels.meaning_of(label).with_context(|| format!("line {line}"))?;
            let (first, its_line) = *meanings.entry(text).or_insert((must, line));
            ensure!(
                first == must,
                "lines {its_line} and {line} have the same text, and opposite labels"
            );
            if Some(must) != corpus.must {
                continue;
            }
        }
        let sample = Sample {
            name: format!("{name}: {}", start_of(id.unwrap_or(text.trim()))),
            category: category
                .filter(|category| !category.is_empty())
                .map(|category| fitted(&category.to_lowercase())),
            content: Content::Made(text.into(), ".txt".into()),
            aliases: Vec::new(),
        };
        samples.push((Fingerprint::of(&("row", text)), sample));
    }
    Ok(samples)
}

/// A scanner never sees a sample's name, so there the sample is known by its content, as a row is.
/// Only an ending that may steer the scanner counts too.
fn of_file(corpus: &Corpus, name: &str, path: &Path, bytes: &[u8]) -> (Fingerprint, Sample) {
    let by_name = Fingerprint::of(&("exit code", name, digest(bytes)));
    let as_row = str::from_utf8(bytes)
        .map(|text| Fingerprint::of(&("row", text.strip_suffix('\n').unwrap_or(text))));
    let ending =
        path.extension().map(|ending| ending.to_string_lossy()).filter(|ending| ending != "txt");
    let own = match (as_row, ending) {
        _ if corpus.must.is_none() => by_name,
        (Ok(as_row), None) => as_row,
        (_, ending) => Fingerprint::of(&("sample", ending, digest(bytes))),
    };
    let aliases = as_row.into_iter().chain([by_name]).filter(|alias| *alias != own).collect();
    (
        own,
        Sample {
            name: name.to_owned(),
            category: None,
            content: Content::File(path.to_owned()),
            aliases,
        },
    )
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

    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        Ok(match &self.content {
            Content::File(path) => fs::read(path)?.into(),
            Content::Made(bytes, _) => bytes.into(),
        })
    }

    /// Each is named by its own text, which is how it is shown, unless that `is_private`.
    pub fn variants(
        &self,
        fingerprint: Fingerprint,
        seed: Digest,
        is_private: bool,
    ) -> Result<Vec<(Fingerprint, Self)>> {
        let original = &self.bytes()?;
        let variants = VariantKind::EACH.iter().filter_map(|kind| {
            let bytes = kind.apply(original, seed)?;
            let name = if is_private {
                format!("a variant of {}", self.name)
            } else {
                start_of(String::from_utf8_lossy(&bytes).trim_end_matches('\n'))
            };
            Some((
                kind.of(fingerprint),
                Self {
                    name,
                    category: None,
                    content: Content::Made(bytes, self.ending()),
                    aliases: Vec::new(),
                },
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
            aliases: self.aliases.clone(),
            message,
            ..Observed::new(&self.name, fingerprint, outcome)
        }
    }
}
