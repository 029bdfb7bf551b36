//! List histories: many events that add to one list, remove from it, ask about it and roll back.
//!
//! A list's representation depends on its keys, on their order of arrival and on what has been asked
//! of it. So a history draws a pattern of keys and a few operations, and repeats these over ranges
//! of the pattern that overlap. The oracle checks the list's indexes after every event.

use std::fmt::Write;

use lockstep_syntax::{Data, InputId, Limits, Message, Value};

use super::choices::Choices;
use super::{Draft, Feature, Features};
use crate::case::{Case, Event, Tuning};

/// A statement on the list `xs`. In it, `EACH` is the head of a loop over `i`; `KEY` and `OTHER` are
/// the round's key in two patterns; `VALUE` is a number that was sent; and `seen` takes the answers.
struct Operation {
    name: &'static str,
    weight: u32,
    /// Whether each of its rounds takes the reference time in proportion to the list.
    is_slow: bool,
    text: &'static str,
}

const fn quick(name: &'static str, weight: u32, text: &'static str) -> Operation {
    Operation { name, weight, is_slow: false, text }
}

const fn slow(name: &'static str, weight: u32, text: &'static str) -> Operation {
    Operation { name, weight, is_slow: true, text }
}

/// The first fills the list.
#[rustfmt::skip]
const KEYED: [Operation; 14] = [
    quick("add", 5, "EACH { if !xs.has(KEY) { xs.add(Item { k: KEY, v: i }) } }"),
    quick("add-between", 3, "EACH { if !xs.has(OTHER) { xs.add(Item { k: OTHER, v: VALUE }) } }"),
    quick("add-unchecked", 1, "EACH { xs.add(Item { k: KEY }) }"),
    quick("add-or-update", 2, "EACH { if xs.has(KEY) { xs[KEY].v = xs[KEY].v + VALUE } else { xs.add(Item { k: KEY }) } }"),
    slow("add-and-rank", 3, "EACH { if !xs.has(OTHER) { xs.add(Item { k: OTHER }) }; seen = seen + xs[OTHER].position }"),
    quick("remove-keys", 4, "EACH { if xs.has(KEY) { xs.remove(KEY) } }"),
    quick("toggle-keys", 2, "EACH { if xs.has(OTHER) { xs.remove(OTHER) } else { xs.add(Item { k: OTHER }) } }"),
    quick("replace-least", 2, "EACH { if xs.count > 0 { xs.remove(xs.first) }; if !xs.has(KEY) { xs.add(Item { k: KEY }) } }"),
    quick("replace-greatest", 2, "EACH { if xs.count > 0 && !xs.has(xs.last.k + VALUE) { let next = xs.last.k + VALUE; xs.remove(xs.last); xs.add(Item { k: next }) } }"),
    quick("move-keys", 2, "EACH { if xs.has(KEY) && !xs.has(OTHER) { xs.remove(KEY); xs.add(Item { k: OTHER }) } }"),
    quick("look-up", 3, "EACH { if xs.has(OTHER) { seen = seen + i } }"),
    quick("rank", 3, "EACH { if xs.has(KEY) { seen = seen + xs[KEY].position * i } }"),
    quick("store-by-key", 3, "EACH { if xs.has(KEY) { xs[KEY].v = VALUE } }"),
    quick("slice", 4, "EACH { for x in xs[KEY .. OTHER] { seen = seen + x.position + 1; break } }"),
];

/// The first fills the list.
#[rustfmt::skip]
const PLAIN: [Operation; 5] = [
    quick("append", 6, "EACH { xs.append(Item { k: KEY, v: i }) }"),
    quick("append-value", 2, "EACH { xs.append(Item { k: VALUE }) }"),
    quick("rotate", 3, "EACH { if xs.count > 0 { xs.append(Item { ..xs.first }); xs.remove(xs.first) } }"),
    quick("store-run", 3, "EACH { if AT < xs.count { xs[AT].k = xs[AT].k + VALUE } }"),
    quick("store-scattered", 3, "EACH { if xs.count > 0 { xs[AT * 7919 % xs.count].v = VALUE + i } }"),
];

#[rustfmt::skip]
const EITHER: [Operation; 9] = [
    quick("walk-past-an-item", 2, "if xs.count > 0 { let held = xs.first + COUNT; for x in xs { x.v = x.v + 1 }; held.v = VALUE }"),
    quick("remove-first", 3, "EACH { if xs.count > 0 { xs.remove(xs.first) } }"),
    quick("remove-last", 2, "EACH { if xs.count > 0 { xs.remove(xs.last) } }"),
    slow("remove-inside", 3, "EACH { if xs.count > 0 { xs.remove(xs.first + AT * 7 % xs.count) } }"),
    quick("step", 2, "EACH { if xs.count > 0 { seen = seen + (xs.first + AT).v * i } }"),
    quick("store-by-step", 2, "EACH { if xs.count > 0 { (xs.last - AT).v = VALUE } }"),
    quick("walk", 3, "for x in xs { x.v = x.v + x.position % 3 }"),
    quick("walk-part", 2, "for x in xs { if x.position >= COUNT { break }; x.v = VALUE }"),
    quick("walk-to-a-fault", 1, "for x in xs { require x.position < COUNT * 2 }"),
];

/// A power of two at which keys, or their differences, stop fitting something.
fn edge(choices: &mut Choices) -> f64 {
    (1u64 << choices.one_of(&[8, 15, 16, 24, 31, 31, 32, 48, 52, 52, 53])) as f64
}

/// A history of a list of about so many `items`, or of a drawn number, mostly below 40.
pub(super) fn draft(choices: &mut Choices, features: Features, items: Option<u32>) -> Draft {
    let size = items.unwrap_or_else(|| match choices.weighted(&[80, 19, 1]) {
        0 => choices.between(3, 40),
        1 => choices.between(60, 150),
        _ => choices.between(1030, 1300),
    });
    let is_keyed = choices.chance(78) && features.has(Feature::Keys);
    let own: &[Operation] = if is_keyed { &KEYED } else { &PLAIN };
    let is_usable = |operation: &&Operation| {
        (size < 200 || !operation.is_slow)
            && (features.has(Feature::Remove) || !operation.text.contains("remove"))
    };
    let usable: Vec<&Operation> = own.iter().chain(&EITHER).filter(is_usable).collect();
    let weights: Vec<u32> = usable.iter().map(|operation| operation.weight).collect();
    // What is derived from the keys can go stale only if it is there, so one question may be asked in every event.
    let questions = usable.iter().copied().filter(|it| it.text.contains("seen") && !it.is_slow);
    let standing = choices.any_of(questions).filter(|_| choices.chance(40));
    let key = pattern(choices, size);
    let other = match choices.below(3) {
        0 => format!("{key} + {}", choices.one_of(&["1", "0.5", "2", "-1"])),
        1 => key.replace("AT", "(AT + 2)"),
        _ => pattern(choices, size),
    };
    let order = if is_keyed { " by k" } else { "" };
    let mut text =
        format!("record Item {{ k = 0, v = 0 }}\nstate xs: list of Item{order}\nstate seen = 0\n");
    let mut steps = Vec::new();
    let handlers = if items.is_some() { 2 } else { choices.between(2, 4) };
    let most_operations = if items.is_some() { 2 } else { choices.one_of(&[2, 2, 3]) };
    for serial in 0..handlers {
        let name = format!("go{serial}");
        let drawn = (0..choices.between(u32::from(serial > 0), most_operations))
            .map(|_| usable[choices.weighted(&weights)]);
        let operations: Vec<_> =
            own[..usize::from(serial == 0)].iter().chain(drawn).chain(standing).collect();
        steps.extend(operations.iter().map(|operation| operation.name));
        let body: Vec<_> = operations.iter().map(|operation| operation.text).collect();
        let body = (body.join("\n").replace("EACH", "for i in 0 .. COUNT"))
            .replace("KEY", &key)
            .replace("OTHER", &other)
            .replace("AT", &format!("({name}.from + i)"))
            .replace("COUNT", &format!("{name}.count"))
            .replace("VALUE", &format!("{name}.value"));
        let fields = "from: u32, count: u32, value: number, commits: bool";
        _ = writeln!(text, "input {name} = message {{ {fields} }}");
        _ = writeln!(text, "on {name} {{\n{body}\nrequire {name}.commits\n}}");
    }
    if size < 200 && features.has(Feature::Folds) && choices.chance(20) {
        text += "view digest = sum(x.v * x.position for x in xs)\n";
    }
    let program = lockstep_syntax::parse(&text).expect("the operations are well typed");
    let count = match size {
        ..60 => choices.between(4, 12),
        60..1000 => choices.between(3, 7),
        1000..500_000 => 3,
        _ => 2,
    };
    let events = (0..count).map(|place| event(choices, size, place, handlers)).collect();
    Draft { case: Case { program, events, tuning: Tuning::default() }, steps }
}

fn event(choices: &mut Choices, size: u32, place: u32, handlers: u32) -> Event {
    let some = choices.between(0, size);
    let (input, from, count) = match place {
        0 => (0, 0, size),
        _ => (
            if place < handlers { place } else { choices.below(handlers) },
            choices.one_of(&[0, size, some, size - some / 2]),
            choices.one_of(&[size, size / 2, size - some, 1, 2]),
        ),
    };
    let value = choices.one_of(&[1.0, 2.0, 7.0, -1.0, 300.0, 40_000.0, 3e9, 0.5, -0.0]);
    let commits = !choices.chance(if place == 0 { 5 } else { 30 });
    let numbers = [from.into(), count.into(), value].map(Value::Number);
    let fields = numbers.into_iter().chain([Value::Bool(commits)]).map(Data::Scalar).collect();
    let limits = Limits { work: u64::from(size) * 100 + 100, ..Limits::default() };
    Event { limits, message: Message { input: InputId(input), fields } }
}

/// The text of the key at the place `AT`, which runs from 0 to twice `size`.
fn pattern(choices: &mut Choices, size: u32) -> String {
    let span = 2 * size + 1;
    let (mut order, reach) = match choices.weighted(&[4, 3, 4, 1, 1]) {
        0 => ("AT".to_owned(), size),
        1 => (format!("({size} - AT)"), size),
        2 => (format!("(AT * 7919 % {span})"), span),
        // From the middle outwards, and in clusters.
        3 => ("(AT * (AT % 2 * 2 - 1))".to_owned(), span),
        _ => (format!("(AT % 3 * {} + AT)", span * 8), span * 17),
    };
    // A single odd key is a near miss of whatever the others would allow.
    if choices.chance(20) {
        let (at, by) =
            (choices.below(size), choices.one_of(&["0.5", "-0.25", "1", "1000", "-3e9"]));
        order = format!("({order} + (if AT == {at} {{ {by} }} else {{ 0 }}))");
    }
    // Other sources have long lists of small keys.
    let scale = match choices.weighted(if size > 4000 { &[1, 1, 1, 7] } else { &[3, 2, 1, 4] }) {
        0 if choices.chance(70) => return order,
        0 => 1.0,
        1 => choices.one_of(&[2.0, 3.0, 20.0, 1024.0, -1.0]),
        2 => choices.one_of(&[0.5, 0.1, 1e-300, 1e200]),
        _ => {
            (edge(choices) * f64::from(choices.between(50, 110)) / 100.0 / f64::from(reach)).ceil()
        }
    };
    let shift = match choices.weighted(&[4, 2, 3]) {
        0 => 0.0,
        1 => choices.one_of(&[-5.0, 1000.0]),
        _ => choices.one_of(&[1.0, 1.0, -1.0]) * edge(choices) - f64::from(choices.below(span)),
    };
    format!("{order} * {} + {}", Value::Number(scale), Value::Number(shift))
}
