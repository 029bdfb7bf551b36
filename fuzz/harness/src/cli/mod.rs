//! The `lockstep` command. Results go to standard output, and progress to standard error.

mod args;
mod check;
mod explain;
mod one_case;
mod progress;
mod results;
mod run;
mod selftest;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::args::{Cli, Command};
use crate::engine::{Tested, serve};
use crate::error::{Error, Result};

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Agreed,
    Finding,
}

/// Runs the command line: 0 if all agreed, 1 on a finding, 2 on bad usage or input.
pub fn main() -> ExitCode {
    let done = |result: Result<()>| result.map(|()| Status::Agreed);
    let result = match Cli::parse().command {
        Command::Check(args) => check::check(&args),
        Command::Repro(args) => one_case::repro(&args),
        Command::Minimize(args) => one_case::minimize(&args),
        Command::Gen { id, recipe } => done(one_case::generate(&id, recipe.recipe())),
        Command::Run(args) => run::run(&args),
        Command::Explain { file } => done(explain::explain(&file)),
        Command::Selftest(args) => selftest::selftest(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lockstep", &mut script);
            done(say(String::from_utf8_lossy(&script)))
        }
        Command::Worker { bug, engine } if engine.is_empty() => done(serve(&Tested::Executor(bug))),
        Command::Worker { engine, .. } => done(serve(&Tested::Command(engine))),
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

/// How the user started this program, so that a printed command can be pasted.
fn program() -> String {
    std::env::args_os()
        .next()
        .map_or_else(|| "lockstep".to_owned(), |name| name.to_string_lossy().into_owned())
}
