//! What an instance has learnt of one loop: how large its batches can be, and when to try again
//! after one that did not pay. It counts batches and rounds, never time.

use super::machine::{Cause, Cut};
use crate::plan::Planned;
use crate::settings::{Settings, Way};

/// After a wasted batch, the rounds run one by one for at most this many times its cost.
const MOST_REST: u64 = 48;

/// A step of the clock that ends every rest, and makes every loop try its largest batch again.
pub(crate) const LONG_AGO: u64 = 1 << 24;

const UNMET: [u16; 2] = [u16::MAX; 2];

/// How many batches keep to a dependence distance before a larger one is tried.
const HOLD: u8 = 32;

#[derive(Debug)]
pub(crate) struct Pace {
    /// The fewest rounds worth a batch; infinite if the loop is never batched.
    pub least_rounds: f64,
    /// The instance's clock, in rounds, at which batches are tried again.
    pub resume_at: u64,
    /// The most lanes that a batch of this loop may have.
    pub(super) most: usize,
    /// The most that the next one has.
    pub(super) size: usize,
    /// The groups of sites that have turned out to need the log, a bit each.
    logged: u64,
    /// How many more batches keep to that, and how many did the last time.
    logs_for: [u32; 2],
    /// Whether its lanes may run last to first, which needs every store to be on a line.
    pub(super) is_mirrored: bool,
    /// Whether its inner loops' reductions have turned out to need round order.
    pub(super) stages: bool,
    /// The dependence distance that its plan and its other plan last met, if it has two.
    distances: Option<[u16; 2]>,
    /// Batches wasted since one paid well.
    wasted: u32,
    last_distance: u16,
    /// Whether the last cut was a collision.
    collides: bool,
    hold: u8,
}

impl Pace {
    pub fn new(planned: &Planned, settings: Settings) -> Self {
        let (least_rounds, most) = match (&planned.outcome, settings.way) {
            (Ok(plan), Way::Batches) => {
                let most = settings.lanes.min(super::pool::lanes_for(
                    plan.other_order.as_ref().map_or(0, |other| other.buffers).max(plan.buffers),
                ));
                (plan.least_rounds.min(most.div_ceil(4)).max(most.min(2)) as f64, most)
            }
            _ => (f64::INFINITY, 0),
        };
        let (resume_at, plan) =
            (if most == 0 { u64::MAX } else { 0 }, planned.outcome.as_ref().ok());
        Self {
            least_rounds,
            resume_at,
            most,
            size: most,
            logged: 0,
            logs_for: [0; 2],
            is_mirrored: true,
            stages: plan.is_some_and(|plan| plan.stages),
            distances: plan.and_then(|plan| plan.other_order.as_ref()).map(|_| UNMET),
            wasted: 0,
            last_distance: 0,
            collides: false,
            hold: 0,
        }
    }

    #[inline]
    pub(super) fn least(&self) -> usize {
        crate::number::low_int(self.least_rounds) as usize
    }

    /// How many more rounds run one by one before a batch is tried.
    #[inline(always)]
    pub fn rest(&self, clock: u64) -> f64 {
        self.resume_at.wrapping_sub(clock) as i64 as f64
    }

    /// Forgets the sizes that it has learnt, if that was long ago.
    #[inline]
    pub(super) fn wake(&mut self, clock: u64) {
        if clock - self.resume_at >= LONG_AGO / 2 {
            (self.size, self.hold, self.last_distance) = (self.most, 0, 0);
            self.distances = self.distances.map(|_| UNMET);
        }
    }

    #[inline]
    pub(super) fn has_other_order(&self) -> bool {
        self.distances.is_some_and(|[own, other]| other > own)
    }

    /// Has a group of sites logged, each time for longer.
    pub(super) fn log(&mut self, group: u8) {
        if self.logged == 0 {
            self.logs_for = [self.logs_for[1].saturating_mul(4).clamp(4, 4096); 2];
        }
        self.logged |= 1 << group;
    }

    /// The groups that the next batch logs.
    #[inline]
    pub(super) fn logged(&mut self) -> u64 {
        if self.logged != 0 {
            self.logs_for[0] -= 1;
            if self.logs_for[0] == 0 {
                self.logged = 0;
            }
        }
        self.logged
    }

    pub(super) fn is_failing(&self) -> bool {
        self.wasted > 2
    }

    /// A batch of `tried` lanes was cut, and the next should not be much larger than what it kept.
    /// Returns whether the other plan has now become the better one.
    pub(super) fn was_cut(&mut self, tried: usize, Cut { lane, cause }: Cut) -> bool {
        let had_other_order = self.has_other_order();
        if let (Some(distances), Cause::Dependence | Cause::Collision) =
            (&mut self.distances, cause)
        {
            distances[usize::from(had_other_order)] = lane;
            if self.has_other_order() != had_other_order {
                return true;
            }
        }
        let kept = usize::from(lane);
        // A loop's first round is often special, and says nothing of the others.
        if kept == 0 && self.wasted == 0 {
            return false;
        }

        self.collides = cause == Cause::Collision;
        if self.collides {
            // Most batches should end before their rows meet, as one that does not is run twice.
            self.size = (tried * 2 / 3).min(4 * kept + 16);
        } else if cause == Cause::Dependence
            && std::mem::replace(&mut self.last_distance, lane) == lane
        {
            (self.size, self.hold) = (kept, HOLD);
        } else {
            self.size = (2 * kept).max(tried / 4);
        }
        self.size = self
            .size
            .clamp((2 * self.least()).min(self.most).min(kept.max(self.least())), self.most);
        false
    }

    #[inline]
    pub(super) fn was_kept(&mut self, rounds: usize, least: usize) {
        if self.wasted > 0 && rounds >= (2 * least).min(self.most) {
            self.wasted = 0;
        }
        if rounds == self.size && rounds < self.most {
            match self.hold.checked_sub(1) {
                Some(hold) => self.hold = hold,
                None => {
                    self.size = (rounds + if self.collides { rounds / 8 + 1 } else { rounds })
                        .min(self.most)
                }
            }
        }
    }

    /// A batch did so many rounds of its own, and of inner loops, in vain. Returns how many to run one by one before the next.
    pub(super) fn was_wasted(&mut self, rounds: usize, inner_work: u64) -> u64 {
        self.wasted += 1;
        let cost = self.least() as u64 + (rounds as u64 + inner_work) / 4;
        (1u64 << (2 * (self.wasted - 1)).min(40)).min(MOST_REST * cost).max(inner_work)
    }
}
