//! A report before it has a format. It holds plain text only, so a renderer can escape all of it.

use crate::cif::Verdict;

pub(crate) struct Page {
    pub title: String,
    /// This stands in the banner, and says how far the page can be trusted.
    pub caution: &'static str,
    pub tone: Tone,
    /// What a reviewer must see. It takes at most 18 lines of Markdown.
    pub lead: Vec<Block>,
    /// What Markdown folds away.
    pub rest: Vec<Block>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Good,
    Bad,
    Unsure,
    /// A hash.
    Code,
    /// A date, which is not wrapped.
    Day,
}

/// Every heading, paragraph, item, label and row starts with our own words, never a user's.
pub(crate) enum Block {
    Heading(String),
    Paragraph(String),
    List(Vec<String>),
    Facts(Vec<(&'static str, Cell)>),
    Table {
        columns: Vec<&'static str>,
        rows: Vec<Vec<Cell>>,
    },
    /// Each row opens to its blocks in HTML. The other formats show only the rows.
    Timeline(Vec<(Vec<Cell>, Vec<Block>)>),
    /// Only HTML shows it.
    Plot(Series),
}

pub(crate) struct Series {
    /// Each has when it was measured, the share from 0 to 1, and that share in words.
    pub points: Vec<(String, f64, String)>,
}

#[derive(Default)]
pub(crate) struct Cell {
    pub text: String,
    pub tone: Tone,
}

pub(crate) const TIMELINE_COLUMNS: [&str; 4] = ["index", "verdict", "grade", "about"];

impl Tone {
    pub fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Promoted => Self::Good,
            Verdict::Rejected => Self::Bad,
            Verdict::Inconclusive => Self::Unsure,
        }
    }

    pub fn cell(self, text: impl ToString) -> Cell {
        Cell { text: text.to_string(), tone: self }
    }
}

/// A cell sets a name apart by itself, so the name needs no quotation marks there.
pub(super) fn shortened(name: &str) -> String {
    crate::refusal::clip(name, 80).into_owned()
}
