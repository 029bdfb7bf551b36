//! Writes a case in each other spelling that the harness knows, for `ci/bench-spellings`.
//!
//! `respell CASE DIR` writes `DIR/NAME.aup` for each respelling that applies to the case.

use std::error::Error;
use std::fs;
use std::path::Path;

use lockstep_fuzz::case::CaseFile;
use lockstep_fuzz::error::Source;
use lockstep_fuzz::generate::respell::{RESPELLINGS, Witness};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, name, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: respell CASE DIR".into());
    };
    let case =
        CaseFile::parse(Source { name: name.clone(), text: fs::read_to_string(name)? })?.case;
    for respelling in &RESPELLINGS {
        if let Some(respelt) = respelling.everywhere(&case, Witness::Executor) {
            fs::write(
                Path::new(folder).join(respelling.name).with_extension("aup"),
                respelt.to_string(),
            )?;
        }
    }
    Ok(())
}
