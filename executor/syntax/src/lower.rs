//! Writes calls and `list[item]` out in the other forms, for an engine that compiles the tree.
//!
//! ```
//! let text = "state n = 0; fn mix(a, b) = a * a + b; view v = mix(n + 1, 2)";
//! let program = lockstep_syntax::parse(text)?;
//! let lowered = lockstep_syntax::print(&lockstep_syntax::lower(&program));
//! assert_eq!(lowered, "state n = 0\nview v = (let a = n + 1; a * a + 2)\n");
//! # Ok::<(), lockstep_syntax::Error>(())
//! ```
//!
//! Results, work, and the kind and place of every fault stay the same. So do all ids: new locals
//! come after a body's own. A function's spans appear once for each call.

use std::borrow::Cow;

use foldhash::HashSet;

use crate::limits::deep;
use crate::scope::Scope;
use crate::tree::*;

/// The program without functions, [`ExprKind::Call`] and [`ExprKind::ItemIndex`], and with
/// [`ExprKind::Bind`]. The parser's limits bound its size and depth.
pub fn lower(program: &Program) -> Cow<'_, Program> {
    let mut bodies = program.inputs.iter().flat_map(|input| &input.handler);
    if program.functions.is_empty()
        && !program.views.iter().any(|view| has_item_index(&view.value))
        && !bodies.any(|handler| any_has_item_index(&handler.body))
    {
        return Cow::Borrowed(program);
    }
    let mut lowered = program.clone();
    lowered.functions.clear();
    for Input { params, handler, .. } in &mut lowered.inputs {
        if let Some(Handler { locals, body }) = handler {
            let mut shrinking = HashSet::default();
            note_removals(body, &mut shrinking);
            Lowering { program, params, locals, shrinking }.block(body);
        }
    }
    for View { locals, value, .. } in &mut lowered.views {
        Lowering { program, params: &[], locals, shrinking: HashSet::default() }.expr(value, None);
    }
    Cow::Owned(lowered)
}

fn has_item_index(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::ItemIndex(_)) || deep(|| expr.children().any(has_item_index))
}

fn any_has_item_index(block: &Block) -> bool {
    block.iter().any(|stmt| {
        stmt.exprs().any(has_item_index) || deep(|| stmt.blocks().any(any_has_item_index))
    })
}

fn note_removals(block: &Block, lists: &mut HashSet<ListRef>) {
    for stmt in block {
        if let StmtKind::Remove(list, _) = stmt.kind {
            lists.insert(list);
        }
        stmt.blocks().for_each(|inner| deep(|| note_removals(inner, lists)));
    }
}

/// The lowering of one handler or view.
struct Lowering<'a> {
    program: &'a Program,
    params: &'a [Param],
    locals: &'a mut Vec<Local>,
    /// The lists that it removes from. An item of any other list is always there.
    shrinking: HashSet<ListRef>,
}

/// In a copy of a function's body, what stands for each of the function's locals.
type Callee<'a> = Option<&'a [ExprKind]>;

impl Lowering<'_> {
    fn block(&mut self, block: &mut Block) {
        for stmt in block {
            stmt.exprs_mut().for_each(|expr| self.expr(expr, None));
            stmt.blocks_mut().for_each(|inner| deep(|| self.block(inner)));
        }
    }

    fn expr(&mut self, expr: &mut Expr, callee: Callee) {
        expr.children_mut().for_each(|child| deep(|| self.expr(child, callee)));
        match (&mut expr.kind, callee) {
            (ExprKind::Var(Var::Local(local)), Some(stand_ins)) => {
                expr.kind = stand_ins[local.index()].clone();
            }
            (ExprKind::Fold(walk, _), Some(stand_ins)) => {
                if let ExprKind::Var(Var::Local(local)) = stand_ins[walk.local.index()] {
                    walk.local = local;
                }
            }
            (ExprKind::Call(id, arguments), _) => {
                let (id, arguments) = (*id, std::mem::take(arguments));
                *expr = deep(|| self.call(id, arguments.into(), expr.span));
            }
            (ExprKind::ItemIndex(item), _) => {
                let kind = std::mem::replace(&mut item.kind, ExprKind::Param(ParamId(0)));
                *expr = self.item_index(Expr { kind, span: item.span }, expr.span);
            }
            _ => {}
        }
    }

    fn call(&mut self, id: FunctionId, arguments: Vec<Expr>, span: Span) -> Expr {
        let function = &self.program.functions[id.index()];
        let (mut arguments, mut bindings) = (arguments.into_iter(), Vec::new());
        let stand_in = |declared: &Local| match arguments.next() {
            Some(argument) if is_at_hand(&argument) => argument.kind,
            argument => {
                let local = LocalId(self.locals.len() as u32);
                self.locals.push(declared.clone());
                bindings.extend(argument.map(|argument| (local, argument)));
                ExprKind::Var(Var::Local(local))
            }
        };
        let stand_ins: Vec<_> = function.locals.iter().map(stand_in).collect();
        let mut body = function.value.clone();
        self.expr(&mut body, Some(&stand_ins));
        bindings.into_iter().rfold(body, |body, (local, argument)| Expr {
            kind: ExprKind::Bind(local, Box::new(argument), Box::new(body)),
            span,
        })
    }

    /// Only an item in a variable can have left its list. It is looked up again by its key or its
    /// position, and reading that is the fault.
    fn item_index(&self, item: Expr, span: Span) -> Expr {
        let scope = Scope { program: self.program, params: self.params, locals: self.locals };
        let list = scope.list_of(&item).expect("this index is an item");
        if !(matches!(item.kind, ExprKind::Var(_)) && self.shrinking.contains(&list)) {
            return item;
        }
        let kind = match scope.list_type(list).key {
            Some(key) => ExprKind::Field(Box::new(item), key),
            None => ExprKind::Position(Box::new(item)),
        };
        Expr { kind: ExprKind::Index(list, Box::new(Expr { kind, span })), span }
    }
}

/// Whether an argument may be copied to each use: it costs nothing, cannot fault, and keeps its
/// value, as no expression sets a variable.
fn is_at_hand(argument: &Expr) -> bool {
    match &argument.kind {
        ExprKind::Constant(_) | ExprKind::Var(_) | ExprKind::Param(_) => true,
        ExprKind::Unary(Unary::Negate, size) => matches!(size.kind, ExprKind::Constant(_)),
        _ => false,
    }
}
