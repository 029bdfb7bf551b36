//! A small loop keeps its share of rounds in lanes under every respelling.
//!
//! Those that do not yet are listed in `seeds/slow-spellings.txt`, which must match what is found.
//! `LOCKSTEP_BLESS=1 cargo test --test spellings` writes the list again.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use lockstep_executor::{Instance, Level, Loaded, Settings};
use lockstep_fuzz::case::{Case, CaseFile};
use lockstep_fuzz::error::Source;
use lockstep_fuzz::generate::respell::{RESPELLINGS, Witness};
use lockstep_fuzz::ways::Runner;

const HEADING: &str = "\
# Small loops that lose rounds in lanes when respelt: the respelling, then the loop.
# Written by `LOCKSTEP_BLESS=1 cargo test --test spellings`. Each line is a gap in the planner.
";

/// The loss that still counts as the same share. A spelling may move a few rounds out of a batch.
const TOLERANCE: f64 = 0.1;

/// The share of the last event's rounds that run in lanes.
fn share(case: &Case) -> f64 {
    let loaded = Loaded::new(&case.program);
    // Every CPU has this level.
    let mut instance =
        Instance::new(&loaded, Settings { level: Level::Baseline, ..Settings::default() });
    let last =
        case.events.iter().fold(Default::default(), |_, event| Runner::send(&mut instance, event));
    last.batched as f64 / last.work.max(1) as f64
}

fn slow_spellings(path: &Path) -> Vec<String> {
    let name = path.file_stem().unwrap().to_string_lossy().into_owned();
    let source = Source { name: name.clone(), text: fs::read_to_string(path).unwrap() };
    let mut case = CaseFile::parse(source).unwrap().case;
    // The first event fills the lists with whole numbers, and the second runs the loop.
    case.events.truncate(2);
    let least = share(&case) - TOLERANCE;
    let slow = RESPELLINGS.iter().filter(|respelling| {
        respelling
            .everywhere(&case, Witness::Executor)
            .is_some_and(|respelt| share(&respelt) < least)
    });
    slow.map(|respelling| format!("{} {name}\n", respelling.name)).collect()
}

#[test]
fn small_loops_keep_their_share_in_lanes_when_respelt() {
    let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../seeds");
    let loops = fs::read_dir(seeds.join("loops")).unwrap().map(|entry| entry.unwrap().path());
    let loops = loops.filter(|path| path.extension().is_some_and(|it| it == "aup"));
    let found: BTreeSet<String> = loops.flat_map(|path| slow_spellings(&path)).collect();
    let list = seeds.join("slow-spellings.txt");
    if std::env::var_os("LOCKSTEP_BLESS").is_some() {
        fs::write(&list, found.iter().fold(HEADING.to_owned(), |text, line| text + line)).unwrap();
    }
    let text = fs::read_to_string(list).unwrap();
    let known = text
        .split_inclusive('\n')
        .filter(|line| !line.starts_with('#'))
        .map(str::to_owned)
        .collect();
    let [new, mended] = [found.difference(&known), known.difference(&found)]
        .map(|it| it.cloned().collect::<String>());
    assert!(new.is_empty(), "these spellings have left lanes:\n{new}");
    assert!(
        mended.is_empty(),
        "these are in lanes now; strike them out with LOCKSTEP_BLESS=1:\n{mended}"
    );
}
