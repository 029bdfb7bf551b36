//! Expressions. Each evaluates its operands left to right, and only then makes its own checks.

use std::mem::replace;
use std::ops::Bound;

use lockstep_syntax::*;

use crate::frame::{At, Eval, Frame, Item, Slot};
use crate::list::Place;
use crate::number;
use crate::stmt::Flow;

impl Frame<'_> {
    /// Evaluates an expression of any type.
    pub(crate) fn any(&mut self, expr: &Expr) -> Eval<Slot> {
        match self.scope.list_of(expr) {
            Some(_) => self.item(expr).map(Slot::Item),
            None => self.value(expr).map(Slot::Value),
        }
    }

    #[inline]
    pub(crate) fn number(&mut self, expr: &Expr) -> Eval<f64> {
        let Value::Number(n) = self.value(expr)? else { unreachable!("checked to be a number") };
        Ok(n)
    }

    pub(crate) fn test(&mut self, expr: &Expr) -> Eval<bool> {
        Ok(self.value(expr)? == Value::Bool(true))
    }

    /// Evaluates a number or a bool.
    #[inline]
    pub(crate) fn value(&mut self, expr: &Expr) -> Eval<Value> {
        match expr.kind {
            ExprKind::Constant(value) => Ok(value),
            ExprKind::Var(var) => Ok(self.var(var).value()),
            ExprKind::Param(id) => Ok(self.params[id.index()].value()),
            _ => deep(|| self.operation(expr)),
        }
    }

    fn operation(&mut self, expr: &Expr) -> Eval<Value> {
        use Value::{Bool, Number};
        Ok(match &expr.kind {
            ExprKind::Unary(Unary::Negate, a) => Number(-self.number(a)?),
            ExprKind::Unary(Unary::Floor, a) => Number(self.number(a)?.floor()),
            ExprKind::Unary(Unary::Abs, a) => Number(self.number(a)?.abs()),
            ExprKind::Unary(Unary::Sqrt, a) => Number(number::sqrt(self.number(a)?).at(expr.span)?),
            ExprKind::Unary(Unary::Not, a) => Bool(!self.test(a)?),
            ExprKind::Binary(Binary::And, a, b) => Bool(self.test(a)? && self.test(b)?),
            ExprKind::Binary(Binary::Or, a, b) => Bool(self.test(a)? || self.test(b)?),
            ExprKind::Binary(op, a, b) => match (self.value(a)?, self.value(b)?) {
                (Number(a), Number(b)) => number::binary(*op, a, b).at(expr.span)?,
                (a, b) if *op == Binary::Equal => Bool(a == b),
                (a, b) => Bool(a != b),
            },
            ExprKind::Clamp(parts) => {
                let [x, low, high] = &**parts;
                let (x, low, high) = (self.number(x)?, self.number(low)?, self.number(high)?);
                Number(number::clamp(x, low, high).at(expr.span)?)
            }
            ExprKind::If(parts) => {
                let [test, then, other] = &**parts;
                if self.test(test)? { self.value(then)? } else { self.value(other)? }
            }
            ExprKind::Has(list, key) => {
                let key = Place::new(self.number(key)?);
                Bool(self.list(*list).row(key).is_ok())
            }
            ExprKind::Count(list) => Number(self.list(*list).count() as f64),
            ExprKind::Field(item, field) => {
                let item = self.item(item)?;
                self.list(item.list).row(item.place).at(expr.span)?[field.index()]
            }
            ExprKind::Position(item) => {
                let item = self.item(item)?;
                Number(self.list(item.list).position(item.place).at(expr.span)?)
            }
            ExprKind::Fold(walk, fold) => Number(self.fold(walk, fold, expr.span)?),
            ExprKind::Call(id, arguments) => self.call(*id, arguments)?,
            ExprKind::Constant(_) | ExprKind::Var(_) | ExprKind::Param(_) => self.value(expr)?,
            ExprKind::Index(..)
            | ExprKind::ItemIndex(_)
            | ExprKind::End(..)
            | ExprKind::Step(..) => {
                unreachable!("checked to be a number or a bool")
            }
            ExprKind::Bind(..) => unreachable!("the reference runs programs as they are written"),
        })
    }

    /// Evaluates the arguments, and then the function's body among locals of its own.
    fn call(&mut self, id: FunctionId, arguments: &[Expr]) -> Eval<Value> {
        let scope = Scope::of_function(self.scope.program, id);
        let mut locals = vec![Slot::Unset; scope.locals.len()];
        for (parameter, argument) in locals.iter_mut().zip(arguments) {
            *parameter = Slot::Value(self.value(argument)?);
        }
        let caller = (replace(&mut self.scope, scope), replace(&mut self.locals, locals));
        let result = self.value(&scope.program.functions[id.index()].value);
        (self.scope, self.locals) = caller;
        result
    }

    pub(crate) fn item(&mut self, expr: &Expr) -> Eval<Item> {
        let (list, place) = match expr.kind {
            ExprKind::Var(var) => match self.var(var) {
                Slot::Item(item) => return Ok(*item),
                _ => unreachable!("checked to be an item"),
            },
            ExprKind::Index(list, ref at) => {
                let place = Place::new(self.number(at)?);
                (list, self.list(list).row(place).map(|_| place))
            }
            ExprKind::ItemIndex(ref item) => {
                let Item { list, place } = deep(|| self.item(item))?;
                (list, self.list(list).row(place).map(|_| place))
            }
            ExprKind::End(list, End::First) => {
                (list, self.list(list).first_from(Bound::Unbounded).ok_or(FaultKind::NotFound))
            }
            ExprKind::End(list, End::Last) => {
                (list, self.list(list).last().ok_or(FaultKind::NotFound))
            }
            ExprKind::Step(direction, ref item, ref n) => {
                let item = deep(|| self.item(item))?;
                let n = number::whole(self.number(n)?).at(expr.span)?;
                let by = if direction == Direction::On { n } else { -n };
                (item.list, self.list(item.list).step(item.place, by))
            }
            _ => unreachable!("checked to be an item"),
        };
        Ok(Item { list, place: place.at(expr.span)? })
    }

    fn fold(&mut self, walk: &Walk, fold: &Fold, span: Span) -> Eval<f64> {
        let mut so_far = match fold {
            Fold::Count | Fold::Sum(_) => Some(0.0),
            Fold::Min(_) | Fold::Max(_) => None,
        };
        self.walk(walk, span, |frame| {
            let next = match fold {
                Fold::Count => 1.0,
                Fold::Sum(value) | Fold::Min(value) | Fold::Max(value) => frame.number(value)?,
            };
            so_far = Some(match (so_far, fold) {
                (None, _) => next,
                (Some(sum), Fold::Count | Fold::Sum(_)) => number::finite(sum + next).at(span)?,
                (Some(least), Fold::Min(_)) => number::min(least, next),
                (Some(most), Fold::Max(_)) => number::max(most, next),
            });
            Ok(Flow::Next)
        })?;
        so_far.ok_or(FaultKind::NotFound).at(span)
    }
}
