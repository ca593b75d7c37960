//! Checks that a question is one that can be answered exactly and soon, before any counting.

use super::input::{Atom, Bounds, Exact, MAX_ATOMS, MAX_VARIABLES, Ratio, State};
use crate::refusal::quoted;

/// The work that one decision may take; see [`Space::work`]. It may be raised, never lowered.
pub(crate) const WORK_BUDGET: u64 = 400_000_000;

/// What a point costs before any atom, in atoms.
const POINT_OVERHEAD: i128 = 4;
/// What preparing one variable costs, in points.
const VARIABLE_OVERHEAD: i128 = 8;

/// Why no answer is given.
#[derive(Debug)]
pub(super) struct OutOfScope {
    pub reason: String,
    /// The variable whose range should be made smaller.
    pub narrow: Option<String>,
}

impl OutOfScope {
    pub fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), narrow: None }
    }

    fn narrowing(name: &str, reason: &str) -> Self {
        Self {
            reason: format!("{reason}; narrow the range of {}", quoted(name)),
            narrow: Some(name.to_owned()),
        }
    }
}

/// The integers from `low` to `high`; none when `low > high`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub low: i128,
    pub high: i128,
}

impl Span {
    /// Cannot overflow inside a [`Space`], whose volume fits.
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
    pub fn new(bounds: &Bounds) -> Result<Self, OutOfScope> {
        if bounds.len() > MAX_VARIABLES {
            return Err(OutOfScope::because(format!(
                "the box has more than {MAX_VARIABLES} variables"
            )));
        }
        let mut variables = Vec::new();
        let mut volume = Some(1_i128);
        for (name, range) in bounds {
            let too_wide = || OutOfScope::narrowing(name, "a range overflows 128 bits");
            let (low, high) = range.low.zip(range.high).ok_or_else(too_wide)?;
            if low > high {
                return Err(OutOfScope::because(format!(
                    "the range of {} is inverted, so it is empty",
                    quoted(name)
                )));
            }
            let width =
                high.checked_sub(low).and_then(|gap| gap.checked_add(1)).ok_or_else(too_wide)?;
            volume = volume.and_then(|volume| volume.checked_mul(width));
            variables.push(Variable { name: name.clone(), range: Span { low, high } });
        }
        let Some((position, widest)) = widest(&variables).filter(|_| volume != Some(1)) else {
            return Err(OutOfScope::because("the box holds a single state"));
        };
        let volume = volume.ok_or_else(|| {
            OutOfScope::narrowing(&widest.name, "the box's volume overflows 128 bits")
        })?;
        let solved = variables.remove(position);
        variables.sort_by_key(|variable| variable.range.len() == 1);
        Ok(Self { solved, enumerated: variables, volume })
    }

    /// Turns the atoms of the list called `role` into whole numbers.
    pub fn compile(&self, role: &str, atoms: &[Atom]) -> Result<Vec<Inequality>, OutOfScope> {
        if atoms.len() > MAX_ATOMS {
            return Err(OutOfScope::because(format!("{role} has more than {MAX_ATOMS} atoms")));
        }
        let compile = |(position, atom): (usize, &Atom)| {
            let is_declared =
                |name: &&String| **name == self.solved.name || self.position_of(name).is_some();
            if let Some(name) = atom.coeff.keys().find(|name| !is_declared(name)) {
                return Err(OutOfScope::because(format!(
                    "{role}[{position}] uses {}, which the box does not declare",
                    quoted(name)
                )));
            }
            self.inequality(atom).ok_or_else(|| {
                self.too_big(&format!(
                    "{role}[{position}] overflows 128-bit arithmetic; use smaller coefficients"
                ))
            })
        };
        atoms.iter().enumerate().map(compile).collect()
    }

    /// `None` on overflow.
    fn inequality(&self, atom: &Atom) -> Option<Inequality> {
        let mut ratios = atom.coeff.values().chain(&atom.constant);
        let scale =
            ratios.try_fold(1, |scale, ratio| least_common_multiple(scale, ratio.denominator?))?;
        let whole = |ratio: &Ratio| ratio.numerator?.checked_mul(scale / ratio.denominator?);

        // Between integers, `sum < 0` is `sum + 1 <= 0`.
        let strictness = i128::from(atom.strict == Some(true));
        let constant = atom.constant.as_ref().map_or(Some(0), whole)?.checked_add(strictness)?;
        let mut inequality = Inequality { solved: 0, terms: Vec::new(), constant };
        let mut largest_sum = constant.unsigned_abs();
        for (name, ratio) in &atom.coeff {
            let coefficient = whole(ratio)?;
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

    pub fn afford(&self, work: i128) -> Result<(), OutOfScope> {
        if work <= WORK_BUDGET.into() {
            return Ok(());
        }
        let points = self.points();
        Err(self.too_big(&format!("enumerating {points} points takes {work} units of work, and the budget is {WORK_BUDGET}")))
    }

    fn too_big(&self, reason: &str) -> OutOfScope {
        match widest(&self.enumerated) {
            Some((_, variable)) => OutOfScope::narrowing(&variable.name, reason),
            None => OutOfScope::because(reason),
        }
    }

    pub fn state(&self, enumerated: &[i128], solved: i128) -> State {
        let pairs = self.enumerated.iter().zip(enumerated).chain([(&self.solved, &solved)]);
        State(pairs.map(|(variable, value)| (variable.name.clone(), Exact(*value))).collect())
    }
}

/// The last by name among equals.
fn widest(variables: &[Variable]) -> Option<(usize, &Variable)> {
    variables.iter().enumerate().max_by_key(|(_, variable)| variable.range.len())
}

/// Positive, for a positive `left` and a `right` that is not zero. `None` on overflow.
fn least_common_multiple(left: i128, right: i128) -> Option<i128> {
    let right = right.checked_abs()?;
    let (mut divisor, mut rest) = (left, right);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    (left / divisor).checked_mul(right)
}
