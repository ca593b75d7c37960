//! Bytes to text, for JSON files as people save them and then join with `cat`: UTF-8, or UTF-16
//! after a byte order mark. `encoding_rs` decodes, and this only finds where a joined file starts.

use std::io::Read;

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE};

use crate::refusal::{Code, Refusal};

pub(super) struct Decoder<R> {
    source: R,
    decoder: encoding_rs::Decoder,
    undecoded: Vec<u8>,
    /// A joined file can only begin where a line does, so only there can the encoding change.
    at_line_start: bool,
}

impl<R: Read> Decoder<R> {
    pub fn new(source: R) -> Self {
        let decoder = UTF_8.new_decoder_without_bom_handling();
        Self { source, decoder, undecoded: Vec::new(), at_line_start: true }
    }

    /// Decodes about `bytes` more bytes onto `text`, and says whether the source may hold more.
    /// After an error, `text` ends just before the fault.
    pub fn read_onto(&mut self, text: &mut String, bytes: usize) -> Result<bool, Refusal> {
        let mut input = std::mem::take(&mut self.undecoded);
        input.reserve(bytes);
        let read = (&mut self.source).take(bytes as u64).read_to_end(&mut input);
        let more = read.map_err(|error| Refusal::unreadable(&error))? == bytes;

        // Two bytes tell the encoding of a line, and make one unit of UTF-16.
        let mut rest = input.as_slice();
        while let Some(start) = rest.first_chunk() {
            if self.at_line_start {
                self.follow_encoding(start);
            }
            let (stretch, after) = rest.split_at(self.measure_stretch(rest));
            self.decode(stretch, text, false)?;
            (self.at_line_start, rest) = (text.ends_with('\n'), after);
        }
        if !more {
            self.decode(rest, text, true)?;
        }
        input.drain(..input.len() - rest.len());
        self.undecoded = input;
        Ok(more)
    }

    fn follow_encoding(&mut self, line_start: &[u8; 2]) {
        let encoding = match Encoding::for_bom(line_start) {
            Some((marked, _)) => marked,
            // A line of JSON starts with ASCII, which has a zero byte only in UTF-16.
            None if line_start.contains(&0) => return,
            None => UTF_8,
        };
        if encoding != self.decoder.encoding() {
            self.decoder = encoding.new_decoder_without_bom_handling();
        }
    }

    /// How many bytes can be decoded before the encoding may change.
    fn measure_stretch(&self, bytes: &[u8]) -> usize {
        let encoding = self.decoder.encoding();
        if encoding == UTF_8 {
            // UTF-16's byte order mark is these two bytes, and UTF-8 has neither.
            return memchr::memchr2(0xFE, 0xFF, bytes).map_or(bytes.len(), |mark| mark.max(1));
        }
        let line_feed = if encoding == UTF_16BE { [0, b'\n'] } else { [b'\n', 0] };
        let units = bytes.as_chunks().0;
        2 * units.iter().position(|unit| *unit == line_feed).map_or(units.len(), |end| end + 1)
    }

    fn decode(&mut self, bytes: &[u8], text: &mut String, is_last: bool) -> Result<(), Refusal> {
        let room = self.decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        // The decoder touches all the spare room that it is given, so it gets no more than it needs.
        let mut decoded = String::with_capacity(room.unwrap_or_default());
        let (result, _) =
            self.decoder.decode_to_string_without_replacement(bytes, &mut decoded, is_last);
        text.push_str(&decoded);
        let message = match result {
            DecoderResult::InputEmpty => return Ok(()),
            _ if is_last => "the input ends in the middle of a character",
            _ if self.decoder.encoding() == UTF_8 => {
                "expected UTF-8, or UTF-16 with a byte order mark"
            }
            _ => "the UTF-16 text holds a lone surrogate",
        };
        Err(Refusal::new(Code::InvalidUnicode, message))
    }
}
