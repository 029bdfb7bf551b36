//! Results survive whatever ends a run, and an unfinished run does not read as a pass.

use rustix::process::{Pid, Signal, test_kill_process};

use crate::{Folder, LOCKSTEP, wait_until};

const OUTPUTS: &str = "--json --junit results.xml --markdown page.md";

/// An engine that is right on `case.aup`, and holds up the next case until the file `go` exists.
const HOLDS_UP: &str = "
    grep -q roll \"$case\" || { echo $$ > new; mv new held; until [ -e go ]; do sleep 0.05; done; }
    honest";

fn held_up(program: &str) -> String {
    let cases = "case.aup --seed 1 --cases 1 --jobs 1 --timeout 1h";
    format!("{program} check {cases} --engine 'sh engine.sh' {OUTPUTS}")
}

#[track_caller]
fn assert_unfinished(folder: &Folder) {
    let (xml, page) = (folder.read("results.xml"), folder.read("page.md"));
    assert!(xml.contains("errors=\"1\"") && xml.contains("<error message=\"unfinished"), "{xml}");
    assert!(page.starts_with("## lockstep: unfinished\n") && !page.contains("ok:"), "{page}");
}

#[test]
fn an_interrupted_run_is_no_pass() {
    for signal in [Signal::INT, Signal::TERM, Signal::QUIT] {
        let folder = Folder::with_engine(HOLDS_UP);
        let ran = folder.start(&held_up("lockstep"), "held").signal(signal).ends(Some(130));
        let summary = ran.complains("unfinished: the run was interrupted").json();
        assert_eq!([&summary["interrupted"], &summary["finished"]], [true, false]);
        assert_unfinished(&folder);
    }
}

#[test]
fn bad_input_replaces_an_earlier_pass() {
    let folder = Folder::with_engine("honest");
    folder.run(0, &format!("lockstep check case.aup {OUTPUTS}"));
    let summary = folder.run(2, &format!("lockstep check missing.aup {OUTPUTS}")).json();
    assert!(summary["error"].as_str().unwrap().contains("cannot read missing.aup"));
    assert_unfinished(&folder);
}

#[test]
fn a_killed_harness_leaves_no_engine_and_no_pass() {
    let folder = Folder::with_engine(HOLDS_UP);
    folder.start(&held_up("lockstep"), "held").signal(Signal::KILL).ends(None);
    let engine = Pid::from_raw(folder.read("held").trim().parse().unwrap()).unwrap();
    wait_until(|| test_kill_process(engine).is_err());
    assert_unfinished(&folder);
}

#[test]
fn nohup_protects_a_campaign() {
    let folder = Folder::with_engine(HOLDS_UP);
    let check = folder.start(&held_up("nohup lockstep"), "held").signal(Signal::HUP);
    folder.write("go", "");
    assert_eq!(check.ends(Some(0)).json()["cases"], 2);
}

/// Minimising starts a new worker, after the engine has removed the harness's binary.
#[cfg(target_os = "linux")]
#[test]
fn a_campaign_outlives_its_binary() {
    let folder = Folder::with_engine("rm -f copy; exit 3");
    let line = format!("cp '{LOCKSTEP}' copy && ./copy check case.aup --engine 'sh engine.sh'");
    folder.run(1, &line).says("minimised from");
}

#[test]
fn an_output_that_cannot_be_written_hides_nothing() {
    let folder = Folder::with_engine("exit 3");
    let check = "lockstep check case.aup --junit case.aup/results.xml --markdown page.md";
    folder.run(1, &format!("{check} --engine 'sh engine.sh'")).complains("cannot write");
    assert!(folder.read("page.md").starts_with("## lockstep: 1 finding"));
    folder.run(2, check).complains("cannot write");
    assert!(folder.read("page.md").starts_with("## lockstep: no finding"));
}

#[test]
fn a_shard_says_that_marks_are_not_required_and_names_those_it_missed() {
    let folder = Folder::new();
    let ran = folder.run(0, &format!("lockstep check --shard 1/100000 {OUTPUTS}"));
    let summary = ran.json();
    assert_eq!(summary["marks_required"], false);
    let missed = summary["missed_marks"][0].as_str().unwrap();
    assert_eq!(summary["marks"][missed], 0);
    assert!(folder.read("results.xml").contains("<skipped"));
    for text in [ran.err, folder.read("results.xml"), folder.read("page.md")] {
        assert!(text.contains("not applied, since this is one shard"), "{text}");
        assert!(text.contains(missed), "{text}");
    }
}

#[test]
fn a_result_sent_to_standard_output_joins_the_log() {
    let folder = Folder::with_engine("honest");
    folder.run(0, "lockstep check case.aup --markdown /dev/stdout > log");
    let log = folder.read("log");
    assert!(log.contains("\nok: all agreed\n## lockstep: no finding\n"), "{log}");
}
