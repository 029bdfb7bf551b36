//! Runs a plan's instructions over one batch.
//!
//! No fault arises here. Where a round would fault, leave the loop, or need what a later lane has
//! already changed, the batch is *cut* before that round. If it has had no effect yet it just goes
//! on with fewer lanes; otherwise it stops, and its driver takes its effects back.

use super::Scratch;
use super::forms::{Live, line};
use super::pool::{Form, Val};
use crate::frame::Frame;
use crate::kernels::Cpu;
use crate::plan::{Arith, Input, Instr, Op, Plan, Sees, Slot};
use crate::probe::{Bug, Mark, Probe};
use crate::settings::Select;
use crate::world::World;

/// Why a batch must not hold a lane, nor those after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// Its round faults or leaves the loop, and must run by itself.
    Round,
    /// It needs what an earlier lane does, and can begin the next batch.
    Dependence,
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
    /// Its accesses are not on lines, and must be compared row by row.
    NeedsRows,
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
    /// How many lanes there were before packing.
    pub places: usize,
    /// The last of those.
    pub last_place: f64,
    /// Each lane's place, if they are packed.
    pub packed: Option<Val>,
    /// In a spread, the batch's lane for each place.
    pub rounds: Option<Val>,
}

impl Space {
    pub fn plain(lanes: usize) -> Self {
        Self {
            lanes,
            places: lanes,
            last_place: f64::from(lanes as i32 - 1),
            packed: None,
            rounds: None,
        }
    }

    pub fn is_plain(&self) -> bool {
        self.packed.is_none() && self.rounds.is_none()
    }

    #[inline]
    pub fn place(&self, lane: usize) -> usize {
        self.packed.map_or(lane, |packed| packed.lanes::<i32>(self.lanes)[lane] as usize)
    }

    /// The batch's lane that a lane works for.
    #[inline]
    pub fn round(&self, lane: usize) -> usize {
        let place = self.place(lane);
        self.rounds.map_or(place, |rounds| rounds.lanes::<i32>(self.places)[place] as usize)
    }
}

pub(super) struct Machine<'a, 'w, P> {
    pub plan: &'a Plan,
    pub world: &'a mut World<'w, P>,
    pub frame: Frame<'a>,
    pub scratch: &'a mut Scratch,
    pub cpu: Cpu,
    pub space: Space,
    /// The batch's size.
    pub rounds: usize,
    /// The most lanes that a spread may have, and the fewest that the batch may be cut to.
    pub most: usize,
    pub least: usize,
    /// Whether it has had an effect, so that a cut must stop it.
    pub has_effects: bool,
    /// The latest cut that it went on after.
    pub cut: Option<Cut>,
    pub stop: Stop,
    /// The rounds of its inner loops.
    pub inner_work: u64,
    pub watches_rows: bool,
    pub inner: super::inner::Progress,
}

impl<P: Probe> Machine<'_, '_, P> {
    #[inline(always)]
    pub fn mark(&mut self, mark: Mark) {
        self.world.probe.mark(mark);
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
        *self.scratch.pool.peek(slot)
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, val: Val) {
        self.scratch.pool.set(slot, val);
    }

    #[cold]
    pub fn stop(&mut self, why: Stop) -> Stopped {
        self.stop = why;
        Stopped
    }

    /// Fetches the values that are the same for the whole batch.
    #[inline(always)]
    pub fn fetch_inputs(&mut self) -> Result<(), Stopped> {
        for &(slot, input) in &self.plan.inputs {
            let val = match input {
                Input::Constant(bits) => Val::uniform(f64::from_bits(bits)),
                Input::Outer(reg) => Val::uniform(self.frame[reg]),
                Input::Count(list) => {
                    Val::uniform(f64::from(self.world.lists[list.index()].count() as i32))
                }
                Input::Counter(reg) => line(self.frame[reg], 1.0, self.space.last_place)
                    .ok_or_else(|| self.stop(Stop::Failed))?,
            };
            self.scratch.pool.set_scalar(slot, val);
        }
        Ok(())
    }

    /// Cuts the batch before one of its own lanes.
    pub fn cut_at(&mut self, round: usize, cause: Cause) -> Result<(), Stopped> {
        let cut = Cut { lane: round as u16, cause };
        if self.has_effects && !self.planted(Bug::CutAfterEffects)
            || round < self.least
            || !self.space.is_plain()
        {
            return Err(self.stop(Stop::Cut(cut)));
        }
        self.mark(Mark::CutInPlace);
        (self.cut, self.rounds, self.space) = (Some(cut), round, Space::plain(round));
        Ok(())
    }

    /// Cuts the batch before the first lane of a mask.
    #[inline(always)]
    pub fn guard(&mut self, mask: &Val) -> Result<(), Stopped> {
        if mask.is_uniform() && mask.base() == 0.0 { Ok(()) } else { self.guard_lanes(mask) }
    }

    fn guard_lanes(&mut self, mask: &Val) -> Result<(), Stopped> {
        let Some(lane) = self.first_live(mask) else { return Ok(()) };
        let round = if self.planted(Bug::CutAtPackedLane) { lane } else { self.space.round(lane) };
        self.cut_at(round, Cause::Round)
    }

    pub fn run(&mut self, code: &[Instr]) -> Result<(), Stopped> {
        let mut code = code.iter();
        while let Some(instr) = code.next() {
            self.scratch.pool.taken = 0;
            match instr.op {
                Op::Region { len, is_heavy } => {
                    let (body, rest) = code.as_slice().split_at(len.into());
                    if self.region(instr, body, is_heavy)? {
                        code = rest.iter();
                    }
                }
                Op::Loop(id) => {
                    let (body, rest) =
                        code.as_slice().split_at(self.plan.loops[usize::from(id)].len.into());
                    self.inner_loop(instr, id, body)?;
                    code = rest.iter();
                }
                _ if P::WATCHES && self.world.probe.sees_passes() => self.watched_step(instr)?,
                _ => self.step(instr)?,
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn operand(&self, instr: &Instr, index: usize) -> &'static Val {
        self.scratch.pool.peek(instr.first_args[index])
    }

    /// Runs an instruction. The scalar steps of addresses come first, and make no call.
    #[inline(always)]
    pub fn step(&mut self, instr: &Instr) -> Result<(), Stopped> {
        let (a, b) = (self.operand(instr, 0), self.operand(instr, 1));
        let scalar = match instr.op {
            Op::Arith(op) => match op {
                Arith::Add => self.scalar_step(instr.kind, Arith::Add, a, b),
                Arith::Subtract => self.scalar_step(instr.kind, Arith::Subtract, a, b),
                Arith::Multiply => self.scalar_step(instr.kind, Arith::Multiply, a, b),
                _ => None,
            },
            Op::Locate(list, Sees::Every) if instr.site.is_none() => self.live_dense_rows(list, a),
            Op::Load(column) if a.is_uniform() && instr.site.is_none() => {
                Some(self.load_one(column, a))
            }
            Op::Load(column) => return self.load_step(instr, column),
            Op::Store(column) => return self.store(instr, column),
            Op::Reduce { var, steps, sequence } => return self.reduce(instr, var, steps, sequence),
            _ => return self.other_step(instr),
        };
        match (scalar, instr.op) {
            (Some(val), _) => {
                self.scratch.pool.set_scalar(instr.to, val);
                Ok(())
            }
            (None, Op::Arith(op)) => self.arith_step(instr, op),
            (None, _) => self.other_step(instr),
        }
    }

    #[inline(never)]
    fn other_step(&mut self, instr: &Instr) -> Result<(), Stopped> {
        let [a, b, c] = [0, 1, 2].map(|index| self.operand(instr, index));
        let mask = self.scratch.pool.peek(instr.mask);
        let result = match instr.op {
            Op::Compare(op) => self.compare(op, a, b),
            Op::Logic(op) => self.logic(op, a, b),
            Op::Negate => self.arith(Arith::Multiply, a, &Val::uniform(-1.0), mask)?,
            Op::Floor => self.floor(a),
            Op::Select => self.select(a, b, c),
            Op::Exact => self.exact(a, mask)?,
            Op::Guard => return self.guard(a),
            Op::Trails(lanes) => {
                let are_lines =
                    a.form() == Form::Line && b.form() == Form::Line && a.stride() == b.stride();
                let is_behind = are_lines && a.base() + f64::from(lanes) * a.stride() == b.base();
                return if is_behind { Ok(()) } else { self.guard(&Val::ONE) };
            }
            Op::Earlier(lanes) => Val::uniform(if a.is_scalar() {
                a.base() - f64::from(lanes) * a.stride()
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
            Op::Tally(column, steps) => return self.tally(instr, column, steps).map(drop),
            Op::Exchange(column, steps) => self.tally(instr, column, steps)?,
            Op::Insert(list, sequence) => return self.insert(instr, list, sequence),

            Op::Scan(steps) => self.scan(instr, steps)?,
            Op::After if a.is_scalar() => {
                if a.is_uniform() {
                    *a
                } else {
                    a.moved(a.stride())
                }
            }
            Op::After => a.shifted(),
            Op::Chain(id) => return self.chain(instr, id),

            Op::Exit => {
                self.exit(a, instr.args[1..].iter().copied());
                return Ok(());
            }
            Op::Work => {
                let rounds = self.live_count(a);
                return self.spend(rounds as u64);
            }
            Op::Segment { result, steps } => return self.segment(instr, result, steps),
            op => unreachable!("{op:?} is no step"),
        };
        self.set(instr.to, result);
        Ok(())
    }

    /// Begins a region. Returns whether its body is dealt with: skipped, or run in packed lanes.
    #[inline(always)]
    fn region(&mut self, instr: &Instr, body: &[Instr], is_heavy: bool) -> Result<bool, Stopped> {
        let mask = self.counted(&self.get(instr.mask));
        self.set(instr.mask, mask);
        match self.live(&mask) {
            Live::None => {
                self.mark(Mark::RegionSkipped);
                instr.outs.iter().for_each(|&slot| self.set(slot, Val::ZERO));
                Ok(true)
            }
            Live::All => Ok(false),
            Live::Some(lanes, count) => {
                if self.world.settings.select == Select::All || is_heavy && count * 4 < lanes.len()
                {
                    return self.packed_region(instr, body, lanes).map(|()| true);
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
        self.mark(if self.space.packed.is_some() {
            Mark::RegionPackedAgain
        } else {
            Mark::RegionPacked
        });
        let lanes = self.live_lanes(mask);
        let outer = self.enter(instr);
        self.set(instr.mask, Val::ONE);
        self.pack(&lanes, instr.args.iter().copied());
        self.run(body)?;
        self.scratch.pool.taken = lanes.buffers();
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
        let outer = Outer {
            space: self.space,
            held: self.scratch.pool.held,
            shadows: self.scratch.shadows.len(),
        };
        for &slot in &instr.args {
            let val = self.get(slot);
            self.scratch.pool.held |= val.buffers();
            self.scratch.shadows.push((slot, val));
        }
        outer
    }

    pub fn leave(&mut self, outer: Outer) {
        let Scratch { pool, shadows, .. } = self.scratch;
        shadows.drain(outer.shadows..).for_each(|(slot, val)| pool.set(slot, val));
        (self.space, pool.held) = (outer.space, outer.held);
    }

    /// Goes on with only `lanes`, bringing the values in `slots` along.
    pub fn pack(&mut self, lanes: &Val, slots: impl Iterator<Item = Slot>) {
        let chosen = lanes.lanes(lanes.len());
        for slot in slots {
            let val = self.briefly(|this| this.gather(&this.get(slot), chosen));
            self.set(slot, val);
        }
        let packed =
            match self.space.packed.filter(|_| !self.planted(Bug::PackForgetsEarlierPacking)) {
                Some(packed) => self.gather(&packed, chosen),
                None => *lanes,
            };
        self.scratch.pool.held |= lanes.buffers() | packed.buffers();
        self.space = Space { lanes: chosen.len(), packed: Some(packed), ..self.space };
    }

    /// Copies the live values that point into columns which are about to change.
    #[inline(always)]
    pub fn detach(&mut self, instr: &Instr, is_affected: impl Fn(&Self, &Val) -> bool) {
        for &slot in &instr.views {
            let val = self.get(slot);
            if val.is_view() && is_affected(self, &val) {
                self.mark(Mark::ViewCopied);
                let copy = self.briefly(|this| this.copy(&val));
                self.set(slot, copy);
            }
        }
    }
}

/// What a region or loop restores as it ends.
pub(super) struct Outer {
    pub space: Space,
    held: super::pool::Buffers,
    pub shadows: usize,
}
