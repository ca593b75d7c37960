//! Finds the strings and numbers in a script, and writes another string in the place of one.
//!
//! This is no parser. A literal that it misreads gives a variant that cannot run, and so does not count.

use std::ops::Range;

use crate::change::facts::Language;

/// While a string is edited, each part that the script fills in is one character from this one on.
const FIRST_BLANK: u32 = 0xe000;

/// In a shell script, a bare word with one of these names the program that is attacked.
const PROGRAM_ENDINGS: [&str; 5] = [".sh", ".py", ".js", ".mjs", ".rb"];

pub(super) struct Literal<'s> {
    pub place: Range<usize>,
    /// The name of the call that it stands in, such as `require`.
    pub call: &'s str,
    pub value: Value,
}

pub(super) enum Value {
    Number(i128),
    Text(Quoted),
}

#[derive(Clone, Default)]
pub(super) struct Quoted {
    pub text: String,
    /// What the script fills in, such as `${name}`.
    blanks: Vec<String>,
    is_bytes: bool,
    /// It is a here-document, and has no quotes.
    pub is_bare: bool,
    /// The script would run a command that an edit writes into this here-document.
    fills_in: bool,
}

pub(crate) fn is_word(next: char) -> bool {
    next.is_alphanumeric() || next == '_'
}

/// Gives each place where this word stands, and is no part of a longer one.
pub(super) fn mentions<'s>(source: &'s str, word: &'s str) -> impl Iterator<Item = usize> + 's {
    source.match_indices(word).map(|(at, _)| at).filter(move |at| {
        !source.split_at(*at).0.ends_with(is_word)
            && !source.split_at(at + word.len()).1.starts_with(is_word)
    })
}

fn span(text: &str, is_part: impl Fn(char) -> bool) -> usize {
    text.find(|next| !is_part(next)).unwrap_or(text.len())
}

pub(super) fn find(source: &str, language: Language) -> Vec<Literal<'_>> {
    let (mut found, mut calls, mut at) = (Vec::new(), Vec::<&str>::new(), 0);
    while let Some((before, rest)) =
        source.split_at_checked(at).filter(|(_, rest)| !rest.is_empty())
    {
        let call = match language {
            Language::Shell => before.rsplit(['\n', ';', '|', '&', '(']).next().and_then(|line| {
                line.split_whitespace()
                    .find(|word| !["then", "else", "if", "!", "{"].contains(word))
            }),
            // A call needs no parentheses there, as in `exit 1`.
            Language::Ruby if calls.is_empty() => {
                let line = before.rsplit(['\n', ';']).next().filter(|line| !line.contains('='));
                line.and_then(|line| line.split_whitespace().next())
            }
            _ => calls.last().copied(),
        };
        let (length, value) = token(before, rest, language);
        found.extend(value.map(|value| Literal {
            place: at..at + length,
            call: call.unwrap_or_default(),
            value,
        }));
        if rest.starts_with('(') {
            calls.push(before.trim_end().rsplit(|next| !is_word(next)).next().unwrap_or_default());
        } else if rest.starts_with(')') {
            calls.pop();
        }
        at += length;
    }
    found
}

pub(super) fn strings(source: &str, language: Language) -> impl DoubleEndedIterator<Item = String> {
    find(source, language).into_iter().filter_map(|literal| match literal.value {
        Value::Text(quoted) => Some(quoted.text),
        Value::Number(_) => None,
    })
}

/// Gives the length of what the rest starts with, and its value if it is a literal.
fn token(before: &str, rest: &str, language: Language) -> (usize, Option<Value>) {
    let (line, is_js) = (span(rest, |next| next != '\n'), language == Language::JavaScript);
    let starts_word = before.chars().next_back().is_none_or(char::is_whitespace);
    let word = match language {
        Language::Shell => {
            span(rest, |next| !next.is_whitespace() && !"\"';|&()<>`=".contains(next))
        }
        _ => span(rest, is_word),
    };
    let (name, after) = rest.split_at(word);
    let is_prefix = language == Language::Python
        && word <= 2
        && name.chars().all(|next| "rbfuRBFU".contains(next));
    let is_quote = |next| next == '"' || next == '\'' || (is_js && next == '`');
    if (is_js && rest.starts_with("//"))
        || (rest.starts_with("#!") && before.is_empty())
        || (!is_js && rest.starts_with('#') && (starts_word || language != Language::Shell))
    {
        (line, None)
    } else if let Some((length, text)) = here_document(before, rest, language) {
        (length, Some(Value::Text(text)))
    } else if is_js && rest.starts_with("/*") {
        (rest.find("*/").map_or(rest.len(), |end| end + 2), None)
    } else if (word == 0 || is_prefix) && after.starts_with(is_quote) {
        let read = quoted(&name.to_lowercase(), after, language);
        read.map_or((word + 1, None), |(length, text)| (word + length, Some(Value::Text(text))))
    } else if let Ok(number) = name.replace('_', "").parse::<u64>() {
        (
            word,
            (!before.ends_with('.') && !after.starts_with('.'))
                .then_some(Value::Number(number.into())),
        )
    } else if word > 0 {
        // A shell needs no quotes around a path or a URL.
        let is_input = language == Language::Shell
            && name.contains(['/', '%'])
            && !name.contains(['$', '\\', '*'])
            && !name.starts_with("./")
            && !PROGRAM_ENDINGS.iter().any(|ending| name.ends_with(ending))
            && !before.trim_end_matches(' ').ends_with(['\n', '>', '<']);
        (word, is_input.then(|| Value::Text(Quoted { text: name.into(), ..Quoted::default() })))
    } else if rest.starts_with('/')
        && language != Language::Python
        && before.trim_end().ends_with(['(', ',', '=', '~', '!', ':', '&', '|'])
    {
        // A regular expression may hold a quote.
        let mut slashes = rest.split_at(line).0.match_indices('/').skip(1);
        (
            slashes
                .find(|(at, _)| !rest.split_at(*at).0.ends_with('\\'))
                .map_or(1, |(at, _)| at + 1),
            None,
        )
    } else {
        (rest.chars().next().map_or(1, char::len_utf8), None)
    }
}

/// Reads the lines between `<<END` and `END`, if they start here.
fn here_document(before: &str, rest: &str, language: Language) -> Option<(usize, Quoted)> {
    let line = before
        .strip_suffix('\n')
        .filter(|_| matches!(language, Language::Shell | Language::Ruby))?
        .rsplit('\n')
        .next()?;
    let opening = line.split_once("<<")?.1.trim_start_matches(['-', '~', ' ']);
    let name = opening.trim_start_matches(['\'', '"']);
    let name = Some(name.split_at(span(name, is_word)).0).filter(|name| !name.is_empty())?;
    let mut lines = rest.split_inclusive('\n');
    let length = lines.by_ref().take_while(|line| line.trim() != name).map(str::len).sum::<usize>();
    let body = rest.get(..length).filter(|_| length < rest.len())?.strip_suffix('\n')?;
    let fills_in =
        !opening.starts_with('\'') && (language == Language::Ruby || !opening.starts_with('"'));
    Some((body.len(), Quoted { text: body.into(), is_bare: true, fills_in, ..Quoted::default() }))
}

fn quoted(prefix: &str, source: &str, language: Language) -> Option<(usize, Quoted)> {
    let is_triple = language == Language::Python
        && ["\"\"\"", "'''"].iter().any(|quotes| source.starts_with(quotes));
    let (quote, mut rest) = source.split_at(if is_triple { 3 } else { 1 });
    let (is_raw, blank) = match (language, quote) {
        (Language::JavaScript, "`") => (false, Some("${")),
        (Language::Python, _) => (prefix.contains('r'), prefix.contains('f').then_some("{")),
        (Language::Ruby, "\"") => (false, Some("#{")),
        (Language::Shell, "\"") => (true, Some("$")),
        (Language::Ruby | Language::Shell, _) => (true, None),
        (Language::JavaScript, _) => (false, None),
    };
    let mut own = Quoted { is_bytes: prefix.contains('b'), ..Quoted::default() };
    while !rest.starts_with(quote) {
        let mut characters = rest.chars();
        let length = match (characters.next()?, characters.next()) {
            (brace @ ('{' | '}'), Some(next)) if blank == Some("{") && next == brace => {
                own.text.push(brace);
                2
            }
            _ if blank.is_some_and(|start| rest.starts_with(start)) => {
                let length = blank_length(rest, language)?;
                let blank = own.add_blank(rest.split_at(length).0.into())?;
                own.text.push(blank);
                length
            }
            ('\\', Some(next)) if (language, quote) != (Language::Shell, "'") => {
                let is_dropped = language != Language::Python && "\\\"'$`".contains(next);
                let (meant, length) =
                    if is_raw { (next, next.len_utf8()) } else { escaped(rest.split_at(1).1)? };
                own.text.extend((is_raw && !is_dropped).then_some('\\').into_iter().chain([meant]));
                1 + length
            }
            (next, _) => {
                own.text.push(next);
                next.len_utf8()
            }
        };
        rest = rest.split_at(length).1;
    }
    Some((source.len() - rest.len() + quote.len(), own))
}

fn blank_length(text: &str, language: Language) -> Option<usize> {
    if language == Language::Shell && !text.starts_with("${") && !text.starts_with("$(") {
        return Some(1 + span(text.split_at(1).1, is_word));
    }
    let mut depth = 0;
    let end = text.char_indices().find(|(_, next)| {
        depth += i32::from("{(".contains(*next)) - i32::from("})".contains(*next));
        depth == 0 && "})".contains(*next)
    });
    Some(end?.0 + 1)
}

/// Reads what follows a backslash, and gives its length too.
fn escaped(text: &str) -> Option<(char, usize)> {
    let coded = |digits: &str, length| {
        Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length))
    };
    let next = text.chars().next()?;
    match next {
        'x' => coded(text.get(1..3)?, 3),
        'u' if text.starts_with("u{") => {
            text.find('}').and_then(|end| coded(text.get(2..end)?, end + 1))
        }
        'u' => coded(text.get(1..5)?, 5),
        _ => {
            let known = "ntr0bfv"
                .chars()
                .zip("\n\t\r\0\x08\x0c\x0b".chars())
                .find(|(letter, _)| *letter == next);
            Some((known.map_or(next, |(_, meant)| meant), next.len_utf8()))
        }
    }
}

impl Quoted {
    /// Gives the character that stands for it in a text.
    fn add_blank(&mut self, written: String) -> Option<char> {
        self.blanks.push(written);
        char::from_u32(FIRST_BLANK + u32::try_from(self.blanks.len() - 1).ok()?)
    }

    /// Writes a literal in which the script fills in a variable, between two texts.
    pub fn write_around(
        &self,
        [before, variable, after]: [&str; 3],
        language: Language,
    ) -> Option<String> {
        let sign = match language {
            _ if self.is_bare || self.is_bytes => return None,
            Language::JavaScript | Language::Shell => "$",
            Language::Python => "",
            Language::Ruby => "#",
        };
        let mut own = self.clone();
        let blank = own.add_blank(format!("{sign}{{{variable}}}"))?;
        own.write(&format!("{before}{blank}{after}"), language)
    }

    /// Writes a text as a literal of the same kind. Gives `None` if the language has no such string.
    pub fn write(&self, text: &str, language: Language) -> Option<String> {
        if self.is_bare {
            let added = ["$(", "${", "`", "#{"].into_iter().filter(|sign| {
                self.fills_in && text.matches(sign).count() > self.text.matches(sign).count()
            });
            return Some(
                added.fold(text.to_owned(), |text, sign| text.replace(sign, &format!("\\{sign}"))),
            );
        }
        let has_blanks = !self.blanks.is_empty();
        let (prefix, quote, special) = match language {
            Language::JavaScript if has_blanks => ("", '`', "$"),
            Language::Python if has_blanks => ("f", '"', ""),
            Language::Python if self.is_bytes => ("b", '"', ""),
            Language::Ruby => ("", '"', "#"),
            Language::Shell => ("", '"', "$`"),
            _ => ("", '"', ""),
        };
        let mut written = format!("{prefix}{quote}");
        for next in text.chars() {
            let blank = u32::from(next)
                .checked_sub(FIRST_BLANK)
                .and_then(|at| self.blanks.get(at as usize));
            match (blank, next) {
                (Some(blank), _) => written += blank,
                (_, '{' | '}') if prefix == "f" => written.extend([next; 2]),
                _ if next == '\\' || next == quote || special.contains(next) => {
                    written.extend(['\\', next])
                }
                (_, '\0') if language == Language::Shell => return None,
                (_, ' '..='~') => written.push(next),
                _ if language == Language::Shell => written.push(next),
                (_, '\n') => written += "\\n",
                (_, '\t') => written += "\\t",
                (_, '\r') => written += "\\r",
                _ if next.is_ascii() || self.is_bytes => {
                    written += &format!("\\x{:02x}", u8::try_from(next).ok()?)
                }
                (_, ..='\u{ffff}') => written += &format!("\\u{:04x}", u32::from(next)),
                _ => written.push(next),
            }
        }
        Some(format!("{written}{quote}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_in_a_here_document_is_left_for_the_code_to_run() {
        for (opening, expected) in [("END", "$a\\$(b)"), ("'END'", "$a$(b)")] {
            let source = format!("cat << {opening}\n$a;b\nEND\n");
            let Some(Value::Text(quoted)) =
                find(&source, Language::Shell).pop().map(|last| last.value)
            else {
                panic!()
            };
            assert_eq!(quoted.write("$a$(b)", Language::Shell).unwrap(), expected);
        }
    }

    #[test]
    fn each_literal_is_read_and_written_back_with_the_same_value() {
        for (language, source, expected) in [
            (
                Language::JavaScript,
                "// 'no'\nf('a\\'b', /\"/, `../${g({})}$`, 12, 1.5) /* \"no\" */",
                &[r#""a'b""#, "`../${g({})}\\$`", "12"][..],
            ),
            (
                Language::Python,
                "f(r'a\\b', b'\\xff', f'{{{x}', '''c'\n''') # 'no'",
                &[r#""a\\b""#, r#"b"\xff""#, r#"f"{{{x}""#, r#""c'\n""#],
            ),
            (Language::Shell, "cat > f <<END\na;$b\nEND\n", &["a;$b"]),
            (Language::Ruby, r##"f('a\n#', "#{b}\n")"##, &[r##""a\\n\#""##, r##""#{b}\n""##]),
            (
                Language::Shell,
                "#!/bin/sh\n./f '$a\\' \"$b/$(c)\" ../d > /dev/null # 'no'",
                &[r#""\$a\\""#, r#""$b/$(c)""#, r#""../d""#],
            ),
        ] {
            let written = find(source, language).into_iter().map(|literal| match literal.value {
                Value::Number(number) => number.to_string(),
                Value::Text(quoted) => quoted.write(&quoted.text, language).unwrap(),
            });
            assert_eq!(Vec::from_iter(written), expected, "{source}");
        }
    }
}
