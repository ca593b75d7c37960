//! The simplex method over the rationals, exactly, with integers over one common denominator.
//!
//! Each constraint has a slack, which must not be negative. Bland's rule chooses every pivot, so no
//! loop can cycle.

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};

use super::checker::{Row, Weights};
use super::scope::{Budget, OutOfScope};

/// A fraction whose denominator is positive.
pub(super) type Fraction = (BigInt, BigInt);

/// Each row here gives a value times `denominator`: a constant, and a coefficient for each column.
#[derive(Clone)]
pub(super) struct Tableau {
    denominator: BigInt,
    unknowns: Vec<Row>,
    /// The slacks that are not columns, each with the position of its constraint.
    slacks: Vec<(usize, Row)>,
    /// The constraint whose slack each column is. A column that no constraint has touched has none.
    columns: Vec<Option<usize>>,
    constraints: usize,
}

fn entry(row: &Row, position: usize) -> &BigInt {
    static ZERO: BigInt = BigInt::ZERO;
    row.0.get(position).unwrap_or(&ZERO)
}

impl Tableau {
    pub fn new(unknowns: usize) -> Self {
        let unit = |unknown| {
            Row(vec![BigInt::zero(); unknowns + 1]).plus(&BigInt::one(), &Row::unknown(unknown))
        };
        Self {
            denominator: BigInt::one(),
            unknowns: (1..=unknowns).map(unit).collect(),
            slacks: Vec::new(),
            columns: vec![None; unknowns],
            constraints: 0,
        }
    }

    /// Writes a row over the unknowns in terms of the columns.
    fn express(&self, row: &Row, budget: &mut Budget) -> Result<Row, OutOfScope> {
        let terms =
            || row.0.iter().skip(1).zip(&self.unknowns).filter(|(weight, _)| !weight.is_zero());
        budget.spend((terms().count() + 1) * (self.columns.len() + 1), self.denominator.bits())?;
        let mut constant = Row(vec![entry(row, 0) * &self.denominator]);
        constant.0.resize(self.columns.len() + 1, BigInt::zero());
        Ok(terms().fold(constant, |sum, (coefficient, unknown)| sum.plus(coefficient, unknown)))
    }

    /// Adds the constraint `row <= 0`, which the present point may break.
    pub fn add(&mut self, row: &Row, budget: &mut Budget) -> Result<(), OutOfScope> {
        let slack = self.express(&row.at_least(&BigInt::zero()), budget)?;
        let constraint = self.constraints;
        self.constraints += 1;
        match (1..)
            .zip(&self.columns)
            .find(|(column, owner)| owner.is_none() && !entry(&slack, *column).is_zero())
        {
            Some((column, _)) => self.pivot((constraint, slack), column, None, budget),
            None => {
                self.slacks.push((constraint, slack));
                Ok(())
            }
        }
    }

    /// Makes the slack `leaving` a column, in place of `column`. `objective` is kept in step.
    fn pivot(
        &mut self,
        (constraint, mut leaving): (usize, Row),
        column: usize,
        objective: Option<&mut Row>,
        budget: &mut Budget,
    ) -> Result<(), OutOfScope> {
        let bits = leaving.0.iter().map(BigInt::bits).max().unwrap_or(0);
        budget.spend((self.unknowns.len() + self.slacks.len() + 1) * leaving.0.len(), bits)?;
        let pivot = entry(&leaving, column).clone();
        // This becomes the old column's value, in terms of the new columns.
        for (position, value) in leaving.0.iter_mut().enumerate() {
            let unsigned = if position == column { self.denominator.clone() } else { -&*value };
            *value = if pivot.is_negative() { -unsigned } else { unsigned };
        }
        let (old, new) = (&self.denominator, pivot.abs());
        for row in self
            .unknowns
            .iter_mut()
            .chain(self.slacks.iter_mut().map(|(_, row)| row))
            .chain(objective)
        {
            let factor = row.0.get_mut(column).map(std::mem::take).unwrap_or_default();
            if !factor.is_zero() || new != *old {
                // The division is exact, because every entry is a determinant of the constraints.
                row.0
                    .iter_mut()
                    .zip(&leaving.0)
                    .for_each(|(value, other)| *value = (&*value * &new + &factor * other) / old);
            }
        }
        self.denominator = new;
        let entering = self.columns.get_mut(column - 1).and_then(|owner| owner.replace(constraint));
        self.slacks.extend(entering.map(|entering| (entering, leaving)));
        Ok(())
    }

    /// The first column, by Bland's rule, that raises `row` when its slack grows.
    fn rising_column(&self, row: &Row) -> Option<usize> {
        let rising =
            (1..).zip(&self.columns).filter(|(column, _)| entry(row, *column).is_positive());
        rising.min_by_key(|(_, owner)| **owner).map(|(column, _)| column)
    }

    /// Moves to a point that keeps every constraint, or gives the weights that show there is none.
    pub fn find_contradiction(
        &mut self,
        budget: &mut Budget,
    ) -> Result<Option<Weights>, OutOfScope> {
        loop {
            let broken = self
                .slacks
                .iter()
                .enumerate()
                .filter(|(_, (_, slack))| entry(slack, 0).is_negative());
            let Some((position, _)) = broken.min_by_key(|(_, (constraint, _))| *constraint) else {
                return Ok(None);
            };
            let (constraint, slack) = self.slacks.swap_remove(position);
            let Some(column) = self.rising_column(&slack) else {
                let others = self
                    .columns
                    .iter()
                    .zip(slack.0.iter().skip(1))
                    .filter_map(|(owner, weight)| Some(((*owner)?, -weight)));
                return Ok(Some(
                    others
                        .filter(|(_, weight)| !weight.is_zero())
                        .chain([(constraint, self.denominator.clone())])
                        .collect(),
                ));
            };
            self.pivot((constraint, slack), column, None, budget)?;
        }
    }

    /// From a point that keeps every constraint, finds the largest value of `form`, if it has one.
    pub fn maximize(
        &mut self,
        form: &Row,
        budget: &mut Budget,
    ) -> Result<Option<Fraction>, OutOfScope> {
        let mut objective = self.express(form, budget)?;
        if (1..)
            .zip(&self.columns)
            .any(|(column, owner)| owner.is_none() && !entry(&objective, column).is_zero())
        {
            return Ok(None);
        }
        while let Some(column) = self.rising_column(&objective) {
            let falling = self
                .slacks
                .iter()
                .enumerate()
                .filter(|(_, (_, slack))| entry(slack, column).is_negative());
            let first_to_reach_zero = falling.min_by(|(_, left), (_, right)| {
                let room = |own: &Row, other: &Row| entry(own, 0) * -entry(other, column);
                room(&left.1, &right.1).cmp(&room(&right.1, &left.1)).then(left.0.cmp(&right.0))
            });
            let Some((position, _)) = first_to_reach_zero else { return Ok(None) };
            let leaving = self.slacks.swap_remove(position);
            self.pivot(leaving, column, Some(&mut objective), budget)?;
        }
        Ok(Some((entry(&objective, 0).clone(), self.denominator.clone())))
    }

    pub fn point(&self) -> Vec<Fraction> {
        self.unknowns.iter().map(|row| (entry(row, 0).clone(), self.denominator.clone())).collect()
    }
}
