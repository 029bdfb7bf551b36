//! Removes, without asking the engine, the statements that some states and views do not depend on.
//!
//! The slice ignores faults and work, so it is only a guess at what the finding needs. When it is
//! right, one candidate does the work of dozens.

use std::collections::HashSet;

use lockstep_syntax::{
    Expr, ExprKind, FunctionId, ListRef, Program, Scope, Stmt, StmtKind, Var, deep,
};

use crate::case::Named;
use crate::tree::{self, Owner};

/// A variable or list. States have no owner.
type Storage = (Option<Owner>, Var);

struct Slice<'a> {
    program: &'a Program,
    live: HashSet<Storage>,
    /// The functions whose reads are live already.
    called: HashSet<FunctionId>,
}

/// The program with only the `wanted` views, and the statements that they and the `wanted` states need.
pub(super) fn slice(program: &Program, wanted: impl Fn(Named) -> bool) -> Program {
    let mut slice = Slice { program, live: HashSet::new(), called: HashSet::new() };
    for named in Named::all(program).filter(|&named| wanted(named)) {
        match named {
            Named::State(id) => slice.live.extend([(None, Var::State(id))]),
            Named::View(id) => {
                slice.read(Owner::View(id.index()), &program.views[id.index()].value)
            }
        }
    }
    loop {
        let known = slice.live.len();
        let mut sliced = program.clone();
        for (input, declared) in sliced.inputs.iter_mut().enumerate() {
            declared
                .handler
                .iter_mut()
                .for_each(|handler| slice.keep(Owner::Handler(input), &mut handler.body));
        }
        if slice.live.len() == known {
            let mut views = Named::all(program).skip(program.states.len());
            sliced.views.retain(|_| views.next().is_some_and(&wanted));
            return sliced;
        }
    }
}

fn of_var(owner: Owner, var: Var) -> Storage {
    (matches!(var, Var::Local(_)).then_some(owner), var)
}

fn of_list(owner: Owner, list: ListRef) -> Option<Storage> {
    match list {
        ListRef::State(id) => Some(of_var(owner, Var::State(id))),
        ListRef::Local(id) => Some(of_var(owner, Var::Local(id))),
        ListRef::Rows(_) => None,
    }
}

fn written(owner: Owner, scope: Scope, stmt: &Stmt) -> Option<Storage> {
    match &stmt.kind {
        StmtKind::Let(local, _) | StmtKind::LetList(local) => {
            Some(of_var(owner, Var::Local(*local)))
        }
        StmtKind::Assign(var, _) => Some(of_var(owner, *var)),
        StmtKind::Store(item, ..) => of_list(owner, scope.list_of(item)?),
        StmtKind::Insert(list, _) | StmtKind::Remove(list, _) => of_list(owner, *list),
        _ => None,
    }
}

fn breaks(stmt: &Stmt) -> bool {
    stmt.kind == StmtKind::Break
        || (!tree::is_loop(stmt) && deep(|| stmt.blocks().flatten().any(breaks)))
}

impl Slice<'_> {
    fn read(&mut self, owner: Owner, expr: &Expr) {
        for part in tree::descendants(expr) {
            self.live.extend(tree::list_named_by(part).and_then(|list| of_list(owner, list)));
            match part.kind {
                ExprKind::Var(var) => self.live.extend([of_var(owner, var)]),
                ExprKind::Call(id, _) if self.called.insert(id) => {
                    let body = &self.program.functions[id.index()].value;
                    deep(|| self.read(Owner::Function(id.index()), body));
                }
                _ => {}
            }
        }
    }

    fn matters(&self, owner: Owner, stmt: &Stmt) -> bool {
        matches!(stmt.kind, StmtKind::Require(_))
            || written(owner, owner.scope(self.program), stmt)
                .is_some_and(|storage| self.live.contains(&storage))
            || deep(|| stmt.blocks().flatten().any(|inner| self.matters(owner, inner)))
    }

    /// Keeps the statements that matter so far, and makes what they read live.
    fn keep(&mut self, owner: Owner, block: &mut Vec<Stmt>) {
        block.reverse();
        block.retain_mut(|stmt| {
            let kept = self.matters(owner, stmt) || breaks(stmt);
            if kept {
                stmt.blocks_mut().for_each(|inner| deep(|| self.keep(owner, inner)));
                stmt.exprs().for_each(|expr| self.read(owner, expr));
                if let StmtKind::Walk(walk, _) = &stmt.kind {
                    self.live.extend(of_list(owner, walk.list));
                }
            }
            kept
        });
        block.reverse();
    }
}
