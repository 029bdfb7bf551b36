//! Keeps candidates from running for ever. An edit may make a loop endless, so work limits that are
//! far above the work done are lowered while a case is minimised.

use lockstep_reference::Reference;
use lockstep_syntax::FaultKind;

use super::data;
use crate::case::Case;
use crate::ways::Observation;

/// A low work limit that stands in for a high one.
#[derive(Clone, Copy)]
pub(super) struct Ample {
    low: u64,
    high: u64,
}

impl Ample {
    pub fn of(case: &Case) -> Self {
        let work: u64 = data::work_done(case).into_iter().sum();
        let high = case.events.iter().map(|event| event.limits.work).max().unwrap_or(0);
        Self { low: work.saturating_mul(4).saturating_add(10_000), high }
    }

    pub fn lower(self, case: &mut Case) {
        case.events
            .iter_mut()
            .for_each(|event| event.limits.work = event.limits.work.min(self.low));
    }

    /// Gives the events whose limit was lowered the high one. The others may be meant to meet theirs.
    pub fn raise(self, case: &mut Case) {
        let lowered = case.events.iter_mut().filter(|event| event.limits.work == self.low);
        lowered.for_each(|event| event.limits.work = self.high);
    }

    /// Whether an event, or a view after it, meets the low limit, and so may not end under the high one.
    pub fn is_met_by(self, case: &Case) -> bool {
        let mut reference = Reference::new(&case.program);
        case.events.iter().any(|event| {
            let Observation { ending, values } =
                Observation::of(&mut reference, &case.program, event);
            let mut faults = values.into_iter().filter_map(Result::err).chain(ending.fault);
            event.limits.work == self.low && faults.any(|fault| fault.kind == FaultKind::Work)
        })
    }
}
