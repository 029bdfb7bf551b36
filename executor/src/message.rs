//! Holds a message against the input that it is for, before anything of it is delivered.
//!
//! Running code trusts its values: a bool is 0 or 1, and every number is finite. Rounds and batches
//! would disagree about anything else.

use std::fmt;

use lockstep_syntax::{
    Data, Input, Message, ParamType, Program, Record, Rows, State, StateId, StateKind, Type, Value,
    ViewId,
};

/// Why a message does not fit its input. The instance is as it was.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadMessage(pub(crate) String);

impl fmt::Display for BadMessage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadMessage {}

/// The messages that a program takes, and the names of what it shows.
#[derive(Debug)]
pub(crate) struct Schema {
    /// Without their handlers.
    pub inputs: Vec<Input>,
    pub records: Vec<Record>,
    states: Vec<State>,
    views: Vec<String>,
}

impl Schema {
    pub fn of(program: &Program) -> Self {
        let declared = |input: &Input| Input {
            name: input.name.clone(),
            params: input.params.clone(),
            handler: None,
        };
        Self {
            inputs: program.inputs.iter().map(declared).collect(),
            records: program.records.clone(),
            states: program.states.clone(),
            views: program.views.iter().map(|view| view.name.clone()).collect(),
        }
    }

    pub fn state(&self, name: &str) -> Option<StateId> {
        self.states.iter().position(|state| state.name == name).map(|id| StateId(id as u32))
    }

    pub fn view(&self, name: &str) -> Option<ViewId> {
        self.views.iter().position(|view| view == name).map(|id| ViewId(id as u32))
    }

    /// The state with this name and its record, if it is a list.
    pub fn list(&self, name: &str) -> Option<(StateId, &Record)> {
        let id = self.state(name)?;
        match self.states[id.index()].kind {
            StateKind::List(list) => Some((id, &self.records[list.record.index()])),
            StateKind::Scalar(_) => None,
        }
    }

    pub fn check(&self, message: &Message) -> Result<(), BadMessage> {
        let Some(Input { name, params, .. }) = self.inputs.get(message.input.index()) else {
            return Err(BadMessage(format!("the program has no input number {}", message.input.0)));
        };
        let (declared, given) = (params.len(), message.fields.len());
        if declared != given {
            return Err(BadMessage(format!(
                "`{name}` has {declared} fields, but the message gives {given}"
            )));
        }
        params.iter().zip(&message.fields).try_for_each(|(param, data)| {
            self.check_field(param.ty, data)
                .map_err(|why| BadMessage(format!("`{name}.{}` {why}", param.name)))
        })
    }

    pub fn check_field(&self, ty: ParamType, data: &Data) -> Result<(), String> {
        match (ty, data) {
            (ParamType::Rows(record), Data::Rows(rows)) => {
                check_rows(&self.records[record.index()], rows)
            }
            (ParamType::Rows(_), Data::Scalar(value)) => Err(must_be("rows", *value)),
            (_, Data::Rows(_)) => Err("must be a single value, not rows".into()),
            (ParamType::Bool, Data::Scalar(value)) => check_value(Type::Bool, *value),
            (ParamType::Number, Data::Scalar(value)) => check_value(Type::Number, *value),
            (ParamType::U32, Data::Scalar(value)) => match *value {
                // Comparing bits refuses negative zero too.
                Value::Number(x) if f64::from(x as u32).to_bits() == x.to_bits() => Ok(()),
                other => Err(must_be("a whole number from 0 to 2^32 - 1", other)),
            },
        }
    }
}

fn check_rows(record: &Record, rows: &Rows) -> Result<(), String> {
    let (width, cells) = (record.fields.len(), rows.cells.len());
    if rows.fields != width {
        return Err(format!("must have rows of {width} fields, not {}", rows.fields));
    }
    if cells % width != 0 {
        return Err(format!("has {cells} cells, which is no whole number of rows of {width}"));
    }
    for (index, row) in rows.iter().enumerate() {
        for (field, &value) in record.fields.iter().zip(row) {
            check_value(field.default.ty(), value)
                .map_err(|why| format!("row {index}: `{}` {why}", field.name))?;
        }
    }
    Ok(())
}

#[inline]
fn check_value(ty: Type, value: Value) -> Result<(), String> {
    match (ty, value) {
        (Type::Bool, Value::Bool(_)) => Ok(()),
        (Type::Bool, Value::Number(_)) => Err(must_be("a bool", value)),
        (_, Value::Number(x)) if x.is_finite() => Ok(()),
        _ => Err(must_be("a finite number", value)),
    }
}

#[cold]
fn must_be(wanted: &str, got: Value) -> String {
    match got {
        Value::Number(x) => format!("must be {wanted}, not {x}"),
        Value::Bool(truth) => format!("must be {wanted}, not {truth}"),
    }
}
