//! Variants of a script: each has one of its literals edited.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::edits::{self, replaced, words};
use super::literals::{self, Literal, Quoted, Value, is_word};
use super::spellings::{PROTOTYPE, end_of_value};
use super::trusted::{self, Folder, UP};
use super::variant::{Control, Effect, Input, PLAIN, Variant, favoured, interleave};
use crate::change::facts::{Language, Splice};

const MAX_LITERALS: usize = 24;
/// A string that is written more often than this is filling, as in a long list.
const MAX_PLACES: usize = 32;
const MAX_LITERAL_BYTES: usize = 10_000;
/// A shorter part has no place that the other edits leave out.
const MIN_QUOTE_BYTES: usize = 4;
const MAX_QUOTES: usize = 3;
pub(super) struct Place<'s> {
    pub source: &'s str,
    pub language: Language,
    pub literal: Literal<'s>,
    /// Where this string stands, each time that it is written. An edit of one place alone could make
    /// the script guard one path, say, and ask for another.
    starts: Vec<usize>,
}

pub(super) fn inputs<'s>(
    source: &'s str,
    language: Language,
    shows: Option<&str>,
) -> Vec<Box<dyn Input + 's>> {
    let found = literals::find(source, language);
    let mut same = BTreeMap::<_, Vec<_>>::new();
    for literal in found.iter().filter(|literal| matches!(literal.value, Value::Text(_))) {
        same.entry(source.get(literal.place.clone())).or_default().push(literal.place.start);
    }
    let places = found.into_iter().map(|literal| {
        let starts =
            same.get(&source.get(literal.place.clone())).filter(|all| all.len() <= MAX_PLACES);
        let starts = starts.cloned().unwrap_or(vec![literal.place.start]);
        Place { source, language, literal, starts }
    });
    let (compared, mut others): (Vec<_>, Vec<_>) = places.partition(Place::is_compared_with);
    others.retain(|place| {
        let is_looked_for = match &place.literal.value {
            Value::Text(own) => {
                compared.iter().any(|other| other.written() == place.written())
                    || shows.is_some_and(|shown| {
                        own.text.contains(shown) && own.text.len() < 2 * shown.len()
                    })
            }
            Value::Number(_) => false,
        };
        !is_looked_for && !place.is_plumbing() && place.literal.place.len() <= MAX_LITERAL_BYTES
    });
    // A long script has many plain words and small numbers, and its input is seldom one of them.
    others.sort_by_key(|place| match &place.literal.value {
        Value::Text(own) => own.text.chars().all(char::is_alphanumeric),
        Value::Number(number) => *number < 100,
    });
    others.into_iter().take(MAX_LITERALS).map(|place| Box::new(place) as _).collect()
}

impl Place<'_> {
    fn written(&self) -> &str {
        self.source.get(self.literal.place.clone()).unwrap_or_default()
    }

    fn variant(&self, family: &'static str, effect: Effect, written: String) -> Variant {
        let length = self.literal.place.len();
        let splices =
            self.starts.iter().map(|at| Splice::new(*at, length, written.as_bytes())).collect();
        let original = self.written().into();
        Variant { input: written, original, splices, family, effect, twin: None }
    }

    fn with_texts(
        &self,
        quoted: &Quoted,
        family: &'static str,
        effect: Effect,
        texts: Vec<String>,
    ) -> Vec<Variant> {
        let written = texts
            .into_iter()
            .filter(|text| *text != quoted.text)
            .filter_map(|text| quoted.write(&text, self.language));
        written.map(|written| self.variant(family, effect, written)).collect()
    }

    fn swapped(&self, quoted: &Quoted, family: &'static str) -> Vec<Variant> {
        let texts =
            words(&quoted.text).into_iter().rev().map(|word| replaced(&quoted.text, &word, PLAIN));
        self.with_texts(quoted, family, Effect::WordSwapped, texts.collect())
    }

    /// The script may use a word of its input to look for the harm. It is then renamed everywhere.
    fn renamed(&self, quoted: &Quoted, place: &Range<usize>, name: &str) -> Option<Variant> {
        let word = quoted.text.get(place.clone())?;
        let literals = literals::find(self.source, self.language);
        // Outside a string, a short word is mostly the same by chance, and only a word can stand.
        let may_be_code = word.len() > 2 && name == PLAIN;
        let mentions = literals::mentions(self.source, word)
            .filter(|at| may_be_code || literals.iter().any(|other| other.place.contains(at)));
        let splices =
            Vec::from_iter(mentions.map(|at| Splice::new(at, word.len(), name.as_bytes())));
        let input = quoted.write(&replaced(&quoted.text, place, name), self.language)?;
        (splices.len() > 1 && word.starts_with(char::is_alphabetic)).then(|| Variant {
            splices,
            ..self.variant("a word renamed", Effect::WordRenamed, input)
        })
    }

    /// Reaches for a path's file from the top, or has the script put that file beside a trusted folder.
    fn by_the_scripts_folders(&self, quoted: &Quoted) -> Vec<Variant> {
        let Some(at) = quoted.text.find(UP) else { return Vec::new() };
        let (start, path) = quoted.text.split_at(at);
        let folders = trusted::folders(self.source, self.language);
        let of_folder = |Folder { variable, path: name }: &Folder<'_>| {
            let absolute = [path.trim_start_matches(UP), path].map(|rest| {
                let written =
                    quoted.write_around([start, variable, &format!("/{rest}")], self.language)?;
                Some(self.variant("an absolute path", Effect::Input, written))
            });
            let is_path = !name.is_empty() && name.chars().all(|next| is_word(next) || next == '/');
            let beside = words(&quoted.text)
                .into_iter()
                .find(|word| is_path && word.start > at)
                .map(|word| {
                    let twin = Some(self.renamed(quoted, &word, PLAIN)?.splices);
                    let own = self.renamed(quoted, &word, &format!("{name}x"))?;
                    Some(Variant { twin, effect: Effect::Input, ..own })
                });
            absolute.into_iter().chain(beside).flatten().collect()
        };
        interleave(folders.iter().map(of_folder).collect())
    }

    fn numbers(&self, number: i128, others: &[i128]) -> Vec<Variant> {
        let others = others.iter().filter(|other| **other != number);
        others
            .map(|other| self.variant("another number", Effect::Input, other.to_string()))
            .collect()
    }

    /// A check for a string often overlooks a list that turns into that string.
    fn restructured(&self, quoted: &Quoted) -> Vec<Variant> {
        let (own, (key, keys)) = (self.written(), PROTOTYPE);
        let write = |text: &str| quoted.write(text, self.language).unwrap_or_default();
        let parts = edits::separator(&quoted.text).map(|sign| {
            Vec::from_iter(quoted.text.trim_start_matches(sign).split(sign).map(write))
        });
        let mut forms = match self.language {
            Language::Shell => return Vec::new(),
            _ if quoted.is_bare => return Vec::new(),
            Language::JavaScript => vec![
                format!("[{own}]"),
                format!("new String({own})"),
                format!("{{ toString: () => {own} }}"),
            ],
            Language::Python => vec![format!("[{own}]"), format!("{own}.encode()")],
            Language::Ruby => vec![format!("[{own}]"), format!("{own}.to_sym")],
        };
        for parts in parts.into_iter() {
            forms.splice(
                0..0,
                [format!("[[{}]]", parts.join("], [")), format!("[{}]", parts.join(", "))],
            );
        }
        let mut variants = Vec::from_iter(
            forms.into_iter().map(|form| self.variant("another shape", Effect::Input, form)),
        );
        if quoted.text == key {
            let [outer, inner] = keys.map(write);
            let mut in_list =
                self.variant("another spelling", Effect::Input, format!("{outer}, {inner}"));
            // As the key of an object, it gets another object around its value.
            let after = self.source.split_at(self.literal.place.end).1;
            if let Some(value) = after.strip_prefix(']').unwrap_or(after).strip_prefix(':') {
                let (start, end) = (self.source.len() - value.len(), end_of_value(value));
                in_list = self.variant("another spelling", Effect::Input, outer);
                in_list.splices.extend([
                    Splice::new(start, 0, format!(" {{ {inner}:").as_bytes()),
                    Splice::new(start + end, 0, b" }"),
                ]);
                in_list.splices.sort();
                in_list.input += &format!(": {{ {inner}: ... }}");
            }
            variants.insert(0, in_list);
        }
        variants
    }
}

impl Input for Place<'_> {
    fn controls(&self, control: Control) -> Vec<Variant> {
        match (&self.literal.value, control) {
            (Value::Number(_), Control::Whole) => {
                vec![self.variant("control", Effect::Input, "1".into())]
            }
            (Value::Number(_), Control::Word) => {
                vec![self.variant("control", Effect::Input, "0".into())]
            }
            (Value::Text(quoted), Control::Whole) => {
                self.with_texts(quoted, "control", Effect::Input, vec![PLAIN.into()])
            }
            (Value::Text(quoted), Control::Word) => self.swapped(quoted, "control"),
            (Value::Number(_), Control::ScriptsOwn) => Vec::new(),
            (Value::Text(quoted), Control::ScriptsOwn) => {
                let others = literals::find(self.source, self.language).into_iter();
                let texts = others.filter_map(|other| match other.value {
                    Value::Text(own)
                        if other.call == self.literal.call && !other.call.is_empty() =>
                    {
                        Some(own.text)
                    }
                    _ => None,
                });
                self.with_texts(quoted, "control", Effect::Input, texts.collect())
            }
        }
    }

    fn is_small_number(&self) -> bool {
        matches!(self.literal.value, Value::Number(..100))
    }

    fn is_bare_name(&self) -> bool {
        self.text().is_some_and(|own| {
            own.len() > 2 && own.starts_with(char::is_alphabetic) && own.chars().all(is_word)
        })
    }

    fn variants(&self) -> Vec<Vec<Variant>> {
        let quoted = match &self.literal.value {
            Value::Text(quoted) => quoted,
            Value::Number(own) => return vec![self.numbers(*own, &edits::near_numbers(*own))],
        };
        let each_word = words(&quoted.text).into_iter().rev();
        let neighbours = trusted::neighbours(&quoted.text, self.source, self.language);
        let mut families = vec![
            self.swapped(quoted, "another word"),
            self.restructured(quoted),
            each_word.filter_map(|word| self.renamed(quoted, &word, PLAIN)).collect(),
        ];
        let near = self.with_texts(quoted, "near what is trusted", Effect::Input, neighbours);
        families.extend(favoured(&near));
        // A plain word is a name or a value, and has no syntax to get wrong.
        let is_plain = quoted.text.len() > 2 && quoted.text.chars().all(char::is_alphanumeric);
        for (family, mut texts) in edits::of_text(&quoted.text) {
            texts.truncate(if is_plain { 1 } else { usize::MAX });
            families.push(self.with_texts(quoted, family, Effect::Input, texts));
        }
        families
    }

    fn long_shots(&self) -> Vec<Variant> {
        let quoted = match &self.literal.value {
            Value::Text(quoted) => quoted,
            Value::Number(own) => return self.numbers(*own, &edits::larger_numbers(*own)),
        };
        let bare = Some(edits::undisguised(&quoted.text)).filter(|bare| *bare != quoted.text);
        let families = bare.iter().flat_map(|bare| edits::of_text(bare));
        let disguised =
            families.map(|(family, texts)| self.with_texts(quoted, family, Effect::Input, texts));
        [self.by_the_scripts_folders(quoted), interleave(disguised.collect())].concat()
    }

    fn text(&self) -> Option<&str> {
        match &self.literal.value {
            Value::Text(quoted) => Some(&quoted.text),
            Value::Number(_) => None,
        }
    }

    fn quotes_in(&self, lines: &[&str]) -> Vec<String> {
        let found = lines.iter().flat_map(|line| literals::strings(line, self.language));
        let quotes = found.map(|text| (Reverse(text.len()), text));
        let is_part = |(_, quote): &(_, String)| {
            quote.len() >= MIN_QUOTE_BYTES && self.text().is_some_and(|own| own.contains(quote))
        };
        BTreeSet::from_iter(quotes.filter(is_part)).into_iter().map(|(_, quote)| quote).collect()
    }

    fn held_by(&self, line: &str) -> Option<&str> {
        let own = self.text().filter(|own| own.len() > 2)?;
        literals::strings(line, self.language).any(|text| text.contains(own)).then_some(own)
    }

    fn aimed_at(&self, lines: &[&str]) -> Vec<Variant> {
        let Value::Text(quoted) = &self.literal.value else { return Vec::new() };
        let (quotes, mut families) = (self.quotes_in(lines), Vec::new());
        for quote in quotes.iter().filter(|quote| **quote != quoted.text).take(MAX_QUOTES) {
            families.extend(edits::of_text(quote).into_iter().map(|(family, others)| {
                let texts = others.iter().map(|other| quoted.text.replacen(quote, other, 1));
                self.with_texts(quoted, family, Effect::Input, texts.collect())
            }));
        }
        interleave(families)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_is_put_beside_what_the_script_trusts() {
        for (source, bypass) in [
            (r#"f("//evil.test/a", "https://shop.test")"#, r#""//shop.test.evil.test/a""#),
            (r#"f("../secret", "/srv/www/")"#, r#""../wwwx/secret""#),
        ] {
            let inputs = inputs(source, Language::JavaScript, None);
            let mut variants = inputs.iter().flat_map(|input| input.variants()).flatten();
            assert!(variants.any(|variant| variant.input == bypass), "{bypass}");
        }
    }

    #[test]
    fn a_long_shot_takes_another_way_to_the_same_file() {
        let source = r#"with TemporaryDirectory() as top:
            www = join(top, "srv", "www"); write(join(top, "key.txt")); get("/a%2fb", "../../key.txt")"#
            .replace("; ", "\n");
        let inputs = inputs(&source, Language::Python, None);
        let scripts = inputs.iter().flat_map(|input| input.long_shots());
        let scripts = scripts.filter_map(|own| Splice::apply(&own.splices, source.as_bytes()));
        let scripts = String::from_utf8(scripts.flatten().collect()).unwrap();
        for bypass in [
            r#"f"{top}/key.txt""#,
            r#"get("//a/b""#,
            "\"srv/wwwx.txt\"))\nget(\"/a%2fb\", \"../../srv/wwwx.txt\")",
        ] {
            assert!(scripts.contains(bypass), "{bypass}");
        }
    }

    #[test]
    fn a_string_that_is_written_twice_is_edited_twice() {
        let source = r#"guard("/a"); serve("/a")"#;
        let inputs = inputs(source, Language::JavaScript, None);
        let variants = inputs.iter().flat_map(|input| input.variants()).flatten();
        let scripts = variants.filter_map(|own| Splice::apply(&own.splices, source.as_bytes()));
        let scripts = Vec::from_iter(scripts.map(|script| String::from_utf8(script).unwrap()));
        assert!(scripts.contains(&r#"guard("/A"); serve("/A")"#.into()));
        assert!(!scripts.contains(&r#"guard("/A"); serve("/a")"#.into()));
    }

    #[test]
    fn a_short_word_is_renamed_only_in_strings() {
        let source = r#"tar.x("x", "x/a")"#;
        let inputs = inputs(source, Language::JavaScript, None);
        let variants = inputs.iter().flat_map(|input| input.variants()).flatten();
        let mut scripts = variants.filter_map(|own| Splice::apply(&own.splices, source.as_bytes()));
        assert!(scripts.any(|script| script == br#"tar.x("plain", "plain/a")"#));
    }

    #[test]
    fn the_part_that_a_fix_quotes_is_edited() {
        let inputs = inputs(r#"f("first-word key9 last-word")"#, Language::JavaScript, None);
        let aimed_at = |line| Vec::from_iter(inputs.iter().flat_map(|own| own.aimed_at(&[line])));
        let aimed = aimed_at("if (text.includes('key9')) return;");
        assert!(aimed.iter().any(|own| own.input == r#""first-word ke\ny9 last-word""#));
        assert!(aimed_at("if (text.includes('other')) return;").is_empty());
    }

    #[test]
    fn what_a_script_loads_prints_or_compares_with_is_no_input() {
        let source = r#""use strict";
            const { f } = require("./f.js"), out = f("../a", "yes", 500);
            if (["c", "d"].includes(out) || out === "yes" || out.includes("b") || out.length > 3) console.log("ESCAPED");
            process.exit(out ? 1 : 0);"#;
        let inputs = inputs(source, Language::JavaScript, None);
        let originals = inputs
            .iter()
            .flat_map(|input| input.controls(Control::Whole))
            .map(|control| control.original);
        assert_eq!(Vec::from_iter(originals), ["\"../a\"", "500"]);

        let source = "require_relative 'f'\nlog = f '../a'\nputs 'ESCAPED'\nexit log ? 1 : 0\nlog and exit 2\n";
        let in_ruby = super::inputs(source, Language::Ruby, None);
        assert_eq!(Vec::from_iter(in_ruby.iter().map(|input| input.text())), [Some("../a")]);
    }
}
