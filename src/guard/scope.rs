//! The limits on a question, and the work that a search may take.

use num_bigint::BigInt;

use crate::refusal::{Code, Refusal};

pub(crate) const MAX_VARIABLES: usize = 64;
/// One list may have this many atoms.
pub(crate) const MAX_ATOMS: usize = 1024;
/// This bounds the distinct wrapping expressions in what is searched at one time.
pub(crate) const MAX_WRAPS: usize = 64;
/// This bounds one number, and the common denominator of one atom or one weighted sum.
pub(crate) const MAX_DIGITS: usize = 4096;
/// One decision may take this much work, counted in products of two 64-bit words.
///
/// Stored proofs must go on verifying, so a later release may raise it and never lowers it.
pub(crate) const SEARCH_BUDGET: u64 = 2_000_000_000;

/// An operation on big integers costs this many word products, before any arithmetic.
const OPERATION_OVERHEAD: u64 = 100;

/// Why no answer is given.
#[derive(Debug)]
pub(super) struct OutOfScope {
    pub reason: String,
    /// A smaller box would help.
    pub is_too_large: bool,
}

impl OutOfScope {
    pub fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), is_too_large: false }
    }

    /// Only a bug in the search or the counting leads here.
    pub fn unchecked() -> Self {
        Self::because("the checker did not accept the answer that was found, which is a bug")
    }
}

impl From<OutOfScope> for Refusal {
    fn from(out_of_scope: OutOfScope) -> Self {
        Self::new(Code::OutOfScope, out_of_scope.reason)
    }
}

pub(super) fn has_too_many_digits(number: &BigInt) -> bool {
    number.bits() > MAX_DIGITS as u64 * 10 / 3
}

/// The work that is left. It is counted and never timed, so every machine gives the same answer.
pub(super) struct Budget(u64);

impl Default for Budget {
    fn default() -> Self {
        Self(SEARCH_BUDGET)
    }
}

impl Budget {
    /// Pays for some operations on numbers of this many bits.
    pub fn spend(&mut self, operations: usize, bits: u64) -> Result<(), OutOfScope> {
        let words = bits / 64 + 1;
        let cost =
            (operations as u64).saturating_mul(words.saturating_mul(words) + OPERATION_OVERHEAD);
        self.0 = self.0.saturating_sub(cost);
        if self.0 > 0 {
            return Ok(());
        }
        let reason = format!(
            "deciding it takes more than the budget of {SEARCH_BUDGET} units of work; use fewer variables or atoms, or a box that is small enough to count"
        );
        Err(OutOfScope { reason, is_too_large: true })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_budget_stays_spent() {
        let mut budget = Budget(2 * (OPERATION_OVERHEAD + 4) + 1);
        assert!(budget.spend(2, 64).is_ok());
        assert!(budget.spend(1, 0).is_err_and(|refusal| refusal.is_too_large));
        assert!(budget.spend(0, 0).is_err());
    }
}
