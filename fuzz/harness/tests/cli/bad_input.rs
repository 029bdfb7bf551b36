//! Odd files run as clean ones do, and bad ones exit 2 with their cause.

use lockstep_syntax::{MAX_BYTES, MAX_DEPTH, MAX_NESTING};

use crate::{DICE, Folder};

#[test]
fn odd_files_run_as_clean_ones_do() {
    let clean = Folder::with_case(DICE).run(0, "lockstep run case.aup --json").out;
    let (program, directives) = DICE.split_at(DICE.find("#>").unwrap());
    for odd in [
        DICE.replace('\n', "\r\n"),
        format!("\u{feff}{DICE}"),
        format!("\u{feff}{directives}{program}"),
        DICE.replace(' ', "\t"),
        DICE.replace('\n', " \n\n \t\n  "),
        format!("# Ελληνικά, 日本語, עברית 🎲\n{program}# ünï #> send nothing\n{directives}"),
        DICE.trim_end().to_owned(),
    ] {
        let folder = Folder::new();
        folder.write("my cases/a b.aup", &odd);
        assert_eq!(folder.run(0, "lockstep run 'my cases/a b.aup' --json").out, clean, "{odd}");
        folder.run(
            0,
            "lockstep check 'my cases' && lockstep check 'my cases' --engine 'lockstep run --json'",
        );
    }
}

#[test]
fn a_bad_directive_is_shown_with_its_cause() {
    for (directive, cause) in [
        ("jump", "unknown directive `jump`"),
        ("", "unknown directive"),
        ("send", "the name of an input"),
        ("send toss", "no input called `toss`"),
        ("send roll", "`n` is missing"),
        (r#"send roll {"n": 1, "sides": 2, "x": 3}"#, "no field `x`"),
        (r#"send roll {"n": 1.5, "sides": 2}"#, "expected a u32"),
        (r#"send roll {"n": -1, "sides": 2}"#, "expected a u32"),
        (r#"send roll {"n": 4294967296, "sides": 2}"#, "expected a u32"),
        (r#"send roll {"n": 1e999, "sides": 2}"#, "out of range"),
        (r#"send roll {"n": 1, "sides": é}"#, "bad JSON"),
        (r#"send roll {"n": 1, "sides": 2, "\u006e": 1}"#, "is given twice"),
        (r#"send roll {"sides": true, "n": -1, "a": 0}"#, "field `sides`"),
        (r#"send roll {"n": 1, "sides": 2} 3"#, "bad JSON"),
        (r#"expect bins = [{"at": 0, "hits": 1, "at": 0}]"#, "is given twice"),
        ("send roll [1, 2]", "expected an object"),
        ("limit work -1", "in digits"),
        ("limit time 5", "limit work N"),
        ("expect nothing = 1", "no state or view called `nothing`"),
        ("expect draws = true", "expected a number"),
        (r#"expect bins = [{"at": 0}]"#, "lacks the field `hits`"),
        ("expect fault oops", "`oops` is not"),
        ("expect mark", "expected the name of a mark"),
        ("settings off=", "something is missing in `off=`"),
        ("settings overrule=sum-past-exact", "is not a guard that saves time"),
        ("settings list.chunk=0", "`list.chunk` is from 1 to 64"),
        ("expect batched 120%", "from 0% to 100%"),
        ("settings lanes=0", "from 1 to 1024"),
    ] {
        let folder = Folder::with_case(format!("{DICE}#> {directive}\n"));
        for command in ["run", "check"] {
            let ran = folder.run(2, &format!("lockstep {command} case.aup"));
            ran.complains(cause).complains("case.aup:23:").complains("^");
            assert_eq!(ran.out, "");
        }
    }
}

#[test]
fn bad_files_are_refused_by_every_command() {
    let folder = Folder::with_case("state x = 0\nview v = x + true\n");
    folder.write("latin.aup", b"# caf\xe9\n");
    folder.write("mac.aup", format!("# Dice\n{DICE}").replace('\n', "\r"));
    for command in ["run", "check", "repro", "minimize", "explain"] {
        folder
            .run(2, &format!("lockstep {command} case.aup"))
            .complains("case.aup:2:14")
            .complains("view v = x + true");
        folder.run(2, &format!("lockstep {command} latin.aup")).complains("not UTF-8");
        folder.run(2, &format!("lockstep {command} mac.aup")).complains("carriage return");
        folder
            .run(2, &format!("lockstep {command} missing.aup"))
            .complains("cannot read missing.aup");
    }
}

#[test]
fn the_first_error_is_reported_whether_in_a_directive_or_the_program() {
    for (text, cause) in [
        ("#> jump\nstate x =\n", "unknown directive"),
        ("#> send go {\"a\" 1}\nstate x =\n", "bad JSON"),
        ("view v = y\n#> jump\nstate x =\n", "unknown name `y`"),
    ] {
        Folder::with_case(text)
            .run(2, "lockstep run case.aup")
            .complains(cause)
            .complains("case.aup:1:");
    }
}

#[test]
fn a_place_far_along_a_line_keeps_its_column() {
    let case = format!("# é\nview v = {}nothing\n", " ".repeat(5000));
    let ran = Folder::with_case(case).run(2, "lockstep run case.aup");
    ran.complains("case.aup:2:5010").complains("^^^^^^^");
}

#[test]
fn bad_options_are_refused() {
    let folder = Folder::with_case(DICE);
    for (line, cause) in [
        ("check --shard 0/3", "K from 1"),
        ("check --shard 4/3", "K from 1"),
        ("check --seed xyz", "commit hash"),
        ("check --jobs 0", "from 1"),
        ("check --time soon", "--time"),
        ("check --plant nothing", "selftest --list"),
        ("check --lanes 1025", "from 1 to 1024"),
        ("check case.aup --cases 5", "give a `--seed`"),
        ("check --engine ''", "takes a command"),
        ("check --engine true --lanes 2", "cannot be used with"),
        ("repro case.aup --engine true --level baseline", "cannot be used with"),
        ("check --engine true --engine-server true", "cannot be used with"),
        ("check --engine-server true --select all", "cannot be used with"),
        ("check --off nothing", "list paths"),
        ("check --aim nothing", "list paths"),
        ("check --aim keys --without lists", "may not use it"),
        ("check --aim keys --mutate case.aup", "cannot be used with"),
        ("check --without nothing", "list features"),
        ("check --with keys --without lists", "no effect"),
        ("check --ignore faults", "work"),
        ("check --known nothing.aup", "cannot read"),
        ("gen --seed 1", "--out"),
        ("gen 1:1 --cases 5", "cannot be used with"),
        ("check --in-process --timeout 1s", "cannot be used with"),
        ("run case.aup --way reference --level baseline", "no effect"),
        ("run case.aup --off nothing", "list paths"),
        ("run case.aup --way rounds --lanes 2", "no effect"),
        ("run case.aup --bless --lanes 2", "cannot be used with"),
        ("selftest --list --cases 5", "cannot be used with"),
        ("repro 1:x", "not a case id"),
        ("repro 1:1@999", "generator version 999"),
        ("gen 1", "not a case id"),
        ("run case.aup --level mmx", "baseline"),
        ("run case.aup --show nothing", "no state or view"),
        ("run case.aup --send 'roll {'", "bad JSON"),
    ] {
        folder.run(2, &format!("lockstep {line}")).complains(cause);
    }
    folder.run(2, "mkdir empty && lockstep check empty").complains("holds no");
}

#[test]
fn programs_past_the_limits_are_refused() {
    let nested = |depth: usize| format!("view v = {}1{}\n", "(".repeat(depth), ")".repeat(depth));
    let chain = |length: usize| format!("view v = 1{}\n", " + 1".repeat(length));
    for text in [nested(MAX_NESTING + 1), nested(1_000_000), chain(MAX_DEPTH + 1), chain(1_000_000)]
    {
        let ran = Folder::with_case(text).run(2, "lockstep run case.aup");
        assert!(ran.complains("case.aup:1:").err.len() < 2000);
    }
    for text in [nested(MAX_NESTING - 1), chain(MAX_DEPTH - 2)] {
        Folder::with_case(text + "input go = message\n#> send go\n")
            .run(0, "lockstep run case.aup && lockstep check case.aup");
    }
    let folder = Folder::new();
    std::fs::File::create(folder.path("case.aup")).unwrap().set_len(MAX_BYTES as u64 + 1).unwrap();
    folder.run(2, "lockstep run case.aup").complains("over the limit");
}
