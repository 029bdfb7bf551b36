//! Text to checked tree, and tree to text. This crate evaluates nothing.
//!
//! ```
//! let program = lockstep_syntax::parse("state n = 0; view twice = (n) * 2")?;
//! assert_eq!(lockstep_syntax::print(&program), "state n = 0\nview twice = n * 2\n");
//! # Ok::<(), lockstep_syntax::Error>(())
//! ```

mod data;
mod error;
mod lex;
mod limits;
mod lower;
mod operator;
mod parse;
mod print;
mod scope;
mod tree;
mod visit;

pub use data::*;
pub use error::Error;
pub use lex::tokens;
pub use limits::*;
pub use lower::lower;
pub use parse::parse;
pub use print::print;
pub use scope::Scope;
pub use tree::*;
