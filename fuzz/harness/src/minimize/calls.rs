//! Edits of functions and their calls.

use lockstep_syntax::{ExprKind, LocalId, Var};

use crate::case::Case;
use crate::tree::{self, Owner};

/// Writes out every call of one function, and drops it.
pub(super) fn inline_function(case: &Case, site: usize) -> Option<Vec<Case>> {
    case.program.functions.get(site)?;
    let mut new = case.clone();
    for owner in Owner::all(&case.program) {
        // Declaring a fold's variable needs the whole program, which is being edited.
        let mut names = new.program.clone();
        tree::edit_exprs(&mut new.program, owner, |expr| {
            if matches!(expr.kind, ExprKind::Call(id, _) if id.index() == site) {
                *expr = tree::inlined(&mut names, owner, expr).expect("it is a call");
            }
        });
        for added in &owner.scope(&names).locals[owner.scope(&new.program).locals.len()..] {
            tree::new_local_of(&mut new.program, owner, added.kind);
        }
    }
    Some(vec![super::declarations::without_function(&new, site)])
}

/// Drops a parameter that its function does not read, with its argument in every call.
pub(super) fn drop_parameter(case: &Case, site: usize) -> Option<Vec<Case>> {
    let functions = case.program.functions.iter().enumerate();
    let (id, gone) =
        functions.flat_map(|(id, it)| (0..it.arity).map(move |at| (id, at))).nth(site)?;
    let read = ExprKind::Var(Var::Local(LocalId(gone as u32)));
    if tree::descendants(&case.program.functions[id].value).iter().any(|part| part.kind == read) {
        return Some(Vec::new());
    }
    Some(vec![case.edited(|Case { program, .. }| {
        for owner in Owner::all(program) {
            tree::edit_exprs(program, owner, |expr| match &mut expr.kind {
                ExprKind::Call(callee, arguments) if callee.index() == id => {
                    *arguments = [&arguments[..gone], &arguments[gone + 1..]].concat().into();
                }
                _ => {}
            });
        }
        tree::edit_exprs(program, Owner::Function(id), |expr| {
            if let Some(local) = tree::local_of(expr).filter(|local| local.index() > gone) {
                local.0 -= 1;
            }
        });
        program.functions[id].locals.remove(gone);
        program.functions[id].arity -= 1;
    })])
}
