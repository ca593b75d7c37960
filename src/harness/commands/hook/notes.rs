//! What the hook remembers from one stop to the next, in git's own folder.

use std::collections::VecDeque;
use std::fs;

use anyhow::Result;
use immune_forge::Digest;
use immune_forge::change::Commit;
use serde::{Deserialize, Serialize};

use crate::git::Repository;

const FILE: &str = "hook.json";
const MAX_KEPT: usize = 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The latest trees that were reviewed, each with what is wrong with it.
    reviewed: VecDeque<(Digest, Option<String>)>,
    agent: Reminders,
    /// These are the latest subagents', by their ids.
    subagents: VecDeque<(String, Reminders)>,
    /// The commit that the branch was at when the agent last stopped.
    last_stop: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Reminders {
    /// Stands for what the agent was last sent back for.
    pub last: Option<Digest>,
    pub in_a_row: u32,
    /// The count is of this session alone.
    #[serde(default)]
    pub session: String,
}

impl Notes {
    pub fn reminders_of(&mut self, subagent: Option<&str>) -> &mut Reminders {
        let Some(id) = subagent else { return &mut self.agent };
        let known = self
            .subagents
            .iter()
            .position(|(known, _)| known == id)
            .and_then(|at| self.subagents.remove(at));
        self.subagents.truncate(MAX_KEPT);
        self.subagents.push_front(known.unwrap_or_else(|| (id.to_owned(), Reminders::default())));
        self.subagents.front_mut().map_or(&mut self.agent, |(_, reminders)| reminders)
    }

    pub fn read(repository: &Repository) -> Self {
        let json = repository.own_folder().and_then(|folder| Ok(fs::read(folder.join(FILE))?));
        json.ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    pub fn write(&self, repository: &Repository) -> Result<()> {
        Ok(fs::write(repository.own_folder()?.join(FILE), serde_json::to_vec(self)?)?)
    }

    pub fn review_of(&self, tree: Digest) -> Option<Option<String>> {
        self.reviewed.iter().find(|(known, _)| *known == tree).map(|(_, problem)| problem.clone())
    }

    pub fn add_review(&mut self, tree: Digest, problem: Option<String>) {
        self.reviewed.push_front((tree, problem));
        self.reviewed.truncate(MAX_KEPT);
    }

    pub fn last_stop(&self) -> Option<Commit> {
        Commit::new(self.last_stop.as_deref()?)
    }

    pub fn stop_at(&mut self, head: Option<Commit>) {
        self.last_stop = head.map(|head| head.id().to_owned());
    }
}
