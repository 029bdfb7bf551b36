//! Edits that move code between handlers, so that an event runs only what it is there for.

use lockstep_syntax::{
    ExprKind, Handler, InputId, ListRef, LocalId, Program, StmtKind, Value, Var,
};

use super::declarations::renamed;
use crate::case::Case;
use crate::tree::build::{node, stmt};
use crate::tree::{self, Owner, edit_all_lists};

/// The most events that are each given a handler.
const MOST_COPIES: usize = 4;

/// Gives each event a copy of its handler, if some share one. Each copy can then shrink by itself.
pub(super) fn one_for_each_event(case: &Case) -> Option<Case> {
    let inputs = &case.program.inputs;
    let copy = || {
        renamed(&case.edited(|Case { program, events, .. }| {
            program.inputs.clear();
            for (event, id) in events.iter_mut().zip(0..) {
                program.inputs.push(inputs[event.message.input.index()].clone());
                event.message.input = InputId(id);
            }
        }))
    };
    (inputs.len() + 1..=MOST_COPIES).contains(&case.events.len()).then(copy)
}

/// Ends each handler whose event faults in `require false`, so that the old cause of the fault can go.
pub(super) fn faulting_plainly(case: &Case) -> Option<Case> {
    let fault = StmtKind::Require(node(ExprKind::Constant(Value::Bool(false))));
    let endings = super::data::endings(case);
    let mut new = case.clone();
    for (input, declared) in new.program.inputs.iter_mut().enumerate() {
        let mut own = case.events.iter().zip(&endings);
        let always_faults = own
            .all(|(event, ending)| event.message.input.index() != input || ending.fault.is_some());
        let is_plain = |handler: &Handler| {
            handler.body.last().is_some_and(|last| matches!(last.kind, StmtKind::Require(_)))
        };
        if let Some(handler) = declared.handler.as_mut().filter(|h| always_faults && !is_plain(h)) {
            handler.body.push(stmt(fault.clone()));
        }
    }
    (new != *case).then_some(new)
}

/// Drops an event, and runs its handler at the start of the next event's.
pub(super) fn join_events(case: &Case, site: usize) -> Option<Vec<Case>> {
    let [first, second] = case.events.get(site..site + 2)? else { return None };
    let (from, to) = (first.message.input.index(), second.message.input.index());
    let inputs = &case.program.inputs;
    let Some(handler) = &inputs[to].handler else { return Some(Vec::new()) };
    if from == to || !inputs[from].params.is_empty() || inputs[from].handler.is_none() {
        return Some(Vec::new());
    }
    // The two handlers' locals must differ in their names as well as their numbers.
    let mut joined = renamed(case);
    let mut scratch = joined.program.clone();
    renumber_locals(&mut scratch, from, handler.locals.len() as u32);
    let (head, tail) = (tree::handler(&mut scratch, from), tree::handler(&mut joined.program, to));
    tail.locals.append(&mut head.locals);
    tail.body.splice(..0, head.body.drain(..));
    joined.events.remove(site);
    Some(vec![joined])
}

/// Adds `offset` to every mention of a handler's locals.
fn renumber_locals(program: &mut Program, input: usize, offset: u32) {
    let (owner, shift) = (Owner::Handler(input), |local: &mut LocalId| local.0 += offset);
    tree::edit_vars(program, owner, |var| {
        if let Var::Local(local) = var {
            shift(local);
        }
    });
    edit_all_lists(program, owner, |list| {
        if let ListRef::Local(local) = list {
            shift(local);
        }
    });
    tree::edit_exprs(program, owner, |expr| {
        if let ExprKind::Fold(walk, _) = &mut expr.kind {
            shift(&mut walk.local);
        }
    });
    tree::edit_stmts(program, input, |stmt| match &mut stmt.kind {
        StmtKind::Let(local, _) | StmtKind::LetList(local) | StmtKind::Count(local, ..) => {
            shift(local)
        }
        StmtKind::Walk(walk, _) => shift(&mut walk.local),
        _ => {}
    });
}
