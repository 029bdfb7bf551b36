//! Finds and replaces the parts of a parsed program, in which a node's span identifies it.

use lockstep_syntax::{
    Block, Expr, ExprKind, Handler, ListRef, Program, Scope, Span, State, StateId, StateKind, Stmt,
    StmtKind, Unary, Value, Var, deep,
};

use crate::case::Case;

/// The handler or view that a node is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    Handler(usize),
    View(usize),
}

/// A statement and its surroundings.
#[derive(Clone, Copy)]
pub(super) struct StmtSite<'a> {
    pub input: usize,
    pub stmt: &'a Stmt,
    /// The innermost loop around it.
    pub inside: Option<&'a Stmt>,
}

/// An expression and its surroundings.
#[derive(Clone, Copy)]
pub(super) struct ExprSite<'a> {
    pub owner: Owner,
    pub expr: &'a Expr,
    /// The statement whose own expressions hold it, unless it is in a view.
    pub home: Option<StmtSite<'a>>,
}

impl Owner {
    pub fn all(program: &Program) -> impl Iterator<Item = Self> + use<> {
        (0..program.inputs.len()).map(Self::Handler).chain((0..program.views.len()).map(Self::View))
    }

    pub fn scope(self, program: &Program) -> Scope<'_> {
        match self {
            Self::Handler(input) => {
                let input = &program.inputs[input];
                let locals = input.handler.as_ref().map_or(&[][..], |handler| &handler.locals);
                Scope { program, params: &input.params, locals }
            }
            Self::View(view) => Scope { program, params: &[], locals: &program.views[view].locals },
        }
    }
}

pub(super) fn handler(program: &mut Program, input: usize) -> &mut Handler {
    program.inputs[input].handler.as_mut().expect("a statement is in a handler")
}

pub(super) fn is_loop(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Count(..) | StmtKind::Walk(..) | StmtKind::While(..))
}

/// Every statement, each before those inside it.
pub(super) fn stmts(program: &Program) -> Vec<StmtSite<'_>> {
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
pub(super) fn descendants(expr: &Expr) -> Vec<&Expr> {
    let mut found = vec![expr];
    let mut next = 0;
    while let Some(&expr) = found.get(next) {
        found.extend(expr.children());
        next += 1;
    }
    found
}

/// Every expression, each before those inside it.
pub(super) fn exprs(program: &Program) -> Vec<ExprSite<'_>> {
    let in_views = program
        .views
        .iter()
        .enumerate()
        .map(|(view, declared)| (Owner::View(view), &declared.value, None));
    let in_handlers = stmts(program).into_iter().flat_map(|site| {
        site.stmt.exprs().map(move |expr| (Owner::Handler(site.input), expr, Some(site)))
    });
    let sites = |(owner, root, home)| {
        descendants(root).into_iter().map(move |expr| ExprSite { owner, expr, home })
    };
    in_handlers.chain(in_views).flat_map(sites).collect()
}

/// Edits every block of a handler, each after those inside it.
pub(super) fn edit_blocks(program: &mut Program, input: usize, mut edit: impl FnMut(&mut Block)) {
    fn visit(block: &mut Block, edit: &mut dyn FnMut(&mut Block)) {
        block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| deep(|| visit(inner, edit)));
        edit(block);
    }
    if let Some(handler) = &mut program.inputs[input].handler {
        visit(&mut handler.body, &mut edit);
    }
}

pub(super) fn edit_stmts(program: &mut Program, input: usize, mut edit: impl FnMut(&mut Stmt)) {
    edit_blocks(program, input, |block| block.iter_mut().for_each(&mut edit));
}

/// Edits every expression of a handler or view, each after those inside it.
pub(super) fn edit_exprs(program: &mut Program, owner: Owner, mut edit: impl FnMut(&mut Expr)) {
    fn visit(expr: &mut Expr, edit: &mut dyn FnMut(&mut Expr)) {
        expr.children_mut().for_each(|child| deep(|| visit(child, edit)));
        edit(expr);
    }
    match owner {
        Owner::View(view) => visit(&mut program.views[view].value, &mut edit),
        Owner::Handler(input) => {
            edit_stmts(program, input, |stmt| {
                stmt.exprs_mut().for_each(|expr| visit(expr, &mut edit))
            });
        }
    }
}

/// The list that an expression names itself, and not through an item.
pub(super) fn named_list(kind: &mut ExprKind) -> Option<&mut ListRef> {
    match kind {
        ExprKind::Index(list, _)
        | ExprKind::Has(list, _)
        | ExprKind::Count(list)
        | ExprKind::End(list, _) => Some(list),
        ExprKind::Fold(walk, _) => Some(&mut walk.list),
        _ => None,
    }
}

/// Edits every mention of a list in a handler or view, but for those in its locals' types.
pub(super) fn edit_lists(program: &mut Program, owner: Owner, mut edit: impl FnMut(&mut ListRef)) {
    edit_exprs(program, owner, |expr| named_list(&mut expr.kind).into_iter().for_each(&mut edit));
    if let Owner::Handler(input) = owner {
        edit_stmts(program, input, |stmt| match &mut stmt.kind {
            StmtKind::Insert(list, _) | StmtKind::Remove(list, _) => edit(list),
            StmtKind::Walk(walk, _) => edit(&mut walk.list),
            _ => {}
        });
    }
}

/// Edits every read of a variable, and every assignment to one.
pub(super) fn edit_vars(program: &mut Program, owner: Owner, mut edit: impl FnMut(&mut Var)) {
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
pub(super) fn substitute(program: &mut Program, owner: Owner, old: &ExprKind, value: &Expr) {
    edit_exprs(program, owner, |expr| {
        if expr.kind == *old {
            *expr = value.clone();
        }
    });
}

pub(super) fn node(kind: ExprKind) -> Expr {
    Expr { kind, span: Span::default() }
}

pub(super) fn number(value: f64) -> Expr {
    node(ExprKind::Constant(Value::Number(value)))
}

/// The value of a literal, with its sign.
pub(super) fn literal(expr: &Expr) -> Option<Value> {
    match &expr.kind {
        ExprKind::Constant(value) => Some(*value),
        ExprKind::Unary(Unary::Negate, operand) => match operand.kind {
            ExprKind::Constant(Value::Number(size)) => Some(Value::Number(-size)),
            _ => None,
        },
        _ => None,
    }
}

/// A name that the program does not use.
pub(super) fn new_name(program: &Program) -> String {
    let text = lockstep_syntax::print(program);
    let name = (0..).map(|serial| format!("kept{serial}")).find(|name| !text.contains(name));
    name.expect("the names never run out")
}

pub(super) fn new_state(program: &mut Program, kind: StateKind) -> StateId {
    program.states.push(State { name: new_name(program), kind });
    StateId(program.states.len() as u32 - 1)
}

impl Case {
    pub(super) fn edited(&self, edit: impl FnOnce(&mut Self)) -> Self {
        let mut case = self.clone();
        edit(&mut case);
        case
    }

    /// The case with `new` in place of a statement.
    pub(super) fn with_stmts(&self, site: StmtSite, mut new: Block) -> Self {
        self.edited(|case| {
            edit_blocks(&mut case.program, site.input, |block| {
                if let Some(place) = block.iter().position(|stmt| stmt.span == site.stmt.span) {
                    block.splice(place..=place, std::mem::take(&mut new));
                }
            });
        })
    }

    /// The case with `new` in place of some expressions of one handler or view.
    pub(super) fn with_exprs(&self, sites: &[ExprSite], new: &Expr) -> Self {
        self.edited(|case| {
            edit_exprs(&mut case.program, sites[0].owner, |expr| {
                if sites.iter().any(|site| site.expr.span == expr.span) {
                    *expr = new.clone();
                }
            });
        })
    }

    /// The case with real spans, if it is well typed.
    pub(super) fn checked(self) -> Option<Self> {
        let program = lockstep_syntax::parse(&lockstep_syntax::print(&self.program)).ok()?;
        Some(Self { program, ..self })
    }
}

pub(super) fn stmt(kind: StmtKind) -> Stmt {
    Stmt { kind, span: Span::default() }
}
