//! What the parser refuses. In each text, `«…»` marks the place that the error must point at.

use lockstep_syntax::parse;

const HEAD: &str = "record R { k = 0, v = 0 }; record S { v = false }
    state xs: list of R by k; state ys: list of S; state n = 0; view seen = n
    input go = message { u: u32, rows: list of R }; input other = message { u: u32 }\n";

fn refuses(marked: &str, cause: &str) {
    let text = marked.replace(['«', '»'], "");
    let error = parse(&text).expect_err(marked);
    let (start, end) = (error.span.start as usize, error.span.end as usize);
    let found = format!("{}«{}»{}", &text[..start], &text[start..end], &text[end..]);
    assert_eq!(found, marked, "{error}");
    assert!(error.message.contains(cause), "{error} in {marked}");
}

fn refuses_bodies(bodies: &[(&str, &str)]) {
    for (body, cause) in bodies {
        refuses(&format!("{HEAD}on go {{ {body} }}"), cause);
    }
}

#[test]
fn bad_declarations() {
    for (text, cause) in [
        ("«let» x = 1", "expected `record`"),
        ("state «on» = 1", "reserved word `on`"),
        ("state «é» = 1", "unexpected character"),
        ("state a = «0x10»", "malformed number"),
        ("state a = -«1e309»", "too large"),
        ("state a = 1 «+» 1", "line end"),
        ("state a = 1 «state» b = 1", "line end"),
        ("state a =«»", "end of the file"),
        ("state a = 1; view «a» = 2", "already the name of a state"),
        ("record «R» { }", "at least one field"),
        ("record R { a = 0, «a» = 1 }", "twice"),
        ("record R { a = 0 «b» = 1 }", "expected `,`"),
        ("record R { «position» = 0 }", "position"),
        ("record R { a = true }; state l: list of R by «a»", "key must be a number"),
        ("state l: list of «l»", "not a record"),
        ("input i = message { a: «int» }", "`u32`"),
        ("input i = message { a: u32, «a»: bool }", "twice"),
        ("on «i» { }", "no input"),
        ("input i = message; on i { }; on «i» { }", "already has a handler"),
        ("input i = message; on i «{» if true { }", "never closed"),
        ("input i = message; on i «{»\nstate a = 1", "still open"),
        ("record R { a = 0 }; state l: list of R; view v = «l.first»", "number or a bool"),
    ] {
        refuses(text, cause);
    }
}

#[test]
fn bad_grammar() {
    refuses_bodies(&[
        ("n = 1\n«+» 2", "expected a statement"),
        ("n = -«\n»2", "end of the line"),
        ("if true«\n»{ }", "expected `{`"),
        ("n = 1 «n» = 2", "line end"),
        ("n = if true { 1 }«;»", "`else`"),
        ("n + 1«;»", "alone"),
        ("(«n») = 1", "can be set"),
        ("n = «exp»(2)", "unknown function"),
        ("n = «min(1, 2, 3)»", "takes 2 numbers"),
        ("n = sum«(»1)", "expected a fold"),
        ("n = sum(1«,» 2 for x in xs)", "expected `for`"),
        ("xs.add(R { ..xs.last, «k»: 1 })", "comes last"),
        ("let r = «R» { k: 1 }", "only in `append` or `add`"),
        ("«break»", "outside any loop"),
        ("if true { let «l»: list of R }", "outermost"),
    ]);
}

#[test]
fn bad_names() {
    refuses_bodies(&[
        ("let a = «a»", "unknown name"),
        ("if true { let a = 1 }; n = «a»", "unknown name"),
        ("for x in xs[«x».k .. 1] { }", "unknown name"),
        ("let «n» = 1", "already"),
        ("for i in 0 .. 1 { n = count(«i» in xs) }", "already the name of a loop variable"),
        ("n = «seen»", "view"),
        ("n = «other».u", "own handler"),
        ("n = go.«w»", "no field `w`"),
        ("n = xs[0].«w»", "no field `w`"),
        ("n = xs.«size»", "no `size`"),
        ("xs.add(R { k: 1, «k»: 2 })", "twice"),
    ]);
}

#[test]
fn bad_types() {
    refuses_bodies(&[
        ("n = «1 < 2»", "expected a number, found a bool"),
        ("while «n» { }", "expected a bool"),
        ("require true == «1»", "expected a bool"),
        ("require «xs[0]» == xs[0]", "found an item of `xs`"),
        ("let a = 1 + «xs[0]»", "expected a number"),
        ("let a = xs[0]; a = «go.rows[0]»", "an item of `xs`, found an item of `go.rows`"),
        ("let a = if true { «xs[0]» } else { xs[1] }", "number or a bool"),
        ("let a = if true { 1 } else { «true» }", "expected a number"),
        ("let a = «xs»", "is a list"),
        ("n = «n»[0]", "not a list"),
        ("xs.remove(«ys.first»)", "an item of `xs`"),
        ("xs.«append»(R { })", "use `add`"),
        ("ys.«add»(S { })", "use `append`"),
        ("xs.add(«S» { })", "holds `R`"),
        ("ys.append(S { ..«xs.first» })", "field `v` is not a bool"),
        ("require ys.«has»(1)", "keyed"),
        ("for y in ys«[»0 .. 1] { }", "keyed"),
    ]);
}

#[test]
fn forbidden_changes() {
    refuses_bodies(&[
        ("for i in 0 .. 1 { «i» = 1 }", "read-only"),
        ("for x in xs { «x» = xs.last }", "read-only"),
        ("«go.u» = 1", "read-only"),
        ("for r in go.rows { «r.v» = 1 }", "read-only"),
        ("go.rows.«remove»(0)", "read-only"),
        ("«xs[0].k» = 1", "key field"),
        ("«xs[0].position» = 1", "can be set"),
        ("for x in xs { for y in ys { xs.«remove»(x) } }", "being walked"),
    ]);
}

#[test]
fn every_cut_of_a_program_is_answered_with_a_place_in_it() {
    let text = format!(
        "{HEAD}on go {{ for x in xs[0 .. 1] where !true {{ n = min(x.v for y in ys) }} # é
           xs.add(R {{ k: if n < 1e3 {{ 1 }} else {{ 2 }}, ..go.rows.last }}) }}"
    );
    parse(&text).unwrap();
    for (at, gone) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + gone.len_utf8()..]);
        for cut in [before, after, &format!("{before}{after}")] {
            assert!(parse(cut).err().is_none_or(|error| cut.get(error.span.range()).is_some()));
        }
    }
}

#[test]
fn the_first_error_in_the_text_is_reported() {
    for (text, cause) in [
        ("view v = «nothing»\nstate a = true + 1", "unknown name"),
        ("view v = 1 + «true»\nrecord R { }", "number"),
        ("state a = «b»\nrecord R { k }", "a constant"),
        ("view v = «nothing»\nstate a = 1\nstate a = 2", "unknown name"),
        ("view v = «nothing»\nview w = 1 $ 2", "unknown name"),
        ("view v = b + «true»\nstate a = x\nstate b = 1", "number"),
        ("view v = 1 «$» 2\nstate a = 1x", "unexpected character"),
    ] {
        refuses(text, cause);
    }
}

#[test]
fn an_error_that_a_later_one_causes_is_not_reported() {
    for (text, cause) in [
        ("view v = a + 1\nstate a = «b»", "a constant"),
        ("view v = xs.first.k\nstate xs: list of R\nrecord R { k «}»", "default"),
        ("view v = b\nstate a = 1\n«stat» b = 1", "expected `record`"),
        ("on go { let x = go.n }\ninput go = message { n: «int» }", "`u32`"),
        ("view v = a + 1\nstate a = 1\nstate «a» = true", "already the name"),
        ("view v = caf«é»", "unexpected character"),
    ] {
        refuses(text, cause);
    }
}

#[test]
fn bad_functions() {
    for (text, cause) in [
        ("fn f(a) = «f»(a)", "recursion"),
        ("fn A = B; fn B = C; fn C = 1 + «A»", "recursion"),
        ("fn «abs»(a) = a", "built-in"),
        ("fn «sum» = 1", "built-in"),
        ("state a = 0; fn «a» = 1", "already the name of a state"),
        ("fn a = 1; fn «a» = 2", "already the name of a function"),
        ("fn a = 1; state «a» = 0", "already the name of a function"),
        ("state a = 0; fn f(«a») = 1", "already the name of a state"),
        ("fn f(a, «a») = 1", "already the name of a local"),
        ("fn f(«)» = 1", "without `( )`"),
        ("fn f(a«:» number) = 1", "takes no type"),
        ("fn «(»a) = 1", "a name"),
        ("fn N = 1; view v = «N»()", "no parameters"),
        ("fn f(a) = a; view v = «f»", "takes 1 number, not 0"),
        ("fn f(a) = a; view v = «f(1, 2)»", "takes 1 number, not 2"),
        ("fn f(a) = a; view v = f(«true»)", "expected a number"),
        ("view v = 1 + «f(1)»; fn f(a) = a > 0", "found a bool"),
        ("view v = f(1); fn f(a) = «b»", "unknown name"),
        ("input i = message { a: u32 }; fn N = «i».a", "own handler"),
        ("record R { a = 0 }; state l: list of R; fn N = «l.first»", "number or a bool"),
        ("input i = message; on i «{»\nfn N = 1", "still open"),
        ("fn N = 1; input i = message; on i { «N» = 2 }", "can be set"),
    ] {
        refuses(text, cause);
    }
    refuses_bodies(&[
        ("n = xs[«go.rows.first»].v", "an item of `xs`"),
        ("n = «n»(1)", "not a function"),
    ]);
}

#[test]
fn what_only_aup_has_is_named() {
    for (text, cause) in [
        ("state a = «\"»hello\"", "no text"),
        ("input i = message { a: «text» }", "no text"),
        ("input i = message { a: «bytes» }", "no bytes"),
        ("state a: «i64» = 0", "no `i64`"),
        ("view v = «i64»(1)", "no `i64`"),
        ("view v = 1 «&» 2", "no bit operations"),
        ("view v = 1 «<»< 2", "no bit operations"),
        ("state a: list of «number»", "no lists of plain numbers"),
        ("state a = «[»1, 2]", "no lists of plain numbers"),
        ("fn f(a) «{» a }", "no functions with a block"),
        ("fn f(a) = «{» a }", "no functions with a block"),
    ] {
        refuses(text, cause);
    }
}

#[test]
fn the_later_words_are_free_as_names() {
    let text = "record fn { fn = 0 }; state abs: list of fn by fn; input go = message
        view sqrt = sqrt(abs(abs.count)); fn N = count(e in abs where e.fn > 0)";
    parse(text).unwrap();
    parse("state fn = 0; input go = message; on go {\nfn = fn + 1; fn = 2\n}").unwrap();
    parse("record R { N = 0 }; state xs: list of R; fn N = xs.first.N").unwrap();
}
