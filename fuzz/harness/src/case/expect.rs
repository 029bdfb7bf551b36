//! `#> expect` directives, and the names of states and views that they refer to.

use lockstep_syntax::{Data, FaultKind, Program, Record, Span, StateId, StateKind, ViewId};

use super::json;

/// One `#> expect`.
#[derive(Clone, Debug, PartialEq)]
pub struct Expect {
    /// How many events are sent before it.
    pub after: usize,
    /// What it says.
    pub claim: Claim,
    /// The directive, from `#>` on.
    pub at: Span,
}

/// What an `expect` says.
#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    /// The value of a state or view; `None` for a view that faults.
    Value(Named, Option<Data>),
    /// How the last event ended.
    Fault(Option<FaultKind>),
    /// The last event's work.
    Work(u64),
    /// The executor reaches this mark somewhere in the case. Marks come and go with the executor's
    /// paths, so a stored case may name one that it no longer has.
    Mark(String),
    /// The least percentage of rounds in lanes, over the events since the last such claim that did not fault.
    Batched(f64),
}

impl Claim {
    /// The directive that makes this claim.
    pub fn directive(&self, program: &Program) -> String {
        let claim = match self {
            Self::Value(named, value) => {
                format!("{} = {}", named.name(program), named.text(program, value.as_ref()))
            }
            Self::Fault(kind) => format!("fault {}", kind.map_or("none", FaultKind::name)),
            Self::Work(work) => format!("work {work}"),
            Self::Mark(mark) => format!("mark {mark}"),
            Self::Batched(percent) => format!("batched {percent}%"),
        };
        format!("#> expect {claim}")
    }
}

/// A state or a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Named {
    /// A state.
    State(StateId),
    /// A view.
    View(ViewId),
}

impl Named {
    /// The states, then the views, as declared.
    pub fn all(program: &Program) -> impl Iterator<Item = Self> + use<> {
        let states = (0..program.states.len() as u32).map(|id| Self::State(StateId(id)));
        states.chain((0..program.views.len() as u32).map(|id| Self::View(ViewId(id))))
    }

    /// The one called `name`.
    pub fn find(program: &Program, name: &str) -> Result<Self, String> {
        let found = Self::all(program).find(|named| named.name(program) == name);
        found.ok_or_else(|| format!("there is no state or view called `{name}`"))
    }

    /// Its name.
    pub fn name(self, program: &Program) -> &str {
        match self {
            Self::State(id) => &program.states[id.index()].name,
            Self::View(id) => &program.views[id.index()].name,
        }
    }

    /// The record of its items, if it is a list.
    pub fn record(self, program: &Program) -> Option<&Record> {
        let Self::State(id) = self else { return None };
        let StateKind::List(ty) = program.states[id.index()].kind else { return None };
        Some(&program.records[ty.record.index()])
    }

    /// One of its values, as JSON.
    pub fn text(self, program: &Program, value: Option<&Data>) -> String {
        json::text(&value.map(|data| json::Shown { data, record: self.record(program) }))
    }
}
