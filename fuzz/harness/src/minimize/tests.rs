//! Each kind of reduction, on a case that needs it.

use lockstep_syntax::print;

use super::*;
use crate::case::CaseFile;
use crate::error::Source;
use crate::oracle::{Tally, Verdict};

fn case(text: &str) -> Case {
    let source = Source { name: "case".to_owned(), text: text.to_owned() };
    CaseFile::parse(source).unwrap_or_else(|error| panic!("{error}")).case.checked().unwrap()
}

/// A case with one event, which runs `body`.
fn running(body: &str) -> Case {
    case(&format!(
        "record R {{ a = 0 }}; record S {{ b = 0, c = 0 }}; state s = 0
         state xs: list of R; state ys: list of S by c; input go = message
         on go {{ {body} }}
         #> send go"
    ))
}

fn one_line(case: &Case) -> String {
    print(&case.program).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_offers(pass: Pass, case: &Case, wanted: &str) {
    let candidates = (0..).map_while(|site| pass(case, site)).flatten();
    let texts: Vec<_> = candidates.filter_map(Case::checked).map(|case| one_line(&case)).collect();
    assert!(texts.iter().any(|text| text.contains(wanted)), "{texts:#?}");
}

#[test]
fn a_guard_and_its_use_shrink_together() {
    let case = running("if ys.has(s * 2 + 1) { s = ys[s * 2 + 1].b }");
    assert_offers(repeats::simplify_copies, &case, "if ys.has(s + 1) { s = ys[s + 1].b }");
    assert_offers(repeats::name_copies, &case, "let held0 = s * 2 + 1 if ys.has(held0)");
}

#[test]
fn items_of_different_lists_are_not_copies() {
    let case = running("for e in xs { s = e.a }; for e in xs { s = e.a }; for e in ys { s = e.c }");
    assert_offers(repeats::simplify_copies, &case, "for e in ys { s = e.c }");
}

#[test]
fn a_queue_becomes_a_counted_loop() {
    let queue = running(
        "xs.append(R { })
         while s < xs.count { if !ys.has(0) { ys.add(S { }); xs.append(R { }) }; s = s + 1 }",
    );
    assert_offers(code::bound_by_count, &queue, "if xs.count < 2 { xs.append(R { }) }");
    assert_offers(code::bound_by_count, &queue, "while s < 2 {");
    let bounded = running("while s < 2 { xs.append(R { a: s }); s = s + 1 }");
    let counted = "for held0 in 0 .. 2 { xs.append(R { a: held0 }) }";
    assert_offers(code::simplify_statement, &bounded, counted);
}

#[test]
fn records_and_fields_merge() {
    let case = running("xs.append(R { a: ys.last.b })");
    assert_offers(declarations::merge_declarations, &case, "xs.append(S { b: ys.last.b })");
    assert_offers(declarations::merge_declarations, &case, "xs.append(R { a: ys.last.c })");
}

#[test]
fn events_part_and_join() {
    let twice = case(
        "state s = 1; input go = message
         on go { let x = s; s = 1 / x - 1 }
         #> send go
         #> send go",
    );
    let apart = handlers::one_for_each_event(&twice).and_then(Case::checked).unwrap();
    let plain = one_line(&handlers::faulting_plainly(&apart).unwrap());
    assert!(plain.ends_with("1 / x - 1 } on go2 { let y = s s = 1 / y - 1 require false }"));
    let joined = "on go2 { let x = s s = 1 / x - 1 let y = s s = 1 / y - 1 }";
    assert_offers(handlers::join_events, &apart, joined);
}

#[test]
fn a_limit_that_is_met_early_moves_with_the_need() {
    let limited = |body| running(body).edited(|case| case.events[0].limits.work = 25);
    let tie = Tie::of(&limited("for i in 0 .. 20 { }; for j in 0 .. 10 { }")).unwrap();
    let mut shorter = limited("for j in 0 .. 10 { }");
    tie.keep(&mut shorter).unwrap();
    assert_eq!(shorter.events[0].limits.work, 5);
    assert!(Tie::of(&shorter.edited(|case| case.events[0].limits.work = 12)).is_none());
}

#[test]
fn a_function_is_written_out_and_loses_idle_parameters() {
    let case = case(
        "record R { a = 0 }; state xs: list of R; state s = 0; input go = message
         fn p(x, y) = sum(e.a + y for e in xs); fn q(x) = p(1, x) * 2
         on go { for e in xs { s = q(e.a) + p(s, 3) } }",
    );
    let written = "fn q(x) = sum(held1.a + x for held1 in xs) * 2 on go { for e in xs { s = q(e.a) + sum(held0.a + 3";
    assert_offers(calls::inline_function, &case, written);
    assert_offers(
        calls::drop_parameter,
        &case,
        "fn p(y) = sum(e.a + y for e in xs) fn q(x) = p(x)",
    );
}

/// An engine whose verdict is a function of the case.
struct Scripted<F>(F);

impl<F: FnMut(&Case) -> Option<Check>> Examiner for Scripted<F> {
    fn examine(&mut self, job: &Job) -> Result<Verdict> {
        let check = self.0(&case(&job.subject.text().unwrap()));
        Ok(Verdict::new(Tally::one_case(), check.map(finding)))
    }

    fn timeout(&mut self) -> Option<&mut Duration> {
        None
    }
}

fn finding(check: Check) -> Finding {
    Finding::new(check, format!("{check:?}"), String::new())
}

#[test]
fn candidates_that_hang_use_up_the_budget() {
    let start = running(&(1..60).map(|n| format!("s = s * {n} + xs.count\n")).collect::<String>());
    let mut hangs = 0;
    let mut engine = Scripted(|case: &Case| {
        let is_same = one_line(case) == one_line(&start);
        hangs += u32::from(!is_same);
        Some(if is_same { Check::Results } else { Check::Hang })
    });
    assert!(minimize(&mut engine, &start, &finding(Check::Results)).unwrap().is_some());
    assert!((10..25).contains(&hangs), "{hangs}");
}

#[test]
fn no_endless_candidate_runs_under_a_high_limit_beside_one_that_is_met() {
    let start = case(
        "state s = 0; input go = message; input short = message
         on go { while s < 3 { s = s + 1 } }; on short { for i in 0 .. 9 { } }
         #> limit work 5
         #> send short
         #> limit work 17592186044416
         #> send go",
    );
    let mut engine = Scripted(|case: &Case| {
        let [short, go] = &case.events[..] else { return None };
        let bounded = case.edited(|case| case.events[1].limits.work = 100_000);
        let endings = data::endings(&bounded);
        assert!(go.limits.work < 100_000 || endings[1].work < 100_000, "{case}");
        let is_shown =
            endings[0].work == short.limits.work && endings[1].work > 0 && go.limits.work > 1 << 40;
        is_shown.then_some(Check::Results)
    });
    let minimized = minimize(&mut engine, &start, &finding(Check::Results)).unwrap().unwrap();
    assert!(minimized.candidates > 10, "{}", minimized.case);
}
