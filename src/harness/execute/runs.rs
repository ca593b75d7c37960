//! Gets the results of runs: from an earlier one that was the same, from the cache, or by running.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use immune_forge::Digest;
use immune_forge::change::{Reason, Results, Run, TroubleKind, Trust, Version, digest};

use super::cache::Cache;
use super::order::{self, Order};
use super::queue::{Ended, Queue};
use super::site::Site;
use crate::project::Units;

pub struct Runs {
    cache: Option<Cache>,
    trust: Trust,
    plans: BTreeMap<Run, Plan>,
    /// The results so far, by their keys.
    known: BTreeMap<Digest, (Arc<Results>, Origin)>,
    /// The title of the order that ended last.
    last: Option<String>,
}

/// How one run is made.
struct Plan {
    /// Each has its key.
    orders: Vec<(Digest, Arc<Order>)>,
    made_at: Instant,
    /// The title of the order whose end led to this run.
    follows: Option<String>,
}

#[derive(Clone, Copy)]
enum Origin {
    Cache { is_of_base_alone: bool },
    Run(Reason),
}

impl Runs {
    pub fn new(site: &Site<'_>) -> Self {
        let cache = (site.trust != Trust::Nothing)
            .then(|| Cache { folder: site.project.comparison.home.results() });
        let (plans, known, last) = Default::default();
        Self { cache, trust: site.trust, plans, known, last }
    }

    /// Starts what there is room for, and gives the runs that have a result. If it `waits`, there is
    /// at least one.
    pub fn advance(
        &mut self,
        units: &Units<'_>,
        queue: &mut Queue<'_, '_, '_>,
        [needed, likely]: [Vec<Run>; 2],
        waits: bool,
    ) -> Result<Vec<(Run, Arc<Results>)>> {
        let wanted = || needed.iter().chain(&likely);
        // Planning takes calls of git, so each run is started before the next is planned.
        for run in wanted() {
            if !self.plans.contains_key(run) {
                self.plan(units, queue.site, run)?;
                while self.take_ended(queue, false)? {}
                self.start(queue, &needed, &[]);
            }
        }
        while self.take_ended(queue, false)? {}
        loop {
            let ended = wanted().filter_map(|run| Some((run.clone(), self.results(run)?)));
            let ended = Vec::from_iter(ended);
            // New results may call for runs that are more urgent than any guess.
            self.start(queue, &needed, if ended.is_empty() && waits { &likely } else { &[] });
            if !ended.is_empty() || !waits {
                return Ok(ended);
            }
            ensure!(self.take_ended(queue, true)?, "a run that is needed could not be started");
        }
    }

    fn plan(&mut self, units: &Units<'_>, site: &Site<'_>, run: &Run) -> Result<()> {
        let mut orders = Vec::new();
        for order in order::of(units, run)? {
            let key = self.key(site, &order)?;
            let cache = self.cache.as_ref().filter(|_| !self.known.contains_key(&key));
            let cached = cache.and_then(|cache| cache.get(key));
            if let Some(timed) = cached.filter(|it| run.may_reuse(self.trust, it.is_of_base_alone))
            {
                site.reuse(&order, &timed);
                let origin = Origin::Cache { is_of_base_alone: timed.is_of_base_alone };
                self.known.insert(key, (timed.results.into(), origin));
            }
            orders.push((key, order.into()));
        }
        let plan = Plan { orders, made_at: Instant::now(), follows: self.last.clone() };
        self.plans.insert(run.clone(), plan);
        Ok(())
    }

    fn start(&self, queue: &mut Queue<'_, '_, '_>, needed: &[Run], likely: &[Run]) {
        let site = queue.site;
        let open = |runs: &[Run]| {
            let plans = runs.iter().filter_map(|run| self.plans.get(run));
            let orders = plans.flat_map(|plan| plan.orders.iter().map(move |own| (plan, own)));
            Vec::from_iter(orders.filter(|(_, (key, order))| self.result(*key, order).is_none()))
        };
        let mut needed = open(needed);
        // Of the runs that go one at a time, those of the old tests stay together. Going from one
        // version's build lists to the other's starts a build anew.
        needed.sort_by_key(|(_, (_, order))| {
            let rank = (!site.may_share(order)).then(|| order.run.tests != Version::Old);
            (!site.builds_for_others(order), rank)
        });
        let guesses = open(likely).into_iter().filter(|(_, (_, order))| site.may_share(order));
        let count = needed.len();
        for (position, (plan, (key, order))) in needed.into_iter().chain(guesses).enumerate() {
            if queue.has(*key) {
                continue;
            }
            if !queue.has_room_for(order) {
                break;
            }
            let asked = match &plan.follows {
                _ if position >= count => "it is likely to be needed".to_owned(),
                Some(title) => format!("it was asked for after {title}"),
                None => "it was asked for at once".to_owned(),
            };
            let waited = plan.made_at.elapsed().as_secs_f64();
            queue.start(
                *key,
                order.clone(),
                format!("{asked}, and waited {waited:.2} s for other runs to end"),
            );
        }
    }

    /// Says whether an order has ended. Its result is cached at once, so an interruption loses none.
    fn take_ended(&mut self, queue: &mut Queue<'_, '_, '_>, waits: bool) -> Result<bool> {
        let Some(Ended { key, order, timed }) = queue.next_ended(waits) else { return Ok(false) };
        let (timed, policy) = (timed?, &queue.site.project.settings.policy);
        let is_trusted = self.trust == Trust::All || timed.is_of_base_alone;
        let may_cache = is_trusted && policy.may_cache(&order.run, &timed.results);
        self.cache.iter().filter(|_| may_cache).for_each(|cache| cache.put(key, &timed));
        self.known.insert(key, (timed.results.into(), Origin::Run(order.run.reason)));
        self.last = Some(order.title.clone());
        Ok(true)
    }

    fn result(&self, key: Digest, Order { run, .. }: &Order) -> Option<&Arc<Results>> {
        let (results, origin) = self.known.get(&key)?;
        let will_do = match *origin {
            Origin::Cache { is_of_base_alone } => run.may_reuse(self.trust, is_of_base_alone),
            // The old code is given less time to show a flaw than it has in any other run.
            Origin::Run(Reason::ShowFlaw) if results.has_trouble(TroubleKind::TimedOut) => {
                run.reason == Reason::ShowFlaw
            }
            Origin::Run(_) => true,
        };
        will_do.then_some(results)
    }

    fn results(&self, run: &Run) -> Option<Arc<Results>> {
        let parts = self.plans.get(run)?.orders.iter().map(|(key, order)| self.result(*key, order));
        let joined =
            parts.collect::<Option<Vec<_>>>()?.into_iter().cloned().reduce(|mut sum, part| {
                Arc::make_mut(&mut sum).join(Arc::unwrap_or_clone(part));
                sum
            });
        Some(joined.unwrap_or_default())
    }

    /// Whatever can change a result is in its key, or is withheld from the run. Only the history
    /// before the version is not, so that what `init` ran serves once its files are committed.
    fn key(&self, site: &Site<'_>, order: &Order) -> Result<Digest> {
        let (Order { run, suite, .. }, project) = (order, site.project);
        let tools = self.cache.as_ref().map(|_| site.tools(run.suite));
        let installed = order.dependencies.as_ref().map(|own| (own.digest, own.are_at_hand));
        let what = (
            order.tree,
            &order.arguments,
            order.attack.as_ref().map(|attack| (digest(&attack.content), &attack.description)),
        );
        let settings =
            (project.folder.to_string_lossy(), project.settings.policy.digest, suite.digest);
        let sandbox = (site.sandbox.is_confined, site.sandbox.has_namespaces);
        let world = (site.links.stamp, &site.tags, tools, installed, sandbox);
        Ok(run.key(digest(&serde_json::to_vec(&(what, settings, world))?)))
    }
}
