//! Opens, keeps and undoes the batches of one loop after another.

use super::fold::total::Total;
use super::lanes::{Lanes, Space};
use super::machine::{Machine, Scratch};
use super::pace::Pace;
use super::stop::{Cause, Cut, Ran, Stop};
use super::value::Value;
use crate::buffers::lanes_for;
use crate::graph::Input;
use crate::names::LoopId;
use crate::plan::{Cost, Horizon, Plan};
use crate::probe::{BatchInfo, Bug, Decide, Guard, Mark, Path, Probe, Threshold};
use crate::scalar::Entry;
use crate::settings::MAX_LANES;

/// How many times its own cost a batch may waste on attempts that were too long.
const TOLERATED_WASTE: u64 = 8;

pub(super) struct Driver<'a, P> {
    pub machine: Machine<'a, P>,
    /// The rounds done in two or more lanes and kept, and the batches kept.
    pub counts: (u64, u64),
    entries: &'a [Entry],
    id: LoopId,
    entry: &'a Entry,
    /// The loop's counter and its end. A `while` loop has no end.
    counter: std::ops::Range<i64>,
    is_mirrored: bool,
    /// What a batch's attempts have cost so far, if it logs or defers steps.
    spent: f64,
    /// What the inner loops of its undone attempts have cost, in rounds of the scalar path.
    wasted: u64,
}

impl<'a, P: Probe> Driver<'a, P> {
    pub fn new(machine: Machine<'a, P>, entries: &'a [Entry], id: LoopId) -> Self {
        let (entry, (counts, counter, is_mirrored, spent, wasted)) =
            (&entries[id.index()], Default::default());
        Self { machine, counts, entries, id, entry, counter, is_mirrored, spent, wasted }
    }

    /// Runs batches of a loop until it ends or some rounds must run one by one.
    #[inline(always)]
    pub fn run(&mut self, id: LoopId) {
        self.enter(id);
        let mut is_first = true;
        let rest = loop {
            if let Some(rest) = self.next_batch(std::mem::take(&mut is_first)) {
                break rest;
            }
        };
        let Machine { lanes: Lanes { world, .. }, scalar, .. } = &mut self.machine;
        world.gates[id.index()].resume_at = world.clock() + rest;
        if let Some([counter, _, stop]) = self.entry.counter {
            let std::ops::Range { start, end } = self.counter;
            counter.set_int(&mut scalar.frame, start);
            stop.set_int(
                &mut scalar.frame,
                if rest > 0 { end.min(start + rest as i64) } else { end },
            );
        }
    }

    /// Chooses a loop's plan, and fetches the inputs that all its batches share.
    #[inline(always)]
    fn enter(&mut self, id: LoopId) {
        let machine = &mut self.machine;
        let (entry, pace, world) =
            (&self.entries[id.index()], &mut machine.paces[id.index()], &mut *machine.lanes.world);
        let plan =
            machine.loops[id.index()].outcome.as_deref().expect("only a planned loop is batched");
        let plan = pace.wake(plan, world.clock().wrapping_sub(world.gates[id.index()].resume_at));
        self.is_mirrored =
            plan.runs_down && pace.is_mirrored && world.probe.allows(Path::Mirrored, []);
        (machine.plan, machine.least, machine.lanes.most) = (plan, pace.least, pace.most);
        (self.id, self.entry, machine.defers_steps) =
            (id, entry, pace.defers_steps | plan.defers_steps);
        if machine.scratch.last_plan.0 != plan.serial {
            self.prepare(plan);
        }
        let (slots, frame) = (&mut self.machine.scratch.slots, &self.machine.scalar.frame);
        for &(slot, shared) in &plan.inputs.fixed {
            match entry.values[shared.index()].get_exact(frame) {
                Ok(x) => slots.set(slot, Value::exact(x)),
                Err(x) => slots.set(slot, Value::uniform(x)),
            }
        }
        self.counter =
            entry.counter.map_or(0..i64::MAX, |[at, end, _]| at.int(frame)..end.int(frame));
    }

    /// Frees the buffers of another plan's values, and puts this one's constants in its slots.
    #[inline(never)]
    fn prepare(&mut self, plan: &Plan) {
        let (Scratch { slots, totals, nest, last_plan, .. }, pool) =
            (&mut *self.machine.scratch, self.machine.lanes.pool);
        nest.reset();
        slots.first(last_plan.1).iter_mut().for_each(|value| *value = Value::ZERO);
        pool.resize(lanes_for(plan.buffers));
        plan.inputs.constants.iter().for_each(|&(slot, x)| slots.set(slot, Value::uniform(x)));
        if totals.len() < self.entry.values.len() {
            totals.resize(self.entry.values.len(), Total::new(0.0));
        }
        // A planted bug may leave lanes in any slot.
        *last_plan = (plan.serial, if P::WATCHES { 256 } else { plan.lane_slots });
    }

    #[inline(always)]
    fn pace(&mut self) -> &mut Pace {
        &mut self.machine.paces[self.id.index()]
    }

    /// Runs one batch, unless it is time to stop: then returns how many rounds must run one by one.
    #[inline(always)]
    fn next_batch(&mut self, is_first: bool) -> Option<u64> {
        let (plan, least, size) = (self.machine.plan, self.machine.least, self.pace().size);
        let world = &mut *self.machine.lanes.world;
        let work_left =
            world.work_left.saturating_add(world.probe.planted(Bug::WorkLimitOneRoundLate).into());
        let mut tried = ((self.counter.end - self.counter.start).max(0) as u64)
            .min(work_left)
            .min(size as u64) as usize;
        if tried < least {
            return Some(0);
        }
        let mut is_last = false;
        if let Some(left) = plan.horizon.as_ref().and_then(|horizon| self.foreseen(horizon)) {
            if left < least {
                // A loop that keeps beginning with so few rounds had better not ask each time.
                let rest = if is_first { self.pace().was_wasted(0, 0) } else { 0 };
                return Some(rest.max(left as u64 + 1));
            }
            // Only a queue can have more rounds by the time that it comes to this end.
            (is_last, tried) = (left <= tried && plan.grown.is_empty(), tried.min(left));
        }
        let world = &mut *self.machine.lanes.world;
        let allowed = world.probe.allowed_lanes();
        if allowed < tried.min(2) {
            return Some(tried as u64);
        }
        for &(list, visit) in &plan.settled {
            if world.lists[list].ordered_rows().is_none() {
                world.lists[list].settle(visit, &mut world.probe);
            }
        }
        let logged = self.pace().logged() | plan.always_logged;
        self.spent = 0.0;
        match self.attempt(tried.min(allowed), logged) {
            Ok(()) => self.keep(tried, self.machine.cut, 0).or(is_last.then_some(0)),
            Err(stop) => self.start_again(stop, (tried, tried.min(allowed)), logged),
        }
    }

    /// The rounds that come before the loop ends, as far as its plan can tell.
    #[inline(always)]
    fn foreseen(&mut self, horizon: &Horizon) -> Option<usize> {
        let Machine { lanes, scalar, .. } = &mut self.machine;
        lanes.takes(Path::Foresee, []).then_some(())?;
        let left = horizon.rounds(|input| match input {
            Input::Outer(shared) => self.entry.values[shared.index()].get(&scalar.frame),
            Input::Count(list) => f64::from(lanes.world.lists[list].count() as i32),
            Input::Counter => self.counter.start as f64,
            Input::Lane => 0.0,
        });
        Some(left.clamp(0, 2 * MAX_LANES as i64) as usize)
    }

    /// As [`Self::next_batch`], after an attempt with so many of the lanes that were to be tried has stopped.
    #[inline(never)]
    fn start_again(
        &mut self,
        mut stop: Stop,
        (tried, mut lanes): (usize, usize),
        mut logged: u64,
    ) -> Option<u64> {
        let (mut cut, most_restarts) =
            (None, self.machine.lanes.world.probe.threshold(Threshold::Restarts));
        for restarts in 1.. {
            let rounds = self.machine.scratch.dependences.rounds as u16;
            let halved =
                (stop == Stop::Full).then_some(Cut { round: rounds / 2, cause: Cause::Dependence });
            if let Some(shorter) = stop.cut().or(halved) {
                let round = shorter.round.min(rounds);
                (cut, lanes) = (Some(Cut { round, ..shorter }), round.into());
            } else {
                self.adapt(stop, &mut logged);
            }
            if stop == Stop::Failed || lanes < self.machine.least || restarts > most_restarts {
                break;
            }
            self.machine.lanes.mark(Mark::Restart);
            stop = match self.attempt(lanes, logged) {
                Ok(()) => {
                    return self
                        .keep(tried, self.machine.cut.or(cut), restarts)
                        .max(self.unpaid_waste());
                }
                Err(stop) => stop,
            };
        }
        self.machine.lanes.mark(Mark::Replay);
        let wasted = std::mem::take(&mut self.wasted);
        if cut.is_some_and(|cut| self.changes_plan(tried, cut)) {
            return Some(wasted.max(1));
        }
        let inner_work = self.machine.scratch.nest.work;
        Some(self.pace().was_wasted(tried, inner_work).max(wasted).max(lanes as u64))
    }

    /// Has this batch, and later ones, run in the more careful way that it has turned out to need.
    #[cold]
    fn adapt(&mut self, stop: Stop, logged: &mut u64) {
        match stop {
            Stop::NeedsLog(group) => {
                self.machine.lanes.mark(Mark::RestartWithRows);
                *logged |= 1 << group;
                self.pace().log(group);
            }
            Stop::NeedsUnmirrored => (self.is_mirrored, self.pace().is_mirrored) = (false, false),
            Stop::NeedsOrder => {
                (self.machine.defers_steps, self.pace().defers_steps) = (true, true)
            }
            Stop::Round(_)
            | Stop::Dependence(_)
            | Stop::Collision(_)
            | Stop::Full
            | Stop::Failed => {}
        }
    }

    /// The rounds to rest for after a batch that was kept, if its earlier attempts cost far more than
    /// it did. Lanes past a `break` can run inner loops of any length, which no round ever would.
    fn unpaid_waste(&mut self) -> Option<u64> {
        let kept = self.machine.lanes.count() as u64 + self.machine.scratch.nest.effort();
        Some(std::mem::take(&mut self.wasted)).filter(|&wasted| wasted > TOLERATED_WASTE * kept)
    }

    /// Runs the plan over so many lanes. If it stops, it has had no effect.
    #[inline(always)]
    fn attempt(&mut self, lanes: usize, logged: u64) -> Ran {
        let (machine, first_round) = (&mut self.machine, self.counter.start as f64);
        let (plan, world) = (machine.plan, &mut *machine.lanes.world);
        if P::WATCHES {
            let (at, work) = (machine.loops[self.id.index()].at, world.work());
            world.probe.batch_opened(&BatchInfo {
                at,
                first_round: if self.entry.counter.is_some() { first_round } else { 0.0 },
                lanes,
                work,
                facts: &plan.facts,
            });
        }
        plan.grown.iter().for_each(|&list| world.lists[list].open_batch());
        let (cells, is_mirrored) = (world.cells, self.is_mirrored && logged == 0);
        is_mirrored.then(|| world.probe.mark(Mark::Mirrored));
        (machine.lanes.space, machine.has_effects, machine.cut) =
            (Space::new(lanes, is_mirrored), false, None);
        machine.scratch.nest.reset();
        machine.scratch.dependences.open(lanes, logged);
        machine.scratch.deferred.clear();
        let mut outcome = self.fetch(first_round).and_then(|()| self.machine.run(&plan.code));
        if self.machine.is_checked_late() {
            outcome = self.check_late(outcome);
        }
        outcome.inspect_err(|_| self.undo(cells))
    }

    /// Fetches the inputs that differ from batch to batch.
    #[inline(always)]
    fn fetch(&mut self, first_round: f64) -> Ran {
        let Machine { scratch: Scratch { slots, totals, .. }, lanes, plan, scalar, .. } =
            &mut self.machine;
        plan.vars.iter().for_each(|var| {
            totals[var.index()] = Total::new(self.entry.values[var.index()].get(&scalar.frame))
        });
        plan.inputs
            .carried
            .iter()
            .for_each(|&(slot, var)| slots.set(slot, Value::uniform(totals[var.index()].value)));
        plan.inputs.counts.iter().for_each(|&(slot, list)| {
            slots.set(slot, Value::index(lanes.world.lists[list].count()))
        });
        for (slot, first) in [(plan.inputs.counter, first_round), (plan.inputs.lane, 0.0)] {
            if let Some(slot) = slot {
                slots.set(
                    slot,
                    Value::run(first, lanes.space.last_place, lanes.space.is_mirrored)
                        .ok_or(Stop::Failed)?,
                );
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn check_late(&mut self, outcome: Ran) -> Ran {
        let Machine {
            scratch: Scratch { dependences, deferred, totals, nest, .. },
            lanes,
            plan,
            ..
        } = &mut self.machine;
        let outcome = outcome.and_then(|()| {
            self.spent +=
                plan.cost.fixed + plan.cost.per_lane * (lanes.count() as u64 + nest.work) as f64;
            if dependences.logged != 0 {
                dependences.log.check(lanes)?;
            }
            self.spent += deferred.step_count() as f64 * Cost::DEFERRING;
            if deferred.step_count() > 0 { deferred.take_steps(lanes, totals) } else { Ok(()) }
        });
        self.spent += std::mem::take(&mut dependences.log.cost);
        outcome
    }

    #[inline(never)]
    fn undo(&mut self, cells: u64) {
        let Machine {
            lanes: Lanes { world, space, .. },
            plan,
            has_effects,
            scratch: Scratch { nest, .. },
            ..
        } = &mut self.machine;
        world.probe.mark(if *has_effects { Mark::BatchUndone } else { Mark::BatchDropped });
        plan.changed.iter().for_each(|&list| world.lists[list].undo_stores());
        plan.grown.iter().for_each(|&list| world.lists[list].undo_inserts(&mut world.probe));
        (world.cells, *space) = (cells, Space::new(0, false));
        self.wasted += nest.effort();
        world.probe.batch_closed(None);
        if world.probe.planted(Bug::UndoneBatchKeepsVariables) {
            self.write_variables();
        }
    }

    #[inline(always)]
    fn write_variables(&mut self) {
        let Machine { scratch, plan, scalar, .. } = &mut self.machine;
        plan.vars.iter().for_each(|var| {
            self.entry.values[var.index()].set(&mut scalar.frame, scratch.totals[var.index()].value)
        });
    }

    /// Keeps a batch. Returns how many rounds must run one by one, if it is time to stop.
    #[inline(always)]
    fn keep(&mut self, tried: usize, cut: Option<Cut>, restarts: usize) -> Option<u64> {
        self.write_variables();
        let Machine { lanes, scratch, plan, has_saved, .. } = &mut self.machine;
        plan.shuffled.iter().for_each(|&list| scratch.deferred.order_appends(lanes, list));
        let (rounds, world) = (lanes.count(), &mut *lanes.world);
        if std::mem::take(has_saved) {
            plan.changed.iter().for_each(|&list| world.lists.keep_batch(list));
        }
        let work = rounds as u64 + scratch.nest.work;
        world.work_left = world.work_left.wrapping_sub(work);
        self.counts = (
            self.counts.0 + if rounds > 1 && plan.has_lane_work { work } else { 0 },
            self.counts.1 + 1,
        );
        self.counter.start += rounds as i64;
        world.probe.mark(if rounds == MAX_LANES { Mark::FullBatch } else { Mark::Batch });
        world.probe.batch_closed(Some(rounds));
        if cut.is_some() || self.spent != 0.0 {
            return self.weigh(tried, cut, restarts);
        }
        self.pace().was_kept(rounds);
        self.counter.is_empty().then_some(0)
    }

    /// Learns from a cut. Returns whether the next batch is to have the loop's other plan.
    fn changes_plan(&mut self, tried: usize, cut: Cut) -> bool {
        let is_changed = self.pace().was_cut(tried, cut);
        is_changed.then(|| self.machine.lanes.mark(Mark::OtherPlan)).is_some()
    }

    /// As [`Self::keep`], for a batch that was cut or was costly to keep in order.
    #[inline(never)]
    fn weigh(&mut self, tried: usize, cut: Option<Cut>, restarts: usize) -> Option<u64> {
        let Machine { lanes, plan, scratch: Scratch { nest, .. }, least, .. } = &mut self.machine;
        let (rounds, work, most, least) =
            (lanes.count(), lanes.count() as u64 + nest.work, lanes.most, *least);
        // Under a low lane limit no batch pays, and batches are wanted all the same.
        let is_costly = self.spent != 0.0
            && most >= 64
            && lanes.takes(
                Path::LogCostsMore,
                [(Guard::RoundsCostLess, self.spent > plan.scalar_cost * work as f64)],
            );
        let has_changed = cut.is_some_and(|cut| self.changes_plan(tried, cut));
        // What it did beyond a cut, and before each restart, was in vain.
        let has_paid = cut.is_none()
            || has_changed
            || work >= (least * (2 + restarts)) as u64
            || most < 4 * least + 4;
        if is_costly || !has_paid {
            return Some(self.pace().was_wasted(tried, 0));
        } else if has_changed {
            return Some(1);
        }
        self.pace().was_kept(rounds);
        match cut {
            Some(cut) => (cut.cause == Cause::Round).then_some(1),
            None => self.counter.is_empty().then_some(0),
        }
    }
}
