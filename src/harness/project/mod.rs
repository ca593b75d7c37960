//! A folder with an immune.toml, and the versions of its code and its tests.

mod attacks;
mod build_lists;
mod comparison;
mod declaration;
mod dependencies;
mod files;
mod folder;
mod outside;
pub mod own;
mod stored;
mod titles;
mod units;
mod versions;

pub use comparison::Comparison;
pub use dependencies::Dependencies;
pub use files::ProjectFiles;
pub use folder::{LEDGER, Project, Terms};
pub use outside::{PathOut, resolved};
pub use units::Units;
pub use versions::Versions;
