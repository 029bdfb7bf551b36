//! The reference: a plain tree walker that says what a program means.
//!
//! It is meant to be checked against the language's manual by eye, so it uses standard collections
//! and has no fast paths. It shares only the tree with the executor: not even its arithmetic.
//!
//! ```
//! use lockstep_reference::Reference;
//! use lockstep_syntax::{InputId, Message, Value, ViewId, parse};
//!
//! let program = parse(
//!     "state total = 0; view half = total / 2; input go = message
//!      on go { for i in 0 .. 4 { total = total + i } }",
//! )?;
//! let mut reference = Reference::new(&program);
//! let outcome = reference.send(&Message { input: InputId(0), fields: vec![] });
//! assert_eq!((outcome.fault, outcome.work), (None, 4));
//! assert_eq!(reference.view(ViewId(0)), Ok(Value::Number(3.0)));
//! # Ok::<(), lockstep_syntax::Error>(())
//! ```

mod expr;
mod frame;
mod list;
mod number;
mod stmt;

use std::rc::Rc;

use lockstep_syntax::{Data, Fault, Limits, Message, Program, Scope, StateId, Value, ViewId};

use frame::{Frame, Slot};

/// A running program.
#[derive(Clone)]
pub struct Reference<'a> {
    program: &'a Program,
    states: Vec<Slot>,
    limits: Limits,
}

/// How an event ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The fault that rolled it back, if any.
    pub fault: Option<Fault>,
    /// The rounds that it began, up to its end or its fault.
    pub work: u64,
}

impl<'a> Reference<'a> {
    /// Starts a checked program, with the default limits.
    pub fn new(program: &'a Program) -> Self {
        let states = program.states.iter().map(|state| Slot::first(program, state.kind)).collect();
        Self { program, states, limits: Limits::default() }
    }

    /// Sets the limits for the events and views that follow.
    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
    }

    /// Runs one event on a copy of the states, and keeps the copy unless the event faults.
    ///
    /// # Panics
    /// May panic if the message's fields are not those that its input declares.
    pub fn send(&mut self, message: &Message) -> Outcome {
        let input = &self.program.inputs[message.input.index()];
        let Some(handler) = &input.handler else { return Outcome { fault: None, work: 0 } };
        let scope = Scope { program: self.program, params: &input.params, locals: &handler.locals };
        let mut frame = Frame::new(scope, self.states.clone(), &message.fields, self.limits);
        let fault = frame.block(&handler.body).err();
        if fault.is_none() {
            self.states = frame.states;
        }
        Outcome { fault, work: frame.work }
    }

    /// What a state holds now.
    pub fn state(&self, id: StateId) -> Data {
        match &self.states[id.index()] {
            Slot::List(list) => Data::Rows(list.to_rows()),
            slot => Data::Scalar(slot.value()),
        }
    }

    /// Whether a state is a list that has not been written since `earlier` was cloned.
    pub fn shares_list(&self, earlier: &Self, id: StateId) -> bool {
        match (&self.states[id.index()], &earlier.states[id.index()]) {
            (Slot::List(ours), Slot::List(theirs)) => Rc::ptr_eq(ours, theirs),
            _ => false,
        }
    }

    /// Evaluates a view, which counts its own work from 0.
    ///
    /// # Errors
    /// The fault that leaves the view without a value.
    pub fn view(&self, id: ViewId) -> Result<Value, Fault> {
        let view = &self.program.views[id.index()];
        let scope = Scope { program: self.program, params: &[], locals: &view.locals };
        Frame::new(scope, self.states.clone(), &[], self.limits).value(&view.value)
    }
}
