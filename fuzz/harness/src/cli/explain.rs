//! `lockstep explain`: each loop's plan, or why it has none, against the source.

use std::path::Path;

use annotate_snippets::Level;
use lockstep_executor::{Loaded, Verdict};

use super::say;
use crate::case::CaseFile;
use crate::error::Result;
use crate::report::counted;

pub fn explain(path: &Path) -> Result<()> {
    let CaseFile { source, case, .. } = CaseFile::open(path)?;
    let loops = Loaded::new(&case.program).explain();
    let source = source.lines();
    for report in &loops {
        let text = match &report.verdict {
            Verdict::Batched { shapes, passes, kinds } => {
                let plural = if *passes == 1 { "" } else { "es" };
                let title =
                    format!("{}; {passes} pass{plural} per batch; {kinds}", shapes.join(", "));
                source.point(Level::HELP.with_name("batched"), &title, report.span)
            }
            Verdict::Rounds { at, why } => {
                let mut text =
                    source.point(Level::WARNING.with_name("not batched"), why, report.span);
                if *at != report.span {
                    text += &format!("\n{}", source.point(Level::NOTE, "because of this", *at));
                }
                text
            }
        };
        say(format_args!("{text}\n\n"))?;
    }
    let batched =
        loops.iter().filter(|report| matches!(report.verdict, Verdict::Batched { .. })).count();
    say(format_args!("{batched} of {} batched\n", counted(loops.len() as u64, "loop")))
}
