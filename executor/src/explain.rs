//! The plans of a program's loops as text, after each of the planner's passes.

use lockstep_syntax::{Program, Span};

use crate::loaded::Loaded;
use crate::probe::Probe;

/// A loop's graph as one pass has left it. The notation may change in any release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrintedPlan {
    /// The loop or fold.
    pub span: Span,
    /// The pass. `schedule` is a finished plan, and each `stage` after it one of its serial stages.
    pub pass: &'static str,
    /// A line for each operation.
    pub text: String,
}

struct Printing(Vec<PrintedPlan>);

impl Probe for Printing {
    const WATCHES: bool = true;

    fn sees_plans(&self) -> bool {
        true
    }

    fn planned(&mut self, span: Span, pass: &'static str, text: String) {
        let is_unchanged = self.0.last().is_some_and(|last| last.span == span && last.text == text);
        if !is_unchanged || pass == "schedule" {
            self.0.push(PrintedPlan { span, pass, text });
        }
    }
}

/// Plans a program's loops, and returns what each pass has left if it changed anything: loop by loop in
/// source order, and for each loop in the order in which the passes ran. A pass runs again when an attempt has failed.
pub fn printed_plans(program: &Program) -> Vec<PrintedPlan> {
    let mut printing = Printing(Vec::new());
    Loaded::with_probe(program, &mut printing);
    printing.0.sort_by_key(|plan| plan.span.start);
    printing.0
}
