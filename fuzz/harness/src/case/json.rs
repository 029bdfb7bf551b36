//! Values written as JSON. A number [reads back](super::decode) to the bits that it was written from.

use lockstep_syntax::{Data, Message, ParamType, Program, Record, Value};
use serde::{Serialize, Serializer};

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
