//! Finds where running each access for all lanes would differ from running round by round.
//!
//! Two accesses to one cell, one of them a write, are *out of order* if the later round's ran
//! first. The batch is cut before that later round. Rows on lines are compared by arithmetic, and
//! others by their least and greatest. Where that does not tell, and for keys, there is the `log`.

use super::machine::{Cause, Machine, Stop, Stopped};
use super::pool::Val;
use crate::number::low_int;
use crate::plan::{Access, Instr, MAX_SITES, Op};
use crate::probe::{Bug, Mark, Probe};

/// The rows `base + stride × lane` of one site, over all its runs in a batch.
#[derive(Clone, Copy, Debug, Default)]
struct Lines {
    lowest: i64,
    highest: i64,
    /// Every base is the lowest plus a multiple of this.
    pitch: i64,
    stride: i64,
    /// Whether all that is known is that the rows lie from the lowest to the highest.
    is_span: bool,
}

/// The lines of the running batch's sites.
pub(super) struct SiteLines {
    lines: [Lines; MAX_SITES],
    /// The sites that have run, a bit each.
    seen: u64,
    /// How often sites in inner loops have run.
    looped: u32,
}

impl SiteLines {
    pub fn new() -> Self {
        Self { lines: [Lines::default(); MAX_SITES], seen: 0, looped: 0 }
    }

    #[inline(always)]
    pub fn seen(&self) -> u64 {
        self.seen
    }

    #[inline]
    pub fn reset(&mut self) {
        (self.seen, self.looped) = (0, 0);
    }
}

/// The sites in a set.
struct Members(u64);

impl Iterator for Members {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let site = (self.0 != 0).then(|| self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        site
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// `a / b`, if that is whole.
#[inline]
fn exact_quotient(a: i64, b: i64) -> Option<i64> {
    match b {
        1 | -1 => Some(a * b),
        _ => (a % b == 0).then(|| a / b),
    }
}

impl Lines {
    fn extent(&self, lanes: i64) -> (i64, i64) {
        let reach = self.stride * (lanes - 1);
        (self.lowest + reach.min(0), self.highest + reach.max(0))
    }

    fn is_apart_from(&self, other: &Self, lanes: i64) -> bool {
        let (own, other) = (self.extent(lanes), other.extent(lanes));
        own.1 < other.0 || other.1 < own.0
    }

    /// For two sites that ran once, this one first: its first lane that meets a lane of `then` at
    /// least `gap` before it.
    #[inline(always)]
    fn first_lane_ahead_of(&self, then: &Self, gap: i64, lanes: i64) -> Option<i64> {
        let offset = then.lowest - self.lowest;
        let lane = match (self.stride, then.stride) {
            (own, other) if own == other && own != 0 => {
                exact_quotient(offset, own).filter(|&lane| lane >= gap)
            }
            _ if self.is_apart_from(then, lanes) => None,
            (0, 0) => Some(gap),
            (0, stride) => {
                exact_quotient(-offset, stride).filter(|&lane| lane >= 0).map(|lane| lane + gap)
            }
            (own, 0) => exact_quotient(offset, own).filter(|&lane| lane >= gap),
            (own, other) => {
                let met = |lane: i64| exact_quotient(own * lane - offset, other);
                (0..lanes).find(|&lane| {
                    met(lane).is_some_and(|other_lane| other_lane >= 0 && other_lane + gap <= lane)
                })
            }
        };
        lane.filter(|&lane| lane < lanes)
    }

    /// The least distance between two lanes that could meet, in whichever order they ran.
    #[inline(never)]
    fn least_distance(&self, other: &Self, lanes: i64) -> Option<i64> {
        if self.is_apart_from(other, lanes) {
            return None;
        }
        if self.stride != other.stride || self.stride == 0 {
            return Some(1);
        }
        let (stride, pitch) = (self.stride.abs(), gcd(self.pitch, other.pitch));
        let (least, most) = (self.lowest - other.highest, self.highest - other.lowest);
        let occurs = |offset: i64| {
            least <= offset && offset <= most && (pitch == 0 || (offset - least) % pitch == 0)
        };
        let farthest = (least.abs().max(most.abs()) / stride).min(lanes - 1);
        if pitch > 0 && least % pitch == 0 {
            let period = pitch / gcd(pitch, stride);
            return (1..=farthest / period)
                .map(|times| times * period)
                .find(|d| occurs(d * stride) || occurs(-d * stride));
        }
        (1..=farthest).find(|d| occurs(d * stride) || occurs(-d * stride))
    }
}

impl<P: Probe> Machine<'_, '_, P> {
    /// Checks an access that is about to run, if it is a site.
    #[inline(always)]
    pub fn note(&mut self, instr: &Instr, cells: &Val, mask: &Val) -> Result<(), Stopped> {
        match instr.site {
            None => Ok(()),
            Some(_) if mask.is_zero() => Ok(()),
            Some(site) if instr.is_on_one_line && cells.is_scalar() && self.logged == 0 => {
                let rivals = self.note_line(site.into(), cells) & instr.rivals;
                if self.trails_all(site.into(), rivals & instr.rivals_before)
                    && rivals & !instr.rivals_before == 0
                {
                    Ok(())
                } else {
                    self.check_site(site.into(), Some(instr))
                }
            }
            Some(site) => self.note_site(instr, site.into(), cells, mask),
        }
    }

    /// Whether a site is plainly clear of some that ran once, and come before it in a round: they
    /// have its stride of one, and reach no cell after it has.
    #[inline(always)]
    fn trails_all(&self, index: usize, others: u64) -> bool {
        let lines = &self.scratch.lines.lines;
        let own = &lines[index % MAX_SITES];
        Members(others).all(|other| {
            let other = &lines[other % MAX_SITES];
            let behind = (own.lowest - other.lowest) * own.stride;
            other.stride == own.stride
                && own.stride.abs() == 1
                && !(1..self.rounds as i64).contains(&behind)
        })
    }

    /// The base and stride of some rows, by round.
    #[inline(always)]
    fn line_of(&self, cells: &Val) -> (i64, i64) {
        let (base, stride) = (i64::from(low_int(cells.base())), i64::from(cells.stride()));
        if self.is_mirrored && !self.planted(Bug::MirrorTurnsDistance) {
            (base + stride * (self.rounds as i64 - 1), -stride)
        } else {
            (base, stride)
        }
    }

    /// Notes a site's first line. Returns the sites that have run.
    #[inline(always)]
    pub fn note_line(&mut self, index: usize, cells: &Val) -> u64 {
        let ((base, stride), log) = (self.line_of(cells), &mut self.scratch.lines);
        log.lines[index % MAX_SITES] =
            Lines { lowest: base, highest: base, pitch: 0, stride, is_span: false };
        log.seen |= 1 << (index % MAX_SITES);
        log.seen
    }

    #[inline(never)]
    fn note_site(
        &mut self,
        instr: &Instr,
        index: usize,
        cells: &Val,
        mask: &Val,
    ) -> Result<(), Stopped> {
        let site = &self.plan.sites[index];
        if self.logged >> site.group & 1 == 1 {
            return self.briefly(|this| this.log_access(site, cells, mask));
        }
        let ((base, stride), log) = (self.line_of(cells), &mut self.scratch.lines);
        let (lines, is_new) = (&mut log.lines[index], log.seen >> index & 1 == 0);
        // A spread's lanes are not the rounds, and a cell that all lanes write is best logged.
        let is_line = cells.is_uniform()
            || cells.is_scalar() && (self.is_mirrored || self.space.rounds.is_none());
        let rewrites_one_cell = site.is_looped && site.access == Access::Write && stride == 0;
        let is_alike = !lines.is_span
            && (lines.stride == stride || self.world.probe.planted(Bug::StrideNeverChanges));
        let goes_on = is_new || is_alike && site.is_looped;
        if !is_line || rewrites_one_cell || !goes_on {
            self.note_span(index, cells);
        } else if is_new {
            self.note_line(index, cells);
        } else {
            // Most loops move on by the pitch, which spares the division.
            if base - lines.highest != lines.pitch {
                lines.pitch = gcd(base - lines.lowest, lines.pitch);
            }
            (lines.lowest, lines.highest) = (lines.lowest.min(base), lines.highest.max(base));
        }
        if !site.is_looped {
            return self.check_site(index, Some(instr));
        }
        let log = &mut self.scratch.lines;
        log.looped += 1;
        // Look early and ever more rarely, so that a batch that is bound to fail wastes little.
        if log.looped.is_power_of_two() && log.looped.ilog2() % 3 == 1 {
            self.check_looped_sites()
        } else {
            Ok(())
        }
    }

    /// Notes only between which rows a site's are.
    fn note_span(&mut self, index: usize, cells: &Val) {
        self.mark(Mark::WatchSpans);
        let (range, log) = (self.measured(*cells).bounds(), &mut self.scratch.lines);
        let (mut lowest, mut highest) = (range.lo as i64, range.hi as i64);
        if log.seen >> index & 1 == 1 && !self.world.probe.planted(Bug::SpanForgetsEarlierRuns) {
            let before = log.lines[index].extent(self.rounds as i64);
            (lowest, highest) = (lowest.min(before.0), highest.max(before.1));
        }
        log.lines[index] = Lines { lowest, highest, pitch: 1, stride: 0, is_span: true };
        log.seen |= 1 << index;
    }

    pub fn check_looped_sites(&mut self) -> Result<(), Stopped> {
        if self.scratch.lines.looped > 0 {
            for (index, site) in self.plan.sites.iter().enumerate() {
                if site.is_looped && self.scratch.lines.seen >> index & 1 == 1 {
                    self.check_site(index, None)?;
                }
            }
        }
        Ok(())
    }

    /// Holds a site's lines against those of its group that have run. A site that runs once has its instruction.
    #[inline(never)]
    fn check_site(&mut self, index: usize, instr: Option<&Instr>) -> Result<(), Stopped> {
        let (sites, log) = (&self.plan.sites, &self.scratch.lines);
        let (site, lanes) = (&sites[index], self.rounds as i64);
        let mut limit = lanes;
        for other in Members(log.seen & site.rivals) {
            let first = &sites[other];
            if log.lines[other].is_span | log.lines[index].is_span {
                if log.lines[other].is_apart_from(&log.lines[index], lanes) {
                    continue;
                }
                return Err(self.stop(Stop::NeedsLog(site.group)));
            }
            let lane = if site.is_looped || first.is_looped {
                let ignored =
                    other == index && self.world.probe.planted(Bug::InnerStoreNeverMeetsItself);
                log.lines[other].least_distance(&log.lines[index], lanes).filter(|_| !ignored)
            } else {
                // If the plan has swapped the two, even one round's own accesses are out of order.
                let (earlier, own) = (&log.lines[other], &log.lines[index]);
                earlier.first_lane_ahead_of(own, (first.rank < site.rank).into(), lanes).filter(
                    |_| {
                        !instr.is_some_and(|instr| {
                            self.leaves_fixed_cell(earlier, first.access, own, instr)
                        })
                    },
                )
            };
            limit = limit.min(lane.unwrap_or(lanes));
        }
        limit += i64::from(self.planted(Bug::DistanceOneTooLong));
        if limit >= lanes
            || self.planted(Bug::DistanceOfFullBatch) && limit == crate::MAX_LANES as i64 - 1
        {
            return Ok(());
        }
        self.mark(if site.is_looped { Mark::DependInInnerLoop } else { Mark::DependOnLine });
        self.cut_at(limit as usize, Cause::Dependence)
    }

    /// Whether an access that would meet one to a fixed cell, in one lane, does no harm there: the
    /// lane is dead, or it stores what the other has read.
    #[inline(never)]
    fn leaves_fixed_cell(
        &self,
        fixed: &Lines,
        other: Access,
        moving: &Lines,
        instr: &Instr,
    ) -> bool {
        let place = (fixed.stride == 0 && moving.stride != 0)
            .then(|| exact_quotient(fixed.lowest - moving.lowest, moving.stride));
        let Some(Ok(place)) = place.flatten().map(i32::try_from) else { return false };
        let place = if self.is_mirrored { self.rounds as i32 - 1 - place } else { place };
        let lane = match self.space.packed {
            Some(packed) => packed.binary_search(&place).ok(),
            None => Some(place as usize),
        };
        let Some(lane) = lane else { return true };
        let is_kept = |column| {
            let cell = self.load_one(column, &Val::exact(fixed.lowest as f64)).base();
            let stored = self.lane(self.operand(instr, 1), lane);
            stored.to_bits() == cell.to_bits()
                || self.planted(Bug::LesserStoreIsIdle) && stored < cell
        };
        lane < self.space.lanes
            && (self.lane(self.pool.peek(instr.mask), lane) == 0.0
                || other == Access::Read
                    && matches!(instr.op, Op::Store(column) if is_kept(column)))
    }
}
