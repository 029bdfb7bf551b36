//! Edits of all the copies of one expression together.
//!
//! A guard and its use, such as `xs.has(e)` and `xs[e]`, hold only while their keys are the same,
//! so neither key can shrink alone.

use lockstep_syntax::{ExprKind, Span, Stmt, StmtKind, Var, print};

use super::code::simpler_exprs;
use crate::case::Case;
use crate::tree::build::{node, stmt};
use crate::tree::{self, ExprSite, Owner};

/// The copies of the expression at `site`; none unless it is the first of several.
fn copies(case: &Case, site: usize) -> Option<Vec<ExprSite<'_>>> {
    let (sites, text) = (tree::exprs(&case.program), print(&case.program));
    let first = *sites.get(site)?;
    let scope = first.owner.scope(&case.program);
    // Two loops may give one name to the items of different lists.
    let is_copy = |other: &ExprSite| {
        other.owner == first.owner
            && text.get(other.expr.span.range()) == text.get(first.expr.span.range())
            && scope.type_of(other.expr) == scope.type_of(first.expr)
    };
    let copies: Vec<_> = sites.iter().copied().filter(is_copy).collect();
    let is_first = copies.len() > 1 && copies[0].expr.span == first.expr.span;
    Some(if is_first { copies } else { Vec::new() })
}

/// Makes the same edit of an expression wherever it stands.
pub(super) fn simplify_copies(case: &Case, site: usize) -> Option<Vec<Case>> {
    let copies = copies(case, site)?;
    let simpler = copies.first().map(|&first| simpler_exprs(case, first)).unwrap_or_default();
    Some(simpler.iter().map(|new| case.with_exprs(&copies, new)).collect())
}

/// Works a repeated expression out once, in a `let` of the innermost block that holds all its copies.
pub(super) fn name_copies(case: &Case, site: usize) -> Option<Vec<Case>> {
    let copies = copies(case, site)?;
    let Some(&ExprSite { owner: owner @ Owner::Handler(input), expr, .. }) = copies.first() else {
        return Some(Vec::new());
    };
    let scope = owner.scope(&case.program);
    let mut named = case.clone();
    let local = tree::new_local(&mut named.program, input, scope.type_of(expr));
    tree::replace_exprs(&mut named.program, &copies, &node(ExprKind::Var(Var::Local(local))));
    let holds = |stmt: &Stmt, part: Span| stmt.span.range().contains(&(part.start as usize));
    let mut binding = Some(stmt(StmtKind::Let(local, expr.clone())));
    tree::edit_blocks(&mut named.program, input, |block| {
        if copies.iter().all(|copy| block.iter().any(|stmt| holds(stmt, copy.expr.span)))
            && let Some(place) = block.iter().position(|stmt| holds(stmt, expr.span))
        {
            block.splice(place..place, binding.take());
        }
    });
    Some(vec![named])
}
