//! The harness's probe: it counts marks, switches planted bugs on, feeds the audit, and can hold
//! batches back.

use lockstep_executor::{BatchInfo, Bug, Guard, Mark, PassInfo, Path, Probe, Threshold};
use lockstep_syntax::Program;

use super::finding::{Pass, Tally, WrongBatch};
use crate::audit::{Audit, Mismatch};
use crate::case::Switches;

/// The most passes of one batch that a trace keeps.
const MOST_PASSES: usize = 400;

/// A set of planted bugs.
#[derive(Clone, Copy, Debug)]
pub struct Bugs([bool; Bug::ALL.len()]);

impl Default for Bugs {
    fn default() -> Self {
        Self([false; Bug::ALL.len()])
    }
}

impl FromIterator<Bug> for Bugs {
    fn from_iter<I: IntoIterator<Item = Bug>>(bugs: I) -> Self {
        let mut all = Self::default();
        bugs.into_iter().for_each(|bug| all.0[bug as usize] = true);
        all
    }
}

impl Bugs {
    /// Its bugs, in order.
    pub fn iter(self) -> impl Iterator<Item = Bug> {
        Bug::ALL.into_iter().filter(move |&bug| self.0[bug as usize])
    }
}

/// Lets only the first batches of a run happen.
#[derive(Clone, Copy)]
pub(super) struct Ration {
    /// How many.
    pub batches: u64,
    /// The most lanes of the last of them.
    pub last_lanes: usize,
}

/// What the executor reports to while it loads and runs a case.
pub(super) struct Watch<'a> {
    /// The marks, refusals and pairs of paths since the last restart.
    pub tally: Tally,
    pub bugs: Bugs,
    pub switches: Switches,
    pub audit: Audit<'a>,
    /// Whether the audit runs.
    pub audits: bool,
    /// The running event, from 0.
    pub event: usize,
    /// The first one.
    pub mismatch: Option<Mismatch>,
    pub ration: Option<Ration>,
    /// How many batches the executor has asked for.
    pub asked: u64,
    /// The last batch of the ration.
    pub last: Option<WrongBatch>,
}

impl<'a> Watch<'a> {
    pub fn new(program: &'a Program, bugs: Bugs) -> Self {
        Self {
            tally: Tally {
                marks: vec![0; Mark::ALL.len()],
                refusals: vec![0; Guard::ALL.len()],
                ..Tally::default()
            },
            bugs,
            switches: Switches::default(),
            audit: Audit::new(program),
            audits: true,
            event: 0,
            mismatch: None,
            ration: None,
            asked: 0,
            last: None,
        }
    }

    /// Forgets the last run, but for what the audit has derived from the program.
    pub fn restart(&mut self) {
        self.audit.restart();
        self.tally.marks.fill(0);
        self.tally.refusals.fill(0);
        self.tally.pairs.clear();
        (self.mismatch, self.asked, self.last) = (None, 0, None);
    }

    /// Takes one step of the audit, unless it has found something already.
    fn audited(&mut self, step: impl FnOnce(&mut Audit<'a>) -> Result<(), Mismatch>) {
        if self.audits && self.mismatch.is_none() {
            self.mismatch = step(&mut self.audit).err();
        }
    }

    /// Whether the running batch is the last of the ration.
    fn is_tracing(&self) -> bool {
        self.ration.is_some_and(|ration| ration.batches == self.asked)
    }
}

// The watch is borrowed, so that it outlives an executor that panics.
impl Probe for &mut Watch<'_> {
    const WATCHES: bool = true;

    fn mark(&mut self, mark: Mark) {
        self.tally.marks[mark as usize] += 1;
    }

    fn is_off(&self, path: Path) -> bool {
        self.switches.off().contains(path)
    }

    fn forces(&self, guard: Guard) -> bool {
        guard.bug().map_or(self.switches.overrules(guard), |bug| self.planted(bug))
    }

    fn refused(&mut self, guard: Guard) {
        self.tally.refusals[guard as usize] += 1;
    }

    fn met(&mut self, first: Path, second: Path) {
        self.tally.pairs.insert([first as u8, second as u8]);
    }

    fn planted(&self, bug: Bug) -> bool {
        self.bugs.0[bug as usize]
    }

    fn threshold(&self, threshold: Threshold) -> usize {
        self.switches.threshold(threshold)
    }

    fn allowed_lanes(&mut self) -> usize {
        self.asked += 1;
        match self.ration {
            Some(ration) if self.asked > ration.batches => 0,
            Some(ration) if self.asked == ration.batches => ration.last_lanes,
            _ => usize::MAX,
        }
    }

    fn batch_opened(&mut self, batch: &BatchInfo) {
        self.audited(|audit| audit.batch_opened(batch));
        if self.is_tracing() {
            let BatchInfo { at, first_round, lanes, .. } = *batch;
            let (at, event, is_undone) = (at.into(), self.event, self.last.is_some());
            self.last = Some(WrongBatch {
                at,
                event,
                is_undone,
                first_round,
                lanes,
                lane: 0,
                passes: Vec::new(),
            });
        }
    }

    fn batch_closed(&mut self, kept: Option<usize>) {
        self.audited(|audit| audit.batch_closed(kept));
        if self.is_tracing()
            && let Some(batch) = &mut self.last
        {
            batch.is_undone |= kept.is_none();
        }
    }

    fn sees_passes(&self) -> bool {
        self.is_tracing() || self.audits && self.mismatch.is_none() && self.audit.sees_passes()
    }

    fn pass(&mut self, pass: &PassInfo) {
        self.audited(|audit| audit.pass(pass));
        if let Some(batch) = self.last.as_mut().filter(|batch| batch.passes.len() < MOST_PASSES) {
            let mut lanes = vec![None; batch.lanes];
            // Packed lanes go back to their rounds. Of a round's several lanes, the first live one shows.
            for (place, &round) in
                pass.rounds.iter().enumerate().filter(|&(place, _)| pass.live[place])
            {
                // A pass with no result, such as a store, shows its last operand.
                let value = pass.values.get(place).or_else(|| pass.operands().last()?.get(place));
                if let Some(lane @ None) = lanes.get_mut(round) {
                    *lane = Some(value.map_or(0, |value| value.to_bits()));
                }
            }
            batch.passes.push(Pass {
                at: pass.at.into(),
                kernel: pass.kernel(),
                width: pass.width.to_owned(),
                lanes,
            });
        }
    }
}
