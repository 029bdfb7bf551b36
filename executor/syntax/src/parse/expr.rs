//! Expressions and their types. Chains are read in a loop, so only nesting recurses.

use super::list::Path;
use super::{Brackets, Parser, lacking};
use crate::data::Value;
use crate::error::{Result, fail};
use crate::lex::{Keyword, Kind};
use crate::operator::Tightness;
use crate::tree::*;

/// An expression with what the checks above it need to know.
pub(super) struct Typed {
    pub(super) expr: Expr,
    pub(super) ty: Type,
    /// The nodes on its longest path to a leaf.
    pub(super) height: usize,
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Result<Typed> {
        self.chain(Tightness::Or)
    }

    /// Reads an expression that must have this type.
    pub(super) fn expr_of(&mut self, ty: Type) -> Result<Typed> {
        let typed = self.expr()?;
        self.check(&typed, ty)?;
        Ok(typed)
    }

    /// Reads an expression that must be a number or a bool.
    pub(super) fn scalar(&mut self, user: &str) -> Result<Typed> {
        let typed = self.expr()?;
        if let Type::Item(_) = typed.ty {
            let found = self.type_name(typed.ty);
            return fail(typed.expr.span, format!("{user} gives a number or a bool, not {found}"));
        }
        Ok(typed)
    }

    pub(super) fn check(&self, typed: &Typed, ty: Type) -> Result<()> {
        if typed.ty == ty {
            return Ok(());
        }
        let (wanted, found) = (self.type_name(ty), self.type_name(typed.ty));
        fail(typed.expr.span, format!("expected {wanted}, found {found}"))
    }

    /// Makes the node that began at `first` and ends here, above children as high as `below`.
    pub(super) fn node(
        &mut self,
        first: Span,
        kind: ExprKind,
        ty: Type,
        below: usize,
    ) -> Result<Typed> {
        self.check_depth(below + 1, self.cursor.previous.span)?;
        self.body.nodes += 1;
        Ok(Typed { expr: Expr { kind, span: self.cursor.since(first) }, ty, height: below + 1 })
    }

    /// Reads operands joined by operators that bind at least as tightly as `loosest`.
    fn chain(&mut self, loosest: Tightness) -> Result<Typed> {
        let first = self.cursor.span();
        let mut left = self.prefixed()?;
        while let Kind::Operator(op) = self.cursor.kind()
            && op.tightness() >= loosest
        {
            lacking::no_shift(&self.cursor)?;
            self.cursor.advance();
            self.cursor.skip_line_end();
            let right = self.chain(op.tightness().tighter())?;
            left = self.binary(first, op, left, right)?;
        }
        Ok(left)
    }

    fn binary(&mut self, first: Span, op: Binary, left: Typed, right: Typed) -> Result<Typed> {
        use Binary::*;
        let step = match (left.ty, op) {
            (Type::Item(_), Add) => Some(Direction::On),
            (Type::Item(_), Subtract) => Some(Direction::Back),
            _ => None,
        };
        let (operands, ty) = match op {
            Add | Subtract | Multiply | Divide | Remainder | Min | Max => (Type::Number, left.ty),
            Equal | NotEqual if left.ty == Type::Bool => (Type::Bool, Type::Bool),
            Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => {
                (Type::Number, Type::Bool)
            }
            And | Or => (Type::Bool, Type::Bool),
        };
        if step.is_none() {
            self.check(&left, operands)?;
        }
        self.check(&right, operands)?;
        let below = left.height.max(right.height);
        let (left, right) = (Box::new(left.expr), Box::new(right.expr));
        let kind = match step {
            Some(direction) => ExprKind::Step(direction, left, right),
            None => ExprKind::Binary(op, left, right),
        };
        self.node(first, kind, ty, below)
    }

    fn prefixed(&mut self) -> Result<Typed> {
        let (op, ty) = match self.cursor.kind() {
            Kind::Operator(Binary::Subtract) => (Unary::Negate, Type::Number),
            Kind::Bang => (Unary::Not, Type::Bool),
            _ => return self.suffixed(),
        };
        let first = self.cursor.advance();
        let operand = self.nested(Self::prefixed)?;
        self.check(&operand, ty)?;
        self.node(first, ExprKind::Unary(op, Box::new(operand.expr)), ty, operand.height)
    }

    /// Reads a primary and the `.field`s after it.
    fn suffixed(&mut self) -> Result<Typed> {
        let first = self.cursor.span();
        let mut owner = self.primary()?;
        while self.cursor.eat(Kind::Dot) {
            let name = self.cursor.name("a field's name")?;
            let Type::Item(list) = owner.ty else {
                let found = self.type_name(owner.ty);
                return fail(name.span, format!("{found} has no field `{}`", name.text));
            };
            let item = Box::new(owner.expr);
            let (kind, ty) = if name.text == "position" {
                (ExprKind::Position(item), Type::Number)
            } else {
                let (field, ty) = self.field(self.scope().list_type(list).record, name)?;
                (ExprKind::Field(item, field), ty)
            };
            owner = self.node(first, kind, ty, owner.height)?;
        }
        Ok(owner)
    }

    fn primary(&mut self) -> Result<Typed> {
        let first = self.cursor.span();
        let constant = match self.cursor.kind() {
            Kind::Number => Value::Number(self.cursor.number()?),
            Kind::Keyword(word @ (Keyword::True | Keyword::False)) => {
                self.cursor.advance();
                Value::Bool(word == Keyword::True)
            }
            Kind::OpenParen => return self.within(Brackets::Round, Self::expr),
            Kind::Keyword(Keyword::If) => return self.choice(),
            Kind::Name => return self.named(),
            _ => {
                lacking::no_operand(&self.cursor)?;
                return self.cursor.expected("an expression");
            }
        };
        self.node(first, ExprKind::Constant(constant), constant.ty(), 0)
    }

    /// Reads a primary that starts with a name.
    fn named(&mut self) -> Result<Typed> {
        let name = self.cursor.name("a name")?;
        if self.cursor.kind() == Kind::OpenParen {
            return self.call(name);
        }
        let (kind, ty) = match self.path(name)? {
            Path::List(list) => return self.list_query(name.span, list),
            Path::Function(id) => return self.declared_call(name, id),
            Path::Var(var) => (ExprKind::Var(var), self.scope().var_type(var)),
            Path::Param(id, ty) => (ExprKind::Param(id), ty),
        };
        if self.cursor.kind() == Kind::OpenBracket {
            return self.not_a_list(name.span);
        }
        self.node(name.span, kind, ty, 0)
    }

    /// Reads an `if` expression with all its `else if`s.
    fn choice(&mut self) -> Result<Typed> {
        let branch = |this: &mut Self| {
            this.within(Brackets::Curly, |this| this.scalar("an `if` expression"))
        };
        let mut arms = Vec::new();
        while self.cursor.eat(Kind::Keyword(Keyword::If)) {
            let first = self.cursor.previous.span;
            self.check_depth(arms.len(), first)?;
            let test = self.nested(|this| this.expr_of(Type::Bool))?;
            arms.push((first, test, branch(self)?));
            if !self.cursor.eat_else() {
                return self.cursor.expected("`else`, as an `if` expression needs both values");
            }
        }
        let mut other = branch(self)?;
        for (first, test, then) in arms.into_iter().rev() {
            self.check(&other, then.ty)?;
            let below = test.height.max(then.height).max(other.height);
            let kind = ExprKind::If(Box::new([test.expr, then.expr, other.expr]));
            other = self.node(first, kind, then.ty, below)?;
        }
        Ok(other)
    }
}
