//! How much work and memory an event needs, found by running it on the reference.
//!
//! The generator sweeps limits around these needs, and the minimiser keeps a limit at its need.

use std::ops::Range;

use lockstep_reference::Reference;
use lockstep_syntax::{FaultKind, Limits, Program};

use crate::case::Event;
use crate::search;
use crate::ways::{Observation, Runner};

/// What a limit is on.
#[derive(Clone, Copy)]
pub(crate) enum Resource {
    Work,
    Memory,
}

impl Resource {
    pub fn limit(self, limits: &mut Limits) -> &mut u64 {
        match self {
            Self::Work => &mut limits.work,
            Self::Memory => &mut limits.memory,
        }
    }

    /// The least limit in `range` that `event` does not pass when sent to `before`, or the range's end.
    pub fn need(self, before: &Reference, event: &Event, range: Range<u64>) -> u64 {
        let (mut event, kind) =
            (event.clone(), [FaultKind::Work, FaultKind::Memory][self as usize]);
        search::first(range, |limit| {
            *self.limit(&mut event.limits) = limit;
            Runner::send(&mut before.clone(), &event).fault.is_none_or(|fault| fault.kind != kind)
        })
    }
}

/// Whether an event or a view meets its work limit.
pub(crate) fn runs_out_of_work(program: &Program, events: &[Event]) -> bool {
    let mut reference = Reference::new(program);
    events.iter().any(|event| {
        let Observation { ending, values } = Observation::of(&mut reference, program, event);
        let mut faults = values.into_iter().filter_map(Result::err).chain(ending.fault);
        faults.any(|fault| fault.kind == FaultKind::Work)
    })
}
