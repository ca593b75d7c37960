//! What an atom means, whichever way it was written.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};

use super::state::State;

/// A machine type, such as `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Width {
    is_signed: bool,
    bits: u8,
}

impl Width {
    pub fn named(name: &str) -> Option<Self> {
        let bits = name.strip_prefix(['u', 'i']).filter(|bits| !bits.starts_with(['0', '+']))?;
        let bits = bits.parse().ok().filter(|bits| (8..=64).contains(bits))?;
        Some(Self { is_signed: name.starts_with('i'), bits })
    }

    pub fn modulus(self) -> BigInt {
        BigInt::one() << self.bits
    }

    pub fn range(self) -> RangeInclusive<BigInt> {
        let low = if self.is_signed { -self.modulus() / 2 } else { BigInt::zero() };
        low.clone()..=low + self.modulus() - 1
    }

    /// Wraps as two's complement does.
    pub fn wrap(self, value: &BigInt) -> BigInt {
        let low = self.range().into_inner().0;
        (value - &low).mod_floor(&self.modulus()) + low
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Term {
    Variable(String),
    Wrapped(Width, Sum),
}

/// A constant, plus each term times its coefficient.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Sum {
    pub terms: BTreeMap<Term, BigInt>,
    pub constant: BigInt,
}

impl From<BigInt> for Sum {
    fn from(constant: BigInt) -> Self {
        Self { terms: BTreeMap::new(), constant }
    }
}

impl From<Term> for Sum {
    fn from(term: Term) -> Self {
        Self { terms: [(term, BigInt::one())].into(), constant: BigInt::zero() }
    }
}

impl Sum {
    /// Adds `other` times `factor`.
    pub fn plus(mut self, factor: &BigInt, other: Self) -> Self {
        self.constant += other.constant * factor;
        for (term, coefficient) in other.terms {
            *self.terms.entry(term).or_default() += coefficient * factor;
        }
        self
    }

    pub fn negated(self) -> Self {
        Self::default().plus(&-BigInt::one(), self)
    }

    /// Between integers, `sum < 0` is `sum + 1 <= 0`.
    pub fn tightened(mut self) -> Self {
        self.constant += 1;
        self
    }

    /// Gives `None` if the state lacks a variable.
    pub fn value(&self, state: &State) -> Option<BigInt> {
        self.terms.iter().try_fold(self.constant.clone(), |sum, (term, coefficient)| {
            Some(
                sum + coefficient
                    * match term {
                        Term::Variable(name) => state.0.get(name)?.0.clone(),
                        Term::Wrapped(width, inner) => width.wrap(&inner.value(state)?),
                    },
            )
        })
    }

    pub fn variables(&self) -> Vec<&str> {
        let names = self.terms.keys().flat_map(|term| match term {
            Term::Variable(name) => vec![name.as_str()],
            Term::Wrapped(_, inner) => inner.variables(),
        });
        names.collect()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Atom {
    /// It holds when each of these is at most 0. An equality has two.
    pub sums: Vec<Sum>,
    /// It is written so for people.
    pub text: String,
}

impl Atom {
    /// Makes `sum <= 0`, or `sum < 0`, of a sum in which nothing wraps.
    pub fn linear(sum: Sum, is_strict: bool) -> Self {
        let side = |is_left: bool| {
            let terms = sum.terms.iter().filter_map(|(term, coefficient)| match term {
                Term::Variable(name) => Some((name.as_str(), coefficient)),
                Term::Wrapped(..) => None,
            });
            let terms = terms
                .chain([("", &sum.constant)])
                .filter(|(_, factor)| !factor.is_zero() && factor.is_positive() == is_left);
            let words = terms.map(|(name, coefficient)| match coefficient.abs() {
                size if name.is_empty() => size.to_string(),
                size if size.is_one() => name.to_owned(),
                size => format!("{size}*{name}"),
            });
            Some(words.collect::<Vec<_>>().join(" + "))
                .filter(|side| !side.is_empty())
                .unwrap_or_else(|| "0".into())
        };
        let text = format!("{} {} {}", side(true), if is_strict { "<" } else { "<=" }, side(false));
        Self { sums: vec![if is_strict { sum.tightened() } else { sum }], text }
    }

    /// Gives `None` if the state lacks a variable.
    pub fn holds(&self, state: &State) -> Option<bool> {
        self.sums.iter().try_fold(true, |all, sum| Some(!sum.value(state)?.is_positive() && all))
    }
}

/// Each variable's range. A certkit spec has no box, and so its variables have none.
pub(super) type Bounds = BTreeMap<String, Option<RangeInclusive<BigInt>>>;
