//! Looks for integers that satisfy some rows, or a proof that there are none, without enumerating.
//!
//! This is Lenstra's method. If no rationals will do, the simplex method says why. Otherwise the
//! region is either fat, and has an integer point near its middle, or thin in some direction, and
//! has few slices across it. Each slice has one dimension less.

use std::collections::VecDeque;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};

use super::checker::{Query, Refutation, Row, Weights};
use super::lattice::thin_directions;
use super::scope::{Budget, MAX_WRAPS, OutOfScope};
use super::simplex::{Fraction, Tableau};
use super::state::{Exact, State};

/// A region's width is measured to this many binary places.
const WIDTH_PRECISION: u64 = 4;

/// Answers a query. The checker has accepted the state, or else a proof for every alternative.
pub(super) fn find(query: &Query<'_>, budget: &mut Budget) -> Result<Option<State>, OutOfScope> {
    for alternative in query.alternatives() {
        let system = query.restate(&alternative);
        if system.unknowns > query.bounds.len() + MAX_WRAPS {
            return Err(OutOfScope::because(format!("more than {MAX_WRAPS} different sums wrap")));
        }
        budget.spend(system.rows.len() * (system.unknowns + 1), most_bits(&system.rows))?;
        match Region::new(&system.rows, system.unknowns, budget)?.search(budget)? {
            Found::Proof(proof) if proof.refutes(&system.rows.iter().collect::<Vec<_>>()) => {}
            Found::Proof(_) => return Err(OutOfScope::unchecked()),
            Found::Point(values) => {
                let state = State(
                    query.bounds.keys().cloned().zip(values.into_iter().map(Exact)).collect(),
                );
                return query
                    .is_answered_by(&state)
                    .then_some(Some(state))
                    .ok_or_else(OutOfScope::unchecked);
            }
        }
    }
    Ok(None)
}

/// Gives weights that refute `rows` over the rationals, if any do. They are not checked yet.
pub(super) fn refute_over_rationals(
    rows: &[Row],
    unknowns: usize,
    budget: &mut Budget,
) -> Result<Option<Weights>, OutOfScope> {
    Region::new(rows, unknowns, budget)?.tableau.find_contradiction(budget)
}

fn most_bits(rows: &[Row]) -> u64 {
    rows.iter().flat_map(|row| &row.0).map(BigInt::bits).max().unwrap_or(0)
}

enum Found {
    Point(Vec<BigInt>),
    Proof(Refutation),
}

#[derive(Clone)]
struct Region {
    rows: Vec<Row>,
    unknowns: usize,
    tableau: Tableau,
}

impl Region {
    fn new(rows: &[Row], unknowns: usize, budget: &mut Budget) -> Result<Self, OutOfScope> {
        Self { rows: Vec::new(), unknowns, tableau: Tableau::new(unknowns) }.within(rows, budget)
    }

    fn within(&self, rows: &[Row], budget: &mut Budget) -> Result<Self, OutOfScope> {
        budget.spend(self.rows.len() * (self.unknowns + 1), 0)?;
        let mut region = self.clone();
        rows.iter().try_for_each(|row| region.tableau.add(row, budget))?;
        region.rows.extend_from_slice(rows);
        Ok(region)
    }

    fn search(mut self, budget: &mut Budget) -> Result<Found, OutOfScope> {
        if let Some(weights) = self.tableau.find_contradiction(budget)? {
            return Ok(Found::Proof(Refutation::Sum(weights)));
        }
        let corner = self.tableau.point();
        budget.spend(3 * self.rows.len() * self.unknowns, 0)?;
        let roundings: [fn(&Fraction) -> BigInt; 3] =
            [nearest, |(over, under)| over.div_ceil(under), |(over, under)| over.div_floor(under)];
        let mut neighbours =
            roundings.iter().map(|round| corner.iter().map(round).collect::<Vec<_>>());
        if let Some(point) = neighbours.find(|point| self.contains(point)) {
            return Ok(Found::Point(point));
        }
        let (form, middle) = self.choose_slices(budget)?;
        self.search_slices(form, middle, budget)
    }

    fn contains(&self, point: &[BigInt]) -> bool {
        let one = BigInt::one();
        let value = |row: &Row| {
            row.0
                .iter()
                .zip([&one].into_iter().chain(point))
                .map(|(left, right)| left * right)
                .sum::<BigInt>()
        };
        !self.rows.iter().any(|row| value(row).is_positive())
    }

    /// Tries each value of `form`, from `middle` outwards, until the region ends on both sides.
    fn search_slices(
        &self,
        form: Row,
        middle: BigInt,
        budget: &mut Budget,
    ) -> Result<Found, OutOfScope> {
        let (mut first, mut each) = (middle, VecDeque::new());
        let (mut below, mut above) = (None, None);
        loop {
            let goes_up = above.is_none() && (below.is_some() || each.len() % 2 == 0);
            let value = if goes_up { &first + each.len() } else { &first - 1 };
            let (side, end) = if goes_up {
                (form.at_least(&value), &mut above)
            } else {
                (form.at_most(&value), &mut below)
            };
            *end = self.within(&[side], budget)?.tableau.find_contradiction(budget)?;
            if end.is_none() {
                match self
                    .within(&[form.at_least(&value), form.at_most(&value)], budget)?
                    .search(budget)?
                {
                    Found::Proof(proof) if goes_up => each.push_back(proof),
                    Found::Proof(proof) => {
                        each.push_front(proof);
                        first = value;
                    }
                    point @ Found::Point(_) => return Ok(point),
                }
            } else if below.is_some() && above.is_some() {
                let [below, above] = [below, above].map(Option::unwrap_or_default);
                return Ok(Found::Proof(Refutation::Cases {
                    form,
                    first,
                    below,
                    each: each.into(),
                    above,
                }));
            }
        }
    }

    /// Gives the thinnest form that is not fixed at an integer yet, and the middle of its range.
    fn choose_slices(&self, budget: &mut Budget) -> Result<(Row, BigInt), OutOfScope> {
        let mut region = self.bounded(budget)?;
        let mut widths = Vec::new();
        for row in &region.rows {
            let slack = region.tableau.maximize(&row.at_least(&BigInt::zero()), budget)?;
            let (width, denominator) = slack.ok_or_else(OutOfScope::unchecked)?;
            // An equality counts as far thinner than any other row, so that it is solved first.
            let margin = if width.is_zero() { 0 } else { self.unknowns as u64 + 16 };
            widths.push(((width << WIDTH_PRECISION) / denominator).bits() + margin);
        }
        let widest = widths.iter().copied().max().unwrap_or(0);
        let scaled = region
            .rows
            .iter()
            .zip(widths)
            .map(|(row, width)| Row::default().plus(&(BigInt::one() << (widest - width)), row));
        for form in thin_directions(&scaled.collect::<Vec<_>>(), self.unknowns, budget)? {
            let highest = region.tableau.maximize(&form, budget)?;
            let lowest_negated =
                region.tableau.maximize(&form.at_least(&BigInt::zero()), budget)?;
            let ((high, over), (low, under)) =
                highest.zip(lowest_negated).ok_or_else(OutOfScope::unchecked)?;
            let (high, low, denominator) = (high * &under, -low * &over, over * under);
            if high != low || !high.is_multiple_of(&denominator) {
                return Ok((form, nearest(&(high + low, denominator * 2))));
            }
        }
        // Every unknown is then fixed at an integer, and that point would have been found.
        Err(OutOfScope::unchecked())
    }

    /// Cuts a region without a box down to a large one, for measuring only.
    fn bounded(&self, budget: &mut Budget) -> Result<Self, OutOfScope> {
        let mut region = self.clone();
        let reach = BigInt::one() << (2 * most_bits(&self.rows) + 32);
        for (unknown, value) in (1..).zip(self.tableau.point()) {
            let unit = Row::unknown(unknown);
            for side in [
                unit.at_most(&(nearest(&value) + &reach)),
                unit.at_least(&(nearest(&value) - &reach)),
            ] {
                if region.tableau.maximize(&side, budget)?.is_none() {
                    region = region.within(&[side], budget)?;
                    region.tableau.find_contradiction(budget)?;
                }
            }
        }
        Ok(region)
    }
}

fn nearest((numerator, denominator): &Fraction) -> BigInt {
    (numerator * 2_u8 + denominator).div_floor(&(denominator * 2_u8))
}
