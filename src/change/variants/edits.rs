//! The edits that are tried on an input. Each kind has got past a published fix.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::literals::is_word;
use super::spellings::{self, PROTOTYPE};
use super::variant::{PLAIN, favoured, interleave};
use crate::change::facts::VariantKind;
use crate::json::Digest;

pub(super) const BOUNDARY_BYTES: [u8; 3] = [0xff, 0, 0x7f];
/// One reader skips these, and another does not.
const IGNORED: [&str; 13] = [
    " ", "\t", "\n", "\x01", "%20", "\r", "\0", "\x0b", "&#9;", "\x0c", "%00", "\u{a0}", "\u{feff}",
];
const ESCAPES: [fn(u32) -> String; 10] = [
    |code| format!("%{code:02x}"),
    |code| format!("&#{code};"),
    |code| format!("&#X{code:X};"),
    |code| format!("%{code:02X}"),
    |code| format!("&#x{code:x};"),
    |code| format!("%25{code:02x}"),
    |code| format!("&#{code:07}"),
    |code| format!("&#{code:010};"),
    |code| format!("\\u{code:04x}"),
    // This is its full-width form, which normalisation turns back.
    |code| char::from_u32(code + 0xfee0).into_iter().collect(),
];
/// A path or a host means the same with one of these after it, and no longer matches its name.
const ENDINGS: [&str; 6] = [".", "/", "?", "/.", "#", ";"];
const MAX_WORDS: usize = 6;
/// Work that grows with the square of a length takes seconds at this one, and linear work does not.
const LARGE_COUNT: i128 = 50_000;

fn all_words(text: &str) -> Vec<Range<usize>> {
    let mut words = Vec::<Range<usize>>::new();
    for (at, next) in text.char_indices().filter(|(_, next)| is_word(*next)) {
        match words.last_mut().filter(|word| word.end == at) {
            Some(word) => word.end += next.len_utf8(),
            None => words.push(at..at + next.len_utf8()),
        }
    }
    words
}

/// Gives the places of the words that are likeliest to matter, in the text's order.
pub(super) fn words(text: &str) -> Vec<Range<usize>> {
    let mut words = all_words(text);
    // The last word is often what is reached for, as a file's name is.
    let last = words.pop();
    // A check mostly looks for a long word, such as `constructor`.
    words.sort_by_key(|word| (word.start > 0, Reverse(word.len())));
    words.truncate(MAX_WORDS - 1);
    words.sort_by_key(|word| word.start);
    words.extend(last);
    words
}

pub(super) fn replaced(text: &str, range: &Range<usize>, with: &str) -> String {
    [text.split_at(range.start).0, with, text.split_at(range.end).1].concat()
}

/// Gives the sign that most often divides the text into parts.
pub(super) fn separator(text: &str) -> Option<char> {
    [' ', ',', '&', '\\', '.', '/']
        .into_iter()
        .filter(|sign| text.contains(*sign))
        .max_by_key(|sign| (*sign == '/', text.matches(*sign).count()))
}

/// Gives each family's name, with the texts that it makes of this one.
pub(super) fn of_text(text: &str) -> Vec<(&'static str, Vec<String>)> {
    let (words, end) = (words(text), text.len());
    let longest = words.iter().min_by_key(|word| Reverse(word.len())).cloned().unwrap_or(0..0);
    let put_at = |at: usize| Vec::from_iter(IGNORED.map(|sign| replaced(text, &(at..at), sign)));
    let each_word =
        |edit: &dyn Fn(&str) -> String| {
            Vec::from_iter(words.iter().map(|word| {
                replaced(text, word, &edit(text.get(word.clone()).unwrap_or_default()))
            }))
        };
    let first_sign = text.find(is_sign).map_or(0, |at| at + 1);
    // With a slash after it, a path that climbs names a folder, and `basename` leaves nothing of it.
    let endings = ENDINGS.iter().filter(|sign| !(sign.starts_with('/') && text.contains("..")));
    let endings = endings.map(|sign| [text, sign].concat()).collect();
    let of_samples = VariantKind::EACH
        .iter()
        .filter_map(|kind| String::from_utf8(kind.apply(text.as_bytes(), Digest::of(&()))?).ok());
    let (spelt, runs) = (interleave(spellings::of(text)), other_characters(text));
    let likely = (favoured(&spelt).map(|texts| ("another spelling", texts)))
        .chain(favoured(&runs).map(|texts| ("another character", texts)));
    let others = [
        ("a sign before", interleave(vec![put_at(0), put_at(longest.start)])),
        (
            "a sign inside",
            interleave([middle(text, &longest), first_sign, longest.end].map(put_at).into()),
        ),
        ("a sign edited", edited_signs(text)),
        ("a number edited", edited_numbers(text)),
        ("a member in brackets", bracketed(text, &words)),
        ("a sign after", interleave(vec![put_at(end), endings])),
        ("other parts", parts(text)),
        (
            "letter case",
            interleave(vec![
                each_word(&str::to_uppercase),
                each_word(&capitalised),
                of_samples.collect(),
            ]),
        ),
        ("an escape", escapes(text, &longest)),
        ("an escape", rewritten_escapes(text)),
        ("the other slash", slashes(text)),
        ("a word dropped", words.iter().rev().map(|word| without(text, word)).collect()),
        (
            "a word edited",
            interleave(vec![
                // A filter that removes the word once leaves it there.
                each_word(&|word| {
                    replaced(
                        word,
                        &(middle(word, &(0..word.len()))..middle(word, &(0..word.len()))),
                        word,
                    )
                }),
                each_word(&|word| {
                    word.chars().take(word.chars().count().saturating_sub(1)).collect()
                }),
                each_word(&|word| format!("{word}x")),
            ]),
        ),
    ];
    interleave(vec![likely.collect(), others.into()])
}

fn middle(text: &str, word: &Range<usize>) -> usize {
    (word.start..=word.start.midpoint(word.end)).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0)
}

fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn parts(text: &str) -> Vec<String> {
    let mut edited = vec![text.repeat(2), format!("{PLAIN}\n{text}")];
    edited.extend(text.starts_with('{').then(|| format!("{{\"{PLAIN}\": {text}}}")));
    let Some(sign) = separator(text).map(String::from) else { return edited };
    let parts = Vec::from_iter(text.split(&sign));
    let with = |at: usize, length: usize, new: &[&str]| {
        let (before, rest) = parts.split_at(at);
        [before, new, rest.split_at(length).1].concat().join(&sign)
    };
    edited.extend([
        with(0, 0, &[PLAIN]),
        with(0, 0, &[""]),
        with(parts.len(), 0, &[PLAIN]),
        with(0, 0, &["."]),
        with(0, 0, &[PLAIN, ".."]),
    ]);
    let each = parts.iter().enumerate().take(MAX_WORDS);
    edited.extend(
        each.flat_map(|(at, part)| {
            [with(at, 0, &[part]), with(at, 1, &[]), with(at + 1, 0, &[""])]
        }),
    );
    edited
}

fn is_sign(next: char) -> bool {
    next.is_ascii_punctuation() && next != '_'
}

/// Gives each of a text's punctuation marks once.
fn signs(text: &str) -> impl Iterator<Item = char> {
    let is_first = |(at, next): &(usize, char)| is_sign(*next) && text.find(*next) == Some(*at);
    text.char_indices().filter(is_first).map(|(_, sign)| sign)
}

/// Each sign gets a backslash before it, or is turned round, doubled or dropped.
fn edited_signs(text: &str) -> Vec<String> {
    let of_sign = |sign: char| {
        let turned = "[]{}()<>".chars().zip("][}{)(><".chars()).find(|(own, _)| *own == sign);
        let others = [format!("\\{sign}"), format!("{sign}{sign}"), String::new()];
        let others = turned.map(|(_, turned)| turned.to_string()).into_iter().chain(others);
        others.map(|other| text.replacen(sign, &other, 1)).collect()
    };
    interleave(signs(text).take(MAX_WORDS).map(of_sign).collect())
}

/// Writes each number that stands in the text in forms that some readers take, or makes it larger.
fn edited_numbers(text: &str) -> Vec<String> {
    let numbers = all_words(text).into_iter().rev().filter_map(|place| {
        let number: u64 = text.get(place.clone())?.parse::<u32>().ok()?.into();
        let arabic = number
            .to_string()
            .bytes()
            .filter_map(|digit| char::from_u32(0x660 + u32::from(digit - b'0')))
            .collect();
        let forms = [
            format!("0{number}"),
            format!("{}", number + 1),
            arabic,
            format!("0_{number}"),
            format!("{number:#x}"),
            format!("-{number}"),
            format!("{}", number + (1 << 32)),
        ];
        Some(forms.map(|form| replaced(text, &place, &form)).into())
    });
    interleave(numbers.take(MAX_WORDS).collect())
}

/// A pattern that was slow for a run of one character may be so for another.
fn other_characters(text: &str) -> Vec<String> {
    let others = ["a", " ", "0", "\t", "\n", "-", ".", "/", "\\", "(", "[", "<", ",", "\u{660}"];
    let (mut counts, length) = (BTreeMap::new(), text.chars().count());
    text.chars().for_each(|next| *counts.entry(next).or_insert(0) += 1);
    let runs = counts.into_iter().filter(|(_, count)| 2 * count >= length);
    interleave(runs.map(|(own, _)| others.map(|other| text.replace(own, other)).into()).collect())
}

/// A check of the name in `a.name` overlooks a name that is worked out, as in `a["na" + "me"]`.
fn bracketed(text: &str, words: &[Range<usize>]) -> Vec<String> {
    let members = words.iter().filter(|word| text.split_at(word.start).0.ends_with('.'));
    let name = members.filter_map(|word| text.get(word.clone())).max_by_key(|name| name.len());
    let is_code = text.contains(['(', '{']) || text.contains(PROTOTYPE.0);
    let Some(name) = name.filter(|_| is_code) else { return Vec::new() };
    let (start, end) = name.split_at(middle(name, &(0..name.len())));
    let forms = [format!("'{name}'"), format!("['{name}']"), format!("'{start}'+'{end}'")];
    // Standing first, it is a member of the scope. A string has the same inherited members.
    let text = if text.starts_with(name) { format!("''.{text}") } else { text.to_owned() };
    forms.map(|form| text.replace(&format!(".{name}"), &format!("[{form}]"))).into()
}

fn escapes(text: &str, word: &Range<usize>) -> Vec<String> {
    let of_signs = signs(text)
        .take(3)
        .map(|sign| ESCAPES.map(|form| text.replace(sign, &form(sign.into()))).into());
    let letter = text.split_at(word.start).1.chars().next().filter(char::is_ascii_graphic);
    let of_letter = letter.map(|letter| {
        ESCAPES
            .map(|form| replaced(text, &(word.start..word.start + 1), &form(letter.into())))
            .into()
    });
    interleave(of_signs.chain(of_letter).collect())
}

/// Gives the character that a percent or HTML escape stands for, between the texts around it.
fn first_escape(text: &str) -> Option<(&str, char, &str)> {
    let kinds = [("%", 16, 2), ("&#x", 16, 6), ("&#", 10, 7)];
    kinds.into_iter().find_map(|(opening, radix, most)| {
        let (before, rest) = text.split_once(opening)?;
        let length = rest.chars().take(most).take_while(|next| next.is_digit(radix)).count();
        let (digits, after) = rest.split_at(length);
        let after = after.strip_prefix(';').filter(|_| opening != "%").unwrap_or(after);
        Some((before, char::from_u32(u32::from_str_radix(digits, radix).ok()?)?, after))
    })
}

/// An input is often a forbidden thing in a disguise. This takes the disguise off, so that an edit can put on another.
pub(super) fn undisguised(text: &str) -> String {
    let mut text = text.to_owned();
    while let Some((before, sign, after)) = first_escape(&text) {
        text = format!("{before}{sign}{after}");
    }
    text.replace('\\', "/")
}

/// Writes the text's first escape in each other form, or moves it on by one.
fn rewritten_escapes(text: &str) -> Vec<String> {
    let Some((before, sign, after)) = first_escape(text) else { return Vec::new() };
    let forms = ESCAPES.map(|form| form(sign.into())).into_iter().chain([sign.into()]);
    let mut rest = after.chars();
    let moved = rest.next().map(|next| {
        ESCAPES.map(|form| format!("{before}{sign}{}{}", form(next.into()), rest.as_str())).into()
    });
    interleave(
        moved
            .into_iter()
            .chain([forms.map(|form| [before, &form, after].concat()).collect()])
            .collect(),
    )
}

/// Drops a word with the sign before it, as the port is dropped from `host:80`.
fn without(text: &str, word: &Range<usize>) -> String {
    let before = text.split_at(word.start).0;
    [before.strip_suffix(is_sign).unwrap_or(before), text.split_at(word.end).1].concat()
}

fn slashes(text: &str) -> Vec<String> {
    let other = |slash: &str| if slash == "/" { "\\" } else { "/" };
    let each = text.match_indices(['/', '\\']).take(MAX_WORDS);
    let each = each.flat_map(|(at, slash)| {
        [other(slash).to_owned(), slash.to_owned() + other(slash)]
            .map(|with| replaced(text, &(at..at + 1), &with))
    });
    [text.replace('/', "\\"), text.replace('\\', "/")].into_iter().chain(each).collect()
}

pub(super) fn near_numbers(number: i128) -> [i128; 5] {
    [number - 1, number + 1, number / 2, -number, number * 3 / 4]
}

pub(super) fn larger_numbers(number: i128) -> [i128; 4] {
    [number * 2, number * 10, number * 3 / 2, number.max(LARGE_COUNT)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_known_bypass_is_among_the_edits() {
        for (input, bypass) in [
            ("../../etc/passwd", "plain/../../etc/passwd"),
            ("../a", "....//a"),
            ("--__proto__.x", "--constructor.prototype.x"),
            ("a[__proto__][x]=1", "a[constructor][prototype][x]=1"),
            (
                r#"{"__proto__": {"x": 1}, "y": 2}"#,
                r#"{"constructor": {"prototype": {"x": 1}}, "y": 2}"#,
            ),
            ("javascript:f()", "javas\tcript:f()"),
            ("javascript:f()", "&#106;avascript:f()"),
            ("//example.org", "/\\example.org"),
            ("a$(echo b)", "a`echo b`"),
            ("& touch a #", "$(touch a )"),
            ("é/ü", "é\\ü"),
            ("<a id=b c d e href=javascript:f()>", "<a id=b c d e href=javas%20cript:f()>"),
            ("http://localhost.:80/", "http://127.0.0.2:80/"),
            ("http://localhost.:80/", "http://localhost./"),
            ("//10.0.0.1/", "//012.0.0.1/"),
            ("javascript&#58this", "javascript&#X3A;this"),
            ("..%2fa", "..%252fa"),
            ("valueOf.valueOf(b)", "''['val'+'ueOf']['val'+'ueOf'](b)"),
            ("/%61dmin", "/a%64min"),
            ("Length: +3\r\n\r\nabc", "Length: +03\r\n\r\nabc"),
            ("Length: 3\r\n\r\nabc", "Length: \u{663}\r\n\r\nabc"),
            ("data:a", "data&#0000000058;a"),
            (" ", "\t"),
            (".aaaa", ".----"),
            ("a.php", "a.php."),
            ("]=toString", "[=toString"),
            ("a'; b", "a\\'; b"),
            ("a.constructor.constructor(b)", "a['const'+'ructor']['const'+'ructor'](b)"),
        ] {
            assert!(
                of_text(input).iter().any(|(_, texts)| texts.iter().any(|text| text == bypass)),
                "{bypass}"
            );
        }
    }
}
