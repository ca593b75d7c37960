//! A referee for fixes to security defenses.
#![allow(dead_code, unused_imports)]

mod cif;
mod explain;
mod guard;
mod json;
mod measure;
