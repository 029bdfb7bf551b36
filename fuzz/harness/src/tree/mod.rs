//! Finds and replaces the parts of a parsed program, in which a node's span identifies it.
//!
//! The mutator and the minimiser both make their edits with these.

pub(crate) mod build;
mod calls;
mod names;

use lockstep_syntax::{
    Block, Expr, ExprKind, FunctionId, Handler, ListRef, Local, LocalId, LocalKind, Program, Scope,
    StateId, StateKind, Stmt, StmtKind, Type, Unary, Value, Var, deep,
};

pub(crate) use self::calls::{inlined, local_of, outlined};
pub(crate) use self::names::*;
use crate::case::Case;

/// The handler, view or function that a node is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Handler(usize),
    View(usize),
    Function(usize),
}

/// A statement and its surroundings.
#[derive(Clone, Copy)]
pub(crate) struct StmtSite<'a> {
    pub input: usize,
    pub stmt: &'a Stmt,
    /// The innermost loop around it.
    pub inside: Option<&'a Stmt>,
}

/// An expression and its surroundings.
#[derive(Clone, Copy)]
pub(crate) struct ExprSite<'a> {
    pub owner: Owner,
    pub expr: &'a Expr,
    /// The statement whose own expressions hold it, if it is in a handler.
    pub home: Option<StmtSite<'a>>,
}

impl Owner {
    pub fn all(program: &Program) -> impl Iterator<Item = Self> + use<> {
        let handlers = (0..program.inputs.len()).map(Self::Handler);
        let views = (0..program.views.len()).map(Self::View);
        handlers.chain(views).chain((0..program.functions.len()).map(Self::Function))
    }

    pub fn scope(self, program: &Program) -> Scope<'_> {
        match self {
            Self::Handler(input) => {
                let input = &program.inputs[input];
                let locals = input.handler.as_ref().map_or(&[][..], |handler| &handler.locals);
                Scope { program, params: &input.params, locals }
            }
            Self::View(view) => Scope { program, params: &[], locals: &program.views[view].locals },
            Self::Function(id) => Scope::of_function(program, FunctionId(id as u32)),
        }
    }
}

pub(crate) fn handler(program: &mut Program, input: usize) -> &mut Handler {
    program.inputs[input].handler.as_mut().expect("a statement is in a handler")
}

pub(crate) fn locals(program: &mut Program, owner: Owner) -> &mut [Local] {
    match owner {
        Owner::View(view) => &mut program.views[view].locals,
        Owner::Function(id) => &mut program.functions[id].locals,
        Owner::Handler(input) => {
            program.inputs[input].handler.as_mut().map_or(&mut [], |handler| &mut handler.locals)
        }
    }
}

pub(crate) fn is_loop(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Count(..) | StmtKind::Walk(..) | StmtKind::While(..))
}

/// Every statement, each before those inside it.
pub(crate) fn stmts(program: &Program) -> Vec<StmtSite<'_>> {
    let mut found = Vec::new();
    for (input, declared) in program.inputs.iter().enumerate() {
        let body = declared.handler.iter().flat_map(|handler| &handler.body);
        let mut left: Vec<_> =
            body.rev().map(|stmt| StmtSite { input, stmt, inside: None }).collect();
        while let Some(site) = left.pop() {
            found.push(site);
            let inside = if is_loop(site.stmt) { Some(site.stmt) } else { site.inside };
            let inner: Vec<&Stmt> = site.stmt.blocks().flatten().collect();
            left.extend(inner.into_iter().rev().map(|stmt| StmtSite { input, stmt, inside }));
        }
    }
    found
}

/// An expression and all below it, nearest first.
pub(crate) fn descendants(expr: &Expr) -> Vec<&Expr> {
    let mut found = vec![expr];
    let mut next = 0;
    while let Some(&expr) = found.get(next) {
        found.extend(expr.children());
        next += 1;
    }
    found
}

/// Whether two expressions are written the same.
pub(crate) fn is_same(a: &Expr, b: &Expr) -> bool {
    fn without_spans(expr: &mut Expr) {
        expr.span = Default::default();
        expr.children_mut().for_each(|child| deep(|| without_spans(child)));
    }
    let mut both = [a.clone(), b.clone()];
    both.iter_mut().for_each(without_spans);
    both[0] == both[1]
}

/// Every expression, each before those inside it.
pub(crate) fn exprs(program: &Program) -> Vec<ExprSite<'_>> {
    let in_views = program
        .views
        .iter()
        .enumerate()
        .map(|(view, declared)| (Owner::View(view), &declared.value, None));
    let functions = program.functions.iter().enumerate();
    let in_functions = functions.map(|(id, declared)| (Owner::Function(id), &declared.value, None));
    let in_handlers = stmts(program).into_iter().flat_map(|site| {
        site.stmt.exprs().map(move |expr| (Owner::Handler(site.input), expr, Some(site)))
    });
    let sites = |(owner, root, home)| {
        descendants(root).into_iter().map(move |expr| ExprSite { owner, expr, home })
    };
    in_handlers.chain(in_views).chain(in_functions).flat_map(sites).collect()
}

/// Edits every block of a handler, each after those inside it.
pub(crate) fn edit_blocks(program: &mut Program, input: usize, mut edit: impl FnMut(&mut Block)) {
    fn visit(block: &mut Block, edit: &mut dyn FnMut(&mut Block)) {
        block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| deep(|| visit(inner, edit)));
        edit(block);
    }
    if let Some(handler) = &mut program.inputs[input].handler {
        visit(&mut handler.body, &mut edit);
    }
}

pub(crate) fn edit_stmts(program: &mut Program, input: usize, mut edit: impl FnMut(&mut Stmt)) {
    edit_blocks(program, input, |block| block.iter_mut().for_each(&mut edit));
}

/// Edits every expression of a handler or view, each after those inside it.
pub(crate) fn edit_exprs(program: &mut Program, owner: Owner, mut edit: impl FnMut(&mut Expr)) {
    fn visit(expr: &mut Expr, edit: &mut dyn FnMut(&mut Expr)) {
        expr.children_mut().for_each(|child| deep(|| visit(child, edit)));
        edit(expr);
    }
    match owner {
        Owner::View(view) => visit(&mut program.views[view].value, &mut edit),
        Owner::Function(id) => visit(&mut program.functions[id].value, &mut edit),
        Owner::Handler(input) => {
            edit_stmts(program, input, |stmt| {
                stmt.exprs_mut().for_each(|expr| visit(expr, &mut edit))
            });
        }
    }
}

/// The list that an expression names itself, and not through an item.
pub(crate) fn named_list(kind: &mut ExprKind) -> Option<&mut ListRef> {
    match kind {
        ExprKind::Index(list, _)
        | ExprKind::Has(list, _)
        | ExprKind::Count(list)
        | ExprKind::End(list, _) => Some(list),
        ExprKind::Fold(walk, _) => Some(&mut walk.list),
        _ => None,
    }
}

/// The same, to read.
pub(crate) fn list_named_by(expr: &Expr) -> Option<ListRef> {
    match &expr.kind {
        ExprKind::Index(list, _)
        | ExprKind::Has(list, _)
        | ExprKind::Count(list)
        | ExprKind::End(list, _) => Some(*list),
        ExprKind::Fold(walk, _) => Some(walk.list),
        _ => None,
    }
}

/// Edits every mention of a list in a handler or view, but for those in its locals' types.
pub(crate) fn edit_lists(program: &mut Program, owner: Owner, mut edit: impl FnMut(&mut ListRef)) {
    edit_exprs(program, owner, |expr| named_list(&mut expr.kind).into_iter().for_each(&mut edit));
    if let Owner::Handler(input) = owner {
        edit_stmts(program, input, |stmt| match &mut stmt.kind {
            StmtKind::Insert(list, _) | StmtKind::Remove(list, _) => edit(list),
            StmtKind::Walk(walk, _) => edit(&mut walk.list),
            _ => {}
        });
    }
}

/// Edits every mention of a list, with those in the types of items.
pub(crate) fn edit_all_lists(
    program: &mut Program,
    owner: Owner,
    mut edit: impl FnMut(&mut ListRef),
) {
    edit_lists(program, owner, &mut edit);
    for local in locals(program, owner) {
        if let LocalKind::Value(Type::Item(list)) = &mut local.kind {
            edit(list);
        }
    }
}

/// Turns a handler's local into a new state. The caller takes its `let` away.
pub(crate) fn local_to_state(
    program: &mut Program,
    input: usize,
    local: LocalId,
    kind: StateKind,
) -> StateId {
    let (state, owner) = (new_state(program, kind), Owner::Handler(input));
    edit_vars(program, owner, |var| {
        if *var == Var::Local(local) {
            *var = Var::State(state);
        }
    });
    edit_all_lists(program, owner, |list| {
        if *list == ListRef::Local(local) {
            *list = ListRef::State(state);
        }
    });
    state
}

/// Puts `new` in place of a statement.
pub(crate) fn replace_stmt(program: &mut Program, site: StmtSite, mut new: Block) {
    edit_blocks(program, site.input, |block| {
        if let Some(place) = block.iter().position(|stmt| stmt.span == site.stmt.span) {
            block.splice(place..=place, std::mem::take(&mut new));
        }
    });
}

/// Puts `new` in place of some expressions of one handler or view.
pub(crate) fn replace_exprs(program: &mut Program, sites: &[ExprSite], new: &Expr) {
    edit_exprs(program, sites[0].owner, |expr| {
        if sites.iter().any(|site| site.expr.span == expr.span) {
            *expr = new.clone();
        }
    });
}

/// Edits every read of a variable, and every assignment to one.
pub(crate) fn edit_vars(program: &mut Program, owner: Owner, mut edit: impl FnMut(&mut Var)) {
    edit_exprs(program, owner, |expr| {
        if let ExprKind::Var(var) = &mut expr.kind {
            edit(var);
        }
    });
    if let Owner::Handler(input) = owner {
        edit_stmts(program, input, |stmt| {
            if let StmtKind::Assign(var, _) = &mut stmt.kind {
                edit(var);
            }
        });
    }
}

/// Puts `value` wherever a handler or view has the expression `old`, which is a name.
pub(crate) fn substitute(program: &mut Program, owner: Owner, old: &ExprKind, value: &Expr) {
    edit_exprs(program, owner, |expr| {
        if expr.kind == *old {
            *expr = value.clone();
        }
    });
}

/// The first value of a new state of this type, if a state can have it.
pub(crate) fn zero_of(ty: Type) -> Option<Value> {
    match ty {
        Type::Number => Some(Value::Number(0.0)),
        Type::Bool => Some(Value::Bool(false)),
        Type::Item(_) => None,
    }
}

/// The value of a literal, with its sign.
pub(crate) fn literal(expr: &Expr) -> Option<Value> {
    match &expr.kind {
        ExprKind::Constant(value) => Some(*value),
        ExprKind::Unary(Unary::Negate, operand) => match operand.kind {
            ExprKind::Constant(Value::Number(size)) => Some(Value::Number(-size)),
            _ => None,
        },
        _ => None,
    }
}

impl Case {
    pub(crate) fn edited(&self, edit: impl FnOnce(&mut Self)) -> Self {
        let mut case = self.clone();
        edit(&mut case);
        case
    }

    /// The case with `new` in place of a statement.
    pub(crate) fn with_stmts(&self, site: StmtSite, new: Block) -> Self {
        self.edited(|case| replace_stmt(&mut case.program, site, new))
    }

    /// The case with `new` in place of some expressions of one handler or view.
    pub(crate) fn with_exprs(&self, sites: &[ExprSite], new: &Expr) -> Self {
        self.edited(|case| replace_exprs(&mut case.program, sites, new))
    }

    /// The case with real spans, if it is well typed.
    pub(crate) fn checked(self) -> Option<Self> {
        let program = lockstep_syntax::parse(&lockstep_syntax::print(&self.program)).ok()?;
        Some(Self { program, ..self })
    }
}
