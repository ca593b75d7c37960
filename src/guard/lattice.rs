//! Finds the directions in which a region is thin, by the LLL algorithm in its all-integer form
//! (Cohen, A Course in Computational Algebraic Number Theory, algorithm 2.6.7).

#![expect(clippy::indexing_slicing, reason = "every index is below `size`, which sizes each table")]

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Zero};

use super::checker::Row;
use super::scope::{Budget, OutOfScope};

/// Gives integer forms that together fix all `size` unknowns, with the thinnest first.
///
/// A step is long if it changes `rows` much, so each row should be scaled by how narrow the region
/// is across it. The rows must have full rank.
pub(super) fn thin_directions(
    rows: &[Row],
    size: usize,
    budget: &mut Budget,
) -> Result<Vec<Row>, OutOfScope> {
    let mut basis = Basis::new(rows, size, budget)?;
    let mut next = 1;
    while next < size {
        budget.spend(
            4 * size,
            basis.determinants[next + 1].bits().max(basis.determinants[next].bits()),
        )?;
        basis.shorten(next, next - 1);
        let ([before, at, after], overlap) = (
            [next - 1, next, next + 1].map(|index| &basis.determinants[index]),
            &basis.overlaps[next][next - 1],
        );
        if 4 * (after * before + overlap * overlap) < 3 * at * at {
            basis.swap(next);
            next = (next - 1).max(1);
        } else {
            budget.spend(next * size, at.bits() / 4)?;
            (0..next - 1).rev().for_each(|earlier| basis.shorten(next, earlier));
            next += 1;
        }
    }
    basis.coordinates.reverse();
    Ok(basis.coordinates)
}

/// A basis of the integer points, of which only its Gram-Schmidt numbers and its inverse are kept.
struct Basis {
    /// Item `k` is the Gram determinant of the first `k` vectors.
    determinants: Vec<BigInt>,
    /// Item `[k][j]` is the Gram-Schmidt coefficient of vector `k` on `j`, times determinant `j + 1`.
    overlaps: Vec<Vec<BigInt>>,
    /// Item `k` is the form that gives a point's coordinate on vector `k`.
    coordinates: Vec<Row>,
}

impl Basis {
    fn new(rows: &[Row], size: usize, budget: &mut Budget) -> Result<Self, OutOfScope> {
        let (mut determinants, mut overlaps) = (vec![BigInt::one()], Vec::<Vec<BigInt>>::new());
        for vector in 0..size {
            budget.spend((vector + 1) * vector + rows.len(), determinants[vector].bits())?;
            let touching: Vec<_> = rows
                .iter()
                .filter(|row| row.0.get(vector + 1).is_some_and(|entry| !entry.is_zero()))
                .collect();
            budget.spend((vector + 1) * touching.len(), 0)?;
            overlaps.push(Vec::new());
            for other in 0..=vector {
                let mut value: BigInt =
                    touching.iter().map(|row| &row.0[vector + 1] * &row.0[other + 1]).sum();
                for earlier in 0..other {
                    value = (&determinants[earlier + 1] * value
                        - &overlaps[vector][earlier] * &overlaps[other][earlier])
                        / &determinants[earlier];
                }
                match other == vector {
                    true if value.is_zero() => return Err(OutOfScope::unchecked()),
                    true => determinants.push(value),
                    false => overlaps[vector].push(value),
                }
            }
        }
        Ok(Self { determinants, overlaps, coordinates: (1..=size).map(Row::unknown).collect() })
    }

    /// Takes from `vector` the multiple of `earlier` that leaves it shortest.
    fn shorten(&mut self, vector: usize, earlier: usize) {
        let determinant = &self.determinants[earlier + 1];
        let multiple =
            (&self.overlaps[vector][earlier] * 2_u8 + determinant).div_floor(&(determinant * 2_u8));
        if multiple.is_zero() {
            return;
        }
        self.coordinates[earlier] = std::mem::take(&mut self.coordinates[earlier])
            .plus(&multiple, &self.coordinates[vector]);
        self.overlaps[vector][earlier] -= &multiple * determinant;
        for position in 0..earlier {
            let change = &multiple * &self.overlaps[earlier][position];
            self.overlaps[vector][position] -= change;
        }
    }

    /// Exchanges `vector` with the one before it.
    fn swap(&mut self, vector: usize) {
        self.coordinates.swap(vector - 1, vector);
        self.overlaps.swap(vector - 1, vector);
        let overlap = self.overlaps[vector - 1].pop().unwrap_or_default();
        let [before, at, after] =
            [vector - 1, vector, vector + 1].map(|index| &self.determinants[index]);
        let determinant = (before * after + &overlap * &overlap) / at;
        for later in &mut self.overlaps[vector + 1..] {
            let on_vector = std::mem::take(&mut later[vector]);
            later[vector] = (after * &later[vector - 1] - &overlap * &on_vector) / at;
            later[vector - 1] = (&determinant * on_vector + &overlap * &later[vector]) / after;
        }
        self.overlaps[vector].push(overlap);
        self.determinants[vector] = determinant;
    }
}
