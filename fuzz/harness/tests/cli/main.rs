//! The `lockstep` command, driven as a user would, each test in an empty folder of its own.

mod bad_input;
mod check;
mod engines;
mod manual;
mod run;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value as Json;

const LOCKSTEP: &str = env!("CARGO_BIN_EXE_lockstep");

/// A small case with a list, a view, a fault and `expect`s that hold.
const DICE: &str = r#"record Bin { at = 0, hits = 0 }
state bins: list of Bin by at
state draws = 0
input roll = message { n: u32, sides: u32 }
view busiest = max(b.hits for b in bins)

on roll {
  let x = 1
  for i in 0 .. roll.n {
    x = x * 48271 % 2147483647
    let face = x % roll.sides
    if !bins.has(face) { bins.add(Bin { at: face }) }
    bins[face].hits = bins[face].hits + 1
  }
  draws = draws + roll.n
}

#> send roll {"n": 600, "sides": 2}
#> expect draws = 600
#> send roll {"n": 5, "sides": 0}
#> expect fault divide
#> expect draws = 600
"#;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

struct Folder(tempfile::TempDir);

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder with one file, `case.aup`.
    fn with_case(text: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write("case.aup", text);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A shell for one line, with `lockstep` on its path.
    fn shell(&self, line: &str) -> Command {
        let path = format!(
            "{}:{}",
            Path::new(LOCKSTEP).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut shell = Command::new("bash");
        shell.args(["-c", line]).current_dir(self.0.path()).env("PATH", path);
        shell.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        shell
    }

    /// Runs a line, which must exit with `status`.
    #[track_caller]
    fn run(&self, status: i32, line: &str) -> Ran {
        let ran = Ran::from(self.shell(line).output().unwrap());
        assert_eq!(ran.status, Some(status), "{line}\n{}\n{}", ran.out, ran.err);
        ran
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), out, err }
    }
}

impl Ran {
    fn json(&self) -> Json {
        serde_json::from_str(&self.out).unwrap()
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Self {
        assert!(self.out.contains(text), "no `{text}` in:\n{}", self.out);
        self
    }

    #[track_caller]
    fn complains(&self, text: &str) -> &Self {
        assert!(self.err.contains(text), "no `{text}` in:\n{}", self.err);
        self
    }
}
