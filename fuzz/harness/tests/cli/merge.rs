//! The results of shards as one.

use serde_json::{Value as Json, json};

use crate::{DICE, Folder, planted_in_a_path};

/// Runs each of `count` shards into `K.json`, whatever their statuses.
fn shards(folder: &Folder, count: u32, options: &str) {
    let check = format!("lockstep check {options} --json --shard $k/{count} > $k.json");
    folder.run(0, &format!("for k in $(seq {count}); do {check}; done; true"));
}

fn edit(folder: &Folder, name: &str, edit: impl FnOnce(&mut Json)) {
    let mut summary = serde_json::from_str(&folder.read(name)).unwrap();
    edit(&mut summary);
    folder.write(name, summary.to_string());
}

#[test]
fn a_result_says_which_run_it_is_of() {
    let folder = Folder::new();
    let check = "lockstep check --seed 7 ab --cases 1 --shard 2/3 --json";
    let git = "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a";
    let commit = folder.run(0, &format!("{git} && git rev-parse HEAD")).out;
    let summary = folder.run(0, check).json();
    assert_eq!([&summary["seeds"], &summary["shard"]], [&json!(["7", "ab"]), &json!("2/3")]);
    assert_eq!(summary["commit"], commit.trim());
    assert!(humantime::parse_rfc3339(summary["time"]["started"].as_str().unwrap()).is_ok());
    assert!(summary["time"]["seconds"].is_f64());
}

#[test]
fn shards_merge_into_the_whole() {
    let (folder, options) = (Folder::with_case(DICE), "case.aup --seed 1 2 --cases 70");
    shards(&folder, 3, options);
    let whole = folder.run(0, &format!("lockstep check {options} --json")).timeless();
    assert_eq!(folder.run(0, "lockstep merge 3.json 1.json 2.json --json").timeless(), whole);
}

#[test]
fn a_bug_that_every_shard_finds_is_one_entry() {
    let folder = Folder::new();
    let plant = planted_in_a_path(0).name();
    shards(&folder, 2, &format!("--seed 1 --cases 2000 --keep-going --plant {plant}"));
    let count = |name| {
        let summary: Json = serde_json::from_str(&folder.read(name)).unwrap();
        summary["findings"][0]["count"].as_u64().unwrap()
    };
    let ran = folder.run(1, "lockstep merge ?.json --json --junit all.xml --markdown all.md");
    let [finding] = &ran.json()["findings"].as_array().unwrap().clone()[..] else {
        panic!("{ran:?}")
    };
    assert_eq!(finding["count"], count("1.json") + count("2.json"));
    for text in [ran.err, folder.read("all.xml"), folder.read("all.md")] {
        assert!(text.contains("1 finding") && text.contains("to reproduce it"), "{text}");
    }
}

#[test]
fn the_rule_on_marks_waits_for_every_shard() {
    let folder = Folder::new();
    // Two thin slices of the gate stand in for its halves.
    for shard in [1, 2] {
        folder.run(0, &format!("lockstep check --shard {shard}/100000 --json > {shard}.json"));
        edit(&folder, &format!("{shard}.json"), |it| it["shard"] = format!("{shard}/2").into());
    }
    let ran = folder.run(0, "lockstep merge 1.json --json");
    ran.complains("lacks 1 shard:\n  2/2").complains("since shards are missing");
    assert_eq!(ran.json()["marks_required"], false);
    folder.run(1, "lockstep merge 1.json 2.json").says("gate: marks not reached");
    edit(&folder, "2.json", |it| {
        it["marks"].as_object_mut().unwrap().values_mut().for_each(|hits| *hits = 1.into())
    });
    assert_eq!(folder.run(0, "lockstep merge 1.json 2.json --json").json()["marks_required"], true);
}

#[test]
fn what_is_not_one_finished_campaign_is_no_pass() {
    let folder = Folder::with_case(DICE);
    shards(&folder, 2, "--seed 1 --cases 4");
    folder.run(
        0,
        "lockstep check --seed 2 --cases 4 --shard 2/2 --json > other.json; : > empty.json",
    );
    for (files, cause) in [
        ("1.json 1.json", "once more"),
        ("1.json other.json", "differ in their seeds"),
        ("1.json empty.json", "not the output of `check --json`"),
        ("1.json absent.json", "cannot read"),
    ] {
        folder.run(2, &format!("lockstep merge {files} --junit all.xml")).complains(cause);
        assert!(folder.read("all.xml").contains("errors=\"1\""));
    }
    edit(&folder, "2.json", |it| (it["finished"], it["interrupted"]) = (false.into(), true.into()));
    folder.run(130, "lockstep merge 1.json 2.json").says("unfinished");
}
