//! What a decision on a git change seals besides its runs. Only `immune-harness` writes it.

use serde::{Deserialize, Serialize};

use super::rate::Rate;
use super::splice::RememberedVariant;
use crate::cif::Text;
use crate::json::Digest;
use crate::named_enum::named_enum;

named_enum! {
    /// What a suite is for.
    pub enum SuiteKind {
        /// Its cases are attacks and ordinary tests.
        Ordinary = "ordinary",
        /// The proposer has not seen it, and learns only counts from it.
        HeldOut = "held-out",
        /// Each of its cases asserts something false, and must be seen to fail.
        Canary = "canary",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ChangeRecord {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adopts: Option<Adoption>,
    /// The stored attacks whose variants were tried.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attacks: Vec<AttackRecord>,
    /// The commit that holds the code before the fix.
    pub base: Text,
    /// Whether the system kept each run to its own files.
    pub confined: bool,
    /// Whether it gave each run a network of its own. The first releases did not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub isolated: Option<bool>,
    pub rates: Vec<Rate>,
    /// The digest of the settings file.
    pub settings: Digest,
    pub suites: Vec<SuiteRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variants: Option<VariantRecord>,
}

/// A fix from the project's past.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Adoption {
    pub commit: Text,
    /// That commit's tests are sealed. Otherwise they no longer fit, and the present ones are.
    pub seals_its_tests: bool,
}

/// How one suite did on the new code.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SuiteRecord {
    pub cases: u64,
    pub kind: SuiteKind,
    pub name: Text,
    pub passed: u64,
}

/// The variants of one stored attack that could reject the fix.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AttackRecord {
    pub attack: Text,
    /// How the attack ended on the old code. A variant that ends so gets through.
    pub ending: String,
    /// Every later change must stop these too.
    pub remembered: Vec<RememberedVariant>,
    pub stopped: u64,
    pub tried: u64,
}

/// The variants of newly stopped samples that were tried.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct VariantRecord {
    /// The kinds to which the old code was robust, and which therefore count.
    pub kinds: Vec<Text>,
    pub missed: u64,
    pub seed: Digest,
    pub tried: u64,
}

impl VariantRecord {
    /// Adds the record of another suite.
    pub fn with(mut self, other: Self) -> Self {
        self.kinds.extend(other.kinds);
        self.kinds.sort();
        self.kinds.dedup();
        Self { missed: self.missed + other.missed, tried: self.tried + other.tried, ..self }
    }
}
