//! The `lockstep` command. Results go to standard output, and progress to standard error.

mod args;
mod check;
mod explain;
mod gate;
mod generate;
mod ledger;
mod list;
mod merge;
mod one_case;
mod progress;
mod results;
mod run;
mod selftest;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::args::{Cli, Command};
use crate::case::CaseFile;
use crate::engine::{Engine, Tested, serve};
use crate::error::{Error, Result};
use crate::report::printable;

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Agreed,
    Finding,
}

/// Runs the command line: 0 if all agreed, 1 on a finding, 2 on bad usage or input.
pub fn main() -> ExitCode {
    command(Tested::planted([]))
}

/// The whole `lockstep` command, with your engine under test in place of the executor.
pub fn main_with(engine: &'static dyn Engine) -> ExitCode {
    command(Tested::Linked(engine))
}

/// `own` is under test unless the options name another engine.
fn command(own: Tested) -> ExitCode {
    let done = |result: Result<()>| result.map(|()| Status::Agreed);
    let result = match Cli::parse().command {
        Command::Check(args) => check::check(&args, own),
        Command::Repro(args) => one_case::repro(&args, own),
        Command::Minimize(args) => one_case::minimize(&args, own),
        Command::Merge(args) => merge::merge(&args),
        Command::Gen(args) => done(generate::generate(&args, own)),
        Command::List { what } => done(list::list(what)),
        Command::Run(args) => run::run(&args),
        Command::Explain { file, plan, passes } => done(explain::explain(&file, plan, passes)),
        Command::Selftest(args) => selftest::selftest(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lockstep", &mut script);
            done(say(String::from_utf8_lossy(&script)))
        }
        Command::Worker { recipe, engine } => {
            done(engine.launcher(&recipe, own).and_then(|it| serve(&it)))
        }
    };
    ExitCode::from(match result {
        Ok(Status::Agreed) | Err(Error::ClosedPipe) => 0,
        Ok(Status::Finding) => 1,
        Err(error) => {
            tell(format_args!("{error}\n"));
            if matches!(error, Error::Interrupted) { 130 } else { 2 }
        }
    })
}

fn output_error(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::BrokenPipe => Error::ClosedPipe,
        _ => Error::usage(format!("cannot write the output: {cause}")),
    }
}

/// Writes a result. A reader that has gone does not change how the command ends.
fn say(text: impl Display) -> Result<()> {
    match anstream::stdout().write_all(text.to_string().as_bytes()).map_err(output_error) {
        Err(Error::ClosedPipe) => Ok(()),
        other => other,
    }
}

/// Writes progress or a warning, if there is anyone to read it.
fn tell(text: impl Display) {
    let _ = anstream::stderr().write_all(text.to_string().as_bytes());
}

/// Writes a warning, which may quote a file.
fn warn(text: &str) {
    tell(printable(&format!("warning: {text}\n")));
}

/// Reads a case file, and says what was passed over in it.
fn open(path: &Path) -> Result<CaseFile> {
    let file = CaseFile::open(path)?;
    file.warning().as_deref().into_iter().for_each(warn);
    Ok(file)
}

/// How the user started this program, so that a printed command can be pasted.
fn program() -> String {
    std::env::args_os()
        .next()
        .map_or_else(|| "lockstep".to_owned(), |name| name.to_string_lossy().into_owned())
}
