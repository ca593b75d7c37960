//! The box, the domain and the safety condition, which every guard of a question is held to.

use num_bigint::BigInt;
use num_traits::One;

use super::atom::{Atom, Bounds};
use super::checker::Query;
use super::input::{optional, read_atoms, read_box, required};
use super::scope::{Budget, MAX_ATOMS, MAX_VARIABLES, OutOfScope, has_too_many_digits};
use super::search::find;
use super::state::State;
use crate::json::Value;
use crate::refusal::{Refusal, quoted};

pub(super) struct Setting {
    pub bounds: Bounds,
    pub domain: Vec<Atom>,
    pub safety: Vec<Atom>,
}

impl Setting {
    pub fn read(question: &Value<'_>) -> Result<Self, Refusal> {
        Ok(Self {
            bounds: required(question, "box", read_box)?,
            domain: optional(question, "domain", read_atoms)?,
            safety: required(question, "safety", read_atoms)?,
        })
    }

    /// Declines a question whose answer could not come out the other way, or that is too large.
    pub fn check(&self) -> Result<(), OutOfScope> {
        let inverted = self
            .bounds
            .iter()
            .find(|(_, range)| range.as_ref().is_some_and(|range| range.is_empty()));
        let reason = if self.safety.is_empty() {
            "there are no safety atoms, so no state could be unsafe".to_owned()
        } else if self.bounds.len() > MAX_VARIABLES {
            format!("the box has more than {MAX_VARIABLES} variables")
        } else if let Some((name, _)) = inverted {
            format!("the range of {} is inverted, so it is empty", quoted(name))
        } else if let Some(flaw) = self.volume().and_then(flaw_of_volume) {
            flaw.to_owned()
        } else {
            return self
                .check_list("domain", &self.domain)
                .and_then(|()| self.check_list("safety", &self.safety));
        };
        Err(OutOfScope::because(reason))
    }

    pub fn check_list(&self, role: &str, atoms: &[Atom]) -> Result<(), OutOfScope> {
        if atoms.len() > MAX_ATOMS {
            return Err(OutOfScope::because(format!("{role} has more than {MAX_ATOMS} atoms")));
        }
        for (position, atom) in atoms.iter().enumerate() {
            if let Some(name) = atom
                .sums
                .iter()
                .flat_map(|sum| sum.variables())
                .find(|name| !self.bounds.contains_key(*name))
            {
                return Err(OutOfScope::because(format!(
                    "{role}[{position}] uses {}, which the box does not declare",
                    quoted(name)
                )));
            }
        }
        Ok(())
    }

    /// A question without a box has none.
    pub fn volume(&self) -> Option<BigInt> {
        self.bounds
            .values()
            .map(|range| range.as_ref().map(|range| range.end() - range.start() + 1))
            .product()
    }

    /// Asks for a state of the domain in which each list of `holds` does, and `breaks` does not.
    pub fn query<'q>(&'q self, holds: &[&'q [Atom]], breaks: Option<&'q [Atom]>) -> Query<'q> {
        let holds = self.domain.iter().chain(holds.iter().copied().flatten()).collect();
        Query { bounds: &self.bounds, holds, breaks }
    }

    pub fn require_a_state(&self, budget: &mut Budget) -> Result<(), OutOfScope> {
        find(&self.query(&[], None), budget)?.map(drop).ok_or_else(Self::empty_domain)
    }

    pub fn empty_domain() -> OutOfScope {
        OutOfScope::because("the domain holds no state of the box")
    }
}

/// Has the checker confirm what counting found for a query: its first state, or that there is none.
///
/// The count has visited every state, so it stands if a proof is more than the budget allows.
pub(super) fn confirm(
    query: &Query<'_>,
    counted: Option<&State>,
    budget: &mut Budget,
) -> Result<(), OutOfScope> {
    let agrees = match counted {
        Some(state) => query.is_answered_by(state),
        None => {
            find(query, budget).map_or_else(|refusal| refusal.is_too_large, |found| found.is_none())
        }
    };
    agrees.then_some(()).ok_or_else(OutOfScope::unchecked)
}

/// Words the first of `atoms` that `state` breaks.
pub(super) fn first_broken<'a>(atoms: &'a [Atom], state: &State) -> Option<&'a str> {
    atoms.iter().find(|atom| atom.holds(state) == Some(false)).map(|atom| atom.text.as_str())
}

fn flaw_of_volume(volume: BigInt) -> Option<&'static str> {
    if volume.is_one() {
        return Some("the box holds a single state");
    }
    has_too_many_digits(&(volume << 400))
        .then_some("the box's volume has too many digits to be written")
}
