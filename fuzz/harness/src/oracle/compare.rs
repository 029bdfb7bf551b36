//! Holds one event's observation against the reference's, bit for bit, and says how they differ.

use lockstep_syntax::{Data, Fault, Program, Span, Value};

use super::finding::{Cell, Check, Difference, Finding};
use super::list_diff::list_diff;
use crate::case::{CaseFile, Claim, Named};
use crate::error::Source;
use crate::ways::Observation;

/// The most things that differ which a report lists.
const MOST_DIFFERENCES: usize = 6;
/// The longest `expect` that is worth saving with a finding.
const LONGEST_EXPECT: usize = 160;

/// What is wrong with `got`, which `who` gave for the event at `event`.
pub fn compare(
    file: &CaseFile,
    event: usize,
    who: &str,
    expected: &Observation,
    got: &Observation,
) -> Option<Finding> {
    let (ours, theirs) = (expected.ending, got.ending);
    if (ours.fault, ours.work) == (theirs.fault, theirs.work) && expected.values == got.values {
        return None;
    }
    let (program, source) = (&file.case.program, &file.source);
    let (mut differences, mut claims, mut witness) = (Vec::new(), Vec::new(), None);
    if ours.fault != theirs.fault {
        differences.push(Difference::of("fault", ours.fault, theirs.fault, |fault| {
            fault_text(source, fault)
        }));
        claims.push(Claim::Fault(ours.fault.map(|fault| fault.kind)));
    }
    if ours.work != theirs.work {
        differences.push(Difference::of("work", ours.work, theirs.work, |work| work.to_string()));
        claims.push(Claim::Work(ours.work));
    }
    for ((named, ours), theirs) in Named::all(program).zip(&expected.values).zip(&got.values) {
        if ours != theirs && claims.len() < MOST_DIFFERENCES {
            differences.extend(value_differences(program, source, named, ours, theirs));
            claims.push(Claim::Value(named, ours.clone().ok()));
            witness
                .get_or_insert_with(|| (named.name(program).to_owned(), first_cell(ours, theirs)));
        }
    }
    let expects = claims.iter().map(|claim| claim.directive(program));
    let input = &program.inputs[file.case.events[event].message.input.index()].name;
    let message = format!("after event {} (`{input}`), {who} and the reference differ", event + 1);
    let kinds = [ours, theirs].map(|ending| ending.fault.map(|fault| fault.kind));
    Some(Finding {
        variety: if kinds[0] == kinds[1] { String::new() } else { format!("{kinds:?}") },
        event: Some(event),
        cell: witness.as_ref().and_then(|(_, cell)| *cell),
        witness: witness.map(|(name, _)| name),
        differences,
        expects: expects.filter(|expect| expect.len() <= LONGEST_EXPECT).collect(),
        ..Finding::new(Check::Results, format!("{who}: {}", symptom(expected, got)), message)
    })
}

/// The first cell that two lists have, and differ in.
fn first_cell(expected: &Result<Data, Fault>, got: &Result<Data, Fault>) -> Option<Cell> {
    let (Ok(Data::Rows(expected)), Ok(Data::Rows(got))) = (expected, got) else { return None };
    let place = expected.cells.iter().zip(&got.cells).position(|(ours, theirs)| ours != theirs)?;
    Some(Cell { item: place / expected.fields, field: place % expected.fields })
}

/// The difference that explains the others: a wrong fault spoils the values, and wrong values the work.
fn symptom(expected: &Observation, got: &Observation) -> &'static str {
    let mut values = expected.values.iter().zip(&got.values);
    match (expected.ending.fault, got.ending.fault) {
        (Some(_), None) => "missed fault",
        (None, Some(_)) => "spurious fault",
        (Some(ours), Some(theirs)) if ours != theirs => "wrong fault",
        _ if expected.values == got.values => "wrong work",
        _ if values.all(|(ours, theirs)| unsigned(ours) == unsigned(theirs)) => {
            "wrong sign of zero"
        }
        (Some(_), _) => "wrong value after a fault",
        (None, _) => "wrong value",
    }
}

/// The cells of a value, with every zero positive.
fn unsigned(value: &Result<Data, Fault>) -> Result<Vec<Value>, Fault> {
    let cells = match value.as_ref().map_err(|fault| *fault)? {
        Data::Scalar(value) => std::slice::from_ref(value),
        Data::Rows(rows) => &rows.cells,
    };
    let unsigned =
        |&cell| if let Value::Number(number) = cell { Value::Number(number + 0.0) } else { cell };
    Ok(cells.iter().map(unsigned).collect())
}

impl Difference {
    fn of<T>(name: &str, expected: T, got: T, text: impl Fn(T) -> String) -> Self {
        Self::Changed {
            expected: format!("{name} = {}", text(expected)),
            got: format!("{name} = {}", text(got)),
        }
    }
}

fn fault_text(source: &Source, fault: Option<Fault>) -> String {
    let Some(Fault { kind, at }) = fault else { return "none".to_owned() };
    let text =
        source.text.get(at.start as usize..at.end as usize).and_then(|text| text.lines().next());
    match text.filter(|_| at != Span::default()) {
        Some(text) => format!(
            "{} in `{}`, line {}",
            kind.name(),
            text.trim_end_matches([' ', '{']),
            source.line(at)
        ),
        None => kind.name().to_owned(),
    }
}

fn value_differences(
    program: &Program,
    source: &Source,
    named: Named,
    expected: &Result<Data, Fault>,
    got: &Result<Data, Fault>,
) -> Vec<Difference> {
    let name = named.name(program);
    if let (Ok(Data::Rows(expected)), Ok(Data::Rows(got)), Some(record)) =
        (expected, got, named.record(program))
    {
        return list_diff(name, record, expected, got);
    }
    vec![Difference::of(name, expected, got, |value| match value {
        // JSON has no way to write what a broken executor may hold.
        Ok(Data::Scalar(Value::Number(number))) if !number.is_finite() => number.to_string(),
        Ok(data) => named.text(program, Some(data)),
        Err(Observation::NULL) => "null".to_owned(),
        Err(fault) => format!("null ({})", fault_text(source, Some(*fault))),
    })]
}
