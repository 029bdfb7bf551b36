//! `lockstep check` as a test, for tools that can only run `cargo test`. It takes 100 cases from
//! each seed, unless `LOCKSTEP_CASES` gives another number.

use std::process::Command;

#[test]
fn the_gate_passes() {
    let out = tempfile::tempdir().unwrap();
    let mut check = Command::new(env!("CARGO_BIN_EXE_lockstep"));
    check
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
        .args(["check", "--out"])
        .arg(out.path());
    check.arg("--cases").arg(std::env::var_os("LOCKSTEP_CASES").unwrap_or("100".into()));
    assert!(check.status().unwrap().success());
}
