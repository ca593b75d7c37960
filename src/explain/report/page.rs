//! A report before it has a format. It holds plain text only, so a renderer can escape all of it.

use crate::cif::Verdict;

pub(super) struct Page {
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
pub(super) enum Tone {
    #[default]
    Plain,
    Good,
    Bad,
    Unsure,
    /// A hash.
    Code,
}

/// Every heading, paragraph, item, label and row starts with our own words, never a user's.
pub(super) enum Block {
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
}

#[derive(Default)]
pub(super) struct Cell {
    pub text: String,
    pub tone: Tone,
}

pub(super) const TIMELINE_COLUMNS: [&str; 4] = ["index", "verdict", "grade", "about"];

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
