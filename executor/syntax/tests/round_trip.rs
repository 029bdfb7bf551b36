//! What the parser accepts, shown by the text that the printer gives back.

use lockstep_syntax::*;

const HEAD: &str = "\
record R { k = 0, count = -1.5, first = true }
record S { k = false, add = 0 }
state xs: list of R by k
state ys: list of S
state n = 0
state b = false
input go = message { u: u32, rows: list of R }
";

/// The printed form of `text`, having checked that it is its own printed form.
fn printed(text: &str) -> String {
    let once = print(&parse(text).unwrap_or_else(|error| panic!("{error} in\n{text}")));
    assert_eq!(print(&parse(&once).unwrap()), once);
    once
}

/// The printed form of a handler's body.
fn body(text: &str) -> String {
    let whole = printed(&format!("{HEAD}on go {{ {text} }}"));
    let lines: Vec<_> = whole[HEAD.len()..].lines().collect();
    lines[2..lines.len() - 1].iter().map(|line| &line[2..]).collect::<Vec<_>>().join("\n")
}

#[test]
fn neat_text_is_printed_as_it_stands() {
    for text in [
        "n = 1 - (2 - 3) * -(n + 1) % (4 / n)",
        "b = !(b && n < 1) || (b || b) && b == (b != b)",
        "b = 1 < 2 == 3 >= 4",
        "n = --n - -n",
        "n = clamp(min(n, 1), floor(n), max(1e300, 5e-324))",
        "n = if b { 1 } else if !b { 2 } else { 3 } + 4",
        "(xs.first + 1 - (n + 1)).count = xs.last.position + xs[go.u].count",
        "xs.first.first = xs.has(xs.count)",
        "n = sum(count(y in ys where y.k) * x.k for x in xs[0 .. n] where x.first)",
        "n = min(max(r.k for r in go.rows) for x in xs)",
        "for i in xs[xs[0].k].k .. go.rows.count { break }",
        "for x in xs[xs[0].k .. 2] where x.first { x.count = 1 }",
        "while if b { b } else { false } { require b }",
        "let own: list of R by count\nown.add(R { k: 1, ..go.rows[0] })\nown.remove(own.last)",
        "ys.append(S { })\nys.append(S { k: true, ..xs.first })\nys.remove(0)\nys[0].add = 1",
        "if b {\n  n = 1\n} else if !b { } else {\n  n = 2\n}",
        "let x = count(x in xs)\nfor i in 0 .. count(i in xs) { }\nlet i = 1",
        "let sum = 1\nlet floor = sum(sum for of in xs)\nsum = floor(floor)",
        "let min = 1\nn = min\n(xs[0] + 1).count = 1",
    ] {
        assert_eq!(body(text), text);
    }
}

#[test]
fn other_spellings_mean_the_same() {
    for (text, neat) in [
        ("n = ((1 * 2)) + (3)", "n = 1 * 2 + 3"),
        ("n = 007.50 + 1E+2 + 1e-999", "n = 7.5 + 100 + 0"),
        ("for i in 0..5{;;n=i;}", "for i in 0 .. 5 { n = i }"),
        ("for i in 0 ..\n\n 5 { n =\n i +\n # why\n 1 }", "for i in 0 .. 5 { n = i + 1 }"),
        ("n = (1\n+ xs[\n2\n]\n.k\n)", "n = 1 + xs[2].k"),
        ("n = if b {\n5\n- 2\n}\n\nelse {\n0 }", "n = if b { 5 - 2 } else { 0 }"),
        ("n = sum(\nx.k\nfor x\nin xs\nwhere b\n)", "n = sum(x.k for x in xs where b)"),
        ("if b { }\nelse { if b { n = 1 } }", "if b { } else if b {\n  n = 1\n}"),
        ("xs.add(\nR {\nk: 1\ncount:\n2;\n..xs[0],\n}\n)", "xs.add(R { k: 1, count: 2, ..xs[0] })"),
    ] {
        assert_eq!(body(text), neat);
    }
}

#[test]
fn declarations_come_in_any_order_under_any_unreserved_name() {
    let text = "view count = list.count; on message { by = message.u32 }\n\
                state list: list of of by by\nstate by = -0\n\
                input message = message { u32: u32\n bool: number; }\nrecord of { by = 0, }";
    let neat = "record of { by = 0 }\nstate list: list of of by by\nstate by = -0\n\
                input message = message { u32: u32, bool: number }\nview count = list.count\n\n\
                on message {\n  by = message.u32\n}\n";
    assert_eq!(printed(text), neat);
    assert_eq!(printed("# nothing"), "");
}

#[test]
fn spans_are_offsets_into_odd_text() {
    let text = "\u{feff}# число 数\r\nstate\tn = 0\r\n\r\nview v = ((n + 1) * (2)) # 🙂";
    let value = &parse(text).unwrap().views[0].value;
    assert_eq!(&text[value.span.range()], "(n + 1) * (2)");
    let parts: Vec<_> = value.children().map(|part| &text[part.span.range()]).collect();
    assert_eq!(parts, ["n + 1", "2"]);
    assert_eq!(tokens(text), 18);
}

#[test]
fn constants_made_by_hand_are_printed() {
    fn replace(expr: &mut Expr, numbers: &mut impl Iterator<Item = f64>) {
        if let ExprKind::Constant(value) = &mut expr.kind {
            *value = Value::Number(numbers.next().unwrap());
        }
        expr.children_mut().for_each(|child| replace(child, numbers));
    }
    let mut program = parse("view v = 1 - 2 * -3").unwrap();
    replace(&mut program.views[0].value, &mut [-0.0, -1e300, -9007199254740992.0].into_iter());
    assert_eq!(printed(&print(&program)), "view v = -0 - -1e300 * --9007199254740992\n");
}

#[test]
fn parts_come_in_the_order_of_evaluation() {
    let text = format!(
        "{HEAD}on go {{ xs.add(R {{ count: 1, k: 2, ..xs.last }})
           if b {{ n = sum(6 for x in xs[3 .. 4] where true) }} }}"
    );
    let program = parse(&text).unwrap();
    let body = &program.inputs[0].handler.as_ref().unwrap().body;
    let source = |expr: &Expr| &text[expr.span.range()];
    assert_eq!(body[0].exprs().map(source).collect::<Vec<_>>(), ["1", "2", "xs.last"]);
    let fold = body[1].blocks().next().unwrap()[0].exprs().next().unwrap();
    assert_eq!(fold.children().map(source).collect::<Vec<_>>(), ["3", "4", "true", "6"]);
}

#[test]
fn a_carriage_return_alone_does_not_pass_for_a_comment() {
    let error = parse("# two states\rstate a = 0\rstate b = 0\r").unwrap_err();
    assert!(error.message.contains("carriage return"), "{error}");
    assert_eq!(error.span.range(), 12..13);
}
