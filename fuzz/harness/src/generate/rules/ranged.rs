//! Expressions of type number, each with an estimate of its range.
//!
//! The ranges let the rules keep most indices in bounds and most divisors away from zero. They are
//! only estimates: a wrong one makes a case fault, and a faulting case is as valid as any other.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use lockstep_syntax::{Binary, Expr, ExprKind, Unary, Value};

use crate::tree::build::{binary, node};

#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub least: f64,
    pub most: f64,
    pub whole: bool,
}

impl Range {
    /// What is assumed of anything that may be assigned again.
    pub const LOOSE: Self = Self { least: -1e12, most: 1e12, whole: false };

    /// The whole numbers from 0 to `count - 1`.
    pub fn below(count: u32) -> Self {
        Self { least: 0.0, most: f64::from(count.max(1) - 1), whole: true }
    }

    pub fn of(values: &[f64]) -> Self {
        // The cap keeps infinities, and so NaNs, out; adding 0 gives every CPU the same zero.
        let bound = |pick: fn(f64, f64) -> f64| {
            values.iter().copied().reduce(pick).unwrap_or(0.0).clamp(-1e300, 1e300) + 0.0
        };
        let whole = values.iter().all(|value| value.fract() == 0.0);
        Self { least: bound(f64::min), most: bound(f64::max), whole }
    }

    pub fn magnitude(self) -> f64 {
        self.most.max(-self.least)
    }

    pub fn width(self) -> f64 {
        self.most - self.least
    }

    pub fn holds_zero(self) -> bool {
        self.least <= 0.0 && self.most >= 0.0
    }

    /// The range of an operation that is monotonic in each operand.
    fn corners(self, other: Self, op: fn(f64, f64) -> f64) -> Self {
        let (a, b) = (self, other);
        let ends =
            [op(a.least, b.least), op(a.least, b.most), op(a.most, b.least), op(a.most, b.most)];
        Self { whole: a.whole && b.whole, ..Self::of(&ends) }
    }

    fn hull(self, other: Self) -> Self {
        let ends = [self.least, self.most, other.least, other.most];
        Self { whole: self.whole && other.whole, ..Self::of(&ends) }
    }

    fn after(self, op: Binary, other: Self) -> Self {
        match op {
            Binary::Add => self.corners(other, f64::add),
            Binary::Subtract => self.corners(other, f64::sub),
            Binary::Multiply => self.corners(other, f64::mul),
            Binary::Min => self.corners(other, f64::min),
            Binary::Max => self.corners(other, f64::max),
            Binary::Divide if !other.holds_zero() => {
                Self { whole: false, ..self.corners(other, f64::div) }
            }
            Binary::Remainder => {
                let whole = self.whole && other.whole;
                let gap = f64::from(u8::from(whole));
                let ends = [(other.least + gap).min(0.0), (other.most - gap).max(0.0)];
                Self { whole, ..Self::of(&ends) }
            }
            _ => Self::LOOSE,
        }
    }
}

/// An expression of type number.
#[derive(Clone, Debug)]
pub(super) struct Num {
    pub expr: Expr,
    pub range: Range,
}

/// `if test { a } else { b }`
pub(super) fn select(test: Expr, a: impl Into<Num>, b: impl Into<Num>) -> Num {
    let (a, b) = (a.into(), b.into());
    Num::new(ExprKind::If(Box::new([test, a.expr, b.expr])), a.range.hull(b.range))
}

impl Num {
    pub fn new(kind: ExprKind, range: Range) -> Self {
        Self { expr: node(kind), range }
    }

    pub fn within(self, range: Range) -> Self {
        Self { range, ..self }
    }

    pub fn op(self, op: Binary, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self { range: self.range.after(op, other.range), expr: binary(op, self.expr, other.expr) }
    }

    /// A comparison.
    pub fn is(self, op: Binary, other: impl Into<Self>) -> Expr {
        binary(op, self.expr, other.into().expr)
    }

    pub fn floor(self) -> Self {
        let range = Range::of(&[self.range.least.floor(), self.range.most.floor()]);
        Self::new(ExprKind::Unary(Unary::Floor, Box::new(self.expr)), range)
    }

    pub fn abs(self) -> Self {
        let least = self.range.least.max(-self.range.most).max(0.0);
        let range =
            Range { whole: self.range.whole, ..Range::of(&[least, self.range.magnitude()]) };
        Self::new(ExprKind::Unary(Unary::Abs, Box::new(self.expr)), range)
    }

    pub fn sqrt(self) -> Self {
        let ends = [self.range.least, self.range.most].map(|end| end.max(0.0).sqrt());
        let range = Range { whole: false, ..Range::of(&ends) };
        Self::new(ExprKind::Unary(Unary::Sqrt, Box::new(self.expr)), range)
    }

    pub fn clamp(self, least: impl Into<Self>, most: impl Into<Self>) -> Self {
        let (least, most) = (least.into(), most.into());
        let range = self.range.after(Binary::Max, least.range).after(Binary::Min, most.range);
        Self::new(ExprKind::Clamp(Box::new([self.expr, least.expr, most.expr])), range)
    }

    /// Rounded down, unless it is whole already.
    pub fn whole(self) -> Self {
        if self.range.whole { self } else { self.floor() }
    }

    /// Plus a constant, as a person would write it.
    pub fn shifted(self, by: f64) -> Self {
        match by {
            0.0 => self,
            ..0.0 => self - -by,
            _ => self + by,
        }
    }

    /// Times a constant, as a person would write it.
    pub fn scaled(self, by: f64) -> Self {
        if by == 1.0 { self } else { self * by }
    }

    /// Shifted so that its range starts at 0.
    pub fn rebased(self) -> Self {
        let by = -self.range.least;
        self.shifted(by)
    }

    /// Turned round, so that it falls to 0 where it rose.
    pub fn reversed(self) -> Self {
        Self::from(self.range.most) - self
    }

    /// `self % modulus`, spelled without `%`.
    pub fn floor_remainder(self, modulus: Self) -> Self {
        let range = self.range.after(Binary::Remainder, modulus.range);
        (self.clone() - (self / modulus.clone()).floor() * modulus).within(range)
    }
}

impl From<f64> for Num {
    fn from(value: f64) -> Self {
        let size =
            Self::new(ExprKind::Constant(Value::Number(value.abs())), Range::of(&[value.abs()]));
        if value.is_sign_negative() { -size } else { size }
    }
}

impl From<u32> for Num {
    fn from(value: u32) -> Self {
        f64::from(value).into()
    }
}

impl Neg for Num {
    type Output = Self;

    fn neg(self) -> Self {
        let range = Range::of(&[0.0]).after(Binary::Subtract, self.range);
        Self::new(ExprKind::Unary(Unary::Negate, Box::new(self.expr)), range)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident,)*) => {$(
        impl<T: Into<Num>> $name<T> for Num {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.op(Binary::$op, other)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Subtract,
    Mul mul Multiply,
    Div div Divide,
    Rem rem Remainder,
}
