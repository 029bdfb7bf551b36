//! Outside engines, sound and broken in every way.

use rustix::process::Signal;

use crate::{DICE, Folder};

const CHECK: &str = "lockstep check case.aup --engine 'sh engine.sh' --json";

#[test]
fn an_engine_sees_only_sends_and_limits() {
    let folder = Folder::with_engine("cp \"$case\" seen.aup; honest");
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
    Folder::with_engine(r#"honest | sed 's/^{/{"extra": [1], /; s/:600/: 6.0e2/g; s/$/\r/'"#)
        .run(0, CHECK);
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
        ("honest; echo 'out of cheese' >&2; exit 3", "crash (exit status 3): out of cheese"),
        ("kill -SEGV $$", "crash (SIGSEGV)"),
    ] {
        let ran = Folder::with_engine(script).run(1, CHECK);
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
    let folder =
        Folder::with_engine("sleep 1000 & if grep -q 'has(' \"$case\"; then wait; fi; honest");
    let ran = folder.run(0, &format!("{CHECK} --timeout 2s 3>&1 | cat"));
    let finding = &ran.json()["findings"][0];
    assert_eq!(finding["signature"], "engine: hang");
    assert!(lockstep_syntax::tokens(finding["case"].as_str().unwrap()) < 45, "{finding}");
}

#[test]
fn keep_going_gives_one_entry_for_each_bug() {
    let folder = Folder::with_engine(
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
    let folder = Folder::with_engine(&format!("{stalls}; honest | sed 's/\"work\":/&1/'"));
    let check = folder.start(&format!("{CHECK} --timeout 1h"), "stalled");
    let ran = check.signal(Signal::INT).ends(Some(1));
    ran.complains("smallest case so far");
    let saved = folder.read(ran.json()["findings"][0]["file"].as_str().unwrap());
    assert!(lockstep_syntax::tokens(&saved) < lockstep_syntax::tokens(DICE), "{saved}");
}

#[test]
fn two_crashes_are_two_bugs_and_the_minimiser_keeps_to_one() {
    let folder = Folder::with_engine(
        r#"grep -q while "$case" && { echo "loops.c:$$: too deep in $case" >&2; exit 3; }
           grep -q '^state' "$case" || { echo 'output.c:99: no states' >&2; exit 3; }
           honest"#,
    );
    let looping = "state n = 0\ninput go = message\non go { while n < 3 { n = n + 1 } }\n";
    folder.write("a.aup", format!("{looping}#> send go\n"));
    folder.write("b.aup", "input go = message\n#> send go\n");
    let summary = folder
        .run(1, "lockstep check a.aup b.aup --keep-going --json --engine 'sh engine.sh'")
        .json();
    let [first, second] = &summary["findings"].as_array().unwrap()[..] else { panic!("{summary}") };
    assert_eq!(first["signature"], "engine: crash (exit status 3): loops.c:N: too deep in PATH");
    assert_eq!(second["signature"], "engine: crash (exit status 3): output.c:N: no states");
    assert!(first["case"].as_str().unwrap().contains("while"));
}

#[test]
fn an_entry_names_the_other_cases_that_it_stands_for() {
    let folder = Folder::with_engine("exit 3");
    folder.write("twin.aup", DICE);
    let check = "lockstep check case.aup twin.aup --keep-going --engine 'sh engine.sh'";
    let ran = folder.run(1, &format!("{check} --json --markdown page.md --junit results.xml"));
    assert_eq!(ran.json()["findings"][0]["others"], serde_json::json!(["twin.aup"]));
    for text in [ran.err, folder.read("page.md"), folder.read("results.xml")] {
        assert!(text.contains("also in:") && text.contains("  twin.aup"), "{text}");
    }
}

#[test]
fn colour_codes_are_stripped_whole() {
    for script in [
        r"printf '\033[1;31mred\033[0m alert\n' >&2; exit 3",
        r"printf '\033[1;31mred\033[0m alert\n'",
    ] {
        let ran =
            Folder::with_engine(script).run(1, "lockstep repro case.aup --engine 'sh engine.sh'");
        assert!(!ran.says("  red alert\n").out.contains("31m"), "{}", ran.out);
    }
}

#[test]
fn a_missing_item_reads_as_one() {
    let folder = Folder::with_engine(r#"honest | sed 's/{"a":7},//'"#);
    let filling = "on go { for i in 0 .. 20 { xs.append(R { a: i }) } }\n#> send go\n";
    folder.write(
        "case.aup",
        format!("record R {{ a = 0 }}; state xs: list of R; input go = message\n{filling}"),
    );
    let ran = folder.run(1, "lockstep repro case.aup --engine 'sh engine.sh'");
    ran.says(
        "xs, item 6 = {\"a\":6}\n- missing   xs, item 7 = {\"a\":7}\n            xs, item 8 =",
    );
    assert_eq!(ran.out.matches("\n+ ").count(), 1, "only the count is changed:\n{}", ran.out);
}

#[test]
fn minimising_shows_progress_and_keeps_to_a_time_limit() {
    let folder = Folder::with_engine("echo >> runs; honest | sed 's/\"work\":/&1/'");
    let minimize = "lockstep minimize case.aup --engine 'sh engine.sh'";
    folder.run(1, &format!("{minimize} --minimize-time 1ns")).says("out of time").says("saved as");
    assert_eq!(folder.read("runs").lines().count(), 2, "the first run, and one rerun");
    let ran = folder.run(1, minimize);
    assert!(!ran.complains("minimising: ").out.contains("out of time"));
}
