//! Keeps a run to what it is given.
//!
//! On Linux, Landlock keeps it to its files. Where the system grants namespaces, they add a network
//! and temporary folders of its own. On macOS one profile does the files and the network.

mod access;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod namespaces;
#[cfg(any(not(target_os = "linux"), test))]
mod seatbelt;

pub use access::{Access, Mounts};
#[cfg(target_os = "linux")]
pub use linux::{is_available, prepare, start_shell};
#[cfg(not(target_os = "linux"))]
pub use seatbelt::{is_available, prepare, start_shell};
