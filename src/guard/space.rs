//! A question in 128-bit arithmetic, if its states can be counted exactly and soon.

use super::atom::{Atom, Bounds, Sum, Term};
use super::state::{Exact, State};

/// The counting for one decision may take this much work; see [`Space::work`].
///
/// Stored counts must go on verifying, so a later release may raise it and never lowers it.
pub(crate) const WORK_BUDGET: u64 = 400_000_000;

/// A point costs as much as this many atoms, besides its own.
const POINT_OVERHEAD: i128 = 4;
/// Preparing one variable costs as much as this many points.
const VARIABLE_OVERHEAD: i128 = 8;

/// The integers from `low` to `high`; none when `low > high`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub low: i128,
    pub high: i128,
}

impl Span {
    /// This cannot overflow inside a [`Space`], whose volume fits.
    pub fn len(self) -> i128 {
        if self.low > self.high { 0 } else { self.high - self.low + 1 }
    }

    pub fn and(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    fn magnitude(self) -> u128 {
        self.low.unsigned_abs().max(self.high.unsigned_abs())
    }
}

pub(super) struct Variable {
    name: String,
    pub range: Span,
}

/// A box of two states or more, whose volume fits in 127 bits.
pub(super) struct Space {
    /// The widest variable, which is solved in closed form.
    pub solved: Variable,
    /// The others: by name, but those with one value last, where stepping does not pass them.
    pub enumerated: Vec<Variable>,
    pub volume: i128,
}

/// `solved * w + sum(terms) + constant <= 0`, where `w` is the solved variable.
///
/// Anywhere in its space, the sum without `w` is at most half of `i128::MAX` in size, so the
/// difference of two such sums fits too.
pub(super) struct Inequality {
    pub solved: i128,
    /// Positions in [`Space::enumerated`], ascending, and their coefficients.
    pub terms: Vec<(usize, i128)>,
    pub constant: i128,
}

impl Space {
    /// Gives `None` if the box is too large. Its ranges must not be inverted.
    pub fn new(bounds: &Bounds) -> Option<Self> {
        let (mut variables, mut volume) = (Vec::new(), 1_i128);
        for (name, range) in bounds {
            let [low, high] = [range.as_ref()?.start(), range.as_ref()?.end()].map(i128::try_from);
            let (low, high) = (low.ok()?, high.ok()?);
            volume = volume.checked_mul(high.checked_sub(low)?.checked_add(1)?)?;
            variables.push(Variable { name: name.clone(), range: Span { low, high } });
        }
        // Among equals this is the last by name.
        let (widest, _) =
            variables.iter().enumerate().max_by_key(|(_, variable)| variable.range.len())?;
        let solved = variables.remove(widest);
        variables.sort_by_key(|variable| variable.range.len() == 1);
        Some(Self { solved, enumerated: variables, volume })
    }

    /// Gives `None` if an atom wraps, or could overflow.
    pub fn compile(&self, atoms: &[Atom]) -> Option<Vec<Inequality>> {
        atoms.iter().flat_map(|atom| &atom.sums).map(|sum| self.inequality(sum)).collect()
    }

    fn inequality(&self, sum: &Sum) -> Option<Inequality> {
        let constant = i128::try_from(&sum.constant).ok()?;
        let mut inequality = Inequality { solved: 0, terms: Vec::new(), constant };
        let mut largest_sum = constant.unsigned_abs();
        for (term, coefficient) in &sum.terms {
            let Term::Variable(name) = term else { return None };
            let coefficient = i128::try_from(coefficient).ok()?;
            let size = coefficient.checked_abs()?.unsigned_abs();
            match self.position_of(name) {
                None => inequality.solved = coefficient,
                Some(position) => {
                    let term =
                        size.checked_mul(self.enumerated.get(position)?.range.magnitude())?;
                    largest_sum = largest_sum.checked_add(term)?;
                    inequality.terms.push((position, coefficient));
                }
            }
        }
        inequality.terms.sort_unstable();
        (largest_sum <= i128::MAX.unsigned_abs() / 2).then_some(inequality)
    }

    fn position_of(&self, name: &str) -> Option<usize> {
        self.enumerated.iter().position(|variable| variable.name == name)
    }

    fn points(&self) -> i128 {
        self.volume / self.solved.range.len()
    }

    /// What one sweep over these lists costs.
    pub fn work(&self, lists: &[&[Inequality]]) -> i128 {
        let atoms = lists.iter().map(|list| list.len() as i128).sum::<i128>();
        let preparation = VARIABLE_OVERHEAD * self.enumerated.len() as i128;
        (self.points() + preparation).saturating_mul(atoms + POINT_OVERHEAD)
    }

    pub fn state(&self, enumerated: &[i128], solved: i128) -> State {
        let pairs = self.enumerated.iter().zip(enumerated).chain([(&self.solved, &solved)]);
        State(
            pairs
                .map(|(variable, value)| (variable.name.clone(), Exact((*value).into())))
                .collect(),
        )
    }
}
