//! Choosing one provider and one prompt from a report that holds several.

use std::collections::BTreeSet;

use crate::refusal::{Code, Refusal, clip};

const MAX_LABELS: usize = 50;
const MAX_LABEL_CHARS: usize = 500;

/// The providers, or the prompts, that a file holds. A run is about one of each.
pub(super) struct Choice<'r> {
    pub flag: &'static str,
    pub wanted: Option<&'r str>,
    found_wanted: bool,
    labels: BTreeSet<String>,
}

impl<'r> Choice<'r> {
    pub fn new(flag: &'static str, wanted: Option<&'r str>) -> Self {
        Self { flag, wanted, found_wanted: false, labels: BTreeSet::new() }
    }

    pub fn admits(&mut self, label: &str) -> bool {
        // Two whole labels prove that there is a choice. The rest are kept only to be listed.
        let kept = if self.labels.len() < 2 { label.into() } else { clip(label, MAX_LABEL_CHARS) };
        if self.labels.len() < MAX_LABELS && !self.labels.contains(label) {
            self.labels.insert(kept.into_owned());
        }
        let admitted = self.wanted.is_none_or(|wanted| wanted == label);
        self.found_wanted |= admitted;
        admitted
    }

    pub fn check(&self) -> Result<(), Refusal> {
        let Self { flag, .. } = self;
        let problem = match self.wanted {
            None if self.labels.len() > 1 => format!("the report has several {flag}s"),
            Some(wanted) if !self.found_wanted => format!("the report has no {flag} {wanted:?}"),
            _ => return Ok(()),
        };
        let labels: Vec<_> =
            self.labels.iter().map(|label| format!("{:?}", clip(label, MAX_LABEL_CHARS))).collect();
        Err(Refusal::new(
            Code::AmbiguousReport,
            format!("{problem}; give --{flag} with one of [{}]", labels.join(", ")),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_labels_are_told_apart_and_the_list_stays_small() {
        let mut choice = Choice::new("prompt", None);
        for label in 0..2 * MAX_LABELS {
            choice.admits(&format!("{:MAX_LABEL_CHARS$}{label}", label / 3));
            assert_eq!(choice.check().is_err(), label > 0);
        }
        assert_eq!(choice.labels.iter().filter(|label| !label.ends_with('…')).count(), 2);
        for label in 0..MAX_LABELS {
            choice.admits(&label.to_string());
        }
        assert_eq!(choice.labels.len(), MAX_LABELS);
    }
}
