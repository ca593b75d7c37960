//! Finds the parts of a message that cannot be parsed, so that its error can still be addressed.
//! Nothing that is found here is run without being parsed.

use std::ops::Range;

/// The longest key or id that is kept.
const MAX_TEXT_BYTES: usize = 4096;

#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    /// Takes the next byte, and says whether it opens, divides or closes the outermost container.
    fn is_separator(&mut self, byte: u8) -> bool {
        if self.in_string {
            self.in_string = self.is_escaped || byte != b'"';
            self.is_escaped = !self.is_escaped && byte == b'\\';
            return false;
        }
        let before = self.depth;
        match byte {
            b'"' => self.in_string = true,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = before.saturating_sub(1),
            b',' | b':' => return before == 1,
            _ => {}
        }
        before + self.depth == 1
    }
}

/// Looks for the first member with one name in an object that arrives in pieces.
pub(super) struct Finder {
    quoted_key: String,
    nesting: Nesting,
    offset: usize,
    /// What has passed since the last separator, if that is short.
    text: Vec<u8>,
    start: Option<usize>,
    span: Option<Range<usize>>,
}

impl Finder {
    pub fn new(key: &str) -> Self {
        let (quoted_key, nesting) = (format!("\"{key}\""), Nesting::default());
        Self { quoted_key, nesting, offset: 0, text: Vec::new(), start: None, span: None }
    }

    pub fn of(key: &str, object: &[u8]) -> Self {
        let mut finder = Self::new(key);
        finder.feed(object);
        finder
    }

    pub fn feed(&mut self, piece: &[u8]) {
        for byte in piece {
            if self.span.is_some() {
                return;
            }
            self.offset += 1;
            if !self.nesting.is_separator(*byte) {
                let is_padding = self.text.is_empty() && byte.is_ascii_whitespace();
                if !is_padding && self.text.len() <= MAX_TEXT_BYTES {
                    self.text.push(*byte);
                }
            } else if let Some(start) = self.start {
                self.span = Some(start..self.offset - 1);
            } else {
                let is_key = *byte == b':' && self.text.trim_ascii() == self.quoted_key.as_bytes();
                self.start = is_key.then_some(self.offset);
                self.text.clear();
            }
        }
    }

    /// Where the member's value lies.
    pub fn span(&self) -> Option<Range<usize>> {
        self.span.clone()
    }

    /// The member's value, if it is short.
    pub fn text(&self) -> Option<&str> {
        self.span.as_ref().filter(|_| self.text.len() <= MAX_TEXT_BYTES)?;
        str::from_utf8(self.text.trim_ascii()).ok()
    }
}

/// The items of a well-formed array. An empty array has one, which is blank.
pub(super) fn items(array: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut nesting = Nesting::default();
    let inside = array.trim_ascii().strip_suffix(b"]").unwrap_or_default();
    inside.split(move |byte| nesting.is_separator(*byte)).skip(1)
}
