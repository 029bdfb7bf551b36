//! The executor's one opening to the outside: named paths, marks, planted bugs and a view of each batch.
//!
//! All of it hangs on the type parameter of [`Instance`](crate::Instance). With [`Plain`] every
//! call is empty, and the compiler removes it.

mod facts;
mod pass;
mod paths;
mod table;
mod thresholds;

pub use facts::{Facts, Kind, Role, Writes};
pub use pass::{BatchInfo, Held, Operation, PassInfo, SerialStep, SerialValue};
pub(crate) use paths::Decide;
pub use paths::{Off, Paths};
pub use table::{Bug, Guard, Mark, Path};
pub use thresholds::Threshold;

/// Watches an executor, and may break it on purpose. Every method does nothing by default.
pub trait Probe {
    /// Whether it is told of batches at all.
    const WATCHES: bool;

    /// The executor has taken a path.
    #[inline(always)]
    fn mark(&mut self, _mark: Mark) {}

    /// Whether a path is switched off. The answer must be the same at every call.
    #[inline(always)]
    fn is_off(&self, _path: Path) -> bool {
        false
    }

    /// Whether a guard is taken to hold even where it does not. By default that is so if its bug is
    /// planted; forcing a guard that has no bug overrules a cost decision.
    #[inline(always)]
    fn forces(&self, guard: Guard) -> bool {
        guard.bug().is_some_and(|bug| self.planted(bug))
    }

    /// A guard has kept the executor from a path that its other guards allowed.
    #[inline(always)]
    fn refused(&mut self, _guard: Guard) {}

    /// Two of the planner's paths, the earlier in [`Path::ALL`] first, have met on one value or list of
    /// a finished plan. Only a probe that [watches](Self::WATCHES) is told.
    #[inline(always)]
    fn met(&mut self, _first: Path, _second: Path) {}

    /// Whether [`Probe::planned`] is to be called. Only a probe that watches is asked.
    #[inline(always)]
    fn sees_plans(&self) -> bool {
        false
    }

    /// A pass of the planner has left this graph of the loop at a place.
    #[inline(always)]
    fn planned(&mut self, _at: lockstep_syntax::Span, _pass: &'static str, _graph: String) {}

    /// Whether a bug is switched on.
    #[inline(always)]
    fn planted(&self, _bug: Bug) -> bool {
        false
    }

    /// `by` if a bug is switched on, else the zero that adds nothing to any number.
    #[inline(always)]
    fn nudge(&self, bug: Bug, by: f64) -> f64 {
        if self.planted(bug) { by } else { -0.0 }
    }

    /// A threshold's value: one that it [allows](Threshold::allowed), and the same at every call.
    #[inline(always)]
    fn threshold(&self, threshold: Threshold) -> usize {
        threshold.usual()
    }

    /// The most lanes that the next batch may have. Below 2, its rounds run one by one.
    #[inline(always)]
    fn allowed_lanes(&mut self) -> usize {
        usize::MAX
    }

    /// A batch begins, or begins again with fewer lanes.
    #[inline(always)]
    fn batch_opened(&mut self, _batch: &BatchInfo) {}

    /// A batch ends, with the number of rounds that it kept; `None` if it left no effect.
    #[inline(always)]
    fn batch_closed(&mut self, _kept: Option<usize>) {}

    /// Whether [`Probe::pass`] is to be called for the running batch.
    #[inline(always)]
    fn sees_passes(&self) -> bool {
        false
    }

    /// An instruction has run over the lanes.
    #[inline(always)]
    fn pass(&mut self, _pass: &PassInfo) {}
}

/// The probe that does nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plain;

impl Probe for Plain {
    const WATCHES: bool = false;
}
