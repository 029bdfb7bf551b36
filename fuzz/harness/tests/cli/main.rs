//! The `lockstep` command, driven as a user would, each test in an empty folder of its own.

mod bad_input;
mod check;
mod engines;
mod manual;
mod merge;
mod results;
mod run;
mod sources;
mod triage;
mod verdicts;
mod young;

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use lockstep_executor::Bug;
use rustix::process::{Pid, Signal, kill_process};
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

/// One of two planted bugs that a few cases show, each in a path of its own.
fn planted_in_a_path(place: usize) -> Bug {
    [Bug::DivisorIsPowerOfTwo, Bug::LastLaneClaims][place]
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

    /// A folder with [`DICE`] and an `engine.sh` that is `script`, where `honest` runs the case properly.
    fn with_engine(script: &str) -> Self {
        let folder = Self::with_case(DICE);
        let head = "case=$1\nhonest() { lockstep run --json \"$case\"; }";
        folder.write("engine.sh", format!("{head}\n{script}\n"));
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

    /// Starts a command, and waits until the file `sign` exists.
    #[track_caller]
    fn start(&self, command: &str, sign: &str) -> Running {
        let mut shell = self.shell(&format!("exec {command}"));
        shell.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
        let running = Running(shell.spawn().unwrap());
        wait_until(|| self.path(sign).exists());
        running
    }

    /// Runs a line, which must exit with `status`.
    #[track_caller]
    fn run(&self, status: i32, line: &str) -> Ran {
        let ran = Ran::from(self.shell(line).output().unwrap());
        assert_eq!(ran.status, Some(status), "{line}\n{}\n{}", ran.out, ran.err);
        ran
    }
}

/// A command that leads a process group, as a job of an interactive shell does.
struct Running(Child);

impl Running {
    fn pid(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    fn signal(self, signal: Signal) -> Self {
        kill_process(self.pid(), signal).unwrap();
        self
    }

    #[track_caller]
    fn ends(self, status: Option<i32>) -> Ran {
        let ran = Ran::from(self.0.wait_with_output().unwrap());
        assert_eq!(ran.status, status, "{}\n{}", ran.out, ran.err);
        ran
    }
}

#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never came about");
        std::thread::sleep(Duration::from_millis(10));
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

    /// The JSON, without the one key that differs from run to run.
    fn timeless(&self) -> Json {
        let mut json = self.json();
        json["time"].take();
        json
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
