//! The forms of the syntax tree, taken from its enums, and which of them cases have had.
//!
//! A variant that is added to the tree is a form from then on, and the gate fails until some source
//! makes it.

use std::collections::BTreeSet;

use lockstep_syntax::{
    Binary, Direction, End, ExprKind, Fold, ListRef, ParamType, Program, StateKind, StmtKind,
    Unary, Var,
};
use strum::VariantNames;

use crate::tree;

/// The forms that no program has had so far, each as its enum and its variant.
#[derive(Clone, Debug)]
pub struct Unseen(BTreeSet<(&'static str, &'static str)>);

/// The name of an enum of the tree.
fn name_of<T>() -> &'static str {
    std::any::type_name::<T>().rsplit("::").next().unwrap_or_default()
}

fn forms_of<T: VariantNames>() -> Vec<(&'static str, &'static str)> {
    T::VARIANTS.iter().map(|&variant| (name_of::<T>(), variant)).collect()
}

impl Default for Unseen {
    fn default() -> Self {
        let forms = [
            forms_of::<StateKind>(),
            forms_of::<ParamType>(),
            forms_of::<StmtKind>(),
            forms_of::<ExprKind>(),
            forms_of::<Unary>(),
            forms_of::<Binary>(),
            forms_of::<End>(),
            forms_of::<Direction>(),
            forms_of::<Fold>(),
            forms_of::<ListRef>(),
            forms_of::<Var>(),
        ];
        // Only lowering makes this one, from a call's argument.
        let unspelt = (name_of::<ExprKind>(), "Bind");
        Self(forms.into_iter().flatten().filter(|&form| form != unspelt).collect())
    }
}

impl Unseen {
    /// Strikes out the forms that a program has.
    pub fn see(&mut self, program: &Program) {
        program.states.iter().for_each(|state| self.strike(&state.kind));
        program.inputs.iter().flat_map(|input| &input.params).for_each(|it| self.strike(&it.ty));
        tree::stmts(program).iter().for_each(|site| self.strike(&site.stmt.kind));
        for expr in tree::exprs(program).iter().map(|site| site.expr) {
            self.strike(&expr.kind);
            tree::list_named_by(expr).iter().for_each(|list| self.strike(list));
            match &expr.kind {
                ExprKind::Unary(op, _) => self.strike(op),
                ExprKind::Binary(op, ..) => self.strike(op),
                ExprKind::End(_, end) => self.strike(end),
                ExprKind::Step(direction, ..) => self.strike(direction),
                ExprKind::Fold(_, fold) => self.strike(fold),
                ExprKind::Var(var) => self.strike(var),
                _ => {}
            }
        }
    }

    fn strike<'a, T>(&mut self, form: &'a T)
    where
        &'static str: From<&'a T>,
    {
        self.0.remove(&(name_of::<T>(), form.into()));
    }

    /// Whether every form has been seen.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Their names, such as `Unary::Floor`.
    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|(kind, variant)| format!("{kind}::{variant}")).collect()
    }
}
