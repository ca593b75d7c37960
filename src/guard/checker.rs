//! All that a verdict from the search rests on, besides the meaning of an atom in `atom.rs`.
//!
//! A counterexample is evaluated on the atoms as they were written. A claim that there is none is
//! restated as linear rows, and a proof that no integers satisfy those is replayed.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};

use super::atom::{Atom, Bounds, Sum, Term};
use super::state::State;

/// Asks for a state of the box in which all of `holds` do, and one of `breaks` does not.
pub(super) struct Query<'q> {
    pub bounds: &'q Bounds,
    pub holds: Vec<&'q Atom>,
    pub breaks: Option<&'q [Atom]>,
}

impl Query<'_> {
    pub fn is_answered_by(&self, state: &State) -> bool {
        let is_in_box = |(name, range): (_, &Option<RangeInclusive<BigInt>>)| {
            state
                .0
                .get(name)
                .is_some_and(|value| range.as_ref().is_none_or(|range| range.contains(&value.0)))
        };
        state.0.len() == self.bounds.len()
            && self.bounds.iter().all(is_in_box)
            && self.holds.iter().all(|atom| atom.holds(state) == Some(true))
            && self
                .breaks
                .is_none_or(|atoms| atoms.iter().any(|atom| atom.holds(state) == Some(false)))
    }

    /// Each way to answer the query is one more sum that must be at most 0.
    pub fn alternatives(&self) -> Vec<Sum> {
        let Some(atoms) = self.breaks else { return vec![Sum::default()] };
        atoms
            .iter()
            .flat_map(|atom| &atom.sums)
            .map(|sum| sum.clone().negated().tightened())
            .collect()
    }

    /// Gives rows that some integers satisfy exactly if a state answers by this alternative.
    pub fn restate(&self, alternative: &Sum) -> System {
        let mut system = System::default();
        for (name, range) in self.bounds {
            let variable = system.linear(&Term::Variable(name.clone()).into());
            range.iter().for_each(|range| system.confine(&variable, range.start(), range.end()));
        }
        for sum in self.holds.iter().flat_map(|atom| &atom.sums).chain([alternative]) {
            let row = system.linear(sum);
            system.rows.push(row);
        }
        system
    }
}

/// A constant, and then a coefficient for each unknown. As a constraint it must be at most 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Row(pub Vec<BigInt>);

impl Row {
    /// The unknowns are numbered from 1.
    pub fn unknown(number: usize) -> Self {
        Self((0..=number).map(|other| u8::from(other == number).into()).collect())
    }

    /// Adds `other` times `factor`.
    pub fn plus(mut self, factor: &BigInt, other: &Self) -> Self {
        self.0.resize(self.0.len().max(other.0.len()), BigInt::zero());
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own += factor * other);
        self
    }

    pub fn at_most(&self, bound: &BigInt) -> Self {
        self.clone().plus(&-bound, &Self(vec![BigInt::one()]))
    }

    pub fn at_least(&self, bound: &BigInt) -> Self {
        Self(vec![bound.clone()]).plus(&-BigInt::one(), self)
    }
}

#[derive(Default)]
pub(super) struct System {
    pub rows: Vec<Row>,
    /// The box's variables come first, and then one unknown for each wrapped sum.
    pub unknowns: usize,
    known: BTreeMap<Term, Row>,
}

impl System {
    pub fn linear(&mut self, sum: &Sum) -> Row {
        let constant = Row(vec![sum.constant.clone()]);
        sum.terms
            .iter()
            .fold(constant, |row, (term, coefficient)| row.plus(coefficient, &self.term(term)))
    }

    fn term(&mut self, term: &Term) -> Row {
        if let Some(row) = self.known.get(term) {
            return row.clone();
        }
        self.unknowns += 1;
        let mut row = Row::unknown(self.unknowns);
        // Exactly one multiple of the modulus brings a sum into its type's range.
        if let Term::Wrapped(width, inner) = term {
            row = self.linear(inner).plus(&-width.modulus(), &row);
            self.confine(&row, width.range().start(), width.range().end());
        }
        self.known.insert(term.clone(), row.clone());
        row
    }

    fn confine(&mut self, row: &Row, low: &BigInt, high: &BigInt) {
        self.rows.extend([row.at_least(low), row.at_most(high)]);
    }
}

/// A weight for some rows, by their positions.
pub(super) type Weights = Vec<(usize, BigInt)>;

/// Shows that no integers satisfy some rows.
pub(super) enum Refutation {
    /// The weighted rows add up to a positive constant, which cannot be at most 0.
    Sum(Weights),
    /// `form` is an integer: below `first`, or one of the next values in turn, or above those.
    Cases { form: Row, first: BigInt, below: Weights, each: Vec<Refutation>, above: Weights },
}

impl Refutation {
    pub fn refutes(&self, rows: &[&Row]) -> bool {
        match self {
            Self::Sum(weights) => {
                weighted_constant(rows, weights).is_some_and(|constant| constant.is_positive())
            }
            Self::Cases { form, first, below, each, above } => {
                let refutes_side = |weights: &Weights, side: Row| {
                    Self::Sum(weights.clone()).refutes(&[rows, &[&side]].concat())
                };
                refutes_side(below, form.at_most(&(first - 1)))
                    && refutes_side(above, form.at_least(&(first + each.len())))
                    && each.iter().enumerate().all(|(offset, case)| {
                        let value = first + offset;
                        case.refutes(
                            &[rows, &[&form.at_least(&value), &form.at_most(&value)]].concat(),
                        )
                    })
            }
        }
    }
}

/// Adds the weighted rows up. It gives `None` if a weight is negative or an unknown is left.
pub(super) fn weighted_constant(rows: &[&Row], weights: &Weights) -> Option<BigInt> {
    let mut sum = Row(vec![BigInt::zero()]);
    for (position, weight) in weights {
        sum = sum.plus(weight, rows.get(*position).filter(|_| !weight.is_negative())?);
    }
    let (constant, coefficients) = sum.0.split_first()?;
    coefficients.iter().all(Zero::is_zero).then(|| constant.clone())
}

#[cfg(test)]
mod tests {
    use super::super::notation::parse;
    use super::super::state::Exact;
    use super::*;

    fn row(numbers: [i32; 2]) -> Row {
        Row(numbers.map(BigInt::from).into())
    }

    /// Every small proof is tried on every small system, and none may refute one that has a solution.
    #[test]
    fn no_proof_refutes_rows_that_an_integer_satisfies() {
        let weights: Vec<Weights> = (0..16)
            .map(|bits| vec![(bits % 2, (bits / 2 % 4).into()), (2, (bits / 8 + 1).into())])
            .collect();
        let mut accepted = 0;
        for (low, high) in (-3..4).flat_map(|low| (-3..4).map(move |high| (low, high))) {
            let rows = [row([low, -2]), row([-high, 2])];
            let is_satisfiable = (-2..3).any(|x| (low..=high).contains(&(2 * x)));
            let mut proofs = Vec::new();
            for (left, right) in (-1..2).flat_map(|left| (-1..2).map(move |right| (left, right))) {
                proofs.push(Refutation::Sum(vec![(0, left.into()), (1, right.into())]));
            }
            for (first, cases) in (-2..3).flat_map(|first| (0..2).map(move |cases| (first, cases)))
            {
                for (below, above) in
                    weights.iter().flat_map(|one| weights.iter().map(move |other| (one, other)))
                {
                    let each = (0..cases)
                        .map(|_| Refutation::Sum(vec![(0, 1.into()), (3, 2.into())]))
                        .collect();
                    proofs.push(Refutation::Cases {
                        form: row([0, 1]),
                        first: first.into(),
                        below: below.clone(),
                        each,
                        above: above.clone(),
                    });
                }
            }
            let is_refuted = proofs.iter().any(|proof| proof.refutes(&rows.each_ref()));
            assert_eq!(is_refuted, !is_satisfiable, "{low} <= 2x <= {high}");
            accepted += usize::from(is_refuted);
        }
        assert!(accepted > 20);
    }

    #[test]
    fn a_split_needs_every_one_of_its_cases() {
        // Only x = 1 lies in 1 <= 2x <= 3, and the two sides of a split at it are refuted.
        let (rows, sum) =
            ([row([1, -2]), row([-3, 2])], |own| vec![(own, 1.into()), (2, 2.into())]);
        let split = |each| Refutation::Cases {
            form: row([0, 1]),
            first: 1.into(),
            below: sum(0),
            each,
            above: sum(1),
        };
        for weights in
            (0..4).flat_map(|one| (0..4).map(move |other| vec![(one, 1.into()), (other, 2.into())]))
        {
            assert!(!split(vec![Refutation::Sum(weights)]).refutes(&rows.each_ref()));
        }
        assert!(!split(Vec::new()).refutes(&rows.each_ref()));
        // This refutes x = 0 and every value under it, so it must not be accepted for x = 1.
        let too_low = || Refutation::Sum(vec![(0, 1.into()), (3, 2.into())]);
        let each = vec![too_low(), too_low()];
        let from_zero = Refutation::Cases {
            form: row([0, 1]),
            first: 0.into(),
            below: sum(0),
            each,
            above: sum(1),
        };
        assert!(!from_zero.refutes(&rows.each_ref()));
    }

    #[test]
    fn the_rows_and_the_atoms_agree_on_every_state() {
        let bounds = Bounds::from([("x".to_owned(), Some(BigInt::from(-3)..=BigInt::from(140)))]);
        let [guard, safety] = ["u8(2 * x) <= 9", "x == 2"].map(|text| parse(text).unwrap());
        let query = Query {
            bounds: &bounds,
            holds: vec![&guard],
            breaks: Some(std::slice::from_ref(&safety)),
        };
        let systems: Vec<_> =
            query.alternatives().iter().map(|alternative| query.restate(alternative)).collect();
        for x in -130..260 {
            let is_answer = matches!(x, 0 | 1 | 3 | 4 | 128..=132);
            let mut state = State([("x".to_owned(), Exact(x.into()))].into());
            assert_eq!(query.is_answered_by(&state), is_answer, "{x}");
            let satisfies = |system: &System, wraps: i32| {
                let value =
                    |row: &Row| row.0.iter().zip([1, x, wraps]).map(|(a, b)| a * b).sum::<BigInt>();
                system.rows.iter().all(|row| !value(row).is_positive())
            };
            assert_eq!(
                systems.iter().any(|system| (-3..4).any(|wraps| satisfies(system, wraps))),
                is_answer,
                "{x}"
            );
            state.0.insert("undeclared".to_owned(), Exact::default());
            assert!(!query.is_answered_by(&state));
        }
    }
}
