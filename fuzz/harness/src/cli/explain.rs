//! `lockstep explain`: each loop's plan, or why it has none, against the source.

use std::path::Path;

use annotate_snippets::Level;
use lockstep_executor::{Loaded, Verdict, printed_plans};

use super::{open, say};
use crate::case::CaseFile;
use crate::error::Result;
use crate::report::counted;

pub fn explain(path: &Path, shows_plans: bool, shows_passes: bool) -> Result<()> {
    let CaseFile { source, case, .. } = open(path)?;
    let loops = Loaded::new(&case.program).explain();
    let source = source.lines();
    let mut plans =
        if shows_plans || shows_passes { printed_plans(&case.program) } else { Vec::new() };
    plans.retain(|plan| shows_passes || ["schedule", "stage"].contains(&plan.pass));
    let mut plans = plans.iter().peekable();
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
        while let Some(plan) = plans.next_if(|plan| plan.span == report.span) {
            say(format_args!("{}:\n{}\n", plan.pass, plan.text))?;
        }
    }
    let batched =
        loops.iter().filter(|report| matches!(report.verdict, Verdict::Batched { .. })).count();
    say(format_args!("{batched} of {} batched\n", counted(loops.len() as u64, "loop")))
}
