//! Blame, paths that are off, known bugs and aimed campaigns.

use lockstep_executor::{Bug, Path};
use serde_json::{Value as Json, json};

use crate::{DICE, Folder, planted_in_a_path};

/// An engine with two unrelated wrong answers, of one symptom.
const TWO_BUGS: &str = "sed 's/min(/max(/; s/floor(/(/' \"$case\" | lockstep run --json /dev/stdin";

fn setting(value: &str) -> String {
    format!("state n = 0\ninput go = message\non go {{ n = {value} }}\n#> send go\n")
}

fn findings(summary: &Json) -> &[Json] {
    summary["findings"].as_array().unwrap()
}

/// The first finding of a bug, saved under `known`.
fn first_finding(folder: &Folder, bug: Bug) -> Json {
    let check = format!("lockstep check --seed 1 --plant {} --json --out known", bug.name());
    findings(&folder.run(1, &check).json())[0].clone()
}

#[test]
fn a_report_blames_the_path_and_switching_it_off_avoids_the_bug() {
    let (folder, bug) = (Folder::new(), planted_in_a_path(0));
    let (finding, path) = (first_finding(&folder, bug), bug.path().unwrap().name());
    assert!(finding["needs"].as_array().unwrap().contains(&json!(path)), "{finding}");
    let [signature, command] = ["signature", "command"].map(|key| finding[key].as_str().unwrap());
    assert!(signature.split_once("; needs ").unwrap().1.contains(path));
    folder.run(1, command).says(signature).says(&format!("--off {path}"));
    folder.run(0, &format!("{command} --off {path}"));
    let check =
        format!("lockstep check --seed 1 --cases 500 --plant {} --off {path} --json", bug.name());
    assert_eq!(folder.run(0, &check).json()["marks"][path], 0);
}

#[test]
fn a_known_bug_leaves_the_gate_green_and_hides_no_other() {
    let (folder, [first, second]) = (Folder::new(), [0, 1].map(planted_in_a_path));
    let file = first_finding(&folder, first)["file"].as_str().unwrap().to_owned();
    let check = format!("lockstep check --seed 2 --known {file} --json --junit results.xml");
    let ran = folder.run(0, &format!("{check} --cases 2000 --plant {}", first.name()));
    let summary = ran.complains("ok: no new finding").json();
    assert!(summary["known"].as_u64().unwrap() > 0 && !folder.path("findings").exists());
    assert_eq!(summary["known"], summary["known_bugs"][0]["cases"].as_array().unwrap().len());
    assert!(folder.read("results.xml").contains("<skipped message=\"known: "));

    let both = format!("{check} --plant {} --plant {}", first.name(), second.name());
    let summary = folder.run(1, &both).json();
    let new = findings(&summary)[0]["file"].as_str().unwrap();
    folder.run(1, &format!("lockstep repro {new} --plant {}", second.name()));

    folder.run(0, &format!("{check} --cases 1")).complains(&format!("{file} now passes"));
}

#[test]
fn keep_going_gives_each_of_two_planted_bugs_its_entry() {
    let [first, second] = [0, 1].map(|place| planted_in_a_path(place).name());
    let check = format!(
        "lockstep check --seed 3 --cases 3000 --keep-going --json --plant {first} --plant {second}"
    );
    let summary = Folder::new().run(1, &check).json();
    assert_eq!(findings(&summary).len(), 2, "{summary}");
}

#[test]
fn an_outside_engines_known_bug_hides_no_other_of_its_symptom() {
    let folder = Folder::with_engine(TWO_BUGS);
    for (name, value) in [
        ("known.aup", "min(1, 2)"),
        ("same.aup", "3 * min(4, n) + 1"),
        ("new.aup", "floor(1.5)"),
        ("near.aup", "floor(1.5) + min(1, 1)"),
    ] {
        folder.write(name, setting(value));
    }
    let check = |status, rest: &str| {
        folder.run(status, &format!("lockstep check --engine 'sh engine.sh' --json {rest}")).json()
    };
    assert_eq!(check(0, "known.aup same.aup --known known.aup")["known"], 2);
    for new in ["new.aup", "near.aup"] {
        assert_eq!(findings(&check(1, &format!("same.aup {new} --known known.aup")))[0]["id"], new);
    }
    let summary = check(1, "known.aup new.aup same.aup near.aup --keep-going");
    let others: Vec<_> = findings(&summary).iter().map(|finding| &finding["others"]).collect();
    assert_eq!(others, [&json!(["same.aup"]), &json!(["near.aup"])]);
}

#[test]
fn a_failing_expect_can_be_known() {
    let folder = Folder::with_case(DICE.replace("fault divide", "fault work"));
    folder.write("other.aup", DICE.replace("fault divide", "fault limit"));
    folder.run(0, "lockstep check case.aup --known case.aup");
    folder.run(1, "lockstep check other.aup --known case.aup");
}

#[test]
fn aimed_cases_take_their_path_whatever_the_jobs_and_shards() {
    let folder = Folder::new();
    let usual = folder.run(0, "lockstep check --seed 1 --cases 200 --json").json();
    let hits = |summary: &Json, path: Path| summary["marks"][path.name()].as_u64().unwrap();
    let seen = Path::ALL.into_iter().filter(|&path| hits(&usual, path) >= 20);
    let rare = seen.min_by_key(|&path| hits(&usual, path)).unwrap();
    let check = format!("lockstep check --aim {} --cases 40 --json", rare.name());
    let aimed = folder.run(0, &format!("{check} --jobs 1")).timeless();
    assert!(hits(&aimed, rare) >= 40 && hits(&aimed, rare) * 5 > hits(&usual, rare) * 3, "{aimed}");
    let shards = format!("for k in 1 2; do {check} --jobs 3 --shard $k/2 > $k.json; done");
    assert_eq!(folder.run(0, &format!("{shards}; lockstep merge ?.json --json")).timeless(), aimed);
}

#[test]
fn cases_aimed_at_a_feature_all_use_it() {
    Folder::with_engine("grep -q remove \"$case\" && honest")
        .run(0, "lockstep check --aim remove --cases 20 --engine 'sh engine.sh'");
}

#[test]
fn an_aimed_finding_is_saved_and_reproduces() {
    let (folder, bug) = (Folder::new(), planted_in_a_path(0));
    let check = format!(
        "lockstep check --aim {} --plant {} --json",
        bug.path().unwrap().name(),
        bug.name()
    );
    folder.run(1, findings(&folder.run(1, &check).json())[0]["command"].as_str().unwrap());
}

#[test]
fn list_names_what_the_options_take() {
    let folder = Folder::new();
    let names = |what: &str| {
        let out = folder.run(0, &format!("lockstep list {what}")).out;
        out.lines().map(|line| line.split_once("  ").unwrap().0.to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(names("paths"), Path::ALL.map(Path::name));
    assert!(names("marks").starts_with(&names("paths")));
    for feature in names("features") {
        folder.run(0, &format!("lockstep gen 1:1 --without {feature}"));
    }
    folder
        .run(0, &format!("lockstep check --seed 1 --cases 30 --off {}", names("paths").join(" ")));
}

#[test]
fn run_gives_the_same_results_in_other_ways_with_paths_off() {
    let folder = Folder::with_case(
        "state s = 0; input go = message; on go { for i in 0 .. 5000 { s = s + i } }\n#> send go",
    );
    let off = format!("--off {}", Path::ALL.map(Path::name).join(" "));
    let run =
        |off: &str| folder.run(0, &format!("lockstep run case.aup --json --stats {off}")).json();
    let (usual, bare) = (run(""), run(&off));
    assert_eq!(usual["state"], bare["state"]);
    assert_ne!(usual["batched"], bare["batched"]);
    folder.run(2, &format!("lockstep run case.aup --way reference {off}")).complains("no effect");
}
