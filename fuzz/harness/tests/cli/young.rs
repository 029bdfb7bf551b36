//! Engines that lack part of the language, count no rounds, or serve many cases from one process.

use rustix::process::{Pid, Signal, test_kill_process};
use serde_json::json;

use crate::{DICE, Folder, repository, wait_until};

const ENGINE: &str = "--engine 'sh engine.sh' --json";
const SERVER: &str = "--engine-server 'sh engine.sh' --json --jobs 1";

/// A server that runs `body` for each case.
fn server(body: &str) -> Folder {
    Folder::with_engine(&format!("echo >> starts; while read -r case; do {body}\ndone"))
}

#[test]
fn the_python_example_passes_and_its_broken_twin_is_minimised() {
    let folder = Folder::with_case(DICE);
    std::fs::copy(repository().join("fuzz/harness/examples/engine.py"), folder.path("e.py"))
        .unwrap();
    let check = "lockstep check --seed 1 --without lists --json";
    let summary =
        folder.run(0, &format!("{check} --cases 300 --engine-server 'python3 e.py'")).json();
    assert_eq!([&summary["cases"], &summary["unsupported"]], [300, 0]);
    folder.run(0, &format!("{check} --cases 3 --engine 'python3 e.py'"));
    for option in ["--engine", "--engine-server"] {
        folder
            .run(2, &format!("lockstep check case.aup {option} 'python3 e.py'"))
            .complains("supported none");
    }
    let ran = folder.run(1, &format!("{check} --engine-server 'python3 e.py --broken'"));
    let finding = &ran.json()["findings"][0];
    let case = folder.read(finding["file"].as_str().unwrap());
    assert!(case.contains("floor(") && lockstep_syntax::tokens(&case) <= 40, "{case}");
    folder.run(1, finding["command"].as_str().unwrap());
}

#[test]
fn an_engine_never_sees_what_was_ruled_out_even_while_minimising() {
    let folder = Folder::with_engine(
        r#"cat "$case" >> seen; honest > out; cat out >> results; sed 's/"work":[1-9]/&0/' out"#,
    );
    let without = "--without lists while views faults";
    folder.run(1, &format!("lockstep check case.aup --seed 1 --jobs 1 {without} {ENGINE}"));
    let (seen, results) = (folder.read("seen"), folder.read("results"));
    for word in ["record ", "while ", "view ", "abs(", "sqrt(", "fn "] {
        assert!(!seen.contains(word), "{word}");
    }
    assert!(seen.contains("for ") && !results.contains("\"fault\":\""));
}

#[test]
fn the_additions_go_to_an_outside_engine_only_when_asked() {
    let folder = Folder::with_engine("honest");
    folder.write("abs.aup", "input go = message; view v = abs(-1)\n#> send go\n");
    let check = format!("lockstep check abs.aup case.aup {ENGINE}");
    assert_eq!(folder.run(0, &check).json()["skipped"], json!({"abs": 1}));
    for with in ["abs", "all"] {
        assert_eq!(folder.run(0, &format!("{check} --with {with}")).json()["skipped"], json!({}));
    }
    folder.run(2, "lockstep repro abs.aup --engine 'sh engine.sh'").complains("uses `abs`");
    folder.run(2, &format!("lockstep check abs.aup {ENGINE}")).complains("`abs`");
}

#[test]
fn an_engine_may_count_no_rounds() {
    let folder = Folder::with_engine(r#"honest | tee -a results | sed 's/"work":[0-9]*,//'"#);
    let check = format!("lockstep check case.aup --seed 1 --cases 60 {ENGINE}");
    folder.run(0, &format!("{check} --ignore work"));
    assert!(!folder.read("results").contains("\"fault\":\"work\""));
    folder.run(1, &format!("{check} --minimize-time 1ms"));
}

#[test]
fn status_77_is_counted_and_is_no_pass_by_itself() {
    let folder = Folder::with_engine("grep -q roll \"$case\" && exit 77; honest");
    let summary =
        folder.run(0, &format!("lockstep check case.aup --seed 1 --cases 2 {ENGINE}")).json();
    assert_eq!([&summary["cases"], &summary["unsupported"]], [3, 1]);
    let summary = folder.run(2, &format!("lockstep check case.aup {ENGINE}")).json();
    assert_eq!((&summary["unsupported"], &summary["finished"]), (&json!(1), &json!(false)));
    folder.run(2, "lockstep repro case.aup --engine 'sh engine.sh'").complains("does not support");
}

#[test]
fn one_server_answers_many_cases() {
    let folder =
        server("if grep -q roll \"$case\"; then echo unsupported; else honest; echo done; fi");
    let summary =
        folder.run(0, &format!("lockstep check case.aup --seed 1 --cases 9 {SERVER}")).json();
    assert_eq!([&summary["cases"], &summary["unsupported"]], [10, 1]);
    assert_eq!(folder.read("starts").lines().count(), 1);
    server("honest; echo done; exit")
        .run(0, &format!("lockstep check --seed 1 --cases 3 {SERVER}"));
}

#[test]
fn a_server_is_started_again_after_it_has_failed() {
    for (failure, signature) in [
        ("echo oops >&2; exit 3", "crash (exit status 3): oops"),
        ("sleep 1000", "hang"),
        ("exit", "no `done`"),
        ("printf 'done\\ndone\\n'; continue", "too many lines"),
    ] {
        let folder =
            server(&format!("if grep -q roll \"$case\"; then {failure}; fi; honest; echo done"));
        let options = "--seed 1 --cases 3 --keep-going --timeout 2s --minimize-time 1ms";
        let summary = folder.run(1, &format!("lockstep check case.aup {options} {SERVER}")).json();
        let [finding] = &summary["findings"].as_array().unwrap()[..] else { panic!("{summary}") };
        assert_eq!(finding["signature"], format!("engine: {signature}"));
        assert_eq!([&summary["cases"], &finding["count"]], [4, 1]);
    }
}

#[test]
fn a_server_that_ignores_the_end_of_its_input_is_stopped() {
    let script =
        "echo $$ > new; while read -r case; do honest; echo done; mv new pid; done; sleep 1000";
    let folder = Folder::with_engine(script);
    let is_gone = || {
        test_kill_process(Pid::from_raw(folder.read("pid").trim().parse().unwrap()).unwrap())
            .is_err()
    };
    folder.run(0, &format!("lockstep check case.aup {SERVER}"));
    wait_until(is_gone);
    std::fs::remove_file(folder.path("pid")).unwrap();
    folder
        .start(&format!("lockstep check --seed 1 {SERVER}"), "pid")
        .signal(Signal::KILL)
        .ends(None);
    wait_until(is_gone);
}

#[test]
fn a_blessed_suite_holds_every_result_and_nothing_of_the_executor() {
    let folder = Folder::new();
    folder.run(0, "lockstep gen --seed 1 --cases 40 --bless --without while --out suite");
    assert_eq!(folder.run(0, "lockstep check suite --json").json()["cases"], 40);
    let suite = folder.run(0, "cat suite/*.aup").out;
    let count = |start: &str| suite.lines().filter(|line| line.starts_with(start)).count();
    assert!(count("#> send") >= 40 && count("#> settings") == 0 && !suite.contains(" while "));
    assert_eq!([count("#> expect fault "), count("#> expect work ")], [count("#> send"); 2]);
    assert!(count("#> expect") > 3 * count("#> send"));
    let one = folder.run(0, "lockstep gen 1:7 --bless --without while").out;
    assert_eq!(one, folder.read("suite/1-07.aup"));
    assert!(!folder.run(0, "lockstep gen 1:7 --bless --ignore work").out.contains("expect work"));
}
