//! Programs at the limits load on a test thread's 2 MiB stack; those past them are refused.

use lockstep_syntax::*;

fn handler(body: &str) -> String {
    format!("record R {{ k = 0 }}; state xs: list of R; input go = message; on go {{ {body} }}")
}

/// Parses, copies, compares, prints and drops.
fn loads(text: &str) {
    let program = parse(text).unwrap();
    assert!(program.clone() == program);
    assert_eq!(print(&parse(&print(&program)).unwrap()), print(&program));
}

fn refusal(text: &str) -> String {
    parse(text).map(drop).unwrap_err().message
}

#[test]
fn nesting_is_limited() {
    for (start, open, middle, close) in [
        ("let a = ", "(", "1", ")"),
        ("let a = ", "-", "1", ""),
        ("let a = ", "xs[", "1", "].k"),
        ("let a = ", "min(1, ", "1", ")"),
        ("let a = ", "if ", "true", " { true } else { true }"),
        ("", "while true { ", "", " }"),
    ] {
        let nest = |n| handler(&format!("{start}{}{middle}{}", open.repeat(n), close.repeat(n)));
        loads(&nest(MAX_NESTING - 1));
        for n in [MAX_NESTING, 100_000] {
            assert!(refusal(&nest(n)).contains("nested more than"));
        }
    }
}

#[test]
fn chains_are_limited() {
    for (start, link, end) in [
        ("let a = ", "1 + ", "1"),
        ("let a = xs.first", " + 1", ""),
        ("let a = ", "if true { 1 } else ", "{ 1 }"),
        ("", "if true { } else ", "{ }"),
    ] {
        let chain = |n| handler(&format!("{start}{}{end}", link.repeat(n)));
        loads(&chain(MAX_DEPTH - 2));
        for n in [MAX_DEPTH, 100_000] {
            assert!(refusal(&chain(n)).contains("chain is too long"));
        }
    }
}

#[test]
fn chains_inside_chains_share_the_limit() {
    let half = " + 1".repeat(MAX_DEPTH / 2);
    assert!(refusal(&format!("view v = floor(1{half}){half}")).contains("chain is too long"));
}

#[test]
fn size_is_limited() {
    loads(&"#".repeat(MAX_BYTES));
    assert!(refusal(&"#".repeat(MAX_BYTES + 1)).contains("larger than 64 MiB"));
    assert!(refusal(&";".repeat(MAX_TOKENS + 1)).contains("tokens"));
}

#[test]
fn width_is_not_limited() {
    let many = |each: fn(u32) -> String| (0..50_000).map(each).collect::<String>();
    let fields = many(|i| format!("f{i} = 0\n"));
    let states = many(|i| format!("state s{i}: list of Wide by f{i}\n"));
    let body = many(|i| format!("let a{i} = s{i}.last; s{i}.add(Wide {{ f{i}: 1, ..a{i} }})\n"));
    loads(&format!("record Wide {{ {fields} }}\n{states}{}", handler(&body)));
}

/// So many functions, each of which is `body` with `NEXT` for a call of the next.
fn calls(functions: usize, body: &str) -> String {
    let function = |n| format!("fn f{n}(x) = {}\n", body.replace("NEXT", &format!("f{}", n + 1)));
    (0..functions).map(function).collect::<String>()
        + &format!("fn f{functions}(x) = x; view v = f0(1)")
}

#[test]
fn calls_are_limited_without_being_written_out() {
    loads(&calls(12, "NEXT(x) + NEXT(x + 1)"));
    assert!(refusal(&calls(200, "NEXT(x) + NEXT(x)")).contains("written out"));
    let many_calls = calls(16, "NEXT(x) + NEXT(x)") + &" + f0(1)".repeat(10);
    assert!(refusal(&many_calls).contains("written out"));

    let deepest = parse(&calls(MAX_DEPTH - 2, "NEXT(x)")).unwrap();
    assert_eq!(print(&lower(&deepest)), "view v = 1\n");
    drop(lower(&parse(&calls(MAX_DEPTH - 3, "NEXT(x + 1)")).unwrap()));
    assert!(refusal(&calls(100_000, "NEXT(x)")).contains("chain is too long"));
}
