//! An atom as people write it, such as `u32(off + len) <= cap`.
//!
//! ```text
//! atom     = sum ("<" | "<=" | ">" | ">=" | "==") sum
//! sum      = product (("+" | "-") product)*
//! product  = factor ("*" factor)*
//! factor   = "-" factor | integer | variable | width? "(" sum ")"
//! ```

use num_bigint::BigInt;
use num_traits::One;

use super::atom::{Atom, Sum, Term, Width};
use super::state::invalid;
use crate::cif::MAX_TEXT_UNITS;
use crate::refusal::{Code, Refusal, quoted};

const MAX_NESTING: usize = 32;

pub(super) fn parse(text: &str) -> Result<Atom, Refusal> {
    if text.len() > MAX_TEXT_UNITS {
        return Err(Refusal::new(
            Code::TooLarge,
            format!("expected an atom of at most {MAX_TEXT_UNITS} bytes"),
        ));
    }
    let mut parser = Parser { text, rest: text.trim_start(), nesting: 0 };
    let left = parser.sum()?;
    let comparison = ["<=", ">=", "==", "<", ">"].into_iter().find(|sign| parser.eat(sign));
    let comparison = comparison.ok_or_else(|| parser.expected("+, -, *, <, <=, >, >= or =="))?;
    let difference = left.plus(&-BigInt::one(), parser.sum()?);
    if !parser.rest.is_empty() {
        return Err(parser.expected("the end; write each comparison as an atom of its own"));
    }
    let sums = match comparison {
        "<=" => vec![difference],
        "<" => vec![difference.tightened()],
        ">=" => vec![difference.negated()],
        ">" => vec![difference.negated().tightened()],
        _ => vec![difference.clone(), difference.negated()],
    };
    Ok(Atom { sums, text: text.trim().to_owned() })
}

#[derive(Clone, Copy)]
struct Parser<'t> {
    text: &'t str,
    /// This never starts with white space.
    rest: &'t str,
    nesting: usize,
}

impl<'t> Parser<'t> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn next_word(&self) -> &'t str {
        self.rest
            .split(|character: char| {
                !character.is_alphanumeric() && character != '_' && character != '.'
            })
            .next()
            .unwrap_or_default()
    }

    fn expected(&self, what: &str) -> Refusal {
        let column = self.text.chars().count() - self.rest.chars().count() + 1;
        let found = if self.rest.is_empty() { "the end".to_owned() } else { quoted(self.rest) };
        invalid(format!("at column {column}, found {found}, but expected {what}"))
    }

    fn sum(&mut self) -> Result<Sum, Refusal> {
        let mut sum = self.product()?;
        while let Some((_, sign)) =
            [("+", 1), ("-", -1)].into_iter().find(|(word, _)| self.eat(word))
        {
            sum = sum.plus(&sign.into(), self.product()?);
        }
        Ok(sum)
    }

    fn product(&mut self) -> Result<Sum, Refusal> {
        let mut product = self.factor()?;
        while let (at_operator, true) = (*self, self.eat("*")) {
            product = match (product, self.factor()?) {
                (number, other) | (other, number) if number.terms.is_empty() => {
                    Sum::default().plus(&number.constant, other)
                }
                _ => {
                    return Err(at_operator
                        .expected("a constant on one side: a product of variables is not linear"));
                }
            };
        }
        Ok(product)
    }

    fn factor(&mut self) -> Result<Sum, Refusal> {
        if self.nesting >= MAX_NESTING {
            return Err(self.expected(&format!("at most {MAX_NESTING} levels of nesting")));
        }
        let (start, word) = (*self, self.next_word());
        self.eat(word);
        self.nesting += 1;
        let factor = if word.starts_with(|first: char| first.is_ascii_digit()) {
            read_integer(word)
                .ok_or_else(|| {
                    start.expected("an integer such as 16 or 0x10, with no leading zero")
                })?
                .into()
        } else if self.eat("(") {
            let inner = self.sum()?;
            if !self.eat(")") {
                return Err(self.expected("a closing bracket"));
            }
            match Width::named(word) {
                None if word.is_empty() => inner,
                None => {
                    return Err(start.expected("one of u8 to u64 or i8 to i64 before the bracket"));
                }
                Some(width) if inner.terms.is_empty() => width.wrap(&inner.constant).into(),
                Some(width) => Term::Wrapped(width, inner).into(),
            }
        } else if word.is_empty() && self.eat("-") {
            self.factor()?.negated()
        } else if word.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            Term::Variable(word.to_owned()).into()
        } else {
            return Err(start.expected("an integer, a variable or a bracket"));
        };
        self.nesting -= 1;
        Ok(factor)
    }
}

/// C reads a leading zero as octal and Rust does not, so such a number is refused.
fn read_integer(word: &str) -> Option<BigInt> {
    match word.strip_prefix("0x").or(word.strip_prefix("0X")) {
        Some(digits) => BigInt::parse_bytes(digits.as_bytes(), 16),
        None => word.parse().ok().filter(|_| word == "0" || !word.starts_with('0')),
    }
}
