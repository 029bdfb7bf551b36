//! What the case files cannot say: where each fault arises, and that deep trees run.

use lockstep_reference::Reference;
use lockstep_syntax::{FaultKind::*, *};

const HEAD: &str = "record R { k = 0, v = 0 }; state xs: list of R by k; state n = 0
    input go = message
    on go { xs.add(R { k: 1 }); let gone = xs[1]; xs.remove(gone); xs.add(R { k: 2 })\n";

const GO: Message = Message { input: InputId(0), fields: Vec::new() };

#[test]
fn a_fault_names_the_node_whose_check_failed() {
    for (body, kind, place) in [
        ("n = 1 + (2 % -0)", Divide, "2 % -0"),
        ("n = 1e308 * 10 / 0", Overflow, "1e308 * 10"),
        ("xs.add(R { }); n = sum(1e308 for x in xs)", Overflow, "sum(1e308 for x in xs)"),
        ("n = clamp(0, 2, 1)", Limit, "clamp(0, 2, 1)"),
        ("for i in 0 .. 1e16 { }", Limit, "for i in 0 .. 1e16 { }"),
        ("require n > 0", Limit, "require n > 0"),
        ("n = (gone + 0.5).v", Limit, "gone + 0.5"),
        ("n = (gone - 1).v", NotFound, "gone - 1"),
        ("n = -gone.position", NotFound, "gone.position"),
        ("xs[1].v = 1 / 0", NotFound, "xs[1]"),
        ("gone.v = 1 / 0", NotFound, "gone.v = 1 / 0"),
        ("xs.add(R { k: 2, v: 0, ..gone })", NotFound, "xs.add(R { k: 2, v: 0, ..gone })"),
        ("xs.remove(1)", NotFound, "xs.remove(1)"),
        ("n = min(x.v for x in xs[3 .. 1])", NotFound, "min(x.v for x in xs[3 .. 1])"),
        ("xs.add(R { }); xs.add(R { k: -0 })", Exists, "xs.add(R { k: -0 })"),
        ("xs.add(R { }); xs.add(R { k: 3 })", Memory, "xs.add(R { k: 3 })"),
        ("while true { n = count(x in xs) }", Work, "count(x in xs)"),
    ] {
        let text = format!("{HEAD}{body} }}");
        let program = parse(&text).unwrap();
        let mut reference = Reference::new(&program);
        reference.set_limits(Limits { work: 5, memory: 4 });
        let fault = reference.send(&GO).fault.expect(body);
        assert_eq!((fault.kind, &text[fault.at.range()]), (kind, place));
        assert_eq!(reference.state(StateId(0)), Data::Rows(Rows { fields: 2, cells: vec![] }));
    }
}

#[test]
fn the_longest_chains_run_on_a_test_thread() {
    let links = MAX_DEPTH - 10;
    for (body, result) in [
        (format!("n = 0{}", " + 1".repeat(links)), links as f64),
        (format!("n = (xs.first{}).k", " + 1".repeat(links)), 2.0),
        (format!("{}{{ n = 3 }}", "if false { } else ".repeat(links)), 3.0),
    ] {
        let program = parse(&format!("{HEAD}{body} }}")).unwrap();
        let mut reference = Reference::new(&program);
        assert_eq!(reference.send(&GO).fault, None);
        assert_eq!(reference.state(StateId(1)), Data::Scalar(Value::Number(result)));
    }
}
