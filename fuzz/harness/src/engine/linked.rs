//! An engine in Rust, linked into a program that is otherwise the `lockstep` command.

use lockstep_syntax::{Data, Fault, FaultKind, Program, Span, Value};

use crate::case::{CaseFile, Named};
use crate::generate::Features;
use crate::ways::{Ending, Observation};

/// Your implementation of the language. It only runs a case, and lockstep judges the results.
///
/// [`main_with`](crate::main_with) makes it a command, and [`fuzz`](crate::fuzz) a fuzz target. A panic, a crash
/// or a hang in it is a finding, and what it prints goes to standard error.
pub trait Engine: Sync {
    /// Runs a case from its initial states, and gives each event's outcome, or `None` if the case is
    /// not supported. The file has both the text and the checked tree.
    fn run(&self, file: &CaseFile) -> Option<Vec<Outcome>>;

    /// What cases may use, before `--with` and `--without`.
    fn features(&self) -> Features {
        Features::of_first_release()
    }

    /// Whether it counts rounds. If not, every command acts as under `--ignore work`.
    fn counts_work(&self) -> bool {
        true
    }
}

/// What there is to see after one event.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Why the event was rolled back.
    pub fault: Option<FaultKind>,
    /// The rounds that it began.
    pub work: u64,
    /// Every state, in the order declared.
    pub states: Vec<Data>,
    /// Every view, in the order declared; `None` for one that faults.
    pub views: Vec<Option<Value>>,
}

impl Outcome {
    /// As the oracle compares it, if it has the shape that `program` declares.
    pub(super) fn observation(self, program: &Program) -> Result<Observation, String> {
        let Self { fault, work, states, views } = self;
        for (what, given, due) in [
            ("states", states.len(), program.states.len()),
            ("views", views.len(), program.views.len()),
        ] {
            if given != due {
                return Err(format!("it has {given} {what}, and the program {due}"));
            }
        }
        for (named, data) in Named::all(program).zip(&states) {
            let fits = match (data, named.record(program)) {
                (Data::Scalar(_), None) => true,
                (Data::Rows(rows), Some(record)) => {
                    rows.fields == record.fields.len() && rows.cells.len() % rows.fields == 0
                }
                (Data::Scalar(_), Some(_)) | (Data::Rows(_), None) => false,
            };
            if !fits {
                return Err(format!("`{}` is not of its declared type", named.name(program)));
            }
        }
        let views = views.into_iter().map(|view| view.map(Data::Scalar).ok_or(Observation::NULL));
        let fault = fault.map(|kind| Fault { kind, at: Span::default() });
        Ok(Observation {
            ending: Ending { fault, work, ..Ending::default() },
            values: states.into_iter().map(Ok).chain(views).collect(),
        })
    }
}
