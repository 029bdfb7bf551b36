//! Runs a plan's instructions over one batch.
//!
//! No fault arises here. Where a round would fault, leave the loop, or need what a later lane has
//! already changed, the batch is *cut* before that round. If it has had no effect yet it just goes
//! on with fewer lanes; otherwise it stops, and its driver takes its effects back.

use super::Scratch;

use super::forms::Live;
use super::pool::{Buffers, Form, Pool, Val};

use crate::frame::Frame;
use crate::kernels::{Cpu, Passes};
use crate::number::Range;
use crate::plan::{Instr, Op, Plan, Slot};
use crate::probe::{Bug, Decide, Guard, Mark, Path, Probe, Threshold};
use crate::settings::{MAX_LANES, Select};
use crate::world::World;

/// Why a batch must not hold a lane, nor those after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// Its round faults or leaves the loop, and must run by itself.
    Round,
    /// It needs what an earlier lane does, and can begin the next batch.
    Dependence,
    /// As `Dependence`, where scattered rows have happened to meet.
    Collision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cut {
    pub lane: u16,
    pub cause: Cause,
}

/// Why a batch has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Cut(Cut),
    /// Its rounds must run one by one.
    Failed,
    /// The accesses of this group must be compared row by row.
    NeedsLog(u8),
    /// It is mirrored, and a store is not on a line.
    NeedsUnmirrored,
    /// A reduction in an inner loop needs its steps in round order.
    NeedsOrder,
    /// An inner loop does better with the lanes.
    InnerIsBetter,
}

/// The batch has stopped; the machine knows why. With no size, this keeps results simple to pass.
#[derive(Debug)]
pub(super) struct Stopped;

/// What the lanes stand for at some point of a plan.
#[derive(Clone, Copy)]
pub(super) struct Space {
    pub lanes: usize,
    /// The last lane before any packing.
    pub last_place: f64,
    /// Each lane's place, if they are packed.
    pub packed: Option<&'static [i32]>,
    /// In a spread or a mirrored batch, the batch's round for each place.
    pub rounds: Option<&'static [i32]>,
}

const fn lane_table(first: i32, step: i32) -> [i32; MAX_LANES] {
    let (mut lanes, mut lane) = ([0; MAX_LANES], 0);
    while lane < MAX_LANES {
        lanes[lane] = first + step * lane as i32;
        lane += 1;
    }
    lanes
}

pub(super) fn lanes_upwards(lanes: usize) -> &'static [i32] {
    static TABLE: [i32; MAX_LANES] = lane_table(0, 1);
    &TABLE[..lanes]
}

pub(super) fn lanes_downwards(lanes: usize) -> &'static [i32] {
    static TABLE: [i32; MAX_LANES] = lane_table(MAX_LANES as i32 - 1, -1);
    &TABLE[MAX_LANES - lanes..]
}

impl Space {
    pub fn plain(lanes: usize) -> Self {
        Self { lanes, last_place: f64::from(lanes as i32 - 1), packed: None, rounds: None }
    }

    pub fn is_plain(&self) -> bool {
        self.packed.is_none() && self.rounds.is_none()
    }

    #[inline]
    pub fn place(&self, lane: usize) -> usize {
        self.packed.map_or(lane, |packed| packed[lane] as usize)
    }

    /// The batch's round that a lane works for.
    #[inline]
    pub fn round(&self, lane: usize) -> usize {
        let place = self.place(lane);
        self.rounds.map_or(place, |rounds| rounds[place] as usize)
    }
}

pub(super) struct Machine<'a, 'w, P> {
    pub plan: &'a Plan,
    pub world: &'a mut World<'w, P>,
    pub frame: Frame<'a>,
    pub scratch: &'a mut Scratch,
    pub pool: Pool<'a>,
    pub cpu: Cpu,
    pub passes: &'static Passes,
    pub space: Space,
    /// The batch's size.
    pub rounds: usize,
    /// The most lanes that a spread may have, and the fewest that the batch may be cut to.
    pub most: usize,
    pub least: usize,
    /// Whether it has had an effect, so that a cut must stop it.
    pub has_effects: bool,
    /// The buffers that the packed regions around the running instruction may hold back.
    pub packing: usize,
    /// Whether it may have saved cells under its savepoint.
    pub has_saved: bool,
    /// The latest cut that it went on after.
    pub cut: Option<Cut>,
    pub stop: Stop,
    /// The rounds of its inner loops.
    pub inner_work: u64,
    /// What the inner loops of its undone attempts have cost, in rounds of the scalar path.
    pub wasted: u64,
    /// The groups of sites that go in the log, a bit each.
    pub logged: u64,
    /// What its attempts have cost so far, if it logs or stages.
    pub spent: f64,
    /// Whether its first lane is its last round, so that a loop going down a list meets the cells
    /// in the order in which they lie.
    pub is_mirrored: bool,
    /// Whether reductions that meet their lanes out of order keep their steps for the end.
    pub stages: bool,
}

impl<P: Probe> Machine<'_, '_, P> {
    #[inline(always)]
    pub fn mark(&mut self, mark: Mark) {
        self.world.probe.mark(mark);
    }

    #[inline(always)]
    pub fn takes<const N: usize>(&mut self, path: Path, guards: [(Guard, bool); N]) -> bool {
        self.world.probe.takes(path, guards)
    }

    #[inline(always)]
    pub fn allows<const N: usize>(&mut self, path: Path, guards: [(Guard, bool); N]) -> bool {
        self.world.probe.allows(path, guards)
    }

    #[inline(always)]
    pub fn threshold(&self, threshold: Threshold) -> usize {
        self.world.probe.threshold(threshold)
    }

    #[inline(always)]
    pub fn planted(&self, bug: Bug) -> bool {
        self.world.probe.planted(bug)
    }

    #[inline(always)]
    pub fn nudge(&self, bug: Bug, by: f64) -> f64 {
        self.world.probe.nudge(bug, by)
    }

    #[inline(always)]
    pub fn get(&self, slot: Slot) -> Val {
        *self.pool.peek(slot)
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, val: Val) {
        self.pool.set(slot, val);
    }

    #[cold]
    pub fn stop(&mut self, why: Stop) -> Stopped {
        self.stop = why;
        Stopped
    }

    /// Cuts the batch before one of its own lanes.
    pub fn cut_at(&mut self, round: usize, cause: Cause) -> Result<(), Stopped> {
        let cut = Cut { lane: round as u16, cause };
        if round < self.least
            || !self.space.is_plain()
            || !self.takes(Path::CutInPlace, [(Guard::NoEffectsYet, !self.has_effects)])
        {
            return Err(self.stop(Stop::Cut(cut)));
        }
        (self.cut, self.rounds, self.space) = (Some(cut), round, Space::plain(round));
        self.pool.shorten_lines(self.space.last_place);
        Ok(())
    }

    /// Cuts the batch before the first lane of a mask.
    #[inline(always)]
    pub fn guard(&mut self, mask: &Val) -> Result<(), Stopped> {
        if mask.is_zero() { Ok(()) } else { self.guard_lanes(mask) }
    }

    fn guard_lanes(&mut self, mask: &Val) -> Result<(), Stopped> {
        let earliest = if self.is_mirrored { self.last_live(mask) } else { self.first_live(mask) };
        let Some(lane) = earliest else { return Ok(()) };
        self.cut_at(self.space.round(lane), Cause::Round)
    }

    #[inline(always)]
    pub fn operand(&self, instr: &Instr, index: usize) -> &'static Val {
        self.pool.peek(instr.first_args[index])
    }

    /// Runs any instruction but a block, whatever the forms of its operands.
    #[inline(never)]
    pub fn any_step(&mut self, instr: &Instr) -> Result<(), Stopped> {
        self.pool.taken = 0;
        let [a, b, c] = [0, 1, 2].map(|index| self.operand(instr, index));
        let mask = self.pool.peek(instr.mask);
        let result = match instr.op {
            Op::Arith(op) => self.arith_of(instr, op)?,
            Op::Compare(op) => self.compare(op, a, b),
            Op::Logic(op) => self.logic(op, a, b),

            Op::Function(function) => self.function(function, a, mask)?,
            Op::Select => self.select(a, b, c),
            Op::Exact => self.exact(a, mask)?,
            Op::Guard => return self.guard(a),
            Op::Trails(lanes) => {
                let are_lines =
                    a.form() == Form::Line && b.form() == Form::Line && a.stride() == b.stride();
                let is_behind =
                    are_lines && a.base() + f64::from(lanes) * f64::from(a.stride()) == b.base();
                return if is_behind { Ok(()) } else { self.cut_at(0, Cause::Dependence) };
            }
            Op::Earlier(lanes) => Val::uniform(if a.is_scalar() {
                a.base() - f64::from(lanes) * f64::from(a.stride())
            } else {
                0.0
            }),

            Op::Find(list, sees) => self.find(instr, list, sees)?,
            Op::Locate(list, sees) => {
                let rows = self.find(instr, list, sees)?;
                self.need(list, &rows, mask)?;
                rows
            }
            Op::Need(list) => return self.need(list, a, mask),
            Op::Present(list) => self.present(list, a),
            Op::Claim(list) => self.claim(list, a, b, mask),
            Op::RowAt(list) => self.row_at(list, a, mask),
            Op::Position(list) => self.position(list, a, mask),
            Op::KeysBelow(list) => self.keys_below(list, a),
            Op::Load(column) => return self.load_step(instr, column),
            Op::Store(column) => return self.store(instr, column),
            Op::Reduce { var, steps, sequence } => return self.reduce(instr, var, steps, sequence),
            Op::Tally(column, steps) => return self.tally(instr, column, steps).map(drop),
            Op::Exchange(column, steps) => self.tally(instr, column, steps)?,
            Op::Offer(column, test) => self.offer(instr, column, test)?,
            Op::Insert(list, sequence) => return self.insert(instr, list, sequence),

            Op::Scan(steps) => self.scan(instr, steps)?,
            Op::After if a.is_scalar() => {
                if a.is_uniform() {
                    *a
                } else {
                    a.moved(a.stride().into())
                }
            }
            Op::After => a.shifted(),
            Op::Chain(id) => return self.chain(instr, id),

            Op::Exit => {
                self.exit(a, instr.args[1..].iter().copied());
                return Ok(());
            }
            Op::Work(each) => {
                self.has_effects = true;
                let lanes = self.live_count(a) as u64;
                return self.spend(lanes * u64::from(each));
            }
            Op::Segment { result, steps } => return self.segment(instr, result, steps),
            op => unreachable!("{op:?} is no step"),
        };
        self.set(instr.to, result);
        Ok(())
    }

    /// Begins a region. Returns whether its body is dealt with: skipped, or run in packed lanes.
    #[inline(always)]
    pub fn region(
        &mut self,
        instr: &Instr,
        body: &[Instr],
        is_heavy: bool,
    ) -> Result<bool, Stopped> {
        let mask = self.pool.peek(instr.mask);
        if !mask.is_uniform() && mask.ones(self.space.lanes).is_none() {
            let counted = self.counted(mask);
            self.set(instr.mask, counted);
        }
        match self.live(self.pool.peek(instr.mask)) {
            Live::None => {
                self.mark(Mark::RegionSkipped);
                instr.outs.iter().for_each(|&slot| self.set(slot, Val::ZERO));
                Ok(true)
            }
            Live::All => Ok(false),
            Live::Some(lanes, count) => {
                let is_wanted = self.world.settings.select == Select::All
                    || is_heavy && count * 4 < lanes.len();
                if self.packing + instr.buffers_held() <= self.plan.packing_room
                    && self.takes(Path::RegionPacked, [(Guard::FewLanesInRegion, is_wanted)])
                {
                    self.packing += instr.buffers_held();
                    let ran = self.packed_region(instr, body, lanes);
                    self.packing -= instr.buffers_held();
                    return ran.map(|()| true);
                }
                self.mark(Mark::RegionMasked);
                Ok(false)
            }
        }
    }

    #[inline(never)]
    fn packed_region(
        &mut self,
        instr: &Instr,
        body: &[Instr],
        mask: &[i32],
    ) -> Result<(), Stopped> {
        if self.space.packed.is_some() {
            self.mark(Mark::RegionPackedAgain);
        }
        let lanes = self.live_lanes(mask);
        let outer = self.enter(instr);
        self.set(instr.mask, Val::ONE);
        self.pack(&lanes, instr.args.iter().copied());
        self.run(body)?;
        self.pool.taken = lanes.buffers();
        self.leave(outer);
        for &slot in &instr.outs {
            let val = self.get(slot);
            // A mask that is full among the packed lanes is the region's own mask among all.
            let is_full =
                val.is_uniform() && val.base() == 1.0 && usize::from(slot) < self.plan.lane_slots;
            let val = match is_full && !self.planted(Bug::FullMaskUnpacksFull) {
                true => self.get(instr.mask),
                false => self.briefly(|this| this.unpack(&val, lanes.lanes(lanes.len()))),
            };
            self.set(slot, val);
        }
        Ok(())
    }

    /// Sets aside the values that a region or loop takes in, so that it can give them other lanes.
    pub fn enter(&mut self, instr: &Instr) -> Outer {
        self.detach(instr, |_, _| true);
        let outer =
            Outer { space: self.space, held: self.pool.held, shadows: self.scratch.shadows.len() };
        for &slot in &instr.args {
            let val = self.get(slot);
            self.pool.held |= val.buffers();
            self.scratch.shadows.push((slot, val));
        }
        outer
    }

    pub fn leave(&mut self, outer: Outer) {
        self.scratch
            .shadows
            .drain(outer.shadows..)
            .for_each(|(slot, val)| self.pool.set(slot, val));
        (self.space, self.pool.held) = (outer.space, outer.held);
    }

    /// Goes on with only `lanes`, bringing the values in `slots` along. Holds and returns the
    /// buffer of the new lanes' places.
    pub fn pack(&mut self, lanes: &Val, slots: impl Iterator<Item = Slot>) -> Buffers {
        let chosen = lanes.lanes(lanes.len());
        for slot in slots {
            let val = self.briefly(|this| this.gather(&this.get(slot), chosen));
            self.set(slot, val);
        }
        let packed =
            match self.space.packed.filter(|_| !self.planted(Bug::PackForgetsEarlierPacking)) {
                Some(packed) => self.gather(&Val::view(packed, Range::INT), chosen),
                None => *lanes,
            };
        self.pool.held |= lanes.buffers() | packed.buffers();
        self.space =
            Space { lanes: chosen.len(), packed: Some(packed.lanes(chosen.len())), ..self.space };
        packed.buffers()
    }

    /// Copies the live values that point into columns which are about to change.
    #[inline(always)]
    pub fn detach(&mut self, instr: &Instr, is_affected: impl Fn(&Self, &Val) -> bool) {
        for &slot in &instr.views {
            let val = self.pool.peek(slot);
            if val.is_view() && is_affected(self, val) {
                self.mark(Mark::ViewCopied);
                let copy = self.briefly(|this| this.copy(val));
                self.set(slot, copy);
            }
        }
    }
}

/// What a region or loop restores as it ends.
pub(super) struct Outer {
    pub space: Space,
    held: Buffers,
    pub shadows: usize,
}
