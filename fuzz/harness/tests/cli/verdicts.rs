//! Red means a bug in the engine under test: not a stall, a suspension or a long case.

use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Signal, kill_process_group};

use crate::Folder;

const CHECK: &str = "lockstep check case.aup --engine 'sh engine.sh' --json";

const ENDLESS: &str =
    "input go = message\non go { while true { } }\n#> limit work 100000000000000\n#> send go\n";

#[test]
fn a_stall_that_does_not_come_back_is_a_warning() {
    let folder = Folder::with_engine("mkdir stalled 2>/dev/null && sleep 1000; honest");
    let ran = folder.run(0, &format!("{CHECK} --seed 1 --cases 3 --jobs 1 --timeout 3s"));
    let summary = ran.complains("warning: case.aup: the engine gave no answer").json();
    assert_eq!((&summary["cases"], summary["warnings"].as_array().unwrap().len()), (&4.into(), 1));
}

/// The engine stops its worker, which watches it, and itself for longer than the timeout.
#[test]
fn time_spent_suspended_does_not_count() {
    let folder =
        Folder::with_engine("kill -STOP $PPID; sleep 5; kill -CONT $PPID; sleep 0.2; honest");
    let summary = folder.run(0, &format!("{CHECK} --timeout 3s")).json();
    assert_eq!(summary["warnings"], serde_json::json!([]));
}

#[test]
fn ctrl_z_and_fg_change_nothing() {
    for engine in ["", "--engine 'lockstep run --json'"] {
        let folder = Folder::new();
        let line = format!("lockstep check --seed 1 --cases 60 --junit begun {engine}");
        let mut check = folder.start(&line, "begun");
        crate::wait_until(|| {
            for signal in [Signal::TSTP, Signal::CONT] {
                // Some systems refuse to signal a group that has just ended.
                let _ = kill_process_group(check.pid(), signal);
                sleep(Duration::from_millis(1));
            }
            check.0.try_wait().unwrap().is_some()
        });
        check.ends(Some(0)).says("ok: all agreed");
    }
}

/// The engine takes longer than the timeout, but not for a case that keeps the reference so busy.
#[test]
fn a_long_case_is_allowed_its_time() {
    let folder = Folder::with_engine("sleep 1.5; honest");
    folder.write("case.aup", ENDLESS.replace("100000000000000", "20000000"));
    let summary = folder.run(0, &format!("{CHECK} --timeout 1s")).json();
    assert_eq!(summary["warnings"], serde_json::json!([]));
}

#[test]
fn the_reference_running_out_of_time_is_no_finding() {
    for engine in ["", "--engine 'lockstep run --json'"] {
        let line = format!("lockstep check case.aup --timeout 50ms --json {engine}");
        let ran = Folder::with_case(ENDLESS).run(2, &line);
        let summary = ran.complains("case.aup: the reference ran out of time").json();
        assert_eq!(summary["findings"], serde_json::json!([]));
        assert!(summary["error"].as_str().unwrap().contains("the reference"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_is_status_2_with_its_cause() {
    let fields: String = (0..200).map(|field| format!("f{field} = 0.5, ")).collect();
    let folder = Folder::with_case(format!(
        "record R {{ {fields} }}; state xs: list of R; input go = message
         on go {{ while true {{ xs.append(R {{ }}) }} }}
         #> limit memory 2000000000
         #> send go"
    ));
    let limited = |line: &str| folder.run(2, &format!("ulimit -d 200000; lockstep {line}"));
    limited("run case.aup").complains("error: out of memory");
    limited("check case.aup --jobs 1").complains("case.aup: the reference ran out of memory");
}

#[test]
fn a_wrong_result_that_comes_and_goes_is_a_finding() {
    let wrong_when = |test: &str| {
        let script = format!(
            r#"echo >> runs; n=$(wc -l < runs)
               if [ $(({test})) = 1 ]; then honest | sed 's/"work":/&1/'; else honest; fi"#
        );
        let ran = Folder::with_engine(&script).run(1, CHECK);
        (ran.json()["findings"][0].clone(), ran)
    };
    let (once, ran) = wrong_when("n == 1");
    ran.complains("failed 0 of 12 reruns");
    assert_eq!(once["reruns"], serde_json::json!({"failed": 0, "of": 12}));
    let (often, ran) = wrong_when("n % 2");
    ran.complains("failed 6 of 12 reruns");
    assert!(lockstep_syntax::tokens(often["case"].as_str().unwrap()) < 30, "{often}");
}
