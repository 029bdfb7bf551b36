//! What each name means, and how things are named back to the user in errors.

use super::Parser;
use super::cursor::Name;
use crate::error::{Result, fail};
use crate::scope::Scope;
use crate::tree::*;

/// What a name in scope stands for.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Record(RecordId),
    State(StateId),
    Input(InputId),
    Function(FunctionId),
    View,
    Let(LocalId),
    /// The variable of a loop or a fold, which is read-only.
    Round(LocalId),
}

impl Meaning {
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Record(_) => "a record",
            Self::State(_) => "a state",
            Self::Input(_) => "an input",
            Self::Function(_) => "a function",
            Self::View => "a view",
            Self::Let(_) => "a local",
            Self::Round(_) => "a loop variable",
        }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn declare(&mut self, name: Name<'a>, meaning: Meaning) -> Result<()> {
        match self.names.insert(name.text, meaning) {
            None => Ok(()),
            Some(old) => {
                fail(name.span, format!("`{}` is already the name of {}", name.text, old.noun()))
            }
        }
    }

    /// Brings a local into scope, until the enclosing [`Self::scoped`] ends.
    pub(super) fn declare_local(
        &mut self,
        name: Name<'a>,
        kind: LocalKind,
        meaning: fn(LocalId) -> Meaning,
    ) -> Result<LocalId> {
        let id = LocalId(self.body.locals.len() as u32);
        self.declare(name, meaning(id))?;
        self.body.locals.push(Local { name: name.text.into(), kind });
        self.body.visible.push(name.text);
        Ok(id)
    }

    pub(super) fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outside = self.body.visible.len();
        let result = inside(self);
        for name in self.body.visible.drain(outside..) {
            self.names.remove(name);
        }
        result
    }

    pub(super) fn meaning(&self, name: Name) -> Result<Meaning> {
        match self.names.get(name.text) {
            Some(&meaning) => Ok(meaning),
            None => fail(name.span, format!("unknown name `{}`", name.text)),
        }
    }

    /// Reads the name of a record.
    pub(super) fn record_name(&mut self) -> Result<RecordId> {
        let name = self.cursor.name("the name of a record")?;
        match self.meaning(name)? {
            Meaning::Record(id) => Ok(id),
            other => fail(name.span, format!("`{}` is {}, not a record", name.text, other.noun())),
        }
    }

    /// A record's field, and its type.
    pub(super) fn field(&self, id: RecordId, name: Name<'a>) -> Result<(FieldId, Type)> {
        let record = &self.program.records[id.index()];
        match self.fields.get(&(id, name.text)) {
            Some(&field) => Ok((field, record.fields[field.index()].default.ty())),
            None => fail(name.span, format!("`{}` has no field `{}`", record.name, name.text)),
        }
    }

    pub(super) fn scope(&self) -> Scope<'_> {
        let params = self.body.input.map_or(&[][..], |id| &self.program.inputs[id.index()].params);
        Scope { program: &self.program, params, locals: &self.body.locals }
    }

    /// A list's name in backquotes.
    pub(super) fn list_name(&self, list: ListRef) -> String {
        let name = self.scope().list_name(list);
        match (list, self.body.input) {
            (ListRef::Rows(_), Some(input)) => {
                format!("`{}.{name}`", self.program.inputs[input.index()].name)
            }
            _ => format!("`{name}`"),
        }
    }

    pub(super) fn type_name(&self, ty: Type) -> String {
        match ty {
            Type::Number => "a number".into(),
            Type::Bool => "a bool".into(),
            Type::Item(list) => format!("an item of {}", self.list_name(list)),
        }
    }
}
