//! `lockstep check` as a test, for tools that can only run `cargo test`.

use std::process::Command;

#[test]
fn the_gate_passes() {
    let out = tempfile::tempdir().unwrap();
    let mut check = Command::new(env!("CARGO_BIN_EXE_lockstep"));
    check
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
        .args(["check", "--out"])
        .arg(out.path());
    if let Some(cases) = std::env::var_os("LOCKSTEP_CASES") {
        check.arg("--cases").arg(cases);
    }
    assert!(check.status().unwrap().success());
}
