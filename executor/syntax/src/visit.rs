//! The parts of each node, for walks that treat all kinds of node alike.
//!
//! Parts come in the order in which they are first evaluated: a fold gives its slice's bounds,
//! its filter, then its value. Nothing here allocates. Cloning and comparing, the two walks that
//! the standard traits make, are here too, because they must be as safe on deep trees as any other.

use crate::limits::deep;
use crate::tree::*;

/// Defines the accessors once for shared and once for unique borrows.
macro_rules! parts {
    ($children:ident, $exprs:ident, $blocks:ident, $iter:ident $(, $mut:tt)?) => {
        impl Expr {
            /// The expressions directly below this one.
            pub fn $children(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Expr> {
                use ExprKind::*;
                let mut arguments: &$($mut)? [Expr] = &$($mut)? [];
                let parts: [Option<&$($mut)? Expr>; 4] = match &$($mut)? self.kind {
                    Constant(_) | Var(_) | Param(_) | Count(_) | End(..) => [None, None, None, None],
                    Unary(_, a) | Index(_, a) | ItemIndex(a) | Has(_, a) | Field(a, _)
                    | Position(a) => [Some(a), None, None, None],
                    Binary(_, a, b) | Step(_, a, b) | Bind(_, a, b) => [Some(a), Some(b), None, None],
                    Call(_, all) => {
                        arguments = all;
                        [None, None, None, None]
                    }
                    Clamp(parts) | If(parts) => {
                        let [a, b, c] = &$($mut)? **parts;
                        [Some(a), Some(b), Some(c), None]
                    }
                    Fold(walk, fold) => {
                        let mut head = walk.$exprs();
                        [head.next(), head.next(), head.next(), fold.$exprs().next()]
                    }
                };
                parts.into_iter().flatten().chain(arguments)
            }
        }

        impl Fold {
            /// The value that each round combines, unless this only counts.
            pub fn $exprs(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Expr> {
                match self {
                    Self::Count => None,
                    Self::Sum(e) | Self::Min(e) | Self::Max(e) => Some(&$($mut)? **e),
                }
                .into_iter()
            }
        }

        impl Walk {
            /// The slice's bounds and the filter, where there are any.
            pub fn $exprs(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Expr> {
                self.slice.$iter().flat_map(|(from, to)| [from, to]).chain(self.filter.$iter())
            }
        }

        impl Stmt {
            /// The statement's own expressions, without those of its blocks.
            pub fn $exprs(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Expr> {
                use StmtKind::*;
                let mut fields: &$($mut)? [(FieldId, Expr)] = &$($mut)? [];
                let parts = match &$($mut)? self.kind {
                    LetList(_) | Break => [None, None, None],
                    Let(_, a) | Assign(_, a) | If(a, ..) | While(a, _) | Require(a)
                    | Remove(_, a) => [Some(a), None, None],
                    Store(a, _, b) | Count(_, a, b, _) => [Some(a), Some(b), None],
                    Walk(walk, _) => {
                        let mut head = walk.$exprs();
                        [head.next(), head.next(), head.next()]
                    }
                    Insert(_, literal) => {
                        fields = &$($mut)? literal.fields;
                        [literal.rest.$iter().next(), None, None]
                    }
                };
                fields.$iter().map(|(_, value)| value).chain(parts.into_iter().flatten())
            }

            /// The blocks directly inside the statement; an `if` gives both, even when empty.
            pub fn $blocks(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Block> {
                use StmtKind::*;
                let parts = match &$($mut)? self.kind {
                    If(_, then, other) => [Some(then), Some(other)],
                    Count(.., body) | Walk(_, body) | While(_, body) => [Some(body), None],
                    _ => [None, None],
                };
                parts.into_iter().flatten()
            }
        }
    };
}

parts!(children, exprs, blocks, iter);
parts!(children_mut, exprs_mut, blocks_mut, iter_mut, mut);

macro_rules! deep_traits {
    ($($node:ident),*) => {$(
        impl Clone for $node {
            fn clone(&self) -> Self {
                Self { kind: deep(|| self.kind.clone()), span: self.span }
            }
        }

        impl PartialEq for $node {
            fn eq(&self, other: &Self) -> bool {
                self.span == other.span && deep(|| self.kind == other.kind)
            }
        }
    )*};
}

deep_traits!(Expr, Stmt);
