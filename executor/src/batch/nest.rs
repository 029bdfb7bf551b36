//! Loops inside the batched one.
//!
//! A flattened loop gives each round of each lane a lane of its own, in round order, a chunk at a
//! time. The others run *in step*: all lanes take their first inner round, then their second, and a
//! lane that leaves the loop takes its results with it.

use smallvec::SmallVec;

use super::arith::{compare, logic, sure};
use super::fold::sum_lanes;
use super::lanes::{Owned, Space};
use super::machine::Machine;
use super::regions::{Outer, pack};
use super::stop::{Ran, Stop};
use super::value::{Form, Value};
use super::watch;
use crate::kernels::{self, SLACK, Spreading};
use crate::number::Range;
use crate::operator::{Arith, Compare, Logic};
use crate::plan::{Block, Cost, Counted, InnerLoop, Instr, Slot};
use crate::probe::{Bug, Guard, Mark, Operation, Path, Probe, Threshold};
use crate::settings::{MAX_LANES, Select};

/// How many rounds of a short counted loop, which is sure to end, count as one of any other.
pub(super) const SURE: u64 = 64;

/// The rounds on the scalar path that cost as much as one round in step, however few its lanes.
const STEP_COST: u64 = 24;

/// The most rounds of a counted loop between two looks at the budget.
const STRETCH: f64 = 64.0;

/// The rounds after which an inner `while` is taken to be a long one.
const WEIGHED_AFTER: f64 = 32.0;

/// Where a batch stands in its regions and inner loops.
#[derive(Default)]
pub(super) struct Nest {
    /// The inner rounds over all lanes.
    pub work: u64,
    /// The buffers that the packed regions around the running instruction may hold back.
    pub packing: usize,
    /// The running loops, the innermost last.
    running: Vec<Running>,
    /// The rounds taken in step, each counted once, and each weighed by how sure it was.
    rounds: u64,
    weighed: u64,
    /// How often the budget for those has been doubled.
    doublings: u32,
}

struct Running {
    /// Its results so far, in the lanes that it began with.
    results: SmallVec<[Value; 4]>,
    /// For each lane, its lane as the loop began, once they are packed.
    origins: Option<Owned<i32>>,
    /// How many lanes are in the loop, as long as none has left.
    untouched: Option<usize>,
}

impl Nest {
    #[inline(always)]
    pub fn reset(&mut self) {
        (self.work, self.packing, self.rounds, self.weighed, self.doublings) = (0, 0, 0, 0, 0);
        self.running.clear();
    }

    /// What the batch's inner loops have cost so far, in rounds of the scalar path.
    pub fn effort(&self) -> u64 {
        self.rounds * STEP_COST + self.work / 4
    }

    pub fn depth(&self) -> usize {
        self.running.len()
    }

    fn innermost(&mut self) -> &mut Running {
        self.running.last_mut().expect("a loop is running")
    }

    pub fn result(&mut self, variable: usize) -> &mut Value {
        &mut self.innermost().results[variable]
    }
}

#[inline(never)]
pub(super) fn inner_loop<P: Probe>(machine: &mut Machine<P>, instr: &Instr) -> Ran {
    let (block, inner) = instr
        .block
        .as_deref()
        .and_then(|block| Some((block, block.inner.as_ref()?)))
        .expect("it is a loop");
    machine.detach(instr, |_| true);
    let (slots, lanes) = (&mut machine.scratch.slots, &mut machine.lanes);
    (machine.has_effects, lanes.has_clashes, lanes.has_runaways) = (true, false, false);
    let (entry, results) = (lanes.counted(&slots[instr.mask]), || {
        inner.variables.iter().filter_map(|variable| variable.result)
    });
    // These slots are in use from here on, and must not keep cells that an earlier batch has loaded.
    results().chain([instr.to]).for_each(|slot| slots.set(slot, Value::ZERO));
    if let Some(Counted { from, to, trips, .. }) = inner.counted {
        slots.set(
            trips,
            if slots[from].is_zero() {
                slots[to].clone()
            } else {
                sure(lanes, Arith::Subtract, &slots[to], &slots[from])
            },
        );
    }
    let untouched = Some(lanes.live_count(&entry));
    machine.scratch.nest.running.push(Running {
        results: results().map(|_| Value::ZERO).collect(),
        origins: None,
        untouched,
    });
    match inner.parents.zip(inner.counted) {
        Some(flattening) => flattened(machine, (instr, block, inner), flattening, &entry)?,
        None => in_step(machine, (instr, block, inner), entry.clone())?,
    }
    let values = std::mem::take(&mut machine.scratch.nest.innermost().results);
    results().zip(values).for_each(|(slot, value)| machine.scratch.slots.set(slot, value));
    inner
        .parents
        .is_none()
        .then(|| watch::show(machine, Operation::Ended, instr.at, &entry, results()));
    machine.scratch.nest.running.pop();
    if machine.scratch.nest.running.is_empty() {
        machine.scratch.dependences.check_looped(&mut machine.lanes, &machine.plan.sites)
    } else {
        Ok(())
    }
}

type Loop<'a> = (&'a Instr, &'a Block, &'a InnerLoop);

/// The trip counts of the lanes in `entry`, none negative, and their sum.
fn trips<P: Probe>(machine: &mut Machine<P>, counted: Counted, entry: &Value) -> (Value, f64) {
    let lanes = &mut machine.lanes;
    let trips = sure(lanes, Arith::Max, &machine.scratch.slots[counted.trips], &Value::ZERO);
    let trips = lanes.select(entry, &trips, &Value::ZERO);
    let total = sum_lanes(lanes, &trips, &Value::ONE);
    (trips, total)
}

/// Stops the batch if the inner loop, batched by itself with its average trip count, would
/// cost less per round than it does here with so many lanes.
fn weigh<P: Probe>(machine: &mut Machine<P>, inner: &InnerLoop, trips: f64, lanes: f64) -> Ran {
    let Some(own) = inner.own_plan.map(|id| id.index()) else { return Ok(()) };
    let (pace, plan) = (&machine.paces[own], machine.loops[own].outcome.as_ref());
    let is_able = trips >= pace.least.max(12) as f64 && !pace.is_failing();
    // A loop that fills the lanes by itself has nothing to gain from rounds that may be dropped.
    let lanes = if machine.plan.has_guard && trips >= MAX_LANES as f64 { 1.0 } else { lanes };
    let here = inner.cost.per_round(lanes) + Cost::CLASHING * f64::from(machine.lanes.has_clashes);
    let costs_less = plan.is_ok_and(|plan| plan.cost.per_round(trips.min(pace.most as f64)) < here);
    if is_able && machine.lanes.takes(Path::InnerIsBetter, [(Guard::InnerCostsLess, costs_less)]) {
        Err(Stop::Failed)
    } else {
        Ok(())
    }
}

fn in_step<P: Probe>(machine: &mut Machine<P>, (instr, block, inner): Loop, entry: Value) -> Ran {
    let (mut weight, mut weighed) = (SURE, None);
    if let Some(counted) = inner.counted {
        if inner.own_plan.is_some() {
            let lanes = machine.lanes.live_count(&entry).max(1) as f64;
            let trips = trips(machine, counted, &entry).1 / lanes;
            weigh(machine, inner, trips, lanes)?;
            weighed = Some((trips, lanes));
        }
        if !inner.has_exits && machine.scratch.slots[counted.trips].bounds().hi < 65_536.0 {
            weight = 1;
        }
    }
    machine.lanes.mark(Mark::InnerInStep);
    let slots = &mut machine.scratch.slots;
    slots.set(inner.alive, entry);
    inner
        .variables
        .iter()
        .for_each(|variable| slots.set(variable.own, slots[variable.first].clone()));
    let (mut outer, mut round, work_before) = (None, 0.0, machine.scratch.nest.work);
    loop {
        let least_trips =
            inner.counted.map(|counted| machine.scratch.slots[counted.trips].bounds().lo);
        if let Some(counted) = inner.counted.filter(|_| Some(round) >= least_trips) {
            finish_counted(machine, inner, counted, round);
        }
        let (slots, lanes) = (&mut machine.scratch.slots, &mut machine.lanes);
        slots.set(inner.alive, lanes.counted(&slots[inner.alive]));
        let (count, all) = (lanes.live_count(&slots[inner.alive]), lanes.count());
        if count == 0 {
            break;
        } else if count < all {
            let has_runaways = std::mem::take(&mut lanes.has_runaways);
            let is_wanted = machine.select == Select::All
                || (count * 2 <= all || has_runaways && count * 16 <= all * 15) && all >= 32;
            if lanes.takes(Path::InnerPacked, [(Guard::FewLanesInLoop, is_wanted)]) {
                repack(machine, (instr, block, inner), &mut outer);
            }
        }
        // Until a trip count is used up, the same lanes go round.
        let stretch = least_trips
            .filter(|_| !inner.has_exits)
            .map_or(1.0, |trips| (trips - round).clamp(1.0, STRETCH)) as u32;
        run_ahead(machine, (u64::from(stretch), weight), inner.alive, count)?;
        if inner.counted.is_some_and(|counted| counted.is_work) {
            machine.spend(
                if machine.lanes.planted(Bug::DeadLanesWork) { all } else { count } as u64
                    * u64::from(stretch),
            )?;
        }
        for _ in 0..stretch {
            if let Some(Counted { round: counter, from, .. }) = inner.counted {
                let (slots, lanes) = (&mut machine.scratch.slots, &mut machine.lanes);
                match slots[from].moved(round, Range::is_well_within_exact) {
                    Some(line) => slots.set(counter, line),
                    None => slots
                        .set(counter, sure(lanes, Arith::Add, &slots[from], &Value::exact(round))),
                }
            }
            machine.run(&block.body)?;
            next_round(machine, inner);
            round += 1.0;
            // Only a round shows the strides.
            if let Some((trips, lanes)) = weighed.take_if(|_| machine.lanes.has_clashes) {
                weigh(machine, inner, trips, lanes)?;
            }
        }
        // A `while` shows its trip count only as it goes.
        if inner.counted.is_none() && round == WEIGHED_AFTER {
            weigh(
                machine,
                inner,
                4.0 * round,
                (machine.scratch.nest.work - work_before) as f64 / round,
            )?;
        }
    }
    outer.into_iter().for_each(|outer| outer.restore(machine));
    Ok(())
}

/// Lets the lanes go whose trip counts are used up.
fn finish_counted<P: Probe>(
    machine: &mut Machine<P>,
    inner: &InnerLoop,
    counted: Counted,
    round: f64,
) {
    let (slots, lanes) = (&mut machine.scratch.slots, &mut machine.lanes);
    let used_up = compare(lanes, Compare::LessEqual, &slots[counted.trips], &Value::exact(round));
    let done = logic(lanes, Logic::And, &slots[inner.alive], &used_up);
    slots.set(inner.alive, logic(lanes, Logic::AndNot, &slots[inner.alive], &done));
    let ends = inner
        .variables
        .iter()
        .filter(|variable| variable.result.is_some())
        .map(|variable| variable.own);
    watch::show(machine, Operation::Exit, Default::default(), &done, ends.clone());
    exit(machine, &done, ends);
}

/// Gives every variable its next value at once, since one's next may be another's present.
#[inline(always)]
fn next_round<P: Probe>(machine: &mut Machine<P>, inner: &InnerLoop) {
    let slots = &mut machine.scratch.slots;
    let alive = (inner.next_alive != inner.alive).then(|| slots[inner.next_alive].clone());
    if inner.can_assign_in_turn || machine.lanes.planted(Bug::InnerAssignsInTurn) {
        inner
            .variables
            .iter()
            .for_each(|variable| slots.set(variable.own, slots[variable.next].clone()));
    } else {
        let nexts: SmallVec<[_; 8]> =
            inner.variables.iter().map(|variable| slots[variable.next].clone()).collect();
        inner
            .variables
            .iter()
            .zip(nexts)
            .for_each(|(variable, next)| slots.set(variable.own, next));
    }
    alive.into_iter().for_each(|alive| slots.set(inner.alive, alive));
}

/// Lanes past a later `break` or fault may never leave an inner loop. So a batch takes only so
/// many inner rounds in step, and one more for each [`SURE`] rounds that the event has really done.
#[inline(always)]
fn run_ahead<P: Probe>(
    machine: &mut Machine<P>,
    (rounds, weight): (u64, u64),
    alive: Slot,
    count: usize,
) -> Ran {
    let (nest, lanes) = (&mut machine.scratch.nest, &mut machine.lanes);
    (nest.rounds, nest.weighed) = (nest.rounds + rounds, nest.weighed + rounds * weight);
    let budget =
        SURE * lanes.world.probe.threshold(Threshold::RunAhead) as u64 + lanes.world.work();
    if nest.weighed >> nest.doublings < budget || lanes.planted(Bug::RunAheadForEver) {
        return Ok(());
    }
    lanes.mark(Mark::RunAheadSpent);
    let first = lanes.end_lane(&machine.scratch.slots[alive], false).unwrap_or(0);
    // The first round's are real if all before them has run, and cheap as long as other lanes share them.
    nest.doublings += 1;
    if lanes.space.round(first) == 0 && count >= machine.least && !machine.plan.has_early_loop {
        Ok(())
    } else {
        Err(lanes.space.fault_in(first))
    }
}

/// Packs the lanes that are still in the loop.
fn repack<P: Probe>(
    machine: &mut Machine<P>,
    (instr, block, inner): Loop,
    outer: &mut Option<Outer>,
) {
    let (running, lanes) = (machine.scratch.nest.innermost(), &mut machine.lanes);
    let live = lanes.numbers(&machine.scratch.slots[inner.alive]);
    running.untouched = None;
    running.origins = Some(match &running.origins {
        Some(origins) => {
            lanes.mark(Mark::InnerPackedAgain);
            lanes.gather_ints(origins, &live).into()
        }
        None => {
            // Packed lanes write their results in place.
            running
                .results
                .iter_mut()
                .for_each(|result| *result = Value::of(lanes.copy_floats(result), result.range));
            live.clone()
        }
    });
    outer.get_or_insert_with(|| Outer::of(machine, instr, block));
    let own = inner
        .variables
        .iter()
        .map(|variable| variable.own)
        .chain(inner.counted.map(|counted| counted.trips));
    pack(machine, instr, inner.alive, &live, block.takes.iter().copied().chain(own));
}

/// The lanes of a mask leave the running loop, with the values in `ends` as their results.
pub(super) fn exit<P: Probe>(
    machine: &mut Machine<P>,
    mask: &Value,
    ends: impl Iterator<Item = Slot>,
) {
    let (running, lanes) = (machine.scratch.nest.innermost(), &machine.lanes);
    let mask = lanes.counted(mask);
    if mask.is_zero() {
        return;
    }
    let (are_all, mut leaving) = (running.untouched.take() == Some(lanes.live_count(&mask)), None);
    for (result, value) in
        running.results.iter_mut().zip(ends.map(|slot| &machine.scratch.slots[slot]))
    {
        match &running.origins {
            // The results are in no slot, where they would be copied before their column changes.
            None if matches!(value.form, Form::Cells { .. }) => {
                *result = lanes.select(&mask, &lanes.in_buffer(value), result)
            }
            None if are_all => *result = value.clone(),
            None => *result = lanes.select(&mask, value, result),
            Some(origins) => {
                result.range = result.range.join(value.range);
                let results = result.floats_mut();
                for &lane in leaving.get_or_insert_with(|| lanes.numbers(&mask)).iter() {
                    results[origins[lane as usize] as usize] = lanes.lane(value, lane as usize);
                }
            }
        }
    }
}

fn flattened<P: Probe>(
    machine: &mut Machine<P>,
    (instr, block, inner): Loop,
    (parents, counted): (Slot, Counted),
    entry: &Value,
) -> Ran {
    let (trips, total) = trips(machine, counted, entry);
    let (slots, lanes) = (&machine.scratch.slots, &mut machine.lanes);
    let from = lanes.select(entry, &slots[counted.from], &Value::ZERO);
    let rounds = from.range.join(Arith::Add.range(from.range, trips.range));
    let rounds = if rounds.fits_int() {
        rounds
    } else {
        from.range.join(sure(lanes, Arith::Add, &from, &trips).range)
    };
    if total > lanes.world.probe.threshold(Threshold::LongestSpread) as f64 || !rounds.fits_int() {
        return Err(Stop::Failed);
    }
    let (outer_lanes, most) = (lanes.live_count(entry).max(1) as f64, lanes.most);
    weigh(machine, inner, total / outer_lanes, total.clamp(1.0, most as f64))?;
    machine.spend(if counted.is_work { total as u64 } else { 0 })?;
    let outer = Outer::of(machine, instr, block);
    let (slots, lanes) = (&machine.scratch.slots, &mut machine.lanes);
    lanes.mark(Mark::Spread);
    let (from, trips) = (lanes.narrowed(&from), lanes.owned_ints(&trips));
    let firsts = inner.variables.iter().map(|variable| &slots[variable.first]);
    machine.scratch.nest.innermost().results =
        firsts.map(|first| Value::of(lanes.copy_floats(first), first.range)).collect();
    // A line's places mean nothing among the new lanes.
    let sources: SmallVec<[_; 8]> = outer
        .values
        .iter()
        .map(|(slot, value)| {
            (
                *slot,
                if lanes.as_it_lies(value).is_some() {
                    value.clone()
                } else {
                    lanes.in_buffer(value)
                },
            )
        })
        .collect();
    let outer_rounds = (!outer.space.is_plain()).then(|| {
        let mut rounds = lanes.fresh::<i32>();
        rounds
            .iter_mut()
            .enumerate()
            .for_each(|(lane, round)| *round = outer.space.round(lane) as i32);
        rounds
    });
    let mut progress = Spreading::default();
    for earlier in (0..).step_by(most) {
        let (slots, lanes) = (&mut machine.scratch.slots, &mut machine.lanes);
        let [mut of, mut at] = [(); 2].map(|()| lanes.pool.fresh(most + SLACK));
        let chunk =
            kernels::spread(lanes.cpu, from.ints(), &trips, &mut progress, most, &mut of, &mut at);
        if chunk.lanes == 0 {
            break;
        }
        (earlier > 0).then(|| lanes.mark(Mark::SpreadChunks));
        machine.scratch.dependences.log.earlier_lanes = Some(earlier);
        [&mut of, &mut at].into_iter().for_each(|lanes| lanes.truncate(chunk.lanes));
        lanes.space = Space::new(chunk.lanes, false);
        let is_run = lanes.takes(Path::SpreadRun, [(Guard::SlicesAreAdjacent, chunk.is_run)]);
        let line = Value::line(at[0].into(), 1.0, lanes.space.last_place).filter(|_| is_run);
        slots.set(counted.round, line.unwrap_or_else(|| Value::of(at, rounds)));
        slots.set(inner.alive, Value::ONE);
        sources.iter().for_each(|(slot, source)| slots.set(*slot, lanes.gather(source, &of)));
        let rounds = outer_rounds.as_ref().map(|rounds| lanes.gather_ints(rounds, &of).into());
        slots.set(parents, Value::of(of, Range { lo: 0.0, hi: (trips.len() - 1) as f64 }));
        lanes.space.rounds = Some(rounds.unwrap_or_else(|| lanes.owned_ints(&slots[parents])));
        machine.run(&block.body)?;
    }
    machine.scratch.dependences.log.earlier_lanes = None;
    outer.restore(machine);
    // The reach of a whole sum allows for all of each chunk going to one lane.
    for result in machine
        .scratch
        .nest
        .innermost()
        .results
        .iter_mut()
        .filter(|result| result.range.is_exact() && !result.range.fits_int())
    {
        result.range = machine.lanes.measure(result);
    }
    Ok(())
}
