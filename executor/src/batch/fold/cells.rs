//! Folds into many numbers, lane by lane since their rows may repeat: the cells of a column, or the
//! results of a flattened loop.

use smallvec::SmallVec;

use super::total::{Total, side_by_side};
use super::{Ready, Steps, reach};
use crate::batch::lanes::Lanes;
use crate::batch::rows::{NOWHERE, load_one};
use crate::batch::stop::{Ran, Stop};
use crate::batch::value::{Lane, Value};
use crate::batch::writes::{Undo, save_all, set_cell};
use crate::buffers::Pool;
use crate::graph::Step;
use crate::kernels::{self, Cpu, Floats, Ints, JOINED};
use crate::lists::{Cells, Width};
use crate::names::ColumnId;
use crate::number::Range;
use crate::operator::{Arith, Family};
use crate::probe::{Bug, Decide, Guard, Mark, Path, Probe};

type Simply<T> = fn(Cpu, Arith, &mut [T], &[i32], Floats, &mut [T]) -> Range;
type Anyhow<T> = fn(Cpu, &[kernels::Step], &mut [T], usize, &mut [T]) -> Option<Range>;

/// A type of cell that has kernels for folds. They return a range that the results are in.
trait Folded: Lane {
    const SIMPLY: Simply<Self>;
    /// It gives `None` if a step faults.
    const ANYHOW: Anyhow<Self>;
}

impl Folded for i32 {
    const SIMPLY: Simply<i32> = kernels::tally_ints;
    const ANYHOW: Anyhow<i32> = |cpu, steps, cells, lanes, olds| {
        Some(kernels::tally_any_ints(cpu, steps, cells, lanes, olds))
    };
}

impl Folded for f64 {
    const SIMPLY: Simply<f64> = |cpu, op, cells, rows, operand, olds| {
        kernels::tally_floats(cpu, op, cells, rows, operand, olds);
        Range::ANY
    };
    const ANYHOW: Anyhow<f64> = |cpu, steps, cells, lanes, olds| {
        kernels::tally_any_floats(cpu, steps, cells, lanes, olds).then_some(Range::ANY)
    };
}

/// What is known of steps on cells before they run.
#[derive(Clone, Copy)]
struct Outlook {
    /// The range that the cells stay in, however the rows repeat.
    reach: Range,
    /// The one operation of all the steps, if it has a kernel of its own and cannot fault.
    simple: Option<Arith>,
}

impl Outlook {
    fn of<P: Probe>(lanes: &mut Lanes<P>, steps: Steps, cells: Range) -> Self {
        let range = |operand: &Value| {
            if cells.is_exact() && !operand.range.is_exact() {
                lanes.measure(operand)
            } else {
                operand.range
            }
        };
        let times = if lanes.planted(Bug::TallyRowsNeverRepeat) { 1 } else { lanes.count() };
        let reach =
            reach(cells, steps.iter().map(|step| (step.combine, range(step.operand))), times);
        let is_modest = |step: Step<&Value>| match lanes.as_it_lies(step.operand) {
            Some(Floats::Same(x)) => kernels::are_modest(lanes.cpu, &[x]),
            Some(Floats::Each(each)) => kernels::are_modest(lanes.cpu, &each[..lanes.count()]),
            Some(Floats::Ints(_)) | None => true,
        };
        // Which way round an extreme is matters only between two zeros.
        let family = steps
            .family()
            .filter(|_| reach.is_exact() || steps.iter().all(|step| !step.combine.flipped));
        let is_safe =
            family != Some(Family::Sum) || reach.is_exact() || steps.iter().all(is_modest);
        let is_simple = family.is_some()
            && lanes.takes(Path::TallyKernel, [(Guard::TallyCannotOverflow, is_safe)]);
        Self { reach, simple: is_simple.then_some(steps.first().combine.op) }
    }
}

/// Steps that are ready for a kernel, and how many lanes they have.
struct Work {
    ready: Ready,
    count: usize,
    simple: Option<Arith>,
}

/// What becomes of the dead lanes of a single step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::batch) enum Dead {
    /// They may be left out, as nothing wants a result.
    Dropped,
    /// They keep their places, with a row that does not exist.
    Skipped,
    /// They update nothing, but still read their cell, since a later pass uses its old value.
    Read,
}

impl Work {
    fn of<P: Probe>(lanes: &mut Lanes<P>, steps: Steps, dead: Dead, simple: Option<Arith>) -> Self {
        let (mut ready, mut count) = (Ready::default(), lanes.count());
        for Step { combine, rows, operand, mask } in steps.iter() {
            let (mut rows, mut operand, mut mask) =
                (rows.expect("it has rows").clone(), operand.clone(), lanes.counted(mask));
            if steps.list.len() == 1 && dead != Dead::Read && !mask.is_uniform() {
                if dead == Dead::Dropped
                    && lanes.live_count(&mask) * 4 <= count * 3
                    && lanes.takes(Path::TallyPacked, [])
                {
                    let live = lanes.numbers(&mask);
                    let pack = |value: Value| {
                        if value.is_uniform() { value } else { lanes.packed(&value, &live) }
                    };
                    (rows, operand, count) =
                        (pack(lanes.narrowed(&rows)), pack(operand), live.len());
                } else {
                    rows = lanes.select(&mask, &rows, &NOWHERE);
                }
                mask = Value::ONE;
            }
            ready.0.push(Step {
                combine,
                rows: Some(lanes.narrowed(&rows)),
                operand: lanes.owned(&operand),
                mask,
            });
        }
        Self { ready, count, simple }
    }

    /// Returns a range that the results are in, unless a step faults. `olds` is empty, or gets what each lane found.
    fn run<T: Folded>(
        &self,
        (cpu, pool, probe): (Cpu, &Pool, &mut impl Probe),
        cells: &mut [T],
        olds: &mut [T],
    ) -> Ran<Range> {
        let (steps, count) = (&self.ready.steps()[..], self.count);
        match (self.simple, steps) {
            (_, [kernels::Step { mask: Ints::Same(0), .. }]) if olds.is_empty() => Ok(Range::ZERO),
            (
                Some(op),
                [kernels::Step { mask: Ints::Same(1), rows: Ints::Each(rows), operand, .. }],
            ) => Ok(T::SIMPLY(cpu, op, cells, &rows[..count], *operand, olds)),
            (Some(op), _)
                if olds.is_empty()
                    && steps.len() <= count
                    && probe.takes(Path::TallyInterleaved, []) =>
            {
                let (mut rows, mut operands, mut range) =
                    (pool.fresh(count), pool.fresh(count), Range::ZERO);
                for first in (0..count).step_by(count / steps.len()) {
                    let len = (count / steps.len()).min(count - first) * steps.len();
                    let live = kernels::interleave(
                        cpu,
                        steps,
                        first,
                        &mut rows[..len],
                        &mut operands[..len],
                    );
                    let op = if op == Arith::Subtract { Arith::Add } else { op };
                    range = range.join(T::SIMPLY(
                        cpu,
                        op,
                        cells,
                        &rows[..live],
                        Floats::Each(&operands),
                        &mut [],
                    ));
                }
                Ok(range)
            }
            _ => T::ANYHOW(cpu, steps, cells, count, olds).ok_or(Stop::Failed),
        }
    }

    /// Runs on a column that is 4 or 8 bytes wide and holds `reach`. Returns what the first `olds` lanes found.
    fn run_on_column<P: Probe>(
        &self,
        lanes: &mut Lanes<P>,
        id: ColumnId,
        olds: usize,
        reach: Range,
    ) -> Ran<Value> {
        let (column, tools) =
            (&mut lanes.world.lists[id], (lanes.cpu, lanes.pool, &mut lanes.world.probe));
        macro_rules! run {
            ($cells:ident) => {{
                let mut olds = lanes.pool.fresh(olds);
                column.range =
                    column.range.join(self.run(tools, $cells, &mut olds)?.within_both(reach));
                Ok(Value::of(olds, column.range))
            }};
        }
        match &mut column.cells {
            Cells::Four(cells) => run!(cells),
            Cells::Eight(cells) => run!(cells),
            Cells::One(_) | Cells::Two(_) => unreachable!("the column has been widened"),
        }
    }
}

/// Takes steps on a column's cells. Unless the dead lanes are dropped, it returns what each lane found in its cell.
/// `undo` holds unless a step may fault.
pub(in crate::batch) fn into_column<P: Probe>(
    lanes: &mut Lanes<P>,
    id: ColumnId,
    steps: Steps,
    dead: Dead,
    undo: Undo,
) -> Ran<Value> {
    let rows = || steps.iter().filter_map(|step| step.rows?.number());
    let differ = || rows().enumerate().all(|(at, row)| rows().take(at).all(|other| other != row));
    if dead == Dead::Dropped
        && rows().count() == steps.list.len()
        && lanes.takes(Path::TallyCells, [(Guard::CellsDiffer, differ())])
    {
        return into_own_cells(lanes, id, steps, undo).map(|()| Value::ZERO);
    }
    let Outlook { reach, simple } = Outlook::of(lanes, steps, lanes.world.lists[id].range);
    let undo = if simple.is_none() && !reach.is_exact() { Undo::Needed } else { undo };
    lanes.world.lists[id].widen(Width::holding(reach).max(Width::Four), &mut lanes.world.probe);
    steps.iter().filter_map(|step| step.rows).for_each(|rows| save_all(lanes, id, rows, undo));
    lanes.mark(match (steps.list.len(), dead) {
        (2.., _) => Mark::TallySteps,
        (_, Dead::Dropped) => Mark::Tally,
        (_, Dead::Skipped | Dead::Read) => Mark::TallyExchange,
    });
    // Exact steps of one family may go in any order, and so one after another.
    if steps.list.len() > 1
        && reach.is_exact()
        && simple.is_some_and(|op| op != Arith::Take)
        && lanes.takes(Path::TallyInTurn, [])
    {
        for step in steps.each() {
            Work::of(lanes, step, dead, Some(step.first().combine.op))
                .run_on_column(lanes, id, 0, reach)?;
        }
        return Ok(Value::ZERO);
    }
    Work::of(lanes, steps, dead, simple).run_on_column(
        lanes,
        id,
        if dead == Dead::Dropped { 0 } else { lanes.count() },
        reach,
    )
}

/// Where each step has one cell for all its lanes, and no other step has that cell, each is a reduction.
fn into_own_cells<P: Probe>(lanes: &mut Lanes<P>, id: ColumnId, steps: Steps, undo: Undo) -> Ran {
    (steps.list.len() == 1).then(|| lanes.mark(Mark::TallyOneCell));
    // A later step may fault.
    let undo = if steps.list.len() > JOINED { Undo::Needed } else { undo };
    for steps in steps.list.chunks(JOINED).map(|list| Steps { list, ..steps }) {
        let rows = steps.iter().filter_map(|step| step.rows?.number());
        let mut totals: SmallVec<[_; JOINED]> = rows
            .clone()
            .filter_map(|row| load_one(lanes, id, row).number())
            .map(Total::new)
            .collect();
        side_by_side(lanes, steps, &mut totals)?;
        rows.zip(totals).for_each(|(row, total)| set_cell(lanes, id, row, total.value, undo));
    }
    Ok(())
}

/// Folds a flattened loop's lanes into their outer lanes' results.
pub(in crate::batch) fn into_outer_lanes<P: Probe>(
    lanes: &mut Lanes<P>,
    results: &mut Value,
    steps: Steps,
) -> Ran {
    let Outlook { reach, simple } = Outlook::of(lanes, steps, results.range);
    let work = Work::of(lanes, steps, Dead::Dropped, simple);
    let are_all_there =
        work.count < lanes.count() || lanes.live_count(steps.first().mask) == lanes.count();
    results.range = reach;
    if let (
        Some(Arith::Add),
        true,
        &[kernels::Step { mask: Ints::Same(1), rows: Ints::Each(rows), operand, .. }],
    ) = (simple, are_all_there, &work.ready.steps()[..])
        && lanes.takes(Path::SpreadFoldRuns, [])
    {
        kernels::tally_runs(lanes.cpu, results.floats_mut(), &rows[..work.count], operand);
        return Ok(());
    }
    work.run((lanes.cpu, lanes.pool, &mut lanes.world.probe), results.floats_mut(), &mut [])
        .map(drop)
}
