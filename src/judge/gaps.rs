//! Evidence that an episode left out. Once it is sealed, its stand-ins look like honest failures.

use crate::cif::{Observed, Text};
use crate::json::Digest;

#[derive(Clone, Debug, Default)]
pub(crate) struct Gaps {
    pub replay: Option<ReplayGap>,
    pub regression: bool,
    pub fitness: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum ReplayGap {
    Absent,
    Unbound,
    BoundTo(Text),
}

pub(super) fn gaps_in(observed: &Observed, scenario_id: &Digest) -> Gaps {
    let replay = match &observed.replay {
        None => Some(ReplayGap::Absent),
        Some(replay) if replay.is_bound_to(scenario_id) => None,
        Some(replay) => {
            Some(replay.scenario_id.clone().map_or(ReplayGap::Unbound, ReplayGap::BoundTo))
        }
    };
    Gaps { replay, regression: observed.regression.is_none(), fitness: observed.fitness.is_none() }
}
