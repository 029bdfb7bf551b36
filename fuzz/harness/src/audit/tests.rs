//! The audit alone, with no comparison of results: it objects to wrong facts and to no others.

use lockstep_executor::{
    BatchInfo, Bug, Facts, Instance, Loaded, PassInfo, Probe, Role, Settings, Writes,
};
use lockstep_syntax::{FieldId, InputId, ListRef, Message, Program, StateId, Var, parse};

use super::*;

const DECLARATIONS: &str = "
    state x = 0; state y = 0
    record R { v = 0 }
    state xs: list of R
    input fill = message; input go = message
    on fill { for i in 0 .. 200 { xs.append(R { v: i * 37 % 11 }) } }";

const X: Var = Var::State(StateId(0));
const Y: Var = Var::State(StateId(1));
const XS: ListRef = ListRef::State(StateId(2));

/// A program whose input `go` runs `body` for 100 rounds.
fn program(body: &str) -> Program {
    parse(&format!("{DECLARATIONS}\non go {{ for i in 0 .. 100 {{ {body} }} }}")).unwrap()
}

struct Auditor<'a> {
    audit: Audit<'a>,
    bug: Option<Bug>,
    mismatches: Vec<Mismatch>,
    passes: usize,
}

impl Probe for Auditor<'_> {
    const WATCHES: bool = true;

    fn planted(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }

    fn batch_opened(&mut self, batch: &BatchInfo) {
        self.mismatches.extend(self.audit.batch_opened(batch).err());
    }

    fn batch_closed(&mut self, kept: Option<usize>) {
        self.mismatches.extend(self.audit.batch_closed(kept).err());
    }

    fn sees_passes(&self) -> bool {
        self.audit.sees_passes()
    }

    fn pass(&mut self, pass: &PassInfo) {
        self.passes += 1;
        self.mismatches.extend(self.audit.pass(pass).err());
    }
}

/// Sends each input once, and returns the facts that the audit objects to and the passes it saw.
fn audit(program: &Program, bug: Option<Bug>, lanes: usize) -> (Vec<&'static str>, usize) {
    let mut probe = Auditor { audit: Audit::new(program), bug, mismatches: Vec::new(), passes: 0 };
    let loaded = Loaded::with_probe(program, &mut probe);
    let mut instance =
        Instance::with_probe(&loaded, Settings { lanes, ..Default::default() }, probe);
    for input in 0..program.inputs.len() as u32 {
        let before = instance.probe().passes;
        instance.send(&Message { input: InputId(input), fields: Vec::new() });
        assert!(instance.probe().passes > before, "the loop runs in lanes");
    }
    let probe = instance.probe();
    (probe.mismatches.iter().map(|mismatch| mismatch.fact).collect(), probe.passes)
}

#[test]
fn planted_bugs_are_wrong_facts() {
    let bugs = [
        (Bug::CompareOfAffineIsAffine, "kind", "if i < 50 { x = x + i }"),
        (Bug::SelectOfUniformsIsUniform, "kind", "x = x + if xs[i].v < 5 { 1 } else { 2 }"),
        (Bug::MaskedCounterIsAffine, "kind", "if xs[i].v < 5 { x = x + 1 }; xs[i].v = x"),
        (Bug::NothingSeesVariable, "role", "x = x + xs[i].v; xs[i].v = x"),
        (Bug::KeyIsCounter, "writes", "let r = xs[i % 50]; r.v = r.v * r.v % 7"),
        (Bug::TwoAppendsAreInOrder, "order", "xs.append(R { v: i }); xs.append(R { v: 1 })"),
        (Bug::InnerSumIsInOrder, "order", "let r = i; while r > 1 { r = r / 3; x = x + r }"),
        (Bug::IntRangeOneTooWide, "width", "x = max(x, i % 2 + 2147483647)"),
        (Bug::LineHasNoSignedZero, "value", "xs[i].v = i * -7"),
        (Bug::DelayForgetsStartRange, "range", "xs[i].v = x + 1; x = i % 3"),
        (Bug::DistanceOneTooLong, "dependence", "xs[i + 60].v = xs[i].v + 1"),
        (
            Bug::RoundAssignsInTurn,
            "serial",
            "let t = x; x = y + xs[i].v % 3; y = t; xs[i].v = t * t + 1",
        ),
        (Bug::FirstWriteWins, "cell", "xs[0].v = i"),
        (Bug::DeadLanesAreZero, "reduction", "if xs[i].v > 3 { x = min(x, xs[i].v) }"),
    ];
    for (bug, fact, body) in bugs {
        let mut program = program(body);
        program.states[0].kind = parse("state x = 1000").unwrap().states[0].kind;
        assert_eq!(audit(&program, None, 1024).0, [""; 0], "{body}");
        let (facts, _) = audit(&program, Some(bug), 1024);
        assert_eq!(facts.first(), Some(&fact), "{}: {facts:?}", bug.name());
    }
}

#[test]
fn many_batches_are_sampled() {
    let passes = |rounds: u32| {
        let source = format!(
            "state x = 0; input go = message; on go {{ for i in 0 .. {rounds} {{ x = x + i }} }}"
        );
        audit(&parse(&source).unwrap(), None, 8).1
    };
    let (few, many) = (passes(10_000), passes(1_000_000));
    assert!(few < many && many < few + 20, "{few} passes, then {many}");
}

/// The fact that the audit objects to or doubts, if a loop's plan were to claim `facts`.
fn objection(body: &str, facts: &Facts) -> Option<&'static str> {
    let program = program(body);
    let at = program.inputs[1].handler.as_ref().unwrap().body[0].span;
    let batch = BatchInfo { at, first_round: 0.0, lanes: 100, work: 0, facts };
    let mut audit = Audit::new(&program);
    let sure = audit.batch_opened(&batch).err().map(|mismatch| mismatch.fact);
    sure.or(audit.loops[&at].doubts.first().map(|doubt| doubt.mismatch.fact))
}

#[test]
fn a_role_is_allowed_only_where_it_is_true() {
    let roles = [Role::Last, Role::Reduction, Role::Recurrence, Role::Chain];
    let boldest = [
        ("x = i; y = x", Role::Last),
        ("if i > 3 { x = i }; if i > 3 { y = x }", Role::Last),
        ("if i > 3 { x = 1 } else { x = 2 }; y = x", Role::Last),
        ("if i > 3 { y = x; break }; x = i", Role::Last),
        ("for j in 0 .. i { x = j }", Role::Last),
        ("let unused = min(x, 1); x = i", Role::Last),
        ("let t = x + i; x = t * 2", Role::Reduction),
        ("if i > 2 && xs[i].v > x { x = xs[i].v }", Role::Reduction),
        ("x = if x < i { i } else { x }", Role::Reduction),
        ("x = x - floor(x / 7) * 7", Role::Reduction),
        ("for j in 0 .. i { if j > 2 { x = x + j } }", Role::Reduction),
        ("x = x + 1; y = x", Role::Recurrence),
        ("if i > 3 { x = i }; y = x", Role::Recurrence),
        ("for j in 0 .. i { x = j }; y = x", Role::Recurrence),
        ("let unused = 1 / x; x = x + 1", Role::Recurrence),
        ("x = x + i; if x > 50 { break }", Role::Recurrence),
        ("if i > x { x = i; y = i }", Role::Recurrence),
        ("x = x + 1; y = count(r in xs where r.v > x)", Role::Recurrence),
        ("x = x * x", Role::Chain),
        ("if x < 5 { x = x + 1 }", Role::Chain),
        ("x = xs[x].v", Role::Chain),
    ];
    for (body, boldest) in boldest {
        for role in roles {
            let facts = Facts { variables: vec![(X, role), (Y, Role::Chain)], ..Facts::default() };
            assert_eq!(
                objection(body, &facts),
                (role < boldest).then_some("role"),
                "{body} {role:?}"
            );
        }
    }
}

#[test]
fn a_steady_variable_has_rounds_that_leave_it_and_a_guard_against_the_others() {
    let facts = Facts { variables: vec![(X, Role::Steady)], ..Facts::default() };
    let kept = |body: &str, is_guarded: bool| {
        let program = program(body);
        let (at, mut audit) =
            (program.inputs[1].handler.as_ref().unwrap().body[0].span, Audit::new(&program));
        let batch = BatchInfo { at, first_round: 0.0, lanes: 2, work: 0, facts: &facts };
        assert!(audit.batch_opened(&batch).is_ok());
        if is_guarded {
            assert!(audit.pass(&pass(Operation::Guard, [false; 2], &[], &[])).is_ok());
        }
        audit.batch_closed(Some(2)).err().map(|mismatch| mismatch.fact)
    };
    assert_eq!(kept("if xs[x].v < i { x = i }", true), None);
    assert_eq!(kept("if xs[x].v < i { x = i }", false), Some("role"));
    assert_eq!(kept("x = xs[x].v", true), Some("role"));
}

fn pass(operation: Operation, live: [bool; 2], operands: &[[f64; 2]], values: &[f64]) -> PassInfo {
    let mut pass = PassInfo::default().with_operands(operands.iter().map(Vec::from).collect());
    (pass.operation, pass.live, pass.places, pass.values) =
        (operation, live.into(), vec![0, 1], values.into());
    pass
}

#[test]
fn a_lane_ends_an_inner_loop_as_it_left_it() {
    let ended = |exits: &[[bool; 2]], results: [f64; 2]| {
        let mut audit = between::Exits::default();
        let left = exits.iter().map(|&live| pass(Operation::Exit, live, &[[5.0, 7.0]], &[]));
        left.chain([pass(Operation::Ended, [true; 2], &[results], &[])])
            .all(|pass| audit.check(&pass).is_ok())
    };
    assert!(ended(&[[false, true], [true, false]], [5.0, 7.0]));
    assert!(!ended(&[[false, true], [true, false]], [7.0, 7.0]));
    assert!(!ended(&[[false, true]], [5.0, 7.0]));
    assert!(!ended(&[[false, true], [true, true]], [5.0, 7.0]));
}

#[test]
fn a_packed_lane_keeps_its_value_and_its_place() {
    let is_right = |packed: [f64; 2]| {
        between::Exits::default()
            .check(&pass(Operation::Pack, [false, true], &[[5.0, 7.0]], &packed))
            .is_ok()
    };
    assert_eq!([[7.0, 1.0], [5.0, 1.0], [7.0, 0.0]].map(is_right), [true, false, false]);
}

#[test]
fn all_that_a_staying_round_changes_is_listed() {
    for (body, fact) in [
        ("if i > 3 { x = 1 }", Some("variables")),
        ("while i > 3 { x = 1; break }", Some("variables")),
        ("xs[i].v = 1", Some("columns")),
        ("xs.append(R {})", Some("lists")),
        ("x = x; let t = 1; t = 2", None),
        ("if 2 < 1 { x = 1 }", None),
        ("if i > 3 { x = 1; xs[i].v = 1; xs.append(R {}); break }", None),
    ] {
        assert_eq!(objection(body, &Facts::default()), fact, "{body}");
    }
}

#[test]
fn unwatched_writes_need_a_reason() {
    for (body, writes, is_true) in [
        ("xs[2 * i + 1].v = xs[2 * i + 1].v * 3", Writes::Unchecked, true),
        ("xs[i % 5].v = i; x = xs[i % 5].v", Writes::Unchecked, true),
        ("xs[i % 5].v = xs[i % 5].v * 3", Writes::Unchecked, false),
        ("xs[i % 5].v = 1; xs[i % 7].v = 2", Writes::Unchecked, false),
        ("xs[i % 5].v = xs[i % 5].v + 3", Writes::Tallied, true),
        ("xs[i % 5].v = xs[i % 5].v + xs[i].v", Writes::Tallied, false),
    ] {
        let (variables, columns) = (vec![(X, Role::Last)], vec![(XS, FieldId(0), writes)]);
        let facts = Facts { variables, columns, ..Facts::default() };
        assert_eq!(objection(body, &facts), (!is_true).then_some("writes"), "{body}");
    }
}

#[test]
fn only_a_loop_whose_rounds_never_differ_is_written_out() {
    for (inner, is_true) in [
        ("for j in -1 .. 2 { x = j }", true),
        ("for j in 0 .. i { x = j }", false),
        ("while x < 3 { x = x + 1 }", false),
        ("for j in 0 .. 3 { x = j; if i > j { break } }", false),
    ] {
        let program = program(inner);
        let outer = &program.inputs[1].handler.as_ref().unwrap().body[0];
        let unrolled = vec![outer.blocks().next().unwrap()[0].span];
        let facts = Facts { variables: vec![(X, Role::Last)], unrolled, ..Facts::default() };
        assert_eq!(objection(inner, &facts), (!is_true).then_some("unrolled"), "{inner}");
    }
}
