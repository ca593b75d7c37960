//! The reports and runs that a session has read, so that an agent need paste each only once.

use std::borrow::Cow;

use indexmap::IndexMap;

use crate::json::{Digest, Value};
use crate::judge::read_run;
use crate::measure::Run;
use crate::refusal::{Code, Refusal, quoted};

/// What was used longest ago is forgotten first.
pub(super) const MAX_SHELVED_BYTES: usize = 32 << 20;
/// A case or an item takes about this much, besides its name or its text.
const OVERHEAD_BYTES: usize = 128;

#[derive(Default)]
pub(super) struct Shelf {
    items: IndexMap<Digest, Item>,
    bytes: usize,
}

enum Item {
    Report(String),
    Run(Box<Run>),
}

impl Item {
    fn bytes(&self) -> usize {
        OVERHEAD_BYTES
            + match self {
                Self::Report(text) => text.len(),
                Self::Run(run) => {
                    run.cases.iter().map(|case| case.name.len() + OVERHEAD_BYTES).sum()
                }
            }
    }
}

impl Shelf {
    /// `previous` is the run before this one in the same episode.
    pub fn read(&mut self, given: &Value<'_>, previous: Option<&Run>) -> Result<Run, Refusal> {
        let mut run = match (given.at("digest"), given.at("sameReport")) {
            (Value::Null, Value::Null | Value::Bool(false)) => {
                read_run(&without_names(given, None))?
            }
            _ if given.has("report") || given.has("cases") => {
                return Err(Refusal::new(
                    Code::InvalidValue,
                    "expected only one of report, cases, digest and sameReport",
                ));
            }
            (Value::Null, _) => {
                let none = || {
                    Refusal::new(
                        Code::InvalidValue,
                        "expected the run before this one to have a report",
                    )
                    .at("sameReport")
                };
                self.recall(previous.and_then(Run::report).ok_or_else(none)?, given)?
            }
            (digest, _) => {
                self.recall(digest.read().map_err(|refusal| refusal.at("digest"))?, given)?
            }
        };
        if let Some((digest, text)) = run.report().zip(given.at("report").as_str()) {
            self.put(digest, Item::Report(text.to_owned()));
        }
        self.put(run.digest(), Item::Run(run.clone().into()));
        Ok(run)
    }

    fn recall(&self, digest: Digest, given: &Value<'_>) -> Result<Run, Refusal> {
        match self.items.get(&digest) {
            Some(Item::Report(text)) => read_run(&without_names(given, Some(text))),
            Some(Item::Run(run)) => {
                given.refuse_unknown_members(&["digest", "of", "role"])?;
                let agrees =
                    |name, own: &str| given.get(name).is_none_or(|said| said.as_str() == Some(own));
                if agrees("role", run.role.as_str()) && agrees("of", &run.of) {
                    return Ok(Run::clone(run));
                }
                let message =
                    format!("this is the digest of the {} run of {}", run.role, quoted(&run.of));
                Err(Refusal::new(Code::InvalidValue, message).at("digest"))
            }
            None => {
                let message = "this session has read no such run or report, or has had to forget it; give the report again";
                Err(Refusal::new(Code::InvalidValue, message).at("digest"))
            }
        }
    }

    fn put(&mut self, digest: Digest, item: Item) {
        self.bytes -= self.items.shift_remove(&digest).map_or(0, |earlier| earlier.bytes());
        self.bytes += item.bytes();
        self.items.insert(digest, item);
        let mut forgotten = 0;
        for oldest in self.items.values() {
            if self.bytes <= MAX_SHELVED_BYTES {
                break;
            }
            (self.bytes, forgotten) = (self.bytes - oldest.bytes(), forgotten + 1);
        }
        self.items.drain(..forgotten);
    }
}

/// Gives the run as it would be written with this report's text in place of its name.
fn without_names<'v>(given: &'v Value<'v>, report: Option<&'v str>) -> Cow<'v, Value<'v>> {
    if !given.has("digest") && !given.has("sameReport") {
        return Cow::Borrowed(given);
    }
    let mut members = given.members().to_vec();
    members.retain(|(name, _)| name != "digest" && name != "sameReport");
    members.extend(report.map(|text| ("report".into(), Value::String(text.into()))));
    members.sort_by(|(left, _), (right, _)| left.cmp(right));
    Cow::Owned(Value::Object(members))
}
