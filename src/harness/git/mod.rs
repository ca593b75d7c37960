//! The user's own `git`, asked about the repository.

mod base;
mod history;
mod lay;
mod patch;
mod proposal;
mod repository;
mod snapshot;
mod store;
mod undo;

pub use history::Origins;
pub use repository::{Ask, Repository, records};
pub use store::{Entry, Files, Store, listing};
