//! The ways to run a case behind one trait, and what each event leaves to be seen.

use lockstep_executor::{Instance, Probe};
use lockstep_reference::Reference;
use lockstep_syntax::{Data, Fault, Program, Span};

use crate::case::{Claim, Event, Named};

/// How an event ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ending {
    /// Why it was rolled back.
    pub fault: Option<Fault>,
    /// Its rounds.
    pub work: u64,
    /// Those of its rounds that were done in lanes and kept.
    pub batched: u64,
    /// The batches that were kept.
    pub batches: u64,
}

/// A running program.
pub trait Runner {
    /// Sends one event under its limits.
    fn send(&mut self, event: &Event) -> Ending;
    /// Reads a state, or evaluates a view.
    fn read(&mut self, named: Named) -> Result<Data, Fault>;
}

impl Runner for Reference<'_> {
    fn send(&mut self, event: &Event) -> Ending {
        self.set_limits(event.limits);
        let outcome = Reference::send(self, &event.message);
        Ending { fault: outcome.fault, work: outcome.work, ..Ending::default() }
    }

    fn read(&mut self, named: Named) -> Result<Data, Fault> {
        match named {
            Named::State(id) => Ok(self.state(id)),
            Named::View(id) => self.view(id).map(Data::Scalar),
        }
    }
}

impl<P: Probe> Runner for Instance<'_, P> {
    fn send(&mut self, event: &Event) -> Ending {
        self.set_limits(event.limits);
        let lockstep_executor::Outcome { fault, work, batched, batches } =
            Instance::send(self, &event.message);
        Ending { fault, work, batched, batches }
    }

    fn read(&mut self, named: Named) -> Result<Data, Fault> {
        match named {
            Named::State(id) => Ok(self.state(id)),
            Named::View(id) => self.view(id).map(Data::Scalar),
        }
    }
}

/// Everything that can be seen after one event.
#[derive(Clone, Debug)]
pub struct Observation {
    /// How it ended.
    pub ending: Ending,
    /// Each of [`Named::all`].
    pub values: Vec<Result<Data, Fault>>,
}

impl Observation {
    /// Sends `event`, and reads every state and view.
    pub fn of(runner: &mut impl Runner, program: &Program, event: &Event) -> Self {
        let ending = runner.send(event);
        Self { ending, values: Named::all(program).map(|named| runner.read(named)).collect() }
    }

    /// A view's fault as an outside engine reports it: `null`, with no kind or place.
    pub const NULL: Fault =
        Fault { kind: lockstep_syntax::FaultKind::Limit, at: Span { start: 0, end: 0 } };

    /// Without what `run --json` does not print: where faults arose, and why a view is `null`.
    pub fn blinded(&self) -> Self {
        let fault = self.ending.fault.map(|fault| Fault { at: Span::default(), ..fault });
        let values = self.values.iter().map(|value| value.clone().or(Err(Self::NULL)));
        Self { ending: Ending { fault, ..self.ending }, values: values.collect() }
    }
}

impl Claim {
    /// The true claim about the same thing, after an event that ended in `ending`.
    ///
    /// Claims about the executor cover many events, and are returned as they are.
    pub fn corrected(&self, runner: &mut dyn Runner, ending: Ending) -> Self {
        match *self {
            Self::Value(named, _) => Self::Value(named, runner.read(named).ok()),
            Self::Fault(_) => Self::Fault(ending.fault.map(|fault| fault.kind)),
            Self::Work(_) => Self::Work(ending.work),
            Self::Mark(_) | Self::Batched(_) => self.clone(),
        }
    }
}
