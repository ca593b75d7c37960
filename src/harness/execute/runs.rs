//! Gets the results of runs: from an earlier one that was the same, from the cache, or by running.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use immune_forge::Digest;
use immune_forge::change::{Reason, Results, Run, TroubleKind, Trust, Version, digest};

use super::cache::Cache;
use super::order::{self, Order};
use super::site::{Options, Site};
use crate::project::{Project, Units};
use crate::system::workers::side_by_side;

pub struct Runs<'r> {
    pub site: Site<'r>,
    cache: Option<Cache>,
    /// The keys of the results that came from the cache.
    reused: BTreeSet<Digest>,
    /// The results so far, by their keys.
    known: BTreeMap<Digest, Arc<Results>>,
}

impl<'r> Runs<'r> {
    pub fn new(project: &'r Project<'r>, options: &Options) -> Result<Self> {
        let site = Site::new(project, options)?;
        let cache = (site.trust != Trust::Nothing)
            .then(|| Cache { folder: project.comparison.home.results() });
        Ok(Self { site, cache, reused: BTreeSet::new(), known: BTreeMap::new() })
    }

    pub fn carry_out(
        &mut self,
        units: &Units<'r>,
        runs: Vec<Run>,
    ) -> Result<Vec<(Run, Arc<Results>)>> {
        let (mut keys, mut orders) = (Vec::new(), Vec::<(Digest, Order)>::new());
        for run in &runs {
            let mut own = Vec::new();
            for order in order::of(units, run)? {
                let key = self.key(&order)?;
                own.push(key);
                if !orders.iter().any(|(other, _)| *other == key) && !self.look_up(key, &order) {
                    orders.push((key, order));
                }
            }
            keys.push(own);
        }

        let (first, others): (Vec<_>, Vec<_>) =
            orders.iter().partition(|(_, order)| self.site.builds_for_others(order));
        let (parallel, mut serial): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|(_, order)| self.site.may_share(order));
        // The tests' build lists often differ, and going from one to the other starts a build anew.
        serial.sort_by_key(|(_, order)| order.run.tests != Version::Old);
        for (orders, workers) in [(first, 1), (parallel, self.site.jobs), (serial, 1)] {
            let made = side_by_side(&orders, workers, |(key, order)| {
                Ok((*key, self.make(*key, order)?.into()))
            })?;
            made.iter().for_each(|(key, _)| _ = self.reused.remove(key));
            self.known.extend(made);
        }
        Ok(runs.into_iter().zip(keys.iter().map(|keys| self.joined(keys))).collect())
    }

    /// The result is cached at once, so that an interruption loses none.
    fn make(&self, key: Digest, order: &Order) -> Result<Results> {
        let (timed, policy) = (self.site.carry_out(order)?, &self.site.project.settings.policy);
        let is_trusted = self.site.trust == Trust::All || timed.is_of_base_alone;
        let may_cache = is_trusted && policy.may_cache(&order.run, &timed.results);
        self.cache.iter().filter(|_| may_cache).for_each(|cache| cache.put(key, &timed));
        Ok(timed.results)
    }

    fn joined(&self, keys: &[Digest]) -> Arc<Results> {
        let parts = keys.iter().filter_map(|key| self.known.get(key).cloned());
        let joined = parts.reduce(|mut sum, part| {
            Arc::make_mut(&mut sum).join(Arc::unwrap_or_clone(part));
            sum
        });
        joined.unwrap_or_default()
    }

    /// Whatever can change a result is in its key, or is withheld from the run.
    fn key(&self, order: &Order) -> Result<Digest> {
        let (Order { run, suite, .. }, project) = (order, self.site.project);
        let tools = self.cache.as_ref().map(|_| self.site.tools(run.suite));
        let installed = order.dependencies.as_ref().map(|own| (own.digest, own.are_at_hand));
        let what = (
            &order.commit,
            &order.arguments,
            order.attack.as_ref().map(|attack| (digest(&attack.content), &attack.description)),
        );
        let settings =
            (project.folder.to_string_lossy(), project.settings.policy.digest, suite.digest);
        let sandbox = (self.site.sandbox.is_confined, self.site.sandbox.has_namespaces);
        let world = (self.site.links.stamp, &self.site.tags, tools, installed, sandbox);
        Ok(run.key(digest(&serde_json::to_vec(&(what, settings, world))?)))
    }

    /// Says whether the result is known by now.
    fn look_up(&mut self, key: Digest, Order { run, .. }: &Order) -> bool {
        // The old code is given less time to show a flaw than it has in any other run.
        let had_its_time = |known: &Arc<Results>| {
            run.reason == Reason::ShowFlaw || !known.has_trouble(TroubleKind::TimedOut)
        };
        let trust = self.site.trust;
        let is_fresh_enough = !self.reused.contains(&key) || run.may_reuse(trust, true);
        if self.known.get(&key).is_some_and(had_its_time) && is_fresh_enough {
            return true;
        }
        let Some(timed) = self
            .cache
            .as_ref()
            .and_then(|cache| cache.get(key))
            .filter(|timed| run.may_reuse(trust, timed.is_of_base_alone))
        else {
            return false;
        };
        self.site.reuse(run, &timed);
        self.reused.insert(key);
        self.known.insert(key, timed.results.into());
        true
    }
}
