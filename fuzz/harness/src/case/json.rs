//! Values as JSON, in both directions. A number reads back to the bits that it was written from.

use lockstep_syntax::{
    Data, InputId, Message, ParamType, Program, Record, Rows, Scope, StateKind, Type, Value,
};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value as Json};

use super::Named;

/// A number or a bool.
pub struct Scalar(pub Value);

/// One item of a list.
pub struct Item<'a>(pub &'a Record, pub &'a [Value]);

/// What a state or view holds.
pub struct Shown<'a> {
    /// The value.
    pub data: &'a Data,
    /// Its items' record, if it is a list.
    pub record: Option<&'a Record>,
}

/// An object with its keys in the order given.
pub struct Object<'a, T>(pub Vec<(&'a str, T)>);

impl Serialize for Scalar {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Bool(value) => to.serialize_bool(value),
            Value::Number(number) => {
                let whole = number as i64;
                let is_plain =
                    whole.unsigned_abs() <= 1 << 53 && Value::Number(whole as f64) == self.0;
                if is_plain { to.serialize_i64(whole) } else { to.serialize_f64(number) }
            }
        }
    }
}

impl Serialize for Item<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(
            self.0.fields.iter().zip(self.1).map(|(field, &cell)| (&field.name, Scalar(cell))),
        )
    }
}

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.data {
            Data::Scalar(value) => Scalar(*value).serialize(to),
            Data::Rows(rows) => {
                let record = self.record.expect("a list has a record");
                to.collect_seq(rows.iter().map(|cells| Item(record, cells)))
            }
        }
    }
}

impl<T: Serialize> Serialize for Object<'_, T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// The JSON text of a value.
pub fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string")
}

/// The object of a `send`. A row leaves out the fields that have their defaults.
pub fn message_text(program: &Program, message: &Message) -> String {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Field<'a> {
        Scalar(Scalar),
        Rows(Vec<Object<'a, Scalar>>),
    }
    let params = &program.inputs[message.input.index()].params;
    let fields = params.iter().zip(&message.fields).map(|(param, data)| {
        let field = match (data, param.ty) {
            (Data::Rows(rows), ParamType::Rows(record)) => {
                let fields = &program.records[record.index()].fields;
                let row = |cells: &[Value]| {
                    let given =
                        fields.iter().zip(cells).filter(|(field, cell)| field.default != **cell);
                    Object(
                        given.map(|(field, &cell)| (field.name.as_str(), Scalar(cell))).collect(),
                    )
                };
                Field::Rows(rows.iter().map(row).collect())
            }
            (Data::Scalar(value), _) => Field::Scalar(Scalar(*value)),
            (Data::Rows(_), _) => unreachable!("only a list field holds rows"),
        };
        (param.name.as_str(), field)
    });
    text(&Object(fields.collect()))
}

/// How the objects of a list may differ from their record.
#[derive(Clone, Copy, PartialEq)]
pub enum Leeway {
    /// A missing field has its default, and an unknown one is an error: a message's rows.
    Defaults,
    /// Every field and no other: an expected value.
    None,
    /// Every field, and others are ignored: an engine's output.
    ExtraKeys,
}

fn wrong(expected: &str, got: &Json) -> String {
    let got: String = got.to_string().chars().take(40).collect();
    format!("expected {expected}, not {got}")
}

fn read_scalar(json: &Json, ty: Type) -> Result<Value, String> {
    match ty {
        Type::Bool => json.as_bool().map(Value::Bool).ok_or_else(|| wrong("true or false", json)),
        _ => json.as_f64().map(Value::Number).ok_or_else(|| wrong("a number", json)),
    }
}

fn no_unknown_field<'a>(
    object: &Map<String, Json>,
    owner: &str,
    names: impl Iterator<Item = &'a String> + Clone,
) -> Result<(), String> {
    let unknown = object.keys().find(|key| !names.clone().any(|name| name == *key));
    unknown.map_or(Ok(()), |key| Err(format!("`{owner}` has no field `{key}`")))
}

fn read_rows(json: &Json, record: &Record, leeway: Leeway) -> Result<Data, String> {
    let mut cells = Vec::new();
    for item in json.as_array().ok_or_else(|| wrong("an array of objects", json))? {
        let object = item.as_object().ok_or_else(|| wrong("an object for each item", item))?;
        if leeway != Leeway::ExtraKeys {
            no_unknown_field(object, &record.name, record.fields.iter().map(|field| &field.name))?;
        }
        for field in &record.fields {
            cells.push(match object.get(&field.name) {
                Some(cell) => read_scalar(cell, field.default.ty())
                    .map_err(|cause| format!("field `{}`: {cause}", field.name))?,
                None if leeway == Leeway::Defaults => field.default,
                None => return Err(format!("an item lacks the field `{}`", field.name)),
            });
        }
    }
    Ok(Data::Rows(Rows { fields: record.fields.len(), cells }))
}

/// Reads the value of a state or view; `None` is a view's `null`.
pub fn read_value(
    program: &Program,
    named: Named,
    json: &Json,
    leeway: Leeway,
) -> Result<Option<Data>, String> {
    let ty = match named {
        Named::State(id) => match program.states[id.index()].kind {
            StateKind::Scalar(first) => first.ty(),
            StateKind::List(ty) => {
                return read_rows(json, &program.records[ty.record.index()], leeway).map(Some);
            }
        },
        Named::View(_) if json.is_null() => return Ok(None),
        Named::View(id) => {
            let view = &program.views[id.index()];
            Scope { program, params: &[], locals: &view.locals }.type_of(&view.value)
        }
    };
    Ok(Some(Data::Scalar(read_scalar(json, ty)?)))
}

/// Reads the object of a `send`.
pub fn read_message(program: &Program, input: InputId, json: &Json) -> Result<Message, String> {
    let declared = &program.inputs[input.index()];
    let object = json.as_object().ok_or_else(|| wrong("an object", json))?;
    no_unknown_field(object, &declared.name, declared.params.iter().map(|param| &param.name))?;
    let read = |json: &Json, ty| match ty {
        ParamType::Number => read_scalar(json, Type::Number).map(Data::Scalar),
        ParamType::Bool => read_scalar(json, Type::Bool).map(Data::Scalar),
        ParamType::Rows(record) => {
            read_rows(json, &program.records[record.index()], Leeway::Defaults)
        }
        ParamType::U32 => match json.as_f64() {
            // Adding zero turns a negative zero positive.
            Some(number) if f64::from(number as u32) == number => {
                Ok(Data::Scalar(Value::Number(number + 0.0)))
            }
            _ => Err(wrong("a u32, a whole number from 0 to 4294967295", json)),
        },
    };
    let fields = declared.params.iter().map(|param| {
        let json = object
            .get(&param.name)
            .ok_or_else(|| format!("the field `{}` is missing", param.name))?;
        read(json, param.ty).map_err(|cause| format!("field `{}`: {cause}", param.name))
    });
    Ok(Message { input, fields: fields.collect::<Result<_, _>>()? })
}
