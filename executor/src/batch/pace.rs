//! What an instance has learnt of one loop: how large its batches can be, and when to try again
//! after one that did not pay. It counts batches and rounds, never time.

use super::stop::{Cause, Cut};
use crate::buffers::lanes_for;
use crate::plan::{Plan, Planned, Second};
use crate::settings::{Settings, Way};
use crate::world::Gate;

/// After a wasted batch, the rounds run one by one for at most this many times its cost.
const MOST_REST: u64 = 48;

/// A step of the clock that ends every rest, and makes every loop try its largest batch again.
pub(crate) const LONG_AGO: u64 = 1 << 24;

/// Scattered rows that meet within so many rounds are better left to a serial stage.
const COLLIDING: u16 = 96;

/// How many batches keep to a dependence distance before a larger one is tried.
const HOLD: u8 = 32;

#[derive(Debug)]
pub(super) struct Pace {
    /// The fewest rounds worth a batch.
    pub least: usize,
    /// The most lanes that a batch of this loop may have.
    pub most: usize,
    /// The most that the next one has.
    pub size: usize,
    /// The groups of sites that have turned out to need the log, a bit each.
    logged: u64,
    /// How many more batches keep to that, and how many did the last time.
    logs_for: [u32; 2],
    /// Whether its lanes may run last to first, which needs every store to be on a line.
    pub is_mirrored: bool,
    /// Whether its inner loops' reductions have turned out to need round order.
    pub defers_steps: bool,
    /// The dependence distance that each of its plans last met, and what those are before any has.
    distances: [u16; 2],
    unmet: [u16; 2],
    /// Batches wasted since one paid well.
    wasted: u32,
    last_distance: u16,
    /// Whether the last cut was a collision.
    collides: bool,
    hold: u8,
}

impl Pace {
    pub fn new(planned: &Planned, settings: Settings) -> Self {
        let plan = planned.outcome.as_deref().ok().filter(|_| settings.way == Way::Batches);
        let second = plan.and_then(|plan| plan.second.as_ref());
        let buffers = plan
            .into_iter()
            .chain(second.map(|(_, other)| &**other))
            .map(|plan| plan.buffers)
            .max();
        let most = buffers.map_or(0, |buffers| settings.lanes.min(lanes_for(buffers)));
        let unmet = match second {
            None => [u16::MAX, 0],
            Some((Second::OtherOrder, _)) => [u16::MAX; 2],
            Some((Second::Serial, _)) => [u16::MAX, COLLIDING],
        };
        Self {
            least: plan.map_or(usize::MAX, |plan| {
                plan.least_rounds.min(most.div_ceil(4)).max(most.min(2))
            }),
            most,
            size: most,
            logged: 0,
            logs_for: [0; 2],
            is_mirrored: true,
            defers_steps: false,
            distances: unmet,
            unmet,
            wasted: 0,
            last_distance: 0,
            collides: false,
            hold: 0,
        }
    }

    pub fn gate(&self) -> Gate {
        if self.most == 0 {
            Gate::SHUT
        } else {
            Gate { least_rounds: self.least as u64, resume_at: 0 }
        }
    }

    /// The plan for the next batches, after a rest of so many rounds. One that was long ends all that
    /// it has learnt of sizes.
    #[inline]
    pub fn wake<'a>(&mut self, plan: &'a Plan, rested: u64) -> &'a Plan {
        if rested >= LONG_AGO / 2 {
            (self.size, self.hold, self.last_distance, self.distances) =
                (self.most, 0, 0, self.unmet);
        }
        plan.second.as_ref().filter(|_| self.has_second_plan()).map_or(plan, |(_, second)| second)
    }

    #[inline]
    fn has_second_plan(&self) -> bool {
        self.distances[1] > self.distances[0]
    }

    /// Has a group of sites logged, each time for longer.
    pub fn log(&mut self, group: u16) {
        if self.logged == 0 {
            self.logs_for = [self.logs_for[1].saturating_mul(4).clamp(4, 4096); 2];
        }
        self.logged |= 1 << group;
    }

    /// The groups that the next batch logs.
    #[inline]
    pub fn logged(&mut self) -> u64 {
        if self.logged != 0 {
            self.logs_for[0] -= 1;
            if self.logs_for[0] == 0 {
                self.logged = 0;
            }
        }
        self.logged
    }

    pub fn is_failing(&self) -> bool {
        self.wasted > 2
    }

    /// A batch of `tried` lanes was cut, and the next should not be much larger than what it kept.
    /// Returns whether the other plan has now become the better one.
    pub fn was_cut(&mut self, tried: usize, Cut { round: lane, cause }: Cut) -> bool {
        let had_second = self.has_second_plan();
        if cause != Cause::Round && self.unmet[1] > 0 {
            self.distances[usize::from(had_second)] = lane;
            if self.has_second_plan() != had_second {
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
        self.size =
            self.size.clamp((2 * self.least).min(self.most).min(kept.max(self.least)), self.most);
        false
    }

    #[inline]
    pub fn was_kept(&mut self, rounds: usize) {
        if self.wasted > 0 && rounds >= (2 * self.least).min(self.most) {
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
    pub fn was_wasted(&mut self, rounds: usize, inner_work: u64) -> u64 {
        self.wasted += 1;
        let cost = self.least as u64 + (rounds as u64 + inner_work) / 4;
        (1u64 << (2 * (self.wasted - 1)).min(40)).min(MOST_REST * cost).max(inner_work)
    }
}
