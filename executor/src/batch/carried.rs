//! Values that pass from round to round: reductions, scans and chains.
//!
//! Steps may run in any order only while that cannot change a bit: sums while every partial sum
//! is exact, extremes unless they end on a zero whose sign is in doubt. All else goes lane by lane.

use super::compute::interval;
use super::forms::Live;
use super::machine::{Cause, Cut, Machine, Stop, Stopped};
use super::pool::{Form, Val};
use crate::frame::Reg;
use crate::kernels::{self, Congruence, Floats, Ints, Step};
use crate::number::{EXACT, Range, floor, low_int};
use crate::plan::{Arith, Combine, Family, Id, Instr, Op, Sequence, Slot};
use crate::probe::{Bug, Mark, Probe};

/// The operand with which a step leaves every value as it is, whatever the sign of a zero.
fn identity(combine: Combine) -> Option<f64> {
    match (combine.op, combine.flipped) {
        (Arith::Add, _) => Some(-0.0),
        (Arith::Subtract, false) => Some(0.0),
        (Arith::Multiply, _) => Some(1.0),
        (Arith::Min, _) => Some(f64::MAX),
        (Arith::Max, _) => Some(f64::MIN),
        _ => None,
    }
}

impl<P: Probe> Machine<'_, '_, P> {
    /// Adding the same exact number in every live lane, as a count does, takes no call.
    #[inline(always)]
    pub fn reduce(
        &mut self,
        instr: &Instr,
        var: Id,
        steps: Id,
        sequence: Sequence,
    ) -> Result<(), Stopped> {
        let (operand, mask) = (self.operand(instr, 0), self.operand(instr, 1));
        if self.stages && sequence == Sequence::Shuffled {
            self.has_effects = true;
            return self.stage_steps(instr, var, &self.plan.steps[usize::from(steps)]);
        }
        if instr.is_plain_sum
            && operand.is_uniform()
            && mask.is_uniform()
            && self.scratch.sums.is_empty()
        {
            let (reg, written) =
                (self.plan.vars[usize::from(var)], &mut self.scratch.vars[usize::from(var)]);
            let count = f64::from(self.space.lanes as i32) * mask.base();
            let mass = written.mass + count * operand.range().magnitude();
            if mass < EXACT && Range::of(self.frame[reg]).is_exact() {
                (written.mass, self.has_effects) = (mass, true);
                self.frame[reg] += count * operand.base();
                self.mark(Mark::SumUniform);
                return Ok(());
            }
        }
        self.reduce_lanes(instr, var, steps, sequence)
    }

    #[inline(never)]
    fn reduce_lanes(
        &mut self,
        instr: &Instr,
        var: Id,
        steps: Id,
        sequence: Sequence,
    ) -> Result<(), Stopped> {
        let (reg, combines) =
            (self.plan.vars[usize::from(var)], &*self.plan.steps[usize::from(steps)]);
        let mut mass = self.scratch.vars[usize::from(var)].mass;
        self.has_effects = true;
        if instr.joins_next && !self.world.probe.sees_passes() || !self.scratch.sums.is_empty() {
            match self.exact_sum(combines, &instr.args, self.frame[reg], &mut mass) {
                Some(total) => self.frame[reg] = total,
                None => self.queue_sum(reg, combines[0], instr),
            }
            if !instr.joins_next || self.scratch.sums.len() == kernels::JOINED {
                self.run_sums()?;
            }
        } else {
            self.frame[reg] =
                self.fold(combines, &instr.args, self.frame[reg], &mut mass, sequence)?;
        }
        self.scratch.vars[usize::from(var)].mass = mass;
        Ok(())
    }

    /// Sets aside a sum that must go in order, to run beside the next ones: each addition waits
    /// for the one before it, and meanwhile another sum's can run.
    fn queue_sum(&mut self, reg: Reg, combine: Combine, instr: &Instr) {
        let (operand, mask) = (self.get(instr.first_args[0]), self.get(instr.first_args[1]));
        let terms = self.keeping(|this| {
            let live = this.select(
                &mask,
                &operand,
                &Val::uniform(identity(combine).expect("it is a sum")),
            );
            if live.form() == Form::Floats { live } else { this.copy_as_floats(&live) }
        });
        self.scratch.sums.push((reg, terms, self.scratch.pool.held));
        self.scratch.pool.held |= terms.buffers();
    }

    fn run_sums(&mut self) -> Result<(), Stopped> {
        let Some(&(_, first, held)) = self.scratch.sums.first() else { return Ok(()) };
        self.mark(Mark::SumsJoined);
        let (mut totals, mut terms) =
            ([0.0; kernels::JOINED], [first.lanes(self.space.lanes); kernels::JOINED]);
        for (index, (reg, val, _)) in self.scratch.sums.iter().enumerate() {
            (totals[index], terms[index]) = (self.frame[*reg], val.lanes(self.space.lanes));
        }
        let totals = kernels::sum_in_order(self.cpu, terms, totals);
        self.scratch.pool.held = held;
        let are_finite = totals[..self.scratch.sums.len()].iter().all(|total| total.is_finite());
        self.scratch
            .sums
            .drain(..)
            .zip(totals)
            .for_each(|((reg, ..), total)| self.frame[reg] = total);
        if are_finite { Ok(()) } else { Err(self.stop(Stop::Failed)) }
    }

    /// What steps, each an operand and a mask, make of `start`.
    ///
    /// `mass` lasts across the runs of one reduction in a batch. For a sum it is the sizes so far
    /// added up, and for a last value it is the lane that gave it, less 2^53.
    #[inline(always)]
    pub fn fold(
        &mut self,
        combines: &[Combine],
        args: &[Slot],
        start: f64,
        mass: &mut f64,
        sequence: Sequence,
    ) -> Result<f64, Stopped> {
        let any_order = match Combine::family_of(combines) {
            Some(Family::Sum) => self.exact_sum(combines, args, start, mass),
            Some(Family::Last) => Some(self.last(args, start, mass, sequence)),
            Some(_) => self.extreme(combines[0].op, args, start),
            None => None,
        };
        match any_order {
            Some(result) => Ok(result),
            None => self.fold_in_order(combines, args, start, mass, sequence),
        }
    }

    #[inline(always)]
    fn exact_sum(
        &mut self,
        combines: &[Combine],
        args: &[Slot],
        start: f64,
        mass: &mut f64,
    ) -> Option<f64> {
        if !Range::of(start).is_exact() {
            return None;
        }
        let mut total = start;
        for (combine, args) in combines.iter().zip(args.chunks_exact(2)) {
            let (operand, mask) =
                (self.scratch.pool.peek(args[0]), self.scratch.pool.peek(args[1]));
            let (count, size) = (self.live_count(mask) as f64, operand.range().magnitude());
            *mass += if count == 0.0 { 0.0 } else { count * size };
            if *mass >= EXACT && !(self.planted(Bug::SumPastExact) && size < EXACT) {
                return None;
            }
            let sum = if operand.is_uniform() || count == 0.0 {
                self.mark(Mark::SumUniform);
                if count == 0.0 { 0.0 } else { operand.base() * count }
            } else {
                self.briefly(|this| this.sum_lanes(operand, mask, count * size))
            };
            total = if combine.op == Arith::Add { total + sum } else { total - sum };
        }
        Some(total)
    }

    /// The sum of a value's live lanes, whose sizes add up to at most `mass`.
    pub fn sum_lanes(&mut self, operand: &Val, mask: &Val, mass: f64) -> f64 {
        self.mark(Mark::SumExact);
        let live = self.select(mask, operand, &Val::ZERO);
        let live = self.as_lanes(&live);
        match live.form() {
            Form::Floats => kernels::sum_floats(self.cpu, live.lanes(self.space.lanes)),
            _ if mass <= Range::INT.hi => {
                kernels::sum_small_ints(self.cpu, live.lanes(self.space.lanes)).into()
            }
            _ => kernels::sum_ints(self.cpu, live.lanes(self.space.lanes)) as f64,
        }
    }

    fn last(&mut self, args: &[Slot], start: f64, mass: &mut f64, sequence: Sequence) -> f64 {
        let mut latest = None;
        for args in args.chunks_exact(2) {
            let lane = self.briefly(|this| this.last_live(&this.get(args[1])));
            if lane >= latest.map(|(lane, _)| lane) {
                latest = lane.map(|lane| (lane, args[0]));
            }
        }
        let Some((lane, slot)) = latest else { return start };
        if sequence == Sequence::Shuffled {
            self.mark(Mark::LastInInnerLoop);
            let round = self.space.round(lane) as f64 - EXACT;
            if *mass < 0.0 && round < *mass && !self.planted(Bug::LastInTimeWins) {
                return start;
            }
            *mass = round;
        }
        self.lane(&self.get(slot), lane)
    }

    /// The least or greatest of `start` and the steps' live operands, unless order decides it.
    fn extreme(&mut self, op: Arith, args: &[Slot], start: f64) -> Option<f64> {
        let (mut result, mut has_signed_zeros) = (start, start.to_bits() == (-0f64).to_bits());
        for args in args.chunks_exact(2) {
            let (operand, mask) = (self.get(args[0]), self.get(args[1]));
            if self.briefly(|this| this.live_count(&mask)) > 0 {
                has_signed_zeros |= !operand.range().is_exact();
                result = op
                    .apply(result, self.briefly(|this| this.extreme_of_lanes(op, &operand, &mask)));
            }
        }
        (result != 0.0 || !has_signed_zeros || self.planted(Bug::ZerosTieInAnyOrder))
            .then_some(result)
    }

    /// A value whose dead lanes cannot change the least or greatest of its lanes.
    fn live_for(&mut self, op: Arith, operand: &Val, mask: &Val) -> Val {
        let range = operand.range();
        let filler = if op == Arith::Min { range.hi.min(f64::MAX) } else { range.lo.max(f64::MIN) };
        self.select(
            mask,
            operand,
            &Val::uniform(if self.planted(Bug::DeadLanesAreZero) { 0.0 } else { filler }),
        )
    }

    fn extreme_of_lanes(&mut self, op: Arith, operand: &Val, mask: &Val) -> f64 {
        if operand.is_uniform() {
            self.mark(Mark::ExtremeUniform);
            return operand.base();
        }
        self.mark(Mark::Extreme);
        let live = self.live_for(op, operand, mask);
        let live = self.as_lanes(&live);
        match (live.form(), op) {
            (Form::Floats, Arith::Min) => {
                kernels::least_float(self.cpu, live.lanes(self.space.lanes))
            }
            (Form::Floats, _) => kernels::greatest_float(self.cpu, live.lanes(self.space.lanes)),
            (_, Arith::Min) => self.measured(live).range().lo,
            _ => self.measured(live).range().hi,
        }
    }

    fn fold_in_order(
        &mut self,
        combines: &[Combine],
        args: &[Slot],
        start: f64,
        mass: &mut f64,
        sequence: Sequence,
    ) -> Result<f64, Stopped> {
        if sequence == Sequence::Shuffled {
            self.mark(Mark::FoldNeedsOrder);
            return Err(self.stop(Stop::NeedsOrder));
        }
        *mass = EXACT;
        self.gather_steps(combines, args, Some(identity));
        self.mark(if self.scratch.steps.len() > 1 { Mark::FoldSteps } else { Mark::FoldInOrder });
        kernels::fold_steps(self.cpu, &self.scratch.steps, start, self.space.lanes).map_err(
            |lane| {
                self.mark(Mark::FoldFault);
                self.stop(Stop::Cut(Cut {
                    lane: self.space.round(lane) as u16,
                    cause: Cause::Round,
                }))
            },
        )
    }

    /// Puts the steps that have live lanes in the scratch list. One that has a `filler` for its
    /// dead lanes needs no mask.
    pub fn gather_steps(
        &mut self,
        combines: &[Combine],
        args: &[Slot],
        filler: Option<fn(Combine) -> Option<f64>>,
    ) {
        self.scratch.steps.clear();
        for (&combine, args) in combines.iter().zip(args.chunks_exact(2)) {
            let (mut operand, mut mask) = (self.get(args[0]), self.counted(&self.get(args[1])));
            if let (Live::Some(..), Some(identity)) =
                (self.live(&mask), filler.and_then(|filler| filler(combine)))
            {
                let identity =
                    if self.planted(Bug::MaskedStepAddsZero) { identity + 0.0 } else { identity };
                (operand, mask) = (
                    self.keeping(|this| this.select(&mask, &operand, &Val::uniform(identity))),
                    Val::ONE,
                );
            }
            if self.live_count(&mask) > 0 {
                let step = Step {
                    combine,
                    operand: self.floats(&operand),
                    mask: self.ints(&mask),
                    rows: Ints::Same(0),
                };
                self.scratch.steps.push(step);
            }
        }
    }

    /// The value as each lane's round begins, and past the lanes its value after the last.
    #[inline(never)]
    pub fn scan(&mut self, instr: &Instr, steps: Id) -> Result<Val, Stopped> {
        let combines = &*self.plan.steps[usize::from(steps)];
        let (start, args) = instr.args.split_last().expect("a scan has a start");
        let start = self.get(*start).base();
        let quick = match (Combine::family_of(combines), args) {
            (Some(Family::Sum), _) => self.running_sum(combines, args, start),
            (Some(Family::Last), &[operand, mask]) => {
                self.delay(&self.get(operand), &self.get(mask), start)
            }
            (Some(Family::Least | Family::Most), _) => {
                self.running_extreme(combines[0].op, args, start)
            }
            _ => self.congruence(combines, args, start),
        };
        if let Some(val) = quick {
            return Ok(val);
        }
        self.scratch.pool.taken = 0;
        self.gather_steps(combines, args, Some(identity));
        self.mark(if self.scratch.steps.len() > 1 { Mark::ScanSteps } else { Mark::ScanInOrder });
        let mut out = self.scratch.pool.take(self.space.lanes + 1);
        out.lanes()[0] = start;
        if let Err(lane) =
            kernels::scan_steps(self.cpu, &self.scratch.steps, start, &mut out.lanes()[1..])
        {
            self.mark(Mark::ScanFault);
            self.cut_at(lane, Cause::Round)?;
            out.truncate(lane + 1);
        }
        let range = kernels::measure_floats(self.cpu, out.lanes());
        Ok(out.into_val(range))
    }

    /// A scan that is a line, unless that ends before the place past the lanes.
    fn counter(&self, start: f64, step: f64) -> Option<Val> {
        Val::line(start, step, self.space.last_place + 1.0).and(Val::line(
            start,
            step,
            self.space.last_place,
        ))
    }

    fn scan_ints(&mut self, op: Arith, operand: &Val, start: f64, range: Range) -> Val {
        let (values, mut out) =
            (self.int_lanes(operand), self.scratch.pool.take(self.space.lanes + 1));
        out.lanes()[0] = low_int(start);
        kernels::scan_ints(self.cpu, op, values, low_int(start), &mut out.lanes()[1..]);
        out.into_val(range)
    }

    fn running_sum(&mut self, combines: &[Combine], args: &[Slot], start: f64) -> Option<Val> {
        let (lanes, first) = (self.space.lanes, Range::of(start));
        let (mut step, mut mass) = (Val::ZERO, first.magnitude());
        for (index, (combine, args)) in combines.iter().zip(args.chunks_exact(2)).enumerate() {
            let (operand, mask) = (self.get(args[0]), self.get(args[1]));
            mass += operand.range().magnitude() * lanes as f64;
            if mass >= EXACT {
                return None;
            }
            self.scratch.pool.taken = step.buffers();
            let live = self.select(&mask, &operand, &Val::ZERO);
            step = match (index, combine.op) {
                (0, Arith::Add) => live,
                _ => self.arith(combine.op, &step, &live, &Val::ZERO).ok()?,
            };
        }
        if step.is_uniform() {
            self.mark(Mark::ScanAsLine);
            return self.counter(start, step.base());
        }
        let steps = step.range().join(Range::ZERO);
        let range = interval(
            Arith::Add,
            first,
            Range { lo: steps.lo * lanes as f64, hi: steps.hi * lanes as f64 },
        );
        (range.fits_int() && steps.fits_int()).then(|| {
            self.mark(Mark::ScanInts);
            self.scan_ints(Arith::Add, &step, start, range)
        })
    }

    fn running_extreme(&mut self, op: Arith, args: &[Slot], start: f64) -> Option<Val> {
        if self.extreme(op, args, start) == Some(start) {
            self.mark(Mark::ScanUnchanged);
            return Some(Val::uniform(start));
        }
        let &[operand, mask] = args else { return None };
        let range = self.get(operand).range().join(Range::of(start));
        range.fits_int().then(|| {
            self.mark(Mark::ScanInts);
            let live = self.select(&self.get(mask), &self.get(operand), &Val::uniform(start));
            self.scan_ints(op, &live, start, range)
        })
    }

    /// What the lane before assigned.
    fn delay(&mut self, operand: &Val, mask: &Val, start: f64) -> Option<Val> {
        let lanes = self.space.lanes;
        match self.live(mask) {
            Live::None => return Some(Val::uniform(start)),
            Live::Some(..) => return None,
            Live::All => self.mark(Mark::ScanDelay),
        }
        if operand.form() == Form::Line
            && (operand.base() - f64::from(operand.stride())).to_bits() == start.to_bits()
        {
            return self.counter(start, operand.stride().into());
        }
        let range = operand.range().join(Range::of(if self.planted(Bug::DelayForgetsStartRange) {
            0.0
        } else {
            start
        }));
        Some(if range.fits_int() {
            let mut out = self.scratch.pool.take(lanes + 1);
            out.lanes()[0] = low_int(start);
            out.lanes()[1..].copy_from_slice(self.int_lanes(operand));
            out.into_val(range)
        } else {
            let mut out = self.scratch.pool.take(lanes + 1);
            out.lanes()[0] = start;
            kernels::copy_floats(self.cpu, self.floats(operand), &mut out.lanes()[1..]);
            out.into_val(range)
        })
    }

    /// If the steps multiply, add and take a remainder by uniform exact numbers, and no value on
    /// the way can reach 2^53, every lane's value without the ones between.
    fn congruence(&mut self, combines: &[Combine], args: &[Slot], start: f64) -> Option<Val> {
        let is_remainder = |combine: &Combine| {
            matches!(combine.op, Arith::Remainder | Arith::FloorRemainder) && !combine.flipped
        };
        let natural =
            |val: Val| (val.is_uniform() && Range::of(val.base()).lo >= 0.0).then(|| val.base());
        let modulus = natural(self.get(args[args.len() - 2]))
            .filter(|_| is_remainder(&combines[combines.len() - 1]))?;
        if modulus > 4_294_967_296.0 || natural(Val::uniform(start))? >= modulus {
            return None;
        }
        let (mut map, mut most) = (
            Congruence { factor: 1 % modulus as u64, addend: 0, modulus: modulus as u64 },
            modulus - 1.0,
        );
        for (combine, args) in combines.iter().zip(args.chunks_exact(2)) {
            let operand =
                natural(self.get(args[0])).filter(|_| natural(self.get(args[1])) == Some(1.0))?;
            let reduced = operand as u64 % map.modulus;
            match combine.op {
                Arith::Multiply => {
                    (map.factor, map.addend) =
                        (map.factor * reduced % map.modulus, map.addend * reduced % map.modulus)
                }
                Arith::Add => map.addend = (map.addend + reduced) % map.modulus,
                _ if is_remainder(combine) && operand == modulus => {}
                _ => return None,
            }
            most = if is_remainder(combine) { modulus - 1.0 } else { combine.apply(most, operand) };
            if most + modulus >= EXACT && !self.planted(Bug::JumpPastExact) {
                self.mark(Mark::JumpRefused);
                return None;
            }
        }
        self.mark(Mark::JumpAhead);
        let (range, mut out) =
            (Range { lo: 0.0, hi: modulus - 1.0 }, self.scratch.pool.take(self.space.lanes + 1));
        out.lanes()[0] = start as u32 as i32;
        kernels::jump_ahead(self.cpu, map, out.lanes());
        if range.fits_int() {
            return Some(out.into_val(range));
        }
        let mut wide = self.scratch.pool.take(self.space.lanes + 1);
        wide.lanes().iter_mut().zip(out.lanes()).for_each(|(wide, x)| *wide = f64::from(*x as u32));
        Some(wide.into_val(range))
    }

    /// Runs a chain's steps once per lane, and keeps each of its variables as a scan would.
    #[inline(never)]
    pub fn chain(&mut self, instr: &Instr, id: Id) -> Result<(), Stopped> {
        self.mark(Mark::Chain);
        let (chain, lanes) = (&self.plan.chains[usize::from(id)], self.space.lanes);
        let mut regs = [0.0; 256];
        let mut varying = smallvec::SmallVec::<[(u8, Floats); 8]>::new();
        for (reg, &slot) in instr.args.iter().enumerate() {
            match self.floats(&self.get(slot)) {
                Floats::Same(x) => regs[reg] = x,
                operand => varying.push((reg as u8, operand)),
            }
        }
        let mut outs: smallvec::SmallVec<[_; 8]> =
            chain.ends.iter().map(|_| self.scratch.pool.take::<f64>(lanes + 1)).collect();
        outs.iter_mut().zip(regs).for_each(|(out, start)| out.lanes()[0] = start);
        let mut done = 0;
        while done < lanes {
            varying.iter().for_each(|&(reg, operand)| regs[usize::from(reg)] = operand.get(done));
            let mut is_sound = true;
            for step in &chain.steps {
                let [a, b, _] = step.args.map(|reg| regs[usize::from(reg)]);
                let result = match step.op {
                    Op::Arith(op) => op.apply(a, b),
                    Op::Compare(op) => op.apply(a, b).into(),
                    Op::Logic(op) => op.apply(low_int(a), low_int(b)).into(),
                    Op::Negate => -a,
                    Op::Floor => floor(a),
                    _ => {
                        regs[usize::from(std::hint::select_unpredictable(
                            a != 0.0,
                            step.args[1],
                            step.args[2],
                        ))]
                    }
                };
                is_sound &= result.is_finite() | !step.is_checked;
                regs[usize::from(step.to)] = result;
            }
            for (out, &end) in outs.iter_mut().zip(&chain.ends) {
                out.lanes()[done + 1] = regs[usize::from(end)];
                is_sound &= regs[usize::from(end)].is_finite();
            }
            if !is_sound {
                self.mark(Mark::ChainFault);
                self.cut_at(done, Cause::Round)?;
                break;
            }
            done += 1;
            for (var, out) in outs.iter_mut().enumerate() {
                let in_turn = self.world.probe.planted(Bug::ChainAssignsInTurn);
                regs[var] =
                    if in_turn { regs[usize::from(chain.ends[var])] } else { out.lanes()[done] };
            }
        }
        for (mut out, &slot) in outs.into_iter().zip(&instr.outs) {
            out.truncate(done + 1);
            let range = kernels::measure_floats(self.cpu, out.lanes());
            self.set(slot, out.into_val(range));
        }
        Ok(())
    }
}
