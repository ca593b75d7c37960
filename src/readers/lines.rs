//! The lines of a report, in bounded memory.

use std::io::{BufRead, BufReader, Read};

use crate::refusal::Refusal;

/// The rest of a longer line is passed over. Only a test's own output is so long.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// Calls `visit` for each line, without its ending or the escapes that colour it.
pub(super) fn for_each_line(
    text: impl Read,
    mut visit: impl FnMut(&str) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let (mut text, mut bytes) = (BufReader::with_capacity(64 << 10, text), Vec::new());
    let unreadable = |error| Refusal::unreadable(&error);
    for number in 1_u64.. {
        bytes.clear();
        if (&mut text).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).map_err(unreadable)? == 0
        {
            break;
        }
        if !bytes.ends_with(b"\n") {
            text.skip_until(b'\n').map_err(unreadable)?;
        }
        let line = without_colours(&String::from_utf8_lossy(&bytes));
        visit(line.trim_start_matches('\u{feff}').trim_end())
            .map_err(|refusal| refusal.adding(format_args!("(line {number})")))?;
    }
    Ok(())
}

/// Drops `ESC [ … m`, and the `ESC ( B` that some terminals' reset starts with.
pub fn without_colours(line: &str) -> String {
    let mut pieces = line.split('\u{1b}');
    let start = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| {
        let after_codes = piece.strip_prefix('[').map(|codes| {
            codes.trim_start_matches(|character: char| {
                character.is_ascii_digit() || character == ';'
            })
        });
        after_codes
            .and_then(|rest| rest.strip_prefix('m'))
            .or(piece.strip_prefix("(B"))
            .unwrap_or(piece)
    });
    [start].into_iter().chain(rest).collect()
}
