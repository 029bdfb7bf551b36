//! Which statement, in which event, last wrote a value that came out wrong.
//!
//! The reference keeps no such record, so the program is given one: a hidden state or field beside
//! the value, which each write to the value stamps first.

use lockstep_reference::Reference;
use lockstep_syntax::{
    Binary, Block, Data, Expr, ExprKind, Field, FieldId, Limits, ListRef, Program, Span, State,
    StateId, StateKind, StmtKind, Value, Var,
};

use super::finding::{Cell, Finding, Write};
use crate::case::{CaseFile, Named};
use crate::tree::build::{assign, binary, node, number, stmt};
use crate::tree::{self, Owner};
use crate::ways::Ending;

/// The last write, on the reference, to the first state or cell that differs in `finding`.
pub(super) fn last_write(file: &CaseFile, endings: &[Ending], finding: &Finding) -> Option<Write> {
    let Named::State(state) = Named::find(&file.case.program, finding.witness.as_ref()?).ok()?
    else {
        return None;
    };
    let (program, sites, holder) = stamping(&file.case.program, state, finding.cell)?;
    let mut reference = Reference::new(&program);
    // An event that faults leaves no write, and the others must have room for the stamps.
    reference.set_limits(Limits { work: u64::MAX, memory: u64::MAX });
    let events = file.case.events.iter().zip(endings).enumerate().take(finding.event? + 1);
    let mut committed = Vec::new();
    for (place, (event, _)) in events.filter(|(_, (_, ending))| ending.fault.is_none()) {
        reference.send(&event.message);
        committed
            .extend(program.inputs[event.message.input.index()].handler.as_ref().map(|_| place));
    }
    let stamp = match reference.state(holder) {
        Data::Scalar(stamp) => stamp,
        Data::Rows(rows) => *rows.iter().nth(finding.cell?.item)?.last()?,
    };
    let Value::Number(stamp) = stamp else { return None };
    let (turn, site) = (stamp as usize / sites.len(), stamp as usize % sites.len());
    Some(Write { at: sites[site].into(), event: *committed.get(turn.checked_sub(1)?)? })
}

/// The program with stamps, the places of its statements, and the state that holds the stamp.
///
/// A stamp is the number of handlers that have begun, times the number of places, plus its own.
fn stamping(
    old: &Program,
    state: StateId,
    cell: Option<Cell>,
) -> Option<(Program, Vec<Span>, StateId)> {
    let mut sites: Vec<Span> = tree::stmts(old).iter().map(|site| site.stmt.span).collect();
    sites.sort_unstable();
    let (mut program, zero) = (old.clone(), Value::Number(0.0));
    let [clock, beside] = [(); 2].map(|()| {
        program.states.push(State { name: String::new(), kind: StateKind::Scalar(zero) });
        StateId(program.states.len() as u32 - 1)
    });
    let (holder, hidden) = match old.states[state.index()].kind {
        StateKind::Scalar(_) => (beside, FieldId(0)),
        StateKind::List(list) => {
            let fields = &mut program.records[list.record.index()].fields;
            fields.push(Field { name: String::new(), default: zero });
            (state, FieldId(fields.len() as u32 - 1))
        }
    };
    let after_clock =
        |by: usize| binary(Binary::Add, node(ExprKind::Var(Var::State(clock))), number(by as f64));
    let (list, field) = (ListRef::State(state), cell.map(|cell| FieldId(cell.field as u32)));
    for input in 0..old.inputs.len() {
        if old.inputs[input].handler.is_none() {
            continue;
        }
        let scope = Owner::Handler(input).scope(old);
        let stamp =
            |at: Span| -> Expr { after_clock(sites.partition_point(|site| site.start < at.start)) };
        tree::edit_blocks(&mut program, input, |block: &mut Block| {
            for mut write in std::mem::take(block) {
                match &mut write.kind {
                    StmtKind::Assign(var, _) if *var == Var::State(state) => {
                        block.push(assign(Var::State(beside), stamp(write.span)));
                    }
                    StmtKind::Store(item, to, _)
                        if Some(*to) == field && scope.list_of(item) == Some(list) =>
                    {
                        block.push(stmt(StmtKind::Store(item.clone(), hidden, stamp(write.span))));
                    }
                    StmtKind::Insert(to, item) if *to == list => {
                        item.fields.push((hidden, stamp(write.span)));
                    }
                    _ => {}
                }
                block.push(write);
            }
        });
        let tick = assign(Var::State(clock), after_clock(sites.len()));
        tree::handler(&mut program, input).body.insert(0, tick);
    }
    (!sites.is_empty()).then_some((program, sites, holder))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Source;
    use crate::oracle::{Check, expected};

    #[test]
    fn the_last_write_to_a_cell_or_a_state_is_found() {
        let text = "record R { a = 0, b = 0 }; state xs: list of R; state s = 0; state idle = 0
            input fill = message; input go = message { n: number }; input none = message
            on go { for i in 1 .. 3 { xs[i].b = i }; s = 1 / go.n }
            on fill { for i in 0 .. 3 { xs.append(R { a: i }) } }
            #> send none
            #> send fill
            #> send go {\"n\": 1}
            #> send go {\"n\": 0}";
        let source = Source { name: String::new(), text: text.to_owned() };
        let file = CaseFile::parse(source).unwrap();
        let write = |witness: &str, cell: Option<(usize, usize)>| {
            let finding = Finding {
                event: Some(3),
                witness: Some(witness.to_owned()),
                cell: cell.map(|(item, field)| Cell { item, field }),
                ..Finding::new(Check::Results, String::new(), String::new())
            };
            let write = last_write(&file, expected(&file).unwrap().endings(), &finding)?;
            Some((&file.source.text[Span::from(write.at).range()], write.event))
        };
        assert_eq!(write("xs", Some((2, 1))), Some(("xs[i].b = i", 2)));
        assert_eq!(write("xs", Some((0, 1))), Some(("xs.append(R { a: i })", 1)));
        assert_eq!(write("xs", Some((2, 0))), Some(("xs.append(R { a: i })", 1)));
        assert_eq!(write("s", None), Some(("s = 1 / go.n", 2)));
        assert_eq!(write("idle", None), None);
    }
}
