//! Reports on a decision or a ledger, as text, Markdown or HTML.

mod assurance;
mod cases;
mod decision;
mod html;
mod ledger;
mod markdown;
mod page;
mod plot;
mod summary;
mod text;

pub(crate) use markdown::escape as escape_markdown;
pub(crate) use page::{Block, Page, Series, Tone};
pub(crate) use summary::LedgerSummary;

use crate::cif::{Entry, Problem, Problems};
use crate::judge::VerifiedEvidence;
use crate::ledger::{Audit, History, Step};
use crate::named_enum::named_enum;

named_enum! {
    pub(crate) enum Format {
        Text = "text",
        Markdown = "markdown",
        Html = "html",
    }
}

pub(crate) enum Report {
    Broken(Problems),
    Sound(Box<Sound>),
}

pub(crate) struct Sound {
    summary: LedgerSummary,
    history: History,
    /// The head was compared with one that is kept elsewhere.
    is_anchored: bool,
}

impl Report {
    pub fn new(summary: LedgerSummary, audit: Audit, is_anchored: bool) -> Self {
        if !audit.problems.is_empty() {
            return Self::Broken(audit.problems);
        }
        Self::Sound(Box::new(Sound { summary, history: audit.history, is_anchored }))
    }

    pub fn of_decision(decision: &VerifiedEvidence, entry: Option<&Entry>) -> Self {
        let (mut summary, history) = (LedgerSummary::default(), History::default());
        summary.add(&Step { evidence: Some(decision), entry, history: &history });
        Self::Sound(Box::new(Sound { summary, history, is_anchored: false }))
    }

    /// The decision of the last lineage entry, if its evidence is here.
    pub fn latest(&self) -> Option<(&VerifiedEvidence, &Entry)> {
        let Self::Sound(sound) = self else { return None };
        let latest = sound.summary.recent.back()?;
        latest.decision.as_ref().zip(latest.entry.as_ref())
    }

    pub fn render(&self, format: Format) -> String {
        let page = match self {
            Self::Broken(problems) => broken(problems.as_slice()),
            Self::Sound(sound) => sound.page(format),
        };
        page.render(format)
    }
}

impl Page {
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => text::text(self),
            Format::Markdown => markdown::markdown(self),
            Format::Html => html::html(self),
        }
    }
}

impl Sound {
    fn page(&self, format: Format) -> Page {
        let (latest, total) = (self.summary.latest(), self.summary.counts.total());
        let verdict = latest
            .and_then(|shown| shown.decision.as_ref())
            .map(|decision| decision.evidence().verdict);
        let is_ledger = total > 1 || verdict.is_none();
        let title = match verdict {
            Some(verdict) if is_ledger => {
                format!("Ledger of {total} decisions; the latest is {verdict}")
            }
            Some(verdict) => format!("Decision: {verdict}"),
            None => format!("Lineage of {total} entries"),
        };
        let head = match (self.is_anchored, total) {
            (true, _) => "The head is the one that was expected.",
            (false, 0) => {
                "No lineage, so head not checked: nothing shows that this evidence is the latest."
            }
            (false, _) => {
                "Consistent, but head not checked: it may have been rewritten or cut short."
            }
        };
        let (mut lead, mut rest) = (Vec::new(), Vec::new());
        if is_ledger && format == Format::Html {
            lead.extend(latest.into_iter().flat_map(decision::headline));
            rest = ledger::describe(&self.summary, &self.history);
        } else if let Some(latest) = latest {
            (lead, rest) = (decision::lead(latest), decision::details(latest));
        }
        if is_ledger {
            lead.push(ledger::totals(&self.summary));
            if format != Format::Html {
                rest.extend(ledger::describe(&self.summary, &self.history));
            }
        }
        rest.extend(assurance::describe(&self.summary, self.is_anchored));
        Page { title, caution: head, tone: verdict.map_or(Tone::Plain, Tone::of), lead, rest }
    }
}

/// Shows no verdict, because one that does not verify must not be mistaken for one that does.
fn broken(problems: &[Problem]) -> Page {
    Page {
        title: "NOT INTACT".into(),
        caution: "This input does not verify, so none of its claims is shown. Do not rely on it.",
        tone: Tone::Bad,
        lead: vec![Block::List(problems.iter().map(Problem::to_string).collect())],
        rest: Vec::new(),
    }
}
