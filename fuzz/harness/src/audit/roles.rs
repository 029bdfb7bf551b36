//! Checks a plan's claims about variables, by following each one's incoming value through a round.

use lockstep_executor::{Arith, Facts, Function, Role};
use lockstep_syntax::{Span, Var};

use super::Mismatch;
use super::doubt::{Doubt, Proof};
use super::graph::{Graph, Id, Op, Set};
use super::round::{Deed, Round};

pub(super) fn doubts(round: &Round, facts: &Facts) -> Vec<Doubt> {
    let doubt = |&(var, end): &(Var, Id)| {
        let name = round.scope.var_name(var);
        let Some(&(_, role)) = facts.variables.iter().find(|&&(other, _)| other == var) else {
            let (at, description) =
                (assignment(round, var), format!("a round may change `{name}`"));
            let mismatch =
                Mismatch::new("variables", at, description, "a role for it in the plan", "none");
            return Some(Doubt { mismatch, proof: Proof::Tree });
        };
        let (at, why, proof) = objection(round, facts, (var, end), role)?;
        let description = format!("`{name}` is planned as `{}`", role.name());
        Some(Doubt { mismatch: Mismatch::new("role", at, description, role.about(), why), proof })
    };
    round.changes.iter().filter_map(doubt).collect()
}

/// No round of a batch assigns a steady variable, and nothing wants an unread one.
pub(super) fn is_never_computed(facts: &Facts, var: Var) -> bool {
    [Role::Steady, Role::Unread].iter().any(|&role| facts.variables.contains(&(var, role)))
}

fn assignments<'a>(round: &'a Round, var: Var) -> impl Iterator<Item = (Span, Id)> + 'a {
    round.deeds.iter().filter_map(move |(at, deed)| match *deed {
        Deed::Assigns(other, value) if other == var => Some((*at, value)),
        _ => None,
    })
}

fn assignment(round: &Round, var: Var) -> Span {
    assignments(round, var).last().map_or(round.at, |(at, _)| at)
}

/// Where and why a variable that ends the round as `end` cannot have a role.
fn objection(
    round: &Round,
    facts: &Facts,
    (var, end): (Var, Id),
    role: Role,
) -> Option<(Span, &'static str, Proof)> {
    let graph = &round.graph;
    match role {
        // A chain does whatever the rounds would.
        Role::Chain => return None,
        // A guard keeps out the rounds that assign it, so there must be others.
        Role::Steady => {
            let may_stay = graph.alternatives(end).any(|id| graph.op(id) == Op::Incoming(var));
            return Some(match may_stay {
                true => (
                    assignment(round, var),
                    "no guard keeps those rounds out",
                    Proof::KeptUnguarded,
                ),
                false => (assignment(round, var), "every round assigns it", Proof::KeptBatch),
            });
        }
        Role::Last | Role::Reduction | Role::Recurrence | Role::Unread => {}
    }
    let carried = graph.flowing_from(|id| graph.op(id) == Op::Incoming(var));
    let needed = graph.needed_by([end]);
    let mut on_the_way = graph.all().filter(|&id| carried.has(id) && needed.has(id));
    let is_plain = is_settled(round, end, &carried);
    if role == Role::Last && is_plain && !on_the_way.all(|id| only_passes_on(graph, id, &carried)) {
        return Some((
            assignment(round, var),
            "its new value is made from its old one",
            Proof::Tree,
        ));
    }
    if role != Role::Unread
        && is_plain
        && !on_the_way.all(|id| is_part_of_a_step(graph, id, &carried))
    {
        return Some((
            assignment(round, var),
            "it does not change by steps `x = x op e` alone",
            Proof::Tree,
        ));
    }
    if role == Role::Recurrence {
        return None;
    }
    let steps = assignments(round, var).filter(|_| role == Role::Reduction);
    let steps = graph.needed_by(steps.map(|(_, value)| value));
    let seen = round.deeds.iter().filter(|(_, deed)| match *deed {
        Deed::Observes(value) => carried.has(value),
        Deed::Computes(value) => carried.has(value) && !steps.has(value),
        _ => false,
    });
    const SEES: &str = "this sees what earlier rounds left in it";
    let (first, (mut within, mut arithmetic)) = (seen.clone().next(), (Vec::new(), Vec::new()));
    for &(at, ref deed) in seen {
        let is_arithmetic =
            matches!(*deed, Deed::Computes(value) if matches!(graph.op(value), Op::Arith(_)));
        if is_arithmetic { arithmetic.push(at) } else { within.push(at) }
    }
    let is_read = |other| other != var && !is_never_computed(facts, other);
    match round.changes.iter().find(|&&(other, end)| {
        is_read(other) && carried.has(end) && is_settled(round, end, &carried)
    }) {
        Some(&(copy, _)) => Some((assignment(round, copy), SEES, Proof::Tree)),
        None => Some((first?.0, SEES, Proof::Pass { within, arithmetic })),
    }
}

/// Whether the round alone shows how a value comes from the `carried` ones. A planner may know more: what the
/// code before the loop has left in a variable, or that a choice's arms are equal.
fn is_settled(round: &Round, value: Id, carried: &Set) -> bool {
    let (graph, needed) = (&round.graph, round.graph.needed_by([value]));
    let is_open = |id: Id| match (graph.op(id), graph.args(id)) {
        (Op::Incoming(var), _) => {
            round.changes.iter().all(|change| change.0 != var) && round.is_set_outside(var)
        }
        (Op::Select, &[test, a, b]) => carried.has(test) && may_be_equal(graph, [a, b], carried),
        _ => false,
    };
    !graph.all().any(|id| needed.has(id) && is_open(id))
}

/// Whether two values have the same steps from the incoming one, if any, with operands that are not plainly different.
fn may_be_equal(graph: &Graph, [a, b]: [Id; 2], carried: &Set) -> bool {
    let are_equal = |a: Id, b: Id| lockstep_syntax::deep(|| may_be_equal(graph, [a, b], carried));
    match (carried.has(a), carried.has(b), graph.args(a), graph.args(b)) {
        _ if a == b => true,
        // What earlier rounds have left in a variable is known to be equal to nothing else.
        _ if [a, b].iter().any(|&id| matches!(graph.op(id), Op::Incoming(_))) => false,
        (false, false, ..) => graph.value(a).is_none() || graph.value(b).is_none(),
        (true, true, &[p, q], &[r, s])
            if graph.op(a) == graph.op(b) && matches!(graph.op(a), Op::Arith(_)) =>
        {
            let [r, s] = if carried.has(p) == carried.has(r) { [r, s] } else { [s, r] };
            carried.has(p) != carried.has(q) && are_equal(p, r) && are_equal(q, s)
        }
        _ => false,
    }
}

/// Whether a node gives either the incoming value or one that owes nothing to it.
fn only_passes_on(graph: &Graph, id: Id, carried: &Set) -> bool {
    match graph.op(id) {
        Op::Select => !carried.has(graph.args(id)[0]),
        // `x || e` is `if e { true } else { x }`.
        op => matches!(op, Op::Incoming(_) | Op::Carried(_) | Op::And | Op::Or),
    }
}

fn is_part_of_a_step(graph: &Graph, id: Id, carried: &Set) -> bool {
    match (graph.op(id), graph.args(id)) {
        (Op::Arith(op), &[a, b]) => {
            // In `e - floor(e / x) * x`, the product has the variable twice.
            let is_of_remainder = |user: Id| match (graph.op(user), graph.args(user)) {
                (Op::Arith(Arith::Subtract), &[e, product]) if product == id => {
                    !carried.has(e) && is_multiple(graph, e, id)
                }
                _ => false,
            };
            !(carried.has(a) && carried.has(b))
                || op == Arith::Subtract && is_multiple(graph, a, b)
                || graph.all().any(is_of_remainder)
        }
        // A variable may steer whether it is replaced, as an extreme does, but not its own steps.
        (Op::Select, &[test, then, otherwise]) if carried.has(test) => {
            let [a, b] = [then, otherwise].map(|arm| -> Vec<_> {
                graph.alternatives(arm).filter(|&id| carried.has(id)).collect()
            });
            a.iter().all(|id| b.contains(id)) || b.iter().all(|id| a.contains(id))
        }
        (op, _) => !matches!(op, Op::Item(_) | Op::Has(_) | Op::Field(..) | Op::Fold),
    }
}

/// Whether `multiple` is `floor(a / m) * m`, so that taking it from `a` is one step.
fn is_multiple(graph: &Graph, a: Id, multiple: Id) -> bool {
    let parts = |id, op| Some(graph.args(id)).filter(|_| graph.op(id) == op);
    let is_quotient = |id, by| {
        let quotient = parts(id, Op::Function(Function::Floor)).map(|args| args[0]);
        quotient
            .and_then(|id| parts(id, Op::Arith(Arith::Divide)))
            .is_some_and(|args| args[0] == a && args[1] == by)
    };
    // The graph drops a factor or a divisor of 1.
    parts(multiple, Op::Function(Function::Floor)) == Some(&[a])
        || parts(multiple, Op::Arith(Arith::Multiply))
            .is_some_and(|args| is_quotient(args[0], args[1]) || is_quotient(args[1], args[0]))
}
