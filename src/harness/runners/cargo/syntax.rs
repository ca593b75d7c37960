//! Finds the tests inside a Rust file by its syntax tree, and puts another version's in their place.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use syn::spanned::Spanned;
use syn::{Attribute, Item, Meta};

pub struct RustFile {
    text: String,
    /// Each test item, in the order of the text.
    tests: Vec<TestItem>,
    /// Where the items end, in the file itself and in each inline module of its code.
    module_ends: BTreeMap<String, usize>,
    /// The modules that it declares to lie in other files, and whether each is for tests only.
    pub declared: BTreeMap<String, bool>,
    pub is_all_tests: bool,
}

struct TestItem {
    module: String,
    name: String,
    range: Range<usize>,
}

/// Whether it is `#[test]`, a macro like `#[tokio::test]`, or a `cfg` that holds only in tests.
fn marks_a_test(attribute: &Attribute) -> bool {
    let last = attribute
        .path()
        .segments
        .last()
        .map(|segment| segment.ident.to_string())
        .unwrap_or_default();
    match (&attribute.meta, last.as_str()) {
        (Meta::List(condition), "cfg") => {
            let condition = condition.tokens.to_string().replace(' ', "");
            let all = condition
                .strip_prefix("all(")
                .and_then(|all| all.strip_suffix(')'))
                .unwrap_or(&condition);
            // A part counts only outside any further brackets, as `not(test)` shows.
            let mut depth = 0;
            all.split(',').any(|part| {
                let is_outermost = depth == 0;
                depth =
                    (depth + part.matches('(').count()).saturating_sub(part.matches(')').count());
                is_outermost && part == "test"
            })
        }
        (_, name) => ["test", "bench", "rstest", "test_case", "quickcheck"].contains(&name),
    }
}

fn attributes_and_name(item: &Item) -> Option<(&[Attribute], Option<&syn::Ident>)> {
    Some(match item {
        Item::Const(item) => (&item.attrs, Some(&item.ident)),
        Item::Enum(item) => (&item.attrs, Some(&item.ident)),
        Item::ExternCrate(item) => (&item.attrs, Some(&item.ident)),
        Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
        Item::Impl(item) => (&item.attrs, None),
        Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
        Item::Mod(item) => (&item.attrs, Some(&item.ident)),
        Item::Static(item) => (&item.attrs, Some(&item.ident)),
        Item::Struct(item) => (&item.attrs, Some(&item.ident)),
        Item::Trait(item) => (&item.attrs, Some(&item.ident)),
        Item::Type(item) => (&item.attrs, Some(&item.ident)),
        Item::Use(item) => (&item.attrs, None),
        _ => return None,
    })
}

/// Gives the lines of the test function that has this one.
pub fn test_function_at(source: &str, line: usize) -> Option<RangeInclusive<usize>> {
    let mut items = syn::parse_str::<syn::File>(source).ok()?.items;
    loop {
        let lines = |item: &Item| item.span().start().line..=item.span().end().line;
        let item = items.into_iter().find(|item| lines(item).contains(&line))?;
        let is_test =
            |attribute: &Attribute| marks_a_test(attribute) && !attribute.path().is_ident("cfg");
        items = match item {
            Item::Fn(ref function) if function.attrs.iter().any(is_test) => {
                return Some(lines(&item));
            }
            Item::Mod(module) => module.content?.1,
            _ => return None,
        };
    }
}

impl RustFile {
    /// Gives `None` if it does not parse. It is then all code, and the compiler will say why.
    pub fn parse(text: String) -> Option<Self> {
        let syntax: syn::File = syn::parse_str(&text).ok()?;
        let is_all_tests = syntax.attrs.iter().any(marks_a_test);
        let module_ends = [(String::new(), text.len())].into();
        let mut file =
            Self { text, tests: Vec::new(), module_ends, declared: BTreeMap::new(), is_all_tests };
        file.visit("", &syntax.items);
        Some(file)
    }

    fn visit(&mut self, module: &str, items: &[Item]) {
        for item in items {
            let Some((attributes, name)) = attributes_and_name(item) else { continue };
            let is_test = attributes.iter().any(marks_a_test);
            if is_test {
                let range = item.span().byte_range();
                let name =
                    name.map_or_else(|| self.piece(range.clone()).to_owned(), ToString::to_string);
                self.tests.push(TestItem { module: module.to_owned(), name, range });
            }
            let Item::Mod(inner) = item else { continue };
            let path = format!("{module}{}/", inner.ident);
            match &inner.content {
                None => self.declared.extend([(path, is_test)]),
                Some(_) if is_test => {}
                Some((braces, items)) => {
                    self.module_ends.insert(path.clone(), braces.span.close().byte_range().start);
                    self.visit(&path, items);
                }
            }
        }
    }

    fn piece(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }

    pub fn tests(&self) -> Vec<(&str, &str)> {
        self.tests
            .iter()
            .map(|test| (test.module.as_str(), self.piece(test.range.clone())))
            .collect()
    }

    /// Gives the lines that are left without the tests. Blank ones come and go with those.
    pub fn code(&self) -> Vec<String> {
        self.with_tests_of(None)
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| line.trim_end().to_owned())
            .collect()
    }

    /// A test of a module that this version lacks has no place, and is left out.
    pub fn with_tests_of(&self, other: Option<&Self>) -> String {
        let mut incoming: Vec<_> = other
            .iter()
            .flat_map(|other| {
                other.tests.iter().map(|test| (test, other.piece(test.range.clone())))
            })
            .collect();
        let mut edits = Vec::new();
        for own in &self.tests {
            let same = incoming
                .iter()
                .position(|(test, _)| (&test.module, &test.name) == (&own.module, &own.name));
            edits.push((
                own.range.clone(),
                same.map(|position| incoming.remove(position).1.to_owned()).unwrap_or_default(),
            ));
        }
        edits.extend(incoming.into_iter().filter_map(|(test, text)| {
            let end = *self.module_ends.get(&test.module)?;
            Some((end..end, format!("\n{text}\n")))
        }));
        edits.sort_by_key(|(range, _)| range.start);
        let (mut text, mut done) = (String::new(), 0);
        for (range, replacement) in edits {
            text.extend([self.piece(done..range.start), &replacement]);
            done = range.end;
        }
        text + self.piece(done..self.text.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> RustFile {
        RustFile::parse(text.into()).unwrap()
    }

    #[test]
    fn tests_are_exchanged_and_code_is_not() {
        let old = parsed(
            "/// é\nfn f() { 1 }\nmod inner { fn g() {} }\n#[cfg(test)]\nmod tests { fn old() {} }\n#[test] fn gone() {}",
        );
        let new = parsed(
            "fn f() { 2 }\nmod inner { #[tokio::test] fn added() {} }\n#[cfg(all(unix, test))]\nmod tests { fn new() {} }",
        );
        assert_eq!(
            old.with_tests_of(Some(&new)),
            "/// é\nfn f() { 1 }\nmod inner { fn g() {} \n#[tokio::test] fn added() {}\n}\n#[cfg(all(unix, test))]\nmod tests { fn new() {} }\n"
        );
    }

    #[test]
    fn what_is_also_built_outside_tests_is_code() {
        for condition in
            ["not(test)", "any(test, unix)", "all(unix, any(a, test, b))", "feature = \"test\""]
        {
            assert!(
                parsed(&format!("#[cfg({condition})] fn f() {{}}")).tests().is_empty(),
                "{condition}"
            );
        }
        assert!(parsed("const TEXT: &str = \"#[test] fn f() {}\";").tests().is_empty());
    }
}
