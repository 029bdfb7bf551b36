//! The sources of cases as the command line offers them: ids, `--source`, `--mutate` and settings.

use serde_json::Value as Json;

use crate::{DICE, Folder};

fn json(folder: &Folder, status: i32, line: &str) -> Json {
    serde_json::from_str(&folder.run(status, &format!("{line} --json")).out).unwrap()
}

#[test]
fn a_reported_id_is_refused_where_it_names_another_case() {
    let folder = Folder::new();
    let plant = "--plant first-write-wins";
    let found = json(&folder, 1, &format!("lockstep check --seed 4 --source idioms {plant}"));
    let id = found["findings"][0]["id"].as_str().unwrap();
    folder.run(1, &format!("lockstep repro {id} --source idioms {plant}"));
    for command in ["repro", "gen", "minimize"] {
        let refusal = folder.run(2, &format!("lockstep {command} {id} --source edges")).err;
        assert!(refusal.contains("named another case"), "{refusal}");
    }
}

#[test]
fn gen_says_how_a_case_was_made() {
    let folder = Folder::new();
    assert!(
        folder.run(0, "lockstep gen 1:1 --source histories").out.contains("# Made by: histories, ")
    );
    assert!(folder.run(0, "lockstep gen sweep:0").out.contains("# Made by: sweep, Negate"));
    assert!(folder.run(2, "lockstep gen sweep:99999999").err.contains("the sweep has only"));
}

#[test]
fn mutants_of_a_case_that_passes_find_a_bug_beside_it() {
    let folder = Folder::with_case(
        "record R { v = 0 }; state xs: list of R; input go = message
         on go {
           xs.append(R { v: 1 })
           for i in 1 .. 100000 { xs.append(R { v: xs[i - 1].v + 1 }) }
         }
         #> send go",
    );
    let plant = "--plant hands-on-changed-item";
    folder.run(0, &format!("lockstep check case.aup {plant}"));
    let found = json(&folder, 1, &format!("lockstep check --mutate case.aup {plant}"));
    let finding = &found["findings"][0];
    assert!(finding["id"].as_str().unwrap().starts_with("case.aup (mutant 1:"), "{finding}");
    folder.run(1, finding["command"].as_str().unwrap());
    assert_eq!(json(&folder, 0, "lockstep check --mutate case.aup --cases 50")["cases"], 50);
}

#[test]
fn a_case_with_nothing_to_mutate_is_named() {
    let folder = Folder::with_case("input go = message");
    assert!(folder.run(2, "lockstep check --mutate case.aup").err.contains("nothing to mutate"));
}

#[test]
fn a_finding_keeps_only_the_switches_that_it_needs() {
    let folder = Folder::new();
    let line = "lockstep check --seed 1 --source histories --plant hash-remove-leaves-hole";
    let found = json(&folder, 1, line);
    let finding = &found["findings"][0];
    let settings = finding["settings"].as_str().unwrap();
    assert!(settings.split([' ', ',']).count() <= 6, "{settings}");
    folder.run(1, finding["command"].as_str().unwrap());
}

#[test]
fn settings_switch_a_path_off_and_change_a_threshold() {
    let hits = |settings: &str, mark: &str| {
        let folder = Folder::with_case(format!(
            "state x = 1; state y = 0; input go = message
             on go {{ for i in 0 .. 99 {{ x = x * 5 % 1009; for j in 0 .. 4 {{ y = y + x }} }} }}
             #> settings {settings}\n#> send go\n#> expect mark {mark}"
        ));
        folder.shell("lockstep check case.aup").output().unwrap().status.success()
    };
    assert!(hits("", "recur.jump") && !hits("off=recur.jump", "recur.jump"));
    assert!(hits("", "plan.unroll") && !hits("plan.unrolled_rounds=2", "plan.unroll"));
}

#[test]
fn a_case_that_names_a_mark_which_is_gone_runs_and_says_so() {
    let folder = Folder::with_case(format!("{DICE}#> expect mark no.longer\n"));
    let ran = folder.run(1, "lockstep run case.aup");
    assert!(ran.out.contains("draws = 600") && ran.err.contains("no such mark"), "{ran:?}");
    assert!(folder.run(1, "lockstep check case.aup").out.contains("no such mark"));
}

#[test]
fn a_case_whose_settings_name_what_is_gone_runs_and_says_so() {
    let folder = Folder::with_case(format!(
        "{DICE}#> settings off=plan.gone,recur.jump overrule=gone-guard list.gone=2\n"
    ));
    let warning = "case.aup: passed over `off=plan.gone`, `overrule=gone-guard`, `list.gone=2`";
    for command in ["run", "explain", "repro", "minimize", "check --cases 2 --mutate"] {
        folder.run(0, &format!("lockstep {command} case.aup")).complains(warning);
    }
    for command in ["check", "check --seed 1 --cases 1 --known"] {
        let summary = json(&folder, 0, &format!("lockstep {command} case.aup"));
        assert!(summary["warnings"][0].as_str().unwrap().starts_with(warning), "{summary}");
    }
    // The names beside them still hold.
    assert_eq!(json(&folder, 0, "lockstep check case.aup")["marks"]["recur.jump"], 0);
    folder.run(2, "lockstep check case.aup --off plan.gone").complains("list paths");
}
