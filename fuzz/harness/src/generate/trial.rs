//! Tries a case on the reference, to tell whether it is worth the executor's time.

use lockstep_reference::Reference;
use lockstep_syntax::FaultKind;

use crate::case::Case;

/// What a case's events come to.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Trial {
    /// The rounds of all the events.
    pub work: u64,
    /// The rounds of the longest.
    pub longest: u64,
    pub commits: usize,
    /// How many meet their work limit.
    pub exhausted: usize,
}

impl Trial {
    pub fn of(case: &Case) -> Self {
        let (mut reference, mut trial) = (Reference::new(&case.program), Self::default());
        for event in &case.events {
            reference.set_limits(event.limits);
            let outcome = reference.send(&event.message);
            trial.work += outcome.work;
            trial.longest = trial.longest.max(outcome.work);
            match outcome.fault.map(|fault| fault.kind) {
                None => trial.commits += 1,
                Some(kind) => trial.exhausted += usize::from(kind == FaultKind::Work),
            }
        }
        trial
    }
}

/// Lowers each work limit that is above `most`.
pub(super) fn limit_work(case: &mut Case, most: u64) {
    case.events.iter_mut().for_each(|event| event.limits.work = event.limits.work.min(most));
}
