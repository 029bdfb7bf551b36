//! Outside engines, sound and broken in every way.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::{DICE, Folder, Ran, repository};

const CHECK: &str = "lockstep check case.aup --engine 'sh engine.sh' --json";

/// A folder whose `engine.sh` is `script`, where `honest` runs the case properly.
fn with_engine(script: &str) -> Folder {
    let folder = Folder::with_case(DICE);
    folder.write(
        "engine.sh",
        format!("case=$1\nhonest() {{ lockstep run --json \"$case\"; }}\n{script}\n"),
    );
    folder
}

#[test]
fn the_example_passes_and_its_broken_twin_is_minimised() {
    let example = repository().join("fuzz/harness/examples/engine.sh");
    let check = |option: &str| {
        format!(
            "lockstep check --seed 1 --cases 60 --json --engine \"'{}' {option}\"",
            example.display()
        )
    };
    let folder = Folder::new();
    assert_eq!(folder.run(0, &check("")).json()["cases"], 60);
    let finding = &folder.run(1, &check("--broken")).json()["findings"][0];
    let case = folder.read(finding["file"].as_str().unwrap());
    assert!(case.contains("<=") && lockstep_syntax::tokens(&case) <= 40, "{case}");
    folder.run(1, finding["command"].as_str().unwrap());
}

#[test]
fn an_engine_sees_only_sends_and_limits() {
    let folder = with_engine("cp \"$case\" seen.aup; honest");
    folder.write(
        "case.aup",
        format!("#> limit work 9999\n{DICE}#> settings lanes=3\n#> expect batched 1%\n"),
    );
    folder.run(0, CHECK);
    let seen = folder.read("seen.aup");
    let directives: Vec<_> =
        seen.lines().filter_map(|line| line.strip_prefix("#> ")?.split(' ').next()).collect();
    assert_eq!(directives, ["limit", "send", "send"]);
}

#[test]
fn unknown_keys_and_other_spellings_are_fine() {
    with_engine(r#"honest | sed 's/^{/{"extra": [1], /; s/:600/: 6.0e2/g; s/$/\r/'"#).run(0, CHECK);
}

#[test]
fn each_misbehaviour_has_its_signature() {
    for (script, signature) in [
        ("honest | sed 's/\"work\":/&1/'", "wrong work"),
        ("honest | sed 's/\"at\":0/\"at\":-0.0/'", "wrong sign of zero"),
        ("honest | sed 's/\"divide\"/null/'", "missed fault"),
        ("honest | sed 's/\"draws\"/\"other\"/'", "unreadable output"),
        ("printf 'non\\033[0m\\001sense\\377\\n'", "unreadable output"),
        ("true", "too few lines"),
        ("honest; honest", "too many lines"),
        ("yes", "flood of output"),
        ("honest; echo 'out of cheese' >&2; exit 3", "crash (failing exit status)"),
        ("kill -SEGV $$", "crash (SIGSEGV)"),
    ] {
        let ran = with_engine(script).run(1, CHECK);
        assert_eq!(
            ran.json()["findings"][0]["signature"],
            format!("engine: {signature}"),
            "{script}"
        );
        assert!(!ran.err.contains(['\x1b', '\x01']));
    }
}

#[test]
fn an_engine_that_cannot_start_is_bad_usage() {
    for engine in ["./no-such-engine", "./case.aup", "env no-such-engine"] {
        Folder::with_case(DICE)
            .run(2, &format!("lockstep check case.aup --engine '{engine}'"))
            .complains("cannot start");
    }
}

/// Each of the engine's processes holds a pipe open, so `cat` ends only when none is left.
#[test]
fn a_hang_is_minimised_and_leaves_no_process() {
    let folder = with_engine("sleep 1000 & if grep -q 'has(' \"$case\"; then wait; fi; honest");
    let ran = folder.run(0, &format!("{CHECK} --timeout 2s 3>&1 | cat"));
    let finding = &ran.json()["findings"][0];
    assert_eq!(finding["signature"], "engine: hang");
    assert!(lockstep_syntax::tokens(finding["case"].as_str().unwrap()) < 45, "{finding}");
}

#[test]
fn keep_going_gives_one_entry_for_each_bug() {
    let folder = with_engine(
        "if grep -q 'clamp(' \"$case\"; then kill -ABRT $$; fi; honest | sed 's/\"work\":/&1/'",
    );
    let ran = folder
        .run(1, "lockstep check --seed 1 --cases 60 --keep-going --engine 'sh engine.sh' --json");
    let findings = ran.json()["findings"].as_array().unwrap().clone();
    let mut signatures: Vec<_> =
        findings.iter().map(|finding| finding["signature"].as_str().unwrap()).collect();
    signatures.sort_unstable();
    assert_eq!(signatures, ["engine: crash (SIGABRT)", "engine: wrong work"]);
    assert_eq!(findings.iter().map(|finding| finding["count"].as_u64().unwrap()).sum::<u64>(), 60);
}

#[test]
fn ctrl_c_keeps_the_smallest_case_so_far() {
    let stalls = "echo >> runs; if [ $(wc -l < runs) -gt 12 ]; then touch stalled; sleep 1000; fi";
    let folder = with_engine(&format!("{stalls}; honest | sed 's/\"work\":/&1/'"));
    let mut shell = folder.shell(&format!("exec {CHECK} --timeout 1h"));
    let mut check = shell.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !folder.path("stalled").exists() && check.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    kill_process(Pid::from_child(&check), Signal::INT).unwrap();
    let ran = Ran::from(check.wait_with_output().unwrap());
    assert_eq!(ran.complains("smallest case so far").status, Some(1));
    let saved = folder.read(ran.json()["findings"][0]["file"].as_str().unwrap());
    assert!(lockstep_syntax::tokens(&saved) < lockstep_syntax::tokens(DICE), "{saved}");
}
