//! The command and the fuzz target's body that the trait gives.

use std::path::{Path, PathBuf};
use std::process::Command;

/// A case for which `TINY_BUG` matters.
const ZERO: &str = "state s = 1; state t = 0; input go = message { x: number }
on go { for i in 0 .. 3 { t = t + i }; s = floor(go.x) }
#> send go {\"x\": -0}";

fn folder(name: &str) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("tiny-engine").join(name);
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("zero.aup"), ZERO).unwrap();
    folder
}

/// What the command prints, which must end with `status`.
#[track_caller]
fn tiny(folder: &Path, bug: &str, status: i32, line: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tiny-engine"));
    let ran =
        command.args(line.split(' ')).env("TINY_BUG", bug).current_dir(folder).output().unwrap();
    let text = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
    assert_eq!(ran.status.code(), Some(status), "{line}\n{text}");
    text
}

#[test]
fn it_agrees_on_every_case_within_its_features() {
    let folder = folder("sound");
    let text = tiny(&folder, "", 0, "check --seed 1 --cases 600 --shard 2/2 --junit results.xml");
    assert!(text.contains("300 cases") && !text.contains("supported"), "{text}");
    assert!(folder.join("results.xml").exists());
    assert!(
        tiny(&folder, "", 2, "check --aim keys --cases 5 --with all").contains("supported none")
    );
    assert!(tiny(&folder, "", 2, "check --lanes 2").contains("not this engine"));
}

#[test]
fn a_wrong_value_a_panic_a_crash_and_a_hang_are_minimised_findings() {
    for (bug, signature) in [
        ("floor", "engine: wrong sign of zero"),
        ("panic", "engine: panic in lib.rs: a zero with a sign"),
        ("abort", "engine: crash (SIGABRT): a zero with a sign"),
        ("hang", "engine: hang"),
    ] {
        let folder = folder(bug);
        let text = tiny(&folder, bug, 1, "check zero.aup --timeout 1s");
        assert!(text.contains(&format!("finding: {signature}\n")), "{text}");
        assert!(text.contains("floor(") && !text.contains("for "), "{text}");
        let command = text.lines().find_map(|line| line.split_once("tiny-engine repro")).unwrap();
        tiny(&folder, bug, 1, &format!("repro{}", command.1));
        tiny(&folder, "", 0, &format!("repro{}", command.1));
    }
}

#[test]
fn the_fuzz_target_passes_any_bytes_and_the_command_reads_them_as_it_does() {
    let folder = folder("artifacts");
    for seed in 0..100u32 {
        let byte = |place: u32| ((place * place + seed).wrapping_mul(2_654_435_761) >> 24) as u8;
        let bytes: Vec<_> = (0..seed * 20).map(byte).collect();
        lockstep_fuzz::fuzz(&tiny_engine::Tiny, &bytes);
        std::fs::write(folder.join(format!("crash-{seed}")), bytes).unwrap();
    }
    assert!(tiny(&folder, "", 0, "check .").contains("100 artifacts did not reproduce"));
}
