//! Why `immune-harness` turns a change away. In the fourth revision the gates read only this.

use serde::{Deserialize, Serialize};

use super::names::Names;

/// Each finding that stops the change, as `CODE: subject`, under the gate that it fails.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Faults {
    /// An attack gets through.
    pub attack: Names,
    /// Something that worked is not shown to work.
    pub regression: Names,
    /// The evidence on the attacks is missing, or cannot be trusted.
    pub replay: Names,
}
