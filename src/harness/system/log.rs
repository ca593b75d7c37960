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
}

impl Log {
    pub fn add(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(BYTES_AT_EACH_END - self.start.len()));
        self.start.extend(first);
        let (passed_over, last) = rest.split_at(rest.len().saturating_sub(BYTES_AT_EACH_END));
        let excess = (self.end.len() + last.len()).saturating_sub(BYTES_AT_EACH_END);
        self.end.drain(..excess);
        self.end.extend(last);
        self.dropped += passed_over.len() + excess;
    }

    pub fn text(&self) -> String {
        let gap = match self.dropped {
            0 => String::new(),
            dropped => format!("\n[{dropped} bytes are left out]\n"),
        };
        let (earlier, later) = self.end.as_slices();
        String::from_utf8_lossy(&[&self.start, gap.as_bytes(), earlier, later].concat()).into()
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
