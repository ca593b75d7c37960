//! A report before it has a format. It holds plain text only, so a renderer can escape all of it.

pub(crate) struct Page {
    pub(super) title: String,
    pub(super) tone: Tone,
    pub(super) blocks: Vec<Block>,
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
    Subheading(String),
    Paragraph(String),
    List(Vec<String>),
    Facts(Vec<(&'static str, Cell)>),
    Table { columns: Vec<&'static str>, rows: Vec<Vec<Cell>> },
}

#[derive(Default)]
pub(super) struct Cell {
    pub text: String,
    pub tone: Tone,
}

impl Tone {
    pub fn cell(self, text: impl ToString) -> Cell {
        Cell { text: text.to_string(), tone: self }
    }
}
