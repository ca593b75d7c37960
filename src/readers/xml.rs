//! The structure of an XML report: elements, attributes and comments, in bounded memory.
//!
//! Text is passed over unread, and the only entities that are expanded are XML's own five.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};

use super::refusals::invalid;
use crate::json::MAX_DOCUMENT_BYTES;
use crate::refusal::{Code, Refusal, quoted};

pub(crate) const MAX_XML_DEPTH: usize = 100;

const BUFFER_BYTES: usize = 64 << 10;
const MAX_ELEMENT_NAME_BYTES: usize = 1024;

pub(super) enum Node<'x> {
    Open(&'x BytesStart<'x>),
    Close,
    Comment(&'x str),
}

/// Calls `visit` for each node. Several documents may follow one another, as after `cat`.
pub(super) fn walk(
    text: impl Read,
    mut visit: impl FnMut(Node<'_>) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let mut reader = quick_xml::Reader::from_reader(Metered::new(text));
    let (mut buffer, mut depth) = (Vec::new(), 0);
    loop {
        buffer.clear();
        match step(&mut reader, &mut buffer, &mut depth, &mut visit) {
            Ok(true) => {}
            Ok(false) => return Ok(()),
            Err(refusal) => {
                return Err(refusal.adding(format_args!("(line {})", reader.get_ref().line())));
            }
        }
    }
}

/// Returns false at the end of the input.
fn step<R: Read>(
    reader: &mut quick_xml::Reader<Metered<R>>,
    buffer: &mut Vec<u8>,
    depth: &mut usize,
    visit: &mut impl FnMut(Node<'_>) -> Result<(), Refusal>,
) -> Result<bool, Refusal> {
    reader.get_mut().skip_text(*depth > 0)?;
    let event =
        reader.read_event_into(buffer).map_err(|error| match reader.get_ref().allowance {
            0 => Refusal::new(
                Code::TooLarge,
                format!("expected a tag or section of at most {MAX_DOCUMENT_BYTES} bytes"),
            ),
            _ => invalid(format!(
                "expected well-formed XML: {}",
                crate::refusal::clip(&error.to_string(), 200)
            )),
        })?;
    match event {
        Event::Start(_) | Event::Empty(_) if *depth >= MAX_XML_DEPTH => {
            return Err(Refusal::new(
                Code::TooDeep,
                format!("expected at most {MAX_XML_DEPTH} levels of elements"),
            ));
        }
        Event::Start(element) if element.name().as_ref().len() > MAX_ELEMENT_NAME_BYTES => {
            return Err(invalid("expected a shorter element name"));
        }
        Event::Start(element) => {
            *depth += 1;
            visit(Node::Open(&element))?;
        }
        Event::Empty(element) => {
            visit(Node::Open(&element))?;
            visit(Node::Close)?;
        }
        Event::End(_) => {
            *depth = depth.saturating_sub(1);
            visit(Node::Close)?;
        }
        Event::Comment(comment) => visit(Node::Comment(&comment))?,
        // Left unexpanded, an entity could hide a failure that another reader would show.
        Event::DocType(declaration) if declaration.contains("<!ENTITY") => {
            return Err(invalid("expected no entity declarations: they are never expanded"));
        }
        Event::Eof if *depth > 0 => {
            return Err(invalid(
                "the XML ends before its elements are closed: the file is cut short",
            ));
        }
        Event::Eof => return Ok(false),
        _ => {}
    }
    Ok(true)
}

/// The values of the attributes with these names.
pub(super) fn attributes<'x, const N: usize>(
    element: &'x BytesStart<'_>,
    names: [&str; N],
) -> Result<[Option<Cow<'x, str>>; N], Refusal> {
    let mut values = [const { None }; N];
    // quick-xml's own search for duplicates is quadratic, and only those that are read matter.
    for attribute in element.attributes().with_checks(false) {
        let attribute =
            attribute.map_err(|error| invalid(format!("expected well-formed XML: {error}")))?;
        let wanted = values.iter_mut().zip(names).find(|(_, name)| *name == attribute.key.as_ref());
        if let Some((value, name)) = wanted
            && value.replace(unescape(attribute.value)?).is_some()
        {
            return Err(invalid(format!("expected the attribute {name} once")));
        }
    }
    Ok(values)
}

/// Unlike quick-xml's, this accepts references to characters that XML forbids, such as ESC or a lone
/// surrogate, because test names hold them.
fn unescape(raw: Cow<'_, str>) -> Result<Cow<'_, str>, Refusal> {
    if memchr::memchr(b'&', raw.as_bytes()).is_none() {
        return Ok(raw);
    }
    let mut pieces = raw.split('&');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (entity, after) = piece
            .split_once(';')
            .ok_or_else(|| invalid("expected well-formed XML: an & has no ;"))?;
        let code = entity.strip_prefix('#').and_then(|number| match number.strip_prefix('x') {
            Some(hex) => u32::from_str_radix(hex, 16).ok(),
            None => number.parse().ok(),
        });
        match (code, code.and_then(char::from_u32), resolve_xml_entity(entity)) {
            (_, Some(character), _) => text.push(character),
            (Some(code), None, _) => text.push_str(&format!("\u{fffd}{code:04x}")),
            (None, _, Some(built_in)) => text.push_str(built_in),
            (None, _, None) => {
                return Err(invalid(format!(
                    "expected one of XML's own entities, found {}",
                    quoted(entity)
                )));
            }
        }
        text.push_str(after);
    }
    Ok(text.into())
}

/// Counts lines, and fails a read once one piece of markup has had its allowance.
struct Metered<R> {
    source: BufReader<R>,
    /// How many the buffer has been given, including those that are still in it.
    line_feeds: usize,
    allowance: usize,
}

impl<R: Read> Metered<R> {
    fn new(source: R) -> Self {
        Self {
            source: BufReader::with_capacity(BUFFER_BYTES, source),
            line_feeds: 0,
            allowance: MAX_DOCUMENT_BYTES,
        }
    }

    fn line(&self) -> usize {
        1 + self.line_feeds - count_line_feeds(self.source.buffer())
    }

    fn refilled(&mut self) -> io::Result<&[u8]> {
        if self.source.buffer().is_empty() {
            self.line_feeds += count_line_feeds(self.source.fill_buf()?);
        }
        Ok(self.source.buffer())
    }

    /// Moves to the next `<`, which spares quick-xml from holding a test's whole output.
    fn skip_text(&mut self, is_allowed: bool) -> Result<(), Refusal> {
        loop {
            let available = self.refilled().map_err(|error| Refusal::unreadable(&error))?;
            let length = memchr::memchr(b'<', available).unwrap_or(available.len());
            let is_blank =
                |byte: &u8| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(byte);
            if !is_allowed && !available.iter().take(length).all(is_blank) {
                return Err(invalid(
                    "expected nothing but XML, found text outside the root element",
                ));
            }
            let is_done = length < available.len() || length == 0;
            self.consume(length);
            if is_done {
                self.allowance = MAX_DOCUMENT_BYTES;
                return Ok(());
            }
        }
    }
}

impl<R: Read> BufRead for Metered<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.allowance == 0 { Err(io::ErrorKind::FileTooLarge.into()) } else { self.refilled() }
    }

    fn consume(&mut self, length: usize) {
        self.allowance = self.allowance.saturating_sub(length);
        self.source.consume(length);
    }
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

fn count_line_feeds(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
