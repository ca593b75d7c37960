//! Bytes to text, for JSON files as people save them and then join with `cat`: UTF-8, or UTF-16
//! after a byte order mark. Nothing is replaced; what is not Unicode is refused.

use std::io::Read;

use super::{Code, Refusal};

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16(fn([u8; 2]) -> u16),
}

pub(super) struct Decoder<R> {
    source: R,
    encoding: Encoding,
    undecoded: Vec<u8>,
    /// A joined file can only begin where a line does, so only there can the encoding change.
    at_line_start: bool,
}

impl<R: Read> Decoder<R> {
    pub fn new(source: R) -> Self {
        Self { source, encoding: Encoding::Utf8, undecoded: Vec::new(), at_line_start: true }
    }

    /// Decodes about `bytes` more bytes onto `text`, and says whether the source may hold more.
    /// After an error, `text` ends just before the fault.
    pub fn read_onto(&mut self, text: &mut String, bytes: usize) -> Result<bool, Refusal> {
        let mut input = std::mem::take(&mut self.undecoded);
        input.reserve(bytes);
        let read = (&mut self.source).take(bytes as u64).read_to_end(&mut input);
        let more = read.map_err(|error| Refusal::unreadable(&error))? == bytes;

        let mut rest = input.as_slice();
        while match self.encoding {
            Encoding::Utf8 => self.decode_utf8(&mut rest, text)?,
            Encoding::Utf16(unit) => self.decode_utf16(unit, &mut rest, text)?,
        } {}
        if !more && !rest.is_empty() {
            return Err(Refusal::new(
                Code::InvalidUnicode,
                "the input ends in the middle of a character",
            ));
        }
        input.drain(..input.len() - rest.len());
        self.undecoded = input;
        Ok(more)
    }

    /// Returns true when the encoding has changed.
    fn decode_utf8(&mut self, rest: &mut &[u8], text: &mut String) -> Result<bool, Refusal> {
        let (valid, is_cut_short) = match str::from_utf8(rest) {
            Ok(all) => (all, true),
            Err(error) => {
                let valid = str::from_utf8(rest.split_at(error.valid_up_to()).0);
                (valid.unwrap_or_default(), error.error_len().is_none())
            }
        };
        text.push_str(valid);
        if !valid.is_empty() {
            self.at_line_start = valid.ends_with('\n');
        }
        *rest = rest.split_at(valid.len()).1;
        self.encoding = match rest {
            _ if is_cut_short => return Ok(false),
            [0xFF | 0xFE] if self.at_line_start => return Ok(false),
            [0xFF, 0xFE, ..] if self.at_line_start => Encoding::Utf16(u16::from_le_bytes),
            [0xFE, 0xFF, ..] if self.at_line_start => Encoding::Utf16(u16::from_be_bytes),
            _ => {
                return Err(Refusal::new(
                    Code::InvalidUnicode,
                    "expected UTF-8, or UTF-16 with a byte order mark",
                ));
            }
        };
        Ok(true)
    }

    /// Returns true when the encoding has changed.
    fn decode_utf16(
        &mut self,
        unit: fn([u8; 2]) -> u16,
        rest: &mut &[u8],
        text: &mut String,
    ) -> Result<bool, Refusal> {
        while let Some((first, mut after)) = rest.split_first_chunk() {
            let mut units = [unit(*first), 0];
            // A line of JSON starts with ASCII or a mark, so anything else is another file's start.
            if self.at_line_start && !matches!(units, [0..0x80 | 0xFEFF, _]) {
                self.encoding = Encoding::Utf8;
                return Ok(true);
            }
            if let [0xD800..0xDC00, low] = &mut units {
                let Some((second, after_pair)) = after.split_first_chunk() else { break };
                (*low, after) = (unit(*second), after_pair);
            }
            let Some(Ok(character)) = char::decode_utf16(units).next() else {
                return Err(Refusal::new(
                    Code::InvalidUnicode,
                    "the UTF-16 text holds a lone surrogate",
                ));
            };
            text.push(character);
            self.at_line_start = character == '\n';
            *rest = after;
        }
        Ok(false)
    }
}
