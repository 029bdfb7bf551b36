//! Declares new names in a program, and says which locals a statement can see.

use lockstep_syntax::{
    Expr, ExprKind, Field, ListRef, ListType, Local, LocalId, LocalKind, Program, Record, RecordId,
    State, StateId, StateKind, Stmt, StmtKind, Type, Value, Var,
};

use super::{Owner, StmtSite, descendants, handler};

/// A name with this prefix that no declaration and no local has.
pub(crate) fn new_name(program: &Program, prefix: &str) -> String {
    let locals = Owner::all(program).flat_map(|owner| owner.scope(program).locals);
    let names = (locals.map(|local| &local.name))
        .chain(program.records.iter().map(|record| &record.name))
        .chain(program.states.iter().map(|state| &state.name))
        .chain(program.inputs.iter().map(|input| &input.name))
        .chain(program.functions.iter().map(|function| &function.name))
        .chain(program.views.iter().map(|view| &view.name));
    let serials = names.filter_map(|name| name.strip_prefix(prefix)?.parse::<u32>().ok());
    format!("{prefix}{}", serials.max().map_or(0, |serial| u64::from(serial) + 1))
}

pub(crate) fn new_state(program: &mut Program, kind: StateKind) -> StateId {
    program.states.push(State { name: new_name(program, "kept"), kind });
    StateId(program.states.len() as u32 - 1)
}

/// Declares a local of a handler. The caller writes its `let` or its loop.
pub(crate) fn new_local(program: &mut Program, input: usize, ty: Type) -> LocalId {
    new_local_of(program, Owner::Handler(input), LocalKind::Value(ty))
}

pub(crate) fn new_local_of(program: &mut Program, owner: Owner, kind: LocalKind) -> LocalId {
    let declared = Local { name: new_name(program, "held"), kind };
    let locals = match owner {
        Owner::Handler(input) => &mut handler(program, input).locals,
        Owner::View(view) => &mut program.views[view].locals,
        Owner::Function(id) => &mut program.functions[id].locals,
    };
    locals.push(declared);
    LocalId(locals.len() as u32 - 1)
}

/// Declares a state that is a list of a new record, with so many number fields.
pub(crate) fn new_list(program: &mut Program, fields: usize, key: Option<u32>) -> ListRef {
    let field = |serial| Field { name: format!("f{serial}"), default: Value::Number(0.0) };
    let name = new_name(program, "Item");
    program.records.push(Record { name, fields: (0..fields).map(field).collect() });
    let record = RecordId(program.records.len() as u32 - 1);
    let ty = ListType { record, key: key.map(lockstep_syntax::FieldId) };
    ListRef::State(new_state(program, StateKind::List(ty)))
}

/// The statements around one, outermost first, and the locals that are in scope just before it.
pub(crate) fn surroundings<'a>(
    program: &'a Program,
    site: StmtSite,
) -> (Vec<&'a Stmt>, Vec<LocalId>) {
    let (mut around, mut visible, at) = (Vec::new(), Vec::new(), site.stmt.span);
    let holds_site = |stmt: &&Stmt| stmt.span.start <= at.start && at.end <= stmt.span.end;
    let mut block = program.inputs[site.input].handler.as_ref().map(|handler| &handler.body);
    while let Some(stmts) = block.take() {
        visible.extend(stmts.iter().take_while(|stmt| !holds_site(stmt)).filter_map(declared_by));
        if let Some(outer) = stmts.iter().find(holds_site).filter(|outer| outer.span != at) {
            around.push(outer);
            visible.extend(round_variable(outer));
            block = outer.blocks().find(|inner| inner.iter().any(|stmt| holds_site(&stmt)));
        }
    }
    (around, visible)
}

/// The local of a `let`.
pub(crate) fn declared_by(stmt: &Stmt) -> Option<LocalId> {
    match stmt.kind {
        StmtKind::Let(local, _) | StmtKind::LetList(local) => Some(local),
        _ => None,
    }
}

/// The counter or the item of a `for`.
pub(crate) fn round_variable(stmt: &Stmt) -> Option<LocalId> {
    match &stmt.kind {
        StmtKind::Count(local, ..) => Some(*local),
        StmtKind::Walk(walk, _) => Some(walk.local),
        _ => None,
    }
}

/// Whether each local that `expr` names is `visible`, or is the item of one of its own folds.
pub(crate) fn is_closed(expr: &Expr, visible: &[LocalId]) -> bool {
    let parts = descendants(expr);
    let is_known = |local: LocalId| {
        let binds =
            |part: &&Expr| matches!(&part.kind, ExprKind::Fold(walk, _) if walk.local == local);
        visible.contains(&local) || parts.iter().any(binds)
    };
    parts.iter().all(|part| match (&part.kind, super::list_named_by(part)) {
        (&ExprKind::Var(Var::Local(local)), _) | (_, Some(ListRef::Local(local))) => {
            is_known(local)
        }
        _ => true,
    })
}
