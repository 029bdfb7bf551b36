//! Makes a function of an expression, and an expression of a call.

use lockstep_syntax::{
    Expr, ExprKind, Function, FunctionId, ListRef, Local, LocalId, LocalKind, Program, Scope, Type,
    Var, deep,
};

use super::build::{local, node};
use super::{Owner, descendants, is_same, list_named_by, new_local_of, new_name};

/// Declares a function that computes `expr`, and gives the call that takes its place.
///
/// The numbers that a function cannot see become arguments, and so do the parts that `is_passed`
/// picks. All arguments are evaluated, so a part that stood under a test may now fault. The result
/// is `None` if `expr` is an item, or needs a local that is no number and is in no such part.
pub(crate) fn outlined(
    program: &mut Program,
    scope: Scope,
    expr: &Expr,
    is_passed: &mut dyn FnMut(&Expr) -> bool,
) -> Option<Expr> {
    let result = Some(scope.type_of(expr)).filter(|ty| !matches!(ty, Type::Item(_)))?;
    let items = descendants(expr).into_iter().filter_map(|part| match &part.kind {
        ExprKind::Fold(walk, _) => Some(walk.local),
        _ => None,
    });
    let mut outline = Outline { scope, items: items.collect(), passed: Vec::new(), is_passed };
    outline.inside(expr)?;
    let Outline { items, passed, .. } = outline;

    let mut arguments: Vec<Expr> = Vec::new();
    for &part in &passed {
        if !arguments.iter().any(|argument| is_same(argument, part)) {
            arguments.push(part.clone());
        }
    }
    let (name, arity) = (new_name(program, "call"), arguments.len());
    let parameter =
        |serial| Local { name: format!("{name}_{serial}"), kind: LocalKind::Value(Type::Number) };
    let declared = items.iter().map(|item| scope.locals[item.index()].clone());
    let locals = (0..arity).map(parameter).chain(declared).collect();
    let mut value = expr.clone();
    edit_downwards(&mut value, &mut |part| {
        let argument = arguments.iter().position(|argument| is_same(argument, part));
        if let Some(place) = argument {
            *part = local(LocalId(place as u32));
        } else if let Some(item) = local_of(part) {
            let place = items.iter().position(|other| other == item).unwrap_or_default();
            *item = LocalId((arity + place) as u32);
        }
        argument.is_none()
    });
    program.functions.push(Function { name, arity, locals, result, value });
    Some(node(ExprKind::Call(FunctionId(program.functions.len() as u32 - 1), arguments.into())))
}

/// The search for the parts of an expression that become arguments.
struct Outline<'a, 'e> {
    scope: Scope<'a>,
    /// The variables of the expression's own folds.
    items: Vec<LocalId>,
    passed: Vec<&'e Expr>,
    is_passed: &'a mut dyn FnMut(&Expr) -> bool,
}

impl<'e> Outline<'_, 'e> {
    /// Keeps `expr` itself in the function, if it can be.
    fn inside(&mut self, expr: &'e Expr) -> Option<()> {
        let is_hidden = match (&expr.kind, list_named_by(expr)) {
            (ExprKind::Var(Var::Local(local)), _) => !self.items.contains(local),
            (ExprKind::Param(_), _) | (_, Some(ListRef::Local(_) | ListRef::Rows(_))) => true,
            _ => false,
        };
        if is_hidden {
            return self.pass(expr);
        }
        let earlier = self.passed.len();
        let kept = expr.children().try_for_each(|child| {
            let passed = (self.is_passed)(child).then(|| self.pass(child)).flatten();
            passed.or_else(|| deep(|| self.inside(child)))
        });
        kept.or_else(|| {
            self.passed.truncate(earlier);
            self.pass(expr)
        })
    }

    /// Makes `expr` an argument, if it is a number that needs no item of a fold around it.
    fn pass(&mut self, expr: &'e Expr) -> Option<()> {
        let outside = (0..self.scope.locals.len() as u32).map(LocalId);
        let outside: Vec<_> = outside.filter(|local| !self.items.contains(local)).collect();
        let can_pass = self.scope.type_of(expr) == Type::Number && super::is_closed(expr, &outside);
        can_pass.then(|| self.passed.push(expr))
    }
}

/// The body of the function that `call` calls, with the arguments in place of its parameters. Its
/// folds get new variables of `owner`.
pub(crate) fn inlined(program: &mut Program, owner: Owner, call: &Expr) -> Option<Expr> {
    let ExprKind::Call(id, arguments) = &call.kind else { return None };
    let Function { arity, locals, mut value, .. } = program.functions[id.index()].clone();
    let items: Vec<_> =
        locals[arity..].iter().map(|item| new_local_of(program, owner, item.kind)).collect();
    edit_downwards(&mut value, &mut |part| {
        match local_of(part) {
            Some(&mut parameter) if parameter.index() < arity => {
                *part = arguments[parameter.index()].clone();
                return false;
            }
            Some(item) => *item = items[item.index() - arity],
            None => {}
        }
        true
    });
    Some(value)
}

/// The local that an expression reads, or that its fold declares.
pub(crate) fn local_of(expr: &mut Expr) -> Option<&mut LocalId> {
    match &mut expr.kind {
        ExprKind::Var(Var::Local(local)) => Some(local),
        ExprKind::Fold(walk, _) => Some(&mut walk.local),
        _ => None,
    }
}

/// Edits an expression, and then its parts if `edit` gives true.
fn edit_downwards(expr: &mut Expr, edit: &mut dyn FnMut(&mut Expr) -> bool) {
    if edit(expr) {
        expr.children_mut().for_each(|child| deep(|| edit_downwards(child, edit)));
    }
}
