//! Checks a plan's claims about the columns that a round writes and the lists that it grows.

use lockstep_executor::{Arith, Facts, Function, Writes};
use lockstep_syntax::{FieldId, ListRef, Span};

use super::Mismatch;
use super::doubt::{Doubt, Proof};
use super::graph::{Id, Op, Path, Set};
use super::roles::is_never_computed;
use super::round::{Deed, Round};

const IN_ORDER: &str = "a plan that keeps this in round order";

pub(super) fn doubts(round: &Round, facts: &Facts) -> Vec<Doubt> {
    let doubt = |(index, (at, deed)): (usize, &(Span, Deed))| {
        let earlier = &round.deeds[..index];
        match deed {
            Deed::Stores(cell, path) => store(round, facts, *at, *cell, path, earlier),
            Deed::Inserts(list, path) => insert(round, facts, *at, *list, path, earlier),
            Deed::Observes(_) | Deed::Computes(_) | Deed::Assigns(..) | Deed::Loads(_) => None,
        }
    };
    round.deeds.iter().enumerate().filter_map(doubt).collect()
}

/// Whether no round takes both paths. A plan may then make one place of two.
fn exclude(a: &Path, b: &Path) -> bool {
    a.iter().any(|&(test, outcome)| b.contains(&(test, !outcome)))
}

fn store(
    round: &Round,
    facts: &Facts,
    at: Span,
    cell: Id,
    path: &Path,
    earlier: &[(Span, Deed)],
) -> Option<Doubt> {
    let graph = &round.graph;
    let column @ Op::Field(list, field) = graph.op(cell) else { unreachable!("a cell is a field") };
    let wrong = |fact, why: &str, proof| {
        let field = &round.scope.record(list).fields[field.index()].name;
        let description = format!("a round writes `{field}` of `{}`", round.scope.list_name(list));
        let mismatch = Mismatch::new(fact, at, description, IN_ORDER, format_args!("it {why}"));
        Some(Doubt { mismatch, proof })
    };
    let claim = facts.columns.iter().find(|claim| (claim.0, claim.1) == (list, field));
    let used = used(round, facts);
    let loads = round.deeds.iter().filter_map(|(at, deed)| match *deed {
        Deed::Loads(load) if graph.op(load) == column && used.has(load) => Some((*at, load)),
        _ => None,
    });
    let is_stored = |load: Id| {
        round.deeds.iter().any(|(_, deed)| matches!(deed, Deed::Stores(cell, _) if *cell == load))
    };
    let (why, accesses): (_, Vec<_>) = match claim.map(|claim| claim.2) {
        None => {
            return wrong("columns", "may be written, and the plan does not list it", Proof::Tree);
        }
        Some(Writes::Checked | Writes::Serial) => return None,
        Some(Writes::Tallied) => (
            "is planned as tallied, but a round reads a cell that it does not update",
            loads.filter(|&(_, load)| !is_stored(load)).map(|(at, _)| at).collect(),
        ),
        Some(Writes::Unchecked) => {
            let rivals = earlier.iter().filter_map(|(at, deed)| match deed {
                Deed::Stores(other, other_path) if graph.op(*other) == column => {
                    (*other != cell && !exclude(path, other_path)).then_some((*at, *other))
                }
                _ => None,
            });
            let scattered = scattered(round);
            let meeting =
                loads.chain(rivals).filter(|&(_, other)| scattered(cell) || scattered(other));
            (
                "is planned as unchecked, but two rounds may meet in a row",
                meeting.map(|(at, _)| at).collect(),
            )
        }
    };
    if accesses.is_empty() { None } else { wrong("writes", why, Proof::AccessAt(accesses)) }
}

/// The values that a plan cannot drop.
fn used(round: &Round, facts: &Facts) -> Set {
    let roots = round.deeds.iter().filter_map(|(_, deed)| match *deed {
        Deed::Observes(value) | Deed::Computes(value) => Some(value),
        _ => None,
    });
    let kept = round.changes.iter().filter(|&&(var, _)| !is_never_computed(facts, var));
    round.graph.needed_by(roots.chain(kept.map(|&(_, end)| end)))
}

/// Tells whether a cell's row changes from round to round in a way that is no line.
fn scattered(round: &Round) -> impl Fn(Id) -> bool {
    let graph = &round.graph;
    let varying = graph.flowing_from(|id| graph.op(id) == Op::Counter);
    let is_key = |list: ListRef, field: FieldId| round.scope.list_type(list).key == Some(field);
    let scattered = graph.flowing_from(|id| match graph.op(id) {
        Op::Arith(Arith::Add | Arith::Subtract | Arith::Multiply) => false,
        Op::Counter
        | Op::Function(Function::Negate)
        | Op::Item(_)
        | Op::Position
        | Op::Carried(_) => false,
        Op::Field(list, field) if is_key(list, field) => false,
        _ => varying.has(id),
    });
    move |cell| scattered.has(graph.args(cell)[0])
}

fn insert(
    round: &Round,
    facts: &Facts,
    at: Span,
    list: ListRef,
    path: &Path,
    earlier: &[(Span, Deed)],
) -> Option<Doubt> {
    let wrong = |fact, why: &str| {
        let description = format!("a round grows `{}`", round.scope.list_name(list));
        let mismatch = Mismatch::new(fact, at, description, IN_ORDER, format_args!("it {why}"));
        Some(Doubt { mismatch, proof: Proof::Tree })
    };
    let is_rival = |(_, deed): &(Span, Deed)| match deed {
        Deed::Inserts(other, other_path) => *other == list && !exclude(path, other_path),
        _ => false,
    };
    match facts.grown.iter().find(|claim| claim.0 == list) {
        None => wrong("lists", "may grow, and the plan does not list it"),
        Some((_, true))
            if round.scope.list_type(list).key.is_none() && earlier.iter().any(is_rival) =>
        {
            wrong("order", "is planned as growing in round order, but a round may append twice")
        }
        Some(_) => None,
    }
}
