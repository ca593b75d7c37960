//! Output of any length, kept in bounded room.

use std::collections::VecDeque;
use std::io;

const BYTES_AT_EACH_END: usize = 256 << 10;

/// The start shows the first error, and the end shows how it ended.
#[derive(Clone, Default)]
pub struct Log {
    start: Vec<u8>,
    end: VecDeque<u8>,
    dropped: usize,
    /// A text that must not be lost in the middle, and how often it has come.
    watched: Option<(String, usize)>,
    /// The last bytes, in which that text may have begun.
    recent: Vec<u8>,
}

impl Log {
    pub fn watching(text: Option<&str>) -> Self {
        Self { watched: text.map(|text| (text.to_owned(), 0)), ..Self::default() }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        if let Some((text, mentions)) = &mut self.watched {
            self.recent.extend(bytes);
            *mentions += memchr::memmem::find_iter(&self.recent, text).count();
            self.recent.drain(..self.recent.len().saturating_sub(text.len().saturating_sub(1)));
        }
        let (first, rest) = bytes.split_at(bytes.len().min(BYTES_AT_EACH_END - self.start.len()));
        self.start.extend(first);
        let (passed_over, last) = rest.split_at(rest.len().saturating_sub(BYTES_AT_EACH_END));
        let excess = (self.end.len() + last.len()).saturating_sub(BYTES_AT_EACH_END);
        self.end.drain(..excess);
        self.end.extend(last);
        self.dropped += passed_over.len() + excess;
    }

    pub fn text(&self) -> String {
        let end = Vec::from_iter(self.end.iter().copied());
        let is_lost = |(text, mentions): &&(String, usize)| {
            [&self.start, &end]
                .iter()
                .map(|part| memchr::memmem::find_iter(part, text).count())
                .sum::<usize>()
                < *mentions
        };
        let gap = match (self.dropped, self.watched.as_ref().filter(is_lost)) {
            (0, _) => String::new(),
            (dropped, Some((text, _))) => {
                format!("\n[{dropped} bytes are left out, with this among them]\n{text}\n")
            }
            (dropped, None) => format!("\n[{dropped} bytes are left out]\n"),
        };
        String::from_utf8_lossy(&[&self.start, gap.as_bytes(), &end].concat()).into()
    }
}

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watched_text_outlives_the_middle_of_a_flood() {
        let (mut log, flood) = (Log::watching(Some("ESCAPED")), [b'y'; 2 * BYTES_AT_EACH_END]);
        [&flood[..], b"ESC", b"APED", &flood].into_iter().for_each(|piece| log.add(piece));
        assert!(log.text().contains("ESCAPED"));
    }

    #[test]
    fn both_ends_of_a_flood_are_kept() {
        let mut log = Log::default();
        for piece in [b"first".as_slice(), &[b'y'; 3 * BYTES_AT_EACH_END], b"last"] {
            log.add(piece);
        }
        let text = log.text();
        assert!(text.starts_with("first") && text.ends_with("last"));
        assert!(text.contains(&format!("[{} bytes", BYTES_AT_EACH_END + "firstlast".len())));
    }
}
