//! The harness that holds lockstep's batch executor, or any other engine, against the reference.
//!
//! Data flows one way:
//!
//! | Module | From | To |
//! |---|---|---|
//! | [`generate`], [`corpus`] | choices, files | a [`case`] |
//! | [`ways`] | an event | what it leaves to be seen |
//! | [`oracle`] | a case | each way's outcome, and perhaps a finding |
//! | [`engine`] | a job | the oracle's verdict, even on a crash or a hang |
//! | [`campaign`] | many cases | their verdicts, in order |
//! | [`minimize`] | a finding | a smaller case |
//! | [`triage`] | a finding | the paths that it needs, and which bug it is |
//! | [`report`] | a finding | a saved case, and what to read about it |
//! | [`summary`] | a campaign's reports | its results |
//!
//! [`cli`] is the command line on top of them, and [`fuzzing`] the bodies of the fuzz targets.
//! To put your own engine under test, implement [`Engine`], and call [`main_with`] or [`fuzz`].
//!
//! ```
//! use lockstep_fuzz::{case::CaseFile, generate, oracle::Oracle};
//!
//! let id = "23:417".parse()?;
//! let file = CaseFile::of_case("example".to_owned(), generate::from_id(&id))?;
//! assert!(Oracle::default().judge(&file).finding.is_none());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod allocator;
pub mod artifact;
mod audit;
pub mod campaign;
pub mod case;
pub mod cli;
pub mod corpus;
pub mod engine;
pub mod error;
pub mod fuzzing;
pub mod generate;
mod interrupt;
pub mod minimize;
mod needs;
pub mod oracle;
pub mod report;
mod search;
pub mod summary;
mod tree;
pub mod triage;
pub mod ways;

pub use lockstep_syntax as syntax;

pub use self::case::CaseFile;
pub use self::cli::main_with;
pub use self::engine::{Engine, Outcome};
pub use self::fuzzing::fuzz;
pub use self::generate::{Feature, Features};
