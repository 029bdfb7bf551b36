//! Text to checked tree, and tree to text. This crate evaluates nothing.

mod data;
mod tree;

pub use data::*;
pub use tree::*;
