//! Campaigns on the executor, with and without a planted bug.

use lockstep_executor::{Bug, Level};
use lockstep_fuzz::case::CaseFile;
use lockstep_fuzz::generate;
use lockstep_fuzz::oracle::Oracle;

use crate::{DICE, Folder};

const BUG: Bug = Bug::LoadOutlivesStore;

fn planted(options: &str) -> String {
    format!("lockstep check --seed 1 --plant {} {options}", BUG.name())
}

#[test]
fn the_fixed_sources_are_built_in() {
    let summary = Folder::new().run(0, "lockstep check --cases 2 --json").json();
    assert_eq!(summary["cases"], 7 + 5 * 2);
}

#[test]
fn the_gate_runs_the_saved_cases() {
    let folder = Folder::new();
    folder.write("seeds/deep/down.aup", DICE.replace("fault divide", "fault work"));
    let summary = folder.run(1, "lockstep check --cases 0 --json").json();
    assert_eq!(summary["findings"][0]["id"], "seeds/deep/down.aup");
}

#[test]
fn half_of_the_random_rounds_are_in_lanes() {
    let summary = Folder::new().run(0, "lockstep check --seed 5 --cases 1500 --json").json();
    assert!(
        summary["batched"].as_u64().unwrap() * 2 >= summary["rounds"].as_u64().unwrap(),
        "{summary}"
    );
}

#[test]
fn jobs_change_no_result() {
    let run = |jobs: &str| Folder::new().run(1, &planted(&format!("--json {jobs}"))).timeless();
    let alone = run("--jobs 1");
    assert_eq!(run("--jobs 5"), alone);
    assert_eq!(run("--in-process"), alone);
}

#[test]
fn a_timed_campaign_ends() {
    let summary = Folder::new().run(0, "lockstep check --seed 9fceb02d --time 300ms --json").json();
    assert!(summary["cases"].as_u64().unwrap() > 0);
}

#[test]
fn a_finding_is_saved_and_reproduces() {
    let folder = Folder::new();
    let ran = folder.run(
        1,
        &planted("--json --out \"it's <here> & now\" --junit results.xml --markdown page.md"),
    );
    let finding = &ran.json()["findings"][0];
    let [id, signature, file, original, command] =
        ["id", "symptom", "file", "original", "command"].map(|key| finding[key].as_str().unwrap());
    ran.complains(command).complains("minimised from");
    folder.run(1, command).says(signature);
    folder.run(1, &format!("{command} --in-process --trace")).says(signature);
    folder.run(1, &format!("lockstep repro {id} --plant {}", BUG.name())).says(signature);
    folder
        .run(1, &format!("lockstep minimize \"{original}\" --plant {}", BUG.name()))
        .says(signature);
    folder.run(0, &format!("lockstep check \"{file}\" \"{original}\" && lockstep run \"{file}\""));
    assert!(folder.read(file).len() < folder.read(original).len());
    assert!(folder.read("results.xml").contains("&lt;here&gt; &amp; now"));
    let page = folder.read("page.md");
    assert!(
        page.lines()
            .all(|line| line.is_empty() || line.starts_with("##") || line.starts_with("    ")),
        "{page}"
    );
}

#[test]
fn a_finding_never_overwrites_another() {
    let folder = Folder::new();
    let saved = || {
        folder.run(1, &planted("--json")).json()["findings"][0]["file"].as_str().unwrap().to_owned()
    };
    let first = saved();
    assert_eq!(saved(), first);
    folder.write(&first, "# another finding\n");
    assert_ne!(saved(), first);
    assert_eq!(folder.read(&first), "# another finding\n");
}

#[test]
fn a_case_that_cannot_be_saved_is_still_printed() {
    Folder::with_case("")
        .run(1, &planted("--out case.aup/findings"))
        .says("#> send")
        .says("cannot save");
}

#[test]
fn artifacts_are_grouped_and_those_that_pass_are_listed() {
    let folder = Folder::new();
    let fails = |bytes: &Vec<u8>| {
        let file = CaseFile::of_case(String::new(), generate::from_bytes(bytes)).unwrap();
        Oracle::planted(BUG).judge(&file).finding.is_some()
    };
    let input = |serial: u64| {
        (0..2000)
            .map(|place| {
                (lockstep_fuzz::case::stable_hash(&format!("{serial} {place} .")) >> 24) as u8
            })
            .collect()
    };
    let bytes = (0..10_000).map(input).find(fails).unwrap();
    folder.write("night/differential/crash-1", &bytes);
    folder.write("night/moved/crash-2", &bytes);
    folder.write("night/crashes-kernels/address/crash-5", &bytes);
    folder.write("night/source/address/crash-6", &bytes);
    folder.write("night/kernels/crash-3", &bytes);
    folder.write("night/source/crash-4", "state ((");
    let summary = folder
        .run(1, &format!("lockstep check night --keep-going --json --plant {}", BUG.name()))
        .json();
    assert_eq!(summary["findings"].as_array().unwrap().len(), 1);
    assert_eq!(summary["findings"][0]["count"], 2);
    assert_eq!(
        summary["not_reproduced"],
        serde_json::json!([
            "night/crashes-kernels/address/crash-5",
            "night/kernels/crash-3",
            "night/source/address/crash-6",
            "night/source/crash-4"
        ])
    );
    folder.run(0, "lockstep repro night/differential/crash-1");
}

#[test]
fn a_level_that_the_cpu_lacks_never_shows_a_case_fixed() {
    for level in Level::ALL {
        let folder = Folder::with_case(format!("{DICE}#> settings level={}\n", level.name()));
        let ran = folder.run(if level.is_available() { 0 } else { 2 }, "lockstep repro case.aup");
        assert_eq!(ran.err.contains("lacks the vector level"), !level.is_available());
        folder.run(0, "lockstep check case.aup");
    }
}

#[test]
fn selftest_lists_and_finds_bugs() {
    let folder = Folder::new();
    assert!(folder.run(0, "lockstep selftest --list").out.lines().eq(Bug::ALL.map(Bug::name)));
    folder.run(0, &format!("lockstep selftest --plant {}", BUG.name())).says("1 of 1 found");
    folder.run(1, &format!("lockstep selftest --plant {} --cases 0", BUG.name())).says("not found");
}
