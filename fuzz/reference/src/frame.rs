//! Everything that one event or view can see: its variables, its work and its memory.
//!
//! A frame has its own copy of the states, so rolling back is dropping it. The copies share their
//! lists until one is changed.

use std::rc::Rc;

use lockstep_syntax::*;

use crate::list::{List, Place};

pub(crate) type Eval<T> = Result<T, Fault>;

/// Gives a failed check its place in the source.
pub(crate) trait At<T> {
    fn at(self, span: Span) -> Eval<T>;
}

impl<T> At<T> for Result<T, FaultKind> {
    fn at(self, span: Span) -> Eval<T> {
        self.map_err(|kind| Fault { kind, at: span })
    }
}

/// An item names a place in one list, whether or not anything is there now.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub(crate) list: ListRef,
    pub(crate) place: Place,
}

/// What a state, a local or a message's field holds. The checker has ruled out using one as another.
#[derive(Clone)]
pub(crate) enum Slot {
    Value(Value),
    Item(Item),
    List(Rc<List>),
    /// A local before its `let` or its loop.
    Unset,
}

impl Slot {
    /// What a state, or a handler's own list, starts as.
    pub(crate) fn first(program: &Program, kind: StateKind) -> Self {
        match kind {
            StateKind::Scalar(value) => Self::Value(value),
            StateKind::List(ty) => {
                let fields = program.records[ty.record.index()].fields.len();
                Self::List(Rc::new(List::new(fields, ty.key)))
            }
        }
    }

    pub(crate) fn value(&self) -> Value {
        let Self::Value(value) = self else { unreachable!("the checker wants a value here") };
        *value
    }
}

pub(crate) struct Frame<'a> {
    pub(crate) scope: Scope<'a>,
    pub(crate) states: Vec<Slot>,
    pub(crate) locals: Vec<Slot>,
    pub(crate) params: Vec<Slot>,
    pub(crate) limits: Limits,
    /// The rounds begun.
    pub(crate) work: u64,
    /// Items times fields, over the states and the handler's own lists.
    pub(crate) cells: u64,
}

impl<'a> Frame<'a> {
    pub(crate) fn new(
        scope: Scope<'a>,
        states: Vec<Slot>,
        fields: &[Data],
        limits: Limits,
    ) -> Self {
        let param = |data: &Data| match data {
            Data::Scalar(value) => Slot::Value(*value),
            Data::Rows(rows) => Slot::List(Rc::new(List::from_rows(rows))),
        };
        let cells = |slot: &Slot| match slot {
            Slot::List(list) => (list.count() * list.fields) as u64,
            _ => 0,
        };
        Self {
            scope,
            cells: states.iter().map(cells).sum(),
            states,
            locals: vec![Slot::Unset; scope.locals.len()],
            params: fields.iter().map(param).collect(),
            limits,
            work: 0,
        }
    }

    pub(crate) fn var(&mut self, var: Var) -> &mut Slot {
        match var {
            Var::State(id) => &mut self.states[id.index()],
            Var::Local(id) => &mut self.locals[id.index()],
        }
    }

    fn shared_list(&mut self, list: ListRef) -> &mut Rc<List> {
        let slot = match list {
            ListRef::State(id) => &mut self.states[id.index()],
            ListRef::Local(id) => &mut self.locals[id.index()],
            ListRef::Rows(id) => &mut self.params[id.index()],
        };
        let Slot::List(list) = slot else { unreachable!("the checker wants a list here") };
        list
    }

    pub(crate) fn list(&mut self, list: ListRef) -> &List {
        self.shared_list(list)
    }

    pub(crate) fn list_mut(&mut self, list: ListRef) -> &mut List {
        Rc::make_mut(self.shared_list(list))
    }

    /// Counts a round of the loop or fold at `span`.
    pub(crate) fn begin_round(&mut self, span: Span) -> Eval<()> {
        if self.work >= self.limits.work {
            return Err(FaultKind::Work).at(span);
        }
        self.work += 1;
        Ok(())
    }
}
