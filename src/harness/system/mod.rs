//! Streams, processes and folders. Nothing here knows of git or of tests.

pub mod confine;
pub mod home;
pub mod interrupt;
pub mod log;
pub mod memory;
pub mod output;
pub mod supervisor;
pub mod workers;
