//! `run`, `gen`, `explain` and `completions`.

use crate::{DICE, Folder, repository};

const FIRST_LINE: &str = r#"{"event":"roll","fault":null,"work":600,"state":{"bins":[{"at":0,"hits":291},{"at":1,"hits":309}],"draws":600},"views":{"busiest":309}}"#;

#[test]
fn every_way_prints_the_same_lines() {
    let folder = Folder::with_case(DICE);
    for options in
        ["", "--way reference", "--way rounds", "--lanes 3 --select all --level baseline"]
    {
        let ran = folder.run(0, &format!("lockstep run case.aup --json {options}"));
        let second = FIRST_LINE.replace(r#"null,"work":600"#, r#""divide","work":1"#);
        assert_eq!(ran.out, format!("{FIRST_LINE}\n{second}\n"));
    }
}

#[test]
fn the_saved_cases_hold_in_every_way() {
    for way in ["reference", "rounds", "batches"] {
        let cases = repository().join("seeds/cases");
        let each = format!(
            "for f in '{}'/*.aup; do lockstep run --way {way} \"$f\" || exit; done",
            cases.display()
        );
        Folder::new().run(0, &each).says("event 1");
    }
}

#[test]
fn send_show_and_stats() {
    let line = r#"lockstep run case.aup --json --stats --show draws --send 'roll {"n": 7, "sides": 1}' | tail -n 1"#;
    let last = Folder::with_case(DICE).run(0, line).json();
    assert_eq!(
        (&last["state"], &last["views"]),
        (&serde_json::json!({"draws": 607}), &serde_json::json!({}))
    );
    assert!(["elapsed_ns", "batched", "batches"].iter().all(|key| last[key].is_u64()), "{last}");
}

#[test]
fn numbers_keep_their_bits() {
    let case =
        "state x = 0\nview zero = -0\ninput go = message { x: number }\non go { x = go.x }\n";
    for (sent, printed) in [
        ("-0", "-0.0"),
        ("0.1", "0.1"),
        ("1e3", "1000"),
        ("9007199254740993", "9007199254740992"),
        ("5e-324", "5e-324"),
    ] {
        let line = format!(r#"lockstep run case.aup --json --send 'go {{"x": {sent}}}'"#);
        Folder::with_case(case)
            .run(0, &line)
            .says(&format!(r#"{{"x":{printed}}},"views":{{"zero":-0.0}}"#));
    }
}

#[test]
fn a_state_may_be_called_after_a_directive() {
    let case = "state work = 1\nstate fault = true\ninput go = message\n#> expect work = 1\n#> send go\n#> expect work 0\n#> expect fault=true";
    Folder::with_case(case).run(0, "lockstep run case.aup");
}

#[test]
fn faults_are_marked_in_the_source() {
    let case = format!("view broken = 1 / (draws - 600)\n{DICE}");
    let ran = Folder::with_case(case).run(0, "lockstep run case.aup");
    ran.says("case.aup:12:16")
        .says("^^^^^^^^^^^^^^\n")
        .says("the view `broken` has no value")
        .says("case.aup:1:15");
}

#[test]
fn a_failed_expect_exits_1_and_bless_mends_it() {
    let right = DICE.replace('\n', "\r\n");
    let folder = Folder::with_case(
        right.replace("draws = 600", "draws = -0").replace("fault divide", "fault none"),
    );
    folder.run(1, "lockstep run case.aup --json").says(FIRST_LINE).complains("got: draws = 600");
    folder.run(1, "lockstep check case.aup").says("the reference: failed expect");
    folder.run(0, "lockstep run case.aup --bless").complains("rewrote 3");
    assert_eq!(folder.read("case.aup"), right);
}

#[test]
fn expects_hold_the_executor_to_its_paths() {
    let mark = lockstep_executor::Mark::ALL[0].name();
    for claim in ["batched 90%".to_owned(), format!("mark {mark}")] {
        let folder =
            Folder::with_case(format!("input go = message\n#> send go\n#> expect {claim}\n"));
        folder.run(1, "lockstep check case.aup").says(&format!("- expected  {claim}"));
        folder.run(1, "lockstep run case.aup").complains(&claim);
        folder.run(0, "lockstep run case.aup --way reference");
    }
}

#[test]
fn a_generated_case_runs_from_its_file() {
    Folder::new().run(0, "lockstep gen 23:417 > case.aup && lockstep run case.aup && lockstep repro case.aup && lockstep repro 23:417");
}

#[test]
fn explain_points_at_each_loop() {
    let case = "record R { a = 0 }\nstate xs: list of R\ninput go = message\non go {\n  for i in 0 .. 99 { xs.append(R { a: i }) }\n  for i in 0 .. 9 { xs.remove(0) }\n}\n";
    Folder::with_case(case)
        .run(0, "lockstep explain case.aup")
        .says("case.aup:5:3")
        .says("not batched")
        .says("1 of 2 loops");
}

#[test]
fn colour_follows_the_environment() {
    let folder = Folder::with_case(DICE);
    assert!(!folder.run(0, "lockstep run case.aup").out.contains('\x1b'));
    assert!(folder.run(0, "CLICOLOR_FORCE=1 lockstep run case.aup").out.contains('\x1b'));
    assert!(
        !folder.run(0, "NO_COLOR=1 CLICOLOR_FORCE=1 lockstep run case.aup").out.contains('\x1b')
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::with_case(DICE);
    for line in [
        "run case.aup",
        "run case.aup --json",
        "gen 1:1",
        "completions bash",
        "check case.aup",
        "selftest --list",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.shell(&format!("lockstep {line}")).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{line}");
    }
}

#[test]
fn completions_know_the_options() {
    Folder::new().run(0, "lockstep completions bash").says("--keep-going");
}
