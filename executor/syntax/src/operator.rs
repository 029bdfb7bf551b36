//! How operators are spelt and how tightly they bind: the one table behind parser and printer.

use crate::tree::{Binary, Direction, Unary};

/// How tightly a form binds, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tightness {
    Or,
    And,
    Equality,
    Order,
    Sum,
    Product,
    Prefix,
    Primary,
}

impl Tightness {
    /// What the right operand must reach, as all operators group to the left.
    pub(crate) fn tighter(self) -> Self {
        match self {
            Self::Or => Self::And,
            Self::And => Self::Equality,
            Self::Equality => Self::Order,
            Self::Order => Self::Sum,
            Self::Sum => Self::Product,
            Self::Product => Self::Prefix,
            Self::Prefix | Self::Primary => Self::Primary,
        }
    }
}

impl Unary {
    /// The operator, or the function's name, as it is written.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Negate => "-",
            Self::Not => "!",
            Self::Floor => "floor",
            Self::Abs => "abs",
            Self::Sqrt => "sqrt",
        }
    }

    /// Whether it is written as a call, and not as a prefix.
    pub(crate) fn is_named(self) -> bool {
        self.symbol().starts_with(char::is_alphabetic)
    }
}

impl Binary {
    /// The operator, or the function's name, as it is written.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::Min => "min",
            Self::Max => "max",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::And => "&&",
            Self::Or => "||",
        }
    }

    pub(crate) fn tightness(self) -> Tightness {
        match self {
            Self::Or => Tightness::Or,
            Self::And => Tightness::And,
            Self::Equal | Self::NotEqual => Tightness::Equality,
            Self::Less | Self::LessEqual | Self::Greater | Self::GreaterEqual => Tightness::Order,
            Self::Add | Self::Subtract => Tightness::Sum,
            Self::Multiply | Self::Divide | Self::Remainder => Tightness::Product,
            Self::Min | Self::Max => Tightness::Primary,
        }
    }
}

impl Direction {
    /// The operator that steps an item this way.
    pub(crate) fn operator(self) -> Binary {
        match self {
            Self::On => Binary::Add,
            Self::Back => Binary::Subtract,
        }
    }
}
