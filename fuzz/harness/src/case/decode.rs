//! Values read from JSON, straight into their cells.
//!
//! No tree is built: an object or an array is walked once, and hands on each part as a slice of the
//! text. So memory goes to the result alone, the first mistake is the one reported, and a complaint
//! can point at its part.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use lockstep_syntax::{
    Data, InputId, Message, ParamType, Program, Record, Rows, Scope, StateKind, Type, Value,
};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::Named;

/// The part of a text that is wrong, and why.
pub type Complaint<'a> = (&'a str, String);

type Decoded<'a, T> = Result<T, Complaint<'a>>;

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

fn bad_json<'a>(text: &'a str, error: &serde_json::Error) -> Complaint<'a> {
    let cause = error.to_string();
    let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
    let part = text.get(error.column().saturating_sub(1)..).unwrap_or(text);
    (part, format!("bad JSON: {cause}"))
}

/// Checks that `text` is one JSON value, and gives it without the white space around it.
pub fn whole(text: &str) -> Decoded<'_, &str> {
    serde_json::from_str(text).map(RawValue::get).map_err(|error| bad_json(text, &error))
}

fn wrong<'a>(expected: &str, text: &'a str) -> Complaint<'a> {
    whole(text).map_or_else(
        |malformed| malformed,
        |text| {
            let got: String = text.chars().take(40).collect();
            (text, format!("expected {expected}, not {got}"))
        },
    )
}

/// Hands each part of an object or an array to `each`, with its quoted key if it has one.
struct Parts<'a, 'b, F> {
    each: F,
    /// Why `each` failed, which serde's own errors cannot carry.
    complaint: &'b mut Option<Complaint<'a>>,
}

impl<'a, F: FnMut(&'a str, &'a str) -> Decoded<'a, ()>> Parts<'a, '_, F> {
    fn hand_on<E: de::Error>(&mut self, key: &'a str, value: &'a RawValue) -> Result<(), E> {
        (self.each)(key, value.get()).map_err(|complaint| {
            *self.complaint = Some(complaint);
            E::custom("refused")
        })
    }
}

impl<'a, F: FnMut(&'a str, &'a str) -> Decoded<'a, ()>> Visitor<'a> for Parts<'a, '_, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut object: A) -> Result<(), A::Error> {
        while let Some((key, value)) = object.next_entry::<&RawValue, _>()? {
            self.hand_on(key.get(), value)?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut array: A) -> Result<(), A::Error> {
        while let Some(item) = array.next_element()? {
            self.hand_on("", item)?;
        }
        Ok(())
    }
}

/// Walks the object or array `text`, which must start with `opener` to be what is `expected`.
fn each_part<'a>(
    text: &'a str,
    (opener, expected): (char, &str),
    each: impl FnMut(&'a str, &'a str) -> Decoded<'a, ()>,
) -> Decoded<'a, ()> {
    if !text.trim_ascii_start().starts_with(opener) {
        return Err(wrong(expected, text));
    }
    let (mut reader, mut complaint) = (serde_json::Deserializer::from_str(text), None);
    let walked = reader.deserialize_any(Parts { each, complaint: &mut complaint });
    walked.and_then(|()| reader.end()).map_err(|error| complaint.unwrap_or(bad_json(text, &error)))
}

fn unquoted(key: &str) -> Decoded<'_, Cow<'_, str>> {
    if key.contains('\\') {
        serde_json::from_str(key).map(Cow::Owned).map_err(|error| bad_json(key, &error))
    } else {
        Ok(Cow::Borrowed(&key[1..key.len() - 1]))
    }
}

fn twice(key: &str) -> Complaint<'_> {
    (key, format!("the key {key} is given twice"))
}

/// The text of each value of an object, by its key.
pub fn object(text: &str) -> Decoded<'_, HashMap<Cow<'_, str>, &str>> {
    let mut values = HashMap::new();
    each_part(text, ('{', "an object"), |key, value| {
        values.insert(unquoted(key)?, value).map_or(Ok(()), |_| Err(twice(key)))
    })?;
    Ok(values)
}

/// The fields that an object may have.
struct Fields<'p> {
    owner: &'p str,
    places: HashMap<&'p str, usize, rustc_hash::FxBuildHasher>,
    leeway: Leeway,
}

impl<'p> Fields<'p> {
    fn new(owner: &'p str, names: impl Iterator<Item = &'p String>, leeway: Leeway) -> Self {
        Self { owner, places: names.map(String::as_str).zip(0..).collect(), leeway }
    }

    /// Fills the empty `slots` of the fields that the object `text` gives, by `read`.
    fn fill<'a, T>(
        &self,
        text: &'a str,
        slots: &mut [Option<T>],
        read: impl Fn(usize, &'a str) -> Decoded<'a, T>,
    ) -> Decoded<'a, ()> {
        each_part(text, ('{', "an object"), |key, value| {
            let name = unquoted(key)?;
            match self.places.get(&*name) {
                None if self.leeway == Leeway::ExtraKeys => {}
                None => return Err((key, format!("`{}` has no field `{name}`", self.owner))),
                Some(&place) if slots[place].is_some() => return Err(twice(key)),
                Some(&place) => {
                    let in_field = |(part, cause)| (part, format!("field `{name}`: {cause}"));
                    slots[place] = Some(read(place, value).map_err(in_field)?);
                }
            }
            Ok(())
        })
    }
}

fn number<'a>(text: &'a str, expected: &str) -> Decoded<'a, f64> {
    serde_json::from_str(text).map_err(|error| {
        if error.is_data() { wrong(expected, text) } else { bad_json(text, &error) }
    })
}

fn scalar(text: &str, ty: Type) -> Decoded<'_, Value> {
    match ty {
        Type::Bool => {
            serde_json::from_str(text).map(Value::Bool).map_err(|_| wrong("true or false", text))
        }
        _ => number(text, "a number").map(Value::Number),
    }
}

fn whole_u32(text: &str) -> Decoded<'_, Value> {
    let expected = "a u32, a whole number from 0 to 4294967295";
    match number(text, expected)? {
        // Adding zero turns a negative zero positive.
        number if f64::from(number as u32) == number => Ok(Value::Number(number + 0.0)),
        _ => Err(wrong(expected, text)),
    }
}

fn rows<'a>(text: &'a str, record: &Record, leeway: Leeway) -> Decoded<'a, Data> {
    let fields = Fields::new(&record.name, record.fields.iter().map(|field| &field.name), leeway);
    let (mut cells, mut slots) = (Vec::new(), vec![None; record.fields.len()]);
    each_part(text, ('[', "an array of objects"), |_, item| {
        fields.fill(item, &mut slots, |place, cell| {
            scalar(cell, record.fields[place].default.ty())
        })?;
        for (slot, field) in slots.iter_mut().zip(&record.fields) {
            let cell = slot.take().or((leeway == Leeway::Defaults).then_some(field.default));
            let lacks = || (item, format!("an item lacks the field `{}`", field.name));
            cells.push(cell.ok_or_else(lacks)?);
        }
        Ok(())
    })?;
    Ok(Data::Rows(Rows { fields: record.fields.len(), cells }))
}

/// Reads the value of a state or view; `None` is a view's `null`.
pub fn value<'a>(
    program: &Program,
    named: Named,
    text: &'a str,
    leeway: Leeway,
) -> Decoded<'a, Option<Data>> {
    let ty = match named {
        Named::State(id) => match program.states[id.index()].kind {
            StateKind::Scalar(first) => first.ty(),
            StateKind::List(ty) => {
                return rows(text, &program.records[ty.record.index()], leeway).map(Some);
            }
        },
        Named::View(_) if text == "null" => return Ok(None),
        Named::View(id) => {
            let view = &program.views[id.index()];
            Scope { program, params: &[], locals: &view.locals }.type_of(&view.value)
        }
    };
    Ok(Some(Data::Scalar(scalar(text, ty)?)))
}

/// Reads the object of a `send`.
pub fn message<'a>(program: &Program, input: InputId, text: &'a str) -> Decoded<'a, Message> {
    let declared = &program.inputs[input.index()];
    let names = || declared.params.iter().map(|param| &param.name);
    let read = |place: usize, text| match declared.params[place].ty {
        ParamType::Number => scalar(text, Type::Number).map(Data::Scalar),
        ParamType::Bool => scalar(text, Type::Bool).map(Data::Scalar),
        ParamType::U32 => whole_u32(text).map(Data::Scalar),
        ParamType::Rows(record) => rows(text, &program.records[record.index()], Leeway::Defaults),
    };
    let mut slots = vec![None; declared.params.len()];
    Fields::new(&declared.name, names(), Leeway::None).fill(text, &mut slots, read)?;
    let fields = slots
        .into_iter()
        .zip(names())
        .map(|(slot, name)| slot.ok_or_else(|| (text, format!("the field `{name}` is missing"))));
    Ok(Message { input, fields: fields.collect::<Result<_, _>>()? })
}
