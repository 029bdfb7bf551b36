//! Finds where running each access for all lanes would differ from running round by round.
//!
//! Two accesses to one cell, one of them a write, are *out of order* if the later round's ran
//! first. The batch is cut before that later round. Rows on lines are compared by arithmetic, and
//! others by their least and greatest. Where that does not tell, and for keys, there is the `log`.

use super::lanes::Lanes;
use super::log::Log;
use super::rows::load_one;
use super::stop::{Ran, Stop};
use super::value::Value;
use crate::names::ColumnId;
use crate::number::low_int;
use crate::plan::{MAX_SITES, Site};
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

/// A site's run over the lanes, which is about to happen.
#[derive(Clone, Copy)]
pub(super) struct Access<'a> {
    pub site: usize,
    /// Its rows, or its keys.
    pub cells: &'a Value,
    pub mask: &'a Value,
    /// For a plain store, its column and its values.
    pub stores: Option<(ColumnId, &'a Value)>,
}

/// What the running batch's sites have touched.
pub(super) struct Dependences {
    lines: [Lines; MAX_SITES],
    /// The sites that have run, a bit each.
    seen: u64,
    /// How often sites in inner loops have run.
    looped: u32,
    /// The batch's size.
    pub rounds: usize,
    /// The groups of sites that go in the log, a bit each.
    pub logged: u64,
    pub log: Log,
}

impl Dependences {
    pub fn new() -> Self {
        Self {
            lines: [Lines::default(); MAX_SITES],
            seen: 0,
            looped: 0,
            rounds: 0,
            logged: 0,
            log: Log::new(),
        }
    }

    #[inline(always)]
    pub fn open(&mut self, rounds: usize, logged: u64) {
        (self.seen, self.looped, self.rounds, self.logged) = (0, 0, rounds, logged);
        if logged != 0 {
            self.log.clear();
        }
    }

    /// Takes back that a site has run, as it is to run again with fewer lanes.
    pub fn forget(&mut self, site: u8) {
        self.seen &= !(1 << site);
    }

    /// Checks an access against those that have run.
    #[inline(always)]
    pub fn note<P: Probe>(&mut self, lanes: &mut Lanes<P>, sites: &[Site], access: Access) -> Ran {
        let (index, site) = (access.site % MAX_SITES, &sites[access.site]);
        match access.cells.as_line().filter(|_| site.is_one_line && self.logged == 0) {
            _ if access.mask.is_zero() => Ok(()),
            Some(line) => {
                let (own, rivals) = (self.line_of(lanes, line), self.seen & site.rivals);
                (self.lines[index], self.seen) = (own, self.seen | 1 << index);
                // It is plainly clear of those that come before it in a round, have its stride of one, and reach no cell after it has.
                let is_clear = |other: usize| {
                    let other = &self.lines[other % MAX_SITES];
                    other.stride == own.stride
                        && own.stride.abs() == 1
                        && !(1..self.rounds as i64)
                            .contains(&((own.lowest - other.lowest) * own.stride))
                };
                if rivals & !site.once_before == 0 && Members(rivals).all(is_clear) {
                    Ok(())
                } else {
                    self.check(lanes, sites, index, Some(access))
                }
            }
            None => self.note_any(lanes, sites, access),
        }
    }

    /// Rows on a line, by round.
    #[inline(always)]
    fn line_of<P: Probe>(&self, lanes: &Lanes<P>, (base, stride): (f64, i32)) -> Lines {
        let (mut base, mut stride) = (i64::from(low_int(base)), i64::from(stride));
        if lanes.space.is_mirrored && !lanes.planted(Bug::MirrorTurnsDistance) {
            (base, stride) = (base + stride * (self.rounds as i64 - 1), -stride);
        }
        Lines { lowest: base, highest: base, pitch: 0, stride, is_span: false }
    }

    #[inline(never)]
    fn note_any<P: Probe>(&mut self, lanes: &mut Lanes<P>, sites: &[Site], access: Access) -> Ran {
        let (index, site) = (access.site, &sites[access.site]);
        if self.logged >> site.group & 1 == 1 {
            return self.log.note(lanes, site, access.cells, access.mask);
        }
        // A flattened loop's lanes are not the rounds, and a cell that all lanes write is best logged.
        let are_rounds = lanes.space.is_mirrored || lanes.space.rounds.is_none();
        let line = access.cells.as_line().filter(|&(_, stride)| {
            if stride == 0 { !(site.is_looped && site.is_write) } else { are_rounds }
        });
        let (line, is_new) =
            (line.map(|line| self.line_of(lanes, line)), self.seen >> index & 1 == 0);
        let lines = &mut self.lines[index];
        match line {
            Some(line) if is_new => *lines = line,
            Some(Lines { lowest: base, stride, .. })
                if site.is_looped
                    && !lines.is_span
                    && (lines.stride == stride || lanes.planted(Bug::StrideNeverChanges)) =>
            {
                // Most loops move on by the pitch, which spares the division.
                if base - lines.highest != lines.pitch {
                    lines.pitch = gcd(base - lines.lowest, lines.pitch);
                }
                (lines.lowest, lines.highest) = (lines.lowest.min(base), lines.highest.max(base));
            }
            _ => {
                lanes.mark(Mark::WatchSpans);
                let range = if access.cells.is_uniform() {
                    access.cells.bounds()
                } else {
                    lanes.measure(access.cells)
                };
                let (lo, hi) = (range.lo as i64, range.hi as i64);
                let before = if is_new || lanes.planted(Bug::SpanForgetsEarlierRuns) {
                    (lo, hi)
                } else {
                    lines.extent(self.rounds as i64)
                };
                *lines = Lines {
                    lowest: lo.min(before.0),
                    highest: hi.max(before.1),
                    pitch: 1,
                    stride: 0,
                    is_span: true,
                };
            }
        }
        self.seen |= 1 << index;
        if !site.is_looped {
            return self.check(lanes, sites, index, Some(access));
        }
        self.looped += 1;
        // Look early and ever more rarely, so that a batch that is bound to fail wastes little.
        if self.looped.is_power_of_two() && self.looped.ilog2() % 3 == 1 {
            self.check_looped(lanes, sites)
        } else {
            Ok(())
        }
    }

    pub fn check_looped<P: Probe>(&self, lanes: &mut Lanes<P>, sites: &[Site]) -> Ran {
        let seen = Members(if self.looped > 0 { self.seen } else { 0 });
        seen.filter(|&index| sites[index].is_looped)
            .try_for_each(|index| self.check(lanes, sites, index, None))
    }

    /// Holds a site's lines against those of its group that have run. A site that runs once has its access.
    #[inline(never)]
    fn check<P: Probe>(
        &self,
        lanes: &mut Lanes<P>,
        sites: &[Site],
        index: usize,
        access: Option<Access>,
    ) -> Ran {
        let (site, own, rounds) = (&sites[index], &self.lines[index], self.rounds as i64);
        let mut limit = rounds;
        for other in Members(self.seen & site.rivals) {
            let (first, earlier) = (&sites[other], &self.lines[other]);
            let round = if earlier.is_span | own.is_span {
                earlier
                    .is_apart_from(own, rounds)
                    .then_some(None)
                    .ok_or(Stop::NeedsLog(site.group.into()))?
            } else if site.is_looped || first.is_looped {
                earlier
                    .least_distance(own, rounds)
                    .filter(|_| !(other == index && lanes.planted(Bug::InnerStoreNeverMeetsItself)))
            } else {
                // If the plan has swapped the two, even one round's own accesses are out of order.
                let is_harmless =
                    |access| self.leaves_fixed_cell(lanes, (earlier, first.is_write), own, access);
                earlier
                    .first_lane_ahead_of(own, (first.rank < site.rank).into(), rounds)
                    .filter(|_| !access.is_some_and(is_harmless))
            };
            limit = limit.min(round.unwrap_or(rounds));
        }
        limit += i64::from(lanes.planted(Bug::DistanceOneTooLong));
        if limit >= rounds
            || lanes.planted(Bug::DistanceOfFullBatch)
                && limit == crate::settings::MAX_LANES as i64 - 1
        {
            return Ok(());
        }
        lanes.mark(if site.is_looped { Mark::DependInInnerLoop } else { Mark::DependOnLine });
        Err(Stop::Dependence(limit as u16))
    }

    /// Whether an access that would meet one to a fixed cell, in one lane, does no harm there: the
    /// lane is dead, or it stores what the other has read.
    fn leaves_fixed_cell<P: Probe>(
        &self,
        lanes: &Lanes<P>,
        (fixed, is_written): (&Lines, bool),
        moving: &Lines,
        access: Access,
    ) -> bool {
        let place = (fixed.stride == 0 && moving.stride != 0)
            .then(|| exact_quotient(fixed.lowest - moving.lowest, moving.stride));
        let Some(Ok(place)) = place.flatten().map(i32::try_from) else { return false };
        let place = if lanes.space.is_mirrored { self.rounds as i32 - 1 - place } else { place };
        let Ok(lane) = lanes
            .space
            .places
            .as_ref()
            .map_or(Ok(place as usize), |places| places.binary_search(&place))
        else {
            return true;
        };
        let is_kept = |(column, values)| {
            let (cell, stored) = (
                load_one(lanes, column, fixed.lowest as f64).bounds().lo,
                lanes.lane(values, lane),
            );
            stored.to_bits() == cell.to_bits()
                || lanes.planted(Bug::LesserStoreIsIdle) && stored < cell
        };
        lane < lanes.count()
            && (lanes.lane(access.mask, lane) == 0.0
                || !is_written && access.stores.is_some_and(is_kept))
    }
}
