//! Runs a plan's instructions over one batch: the one dispatcher, and what every kind of access shares.
//!
//! An instruction that finds a round which cannot be in the batch changes no slot, and says where. If
//! the batch has had no effect yet, it drops the lanes from there on and runs the instruction again.
//! Otherwise it stops, and its driver takes its effects back.

use super::arith;
use super::deferred::Deferred;
use super::depend::{Access, Dependences};
use super::fold::cells::{self, Dead};
use super::fold::total::{Total, side_by_side};
use super::fold::{Steps, running};
use super::lanes::{Lanes, Space};
use super::nest::{self, Nest};
use super::pace::Pace;
use super::stop::{Cut, Ran, Stop};
use super::value::{Form, Slots, Value};
use super::writes::{self, Offer, Undo};
use super::{regions, rows, serial, watch};
use crate::graph::{Op, Sees, Sequence, Step, Target};
use crate::names::{ColumnId, ListId};
use crate::number::Range;
use crate::operator::{Arith, Compare, Logic, Test};
use crate::plan::{Instr, Plan, Planned, Slot};
use crate::probe::{Bug, Guard, Kind, Mark, PassInfo, Path, Probe};
use crate::scalar::Interpreter;
use crate::settings::Select;

/// All that a thread's batches work in, beside the lane buffers. No result depends on what an earlier one has left.
pub(super) struct Scratch {
    pub slots: Slots,
    /// The plan's variables, by their numbers among the values that it shares with scalar code.
    pub totals: Vec<Total>,
    pub dependences: Dependences,
    pub deferred: Deferred,
    pub pass: PassInfo,
    pub nest: Nest,
    /// The serial of the plan whose constants are in the slots, and how many of its slots may own buffers.
    pub last_plan: (u64, usize),
}

impl Scratch {
    pub fn new() -> Self {
        let (totals, deferred, pass, nest, last_plan) = Default::default();
        Self {
            slots: Slots::new(),
            totals,
            dependences: Dependences::new(),
            deferred,
            pass,
            nest,
            last_plan,
        }
    }
}

pub(super) struct Machine<'a, P> {
    pub lanes: Lanes<'a, P>,
    pub scratch: &'a mut Scratch,
    pub plan: &'a Plan,
    pub scalar: &'a mut Interpreter<P>,
    /// Every loop's plan and pace, for giving way to an inner loop.
    pub loops: &'a [Planned],
    pub paces: &'a mut [Pace],
    pub select: Select,
    /// The fewest rounds that the batch may be cut to.
    pub least: usize,
    /// The latest cut that it went on after.
    pub cut: Option<Cut>,
    /// Whether it has had an effect, so that a cut must stop it; and whether it may have saved cells.
    pub has_effects: bool,
    pub has_saved: bool,
    /// Whether reductions that meet their lanes out of order keep their steps for the end.
    pub defers_steps: bool,
}

/// Defines a handler, a function of its own so that the dispatcher saves no registers for it. The
/// body has the operands' values by their names, and gives the instruction's result.
macro_rules! handlers {
    ($($name:ident$(<$param:ident>)?($($arg:ident: $ty:ty),*; $($slot:ident),*) |$lanes:ident, $mask:pat_param| $body:expr;)*) => {$(
        #[inline(never)]
        fn $name$(<const $param: usize>)?(&mut self, instr: &Instr, $($arg: $ty,)* $($slot: Slot),*) -> Ran {
            let (slots, $lanes) = (&mut self.scratch.slots, &mut self.lanes);
            let ($($slot,)* $mask,) = ($(&slots[$slot],)* &slots[instr.mask],);
            let result = $body;
            slots.set(instr.to, result);
            Ok(())
        }
    )*};
}

impl<P: Probe> Machine<'_, P> {
    #[inline(never)]
    pub fn run(&mut self, code: &[Instr]) -> Ran {
        for instr in code {
            let is_watched =
                P::WATCHES && self.lanes.world.probe.sees_passes() && instr.block.is_none();
            if let Err(stop) = if is_watched { watch::step(self, instr) } else { self.step(instr) }
            {
                self.go_on_after(instr, stop)?;
            }
        }
        Ok(())
    }

    /// Runs an instruction again with fewer lanes, if the batch can be cut where it stands.
    #[cold]
    fn go_on_after(&mut self, instr: &Instr, stop: Stop) -> Ran {
        let cut = stop.cut().ok_or(stop)?;
        let rounds = usize::from(cut.round);
        let can_shrink = (self.least..self.lanes.count()).contains(&rounds)
            && self.lanes.space.is_plain()
            && instr.block.is_none();
        if !(can_shrink
            && self.lanes.takes(Path::CutInPlace, [(Guard::NoEffectsYet, !self.has_effects)]))
        {
            return Err(stop);
        }
        (self.cut, self.lanes.space, self.scratch.dependences.rounds) =
            (Some(cut), Space::new(rounds, false), rounds);
        instr.site.into_iter().for_each(|site| self.scratch.dependences.forget(site));
        for value in self.scratch.slots.first(self.plan.lane_slots) {
            if let Form::Line { stride, base } = value.form {
                value.range = Value::line(base, stride.into(), self.lanes.space.last_place)
                    .map_or(value.range, |line| line.range);
            }
        }
        self.run(std::slice::from_ref(instr))
    }

    /// Runs an instruction. One that makes no pass over the lanes mostly makes no call either.
    #[inline(always)]
    pub fn step(&mut self, instr: &Instr) -> Ran {
        let (slots, lanes) = (&mut self.scratch.slots, &mut self.lanes);
        macro_rules! unless_at_hand {
            ($value:expr, $otherwise:expr) => {
                match $value {
                    Some(value) => {
                        slots.set(instr.to, value);
                        Ok(())
                    }
                    None => $otherwise,
                }
            };
        }
        macro_rules! arith {
            ($op:ident, $a:ident, $b:ident, $otherwise:expr) => {
                match instr.kind {
                    Kind::Lanes => $otherwise,
                    _ => unless_at_hand!(
                        arith::without_lanes(lanes, Arith::$op, [&slots[$a], &slots[$b]]),
                        $otherwise
                    ),
                }
            };
            ($op:ident, $a:ident, $b:ident) => {
                arith!($op, $a, $b, self.known::<{ Arith::$op as usize }>(instr, $a, $b))
            };
        }
        match instr.op {
            Op::Arith { op: Arith::Add, a, b } => arith!(Add, a, b),
            Op::Arith { op: Arith::Subtract, a, b } => arith!(Subtract, a, b),
            Op::Arith { op: Arith::Multiply, a, b } => arith!(Multiply, a, b),
            Op::Arith { op: Arith::Min, a, b } => {
                self.known::<{ Arith::Min as usize }>(instr, a, b)
            }
            Op::Arith { op: Arith::Max, a, b } => {
                self.known::<{ Arith::Max as usize }>(instr, a, b)
            }
            Op::Arith { op, a, b } => self.arith(instr, op, a, b),
            Op::Term { a, b, addend } => arith!(Multiply, a, b, self.term(instr, a, b, addend)),
            Op::Compare { op, a, b } => self.compare(instr, op, a, b),
            Op::Logic { op, a, b } => self.logic(instr, op, a, b),
            Op::Select { test, then, otherwise } => self.select(instr, test, then, otherwise),
            Op::Find { list, keys, sees: Sees::Every, .. } if instr.site.is_none() => {
                unless_at_hand!(
                    rows::live_line(lanes, list, &slots[keys], true),
                    self.look_up(instr, list, keys)
                )
            }
            Op::RowAt { list, positions } => unless_at_hand!(
                rows::live_line(lanes, list, &slots[positions], false),
                self.look_up(instr, list, positions)
            ),
            Op::Load { column, rows } if instr.site.is_none() => {
                unless_at_hand!(
                    rows::load_in_place(lanes, column, &slots[rows], instr.may_stay_narrow),
                    self.load(instr, column, rows)
                )
            }
            Op::Load { column, rows } => self.load(instr, column, rows),
            Op::Store { column, rows, value } => self.store(instr, column, rows, value),
            Op::Fold { ref steps, into: Target::Variable { var, sequence } } => {
                self.has_effects = true;
                match self.defers_steps && sequence == Sequence::Shuffled {
                    true => self.scratch.deferred.note_steps(
                        &mut self.lanes,
                        var,
                        Steps { list: steps, slots: &self.scratch.slots },
                    ),
                    false => self.reduce(steps, var.index(), sequence),
                }
            }
            Op::Fail { .. } | Op::Exit {} if slots[instr.mask].is_zero() => Ok(()),
            Op::Whole { value, .. } => {
                unless_at_hand!(slots[value].moved(0.0, Range::is_exact), self.other(instr))
            }
            Op::Region {} => regions::region(self, instr),
            _ => self.other(instr),
        }
    }

    handlers! {
        known<OP>(; a, b) |lanes, mask| arith::arith_inline(lanes, const { Arith::ALL[OP] }, [a, b], None, mask)?;
        arith(op: Arith; a, b) |lanes, mask| arith::arith_inline(lanes, op, [a, b], None, mask)?;
        term(; a, b, addend) |lanes, mask| arith::arith_inline(lanes, Arith::Multiply, [a, b], Some(addend), mask)?;
        compare(op: Compare; a, b) |lanes, _| arith::compare_inline(lanes, op, a, b);
        logic(op: Logic; a, b) |lanes, _| arith::logic_inline(lanes, op, a, b);
        select(; test, then, otherwise) |lanes, _| lanes.select(test, then, otherwise);
    }

    /// The instructions that cost too much, or come too seldom, to gain from a handler of their own.
    #[inline(never)]
    fn other(&mut self, instr: &Instr) -> Ran {
        let (Scratch { slots, totals, .. }, lanes) = (&mut *self.scratch, &mut self.lanes);
        let mask = &slots[instr.mask];
        let result = match instr.op {
            Op::Function { function, a } => arith::function(lanes, function, &slots[a], mask)?,
            Op::Whole { role, value } => arith::whole(lanes, role, &slots[value], mask)?,
            Op::Fail { .. } => return lanes.guard(mask),
            Op::Trails { rounds, behind, ahead } => {
                let (behind, ahead) =
                    (slots[behind].as_line().filter(|line| line.1 != 0), slots[ahead].as_line());
                let trails = behind.is_some_and(|(base, stride)| {
                    ahead == Some((base + f64::from(rounds) * f64::from(stride), stride))
                });
                return trails.then_some(()).ok_or(Stop::Dependence(0));
            }
            Op::Earlier { rounds, line } => Value::uniform(
                slots[line]
                    .as_line()
                    .map_or(0.0, |(base, stride)| base - f64::from(rounds) * f64::from(stride)),
            ),
            Op::Find { list, keys, .. } => return self.look_up(instr, list, keys),
            Op::Need { list, rows } => return rows::need(lanes, list, &slots[rows], mask),
            Op::Present { list, rows } => rows::present(lanes, list, &slots[rows]),
            Op::Claim { list, rows, keys } => {
                rows::claim(lanes, list, &slots[rows], &slots[keys], mask)
            }
            Op::Position { list, rows } => rows::position(lanes, list, &slots[rows], mask),
            Op::KeysBelow { list, keys } => rows::keys_below(lanes, list, &slots[keys]),
            Op::Initial { column, rows } => {
                rows::load_one(lanes, column, lanes.lane(&slots[rows], 0))
            }
            Op::Offer { column, test, rows, value, bound } => {
                self.offer(instr, column, test, [rows, value, bound])?
            }
            Op::Insert { list, sequence, ref fields } => {
                return self.insert(instr, list, sequence, fields);
            }
            Op::Keep { var, value } => {
                let last = if lanes.space.is_mirrored { 0 } else { lanes.count() - 1 };
                (totals[var.index()].value, self.has_effects) =
                    (lanes.lane(&slots[value], last), true);
                return Ok(());
            }
            Op::Fold { ref steps, ref into } => match self.fold(instr, steps, into)? {
                Some(result) => result,
                None => return Ok(()),
            },
            Op::After { start } => running::after(lanes, &slots[start]),
            Op::Serial { stage, ref inputs } => return serial::run(self, instr, stage, inputs),
            Op::Loop { .. } => return nest::inner_loop(self, instr),
            Op::Exit {} => {
                let mask = mask.clone();
                nest::exit(self, &mask, instr.outs.iter().copied());
                return Ok(());
            }
            Op::Work { rounds } => {
                let work = lanes.live_count(mask) as u64 * u64::from(rounds);
                return self.spend(work);
            }
            ref op => unreachable!("`{}` is no instruction, or has a handler", op.name()),
        };
        self.scratch.slots.set(instr.to, result);
        Ok(())
    }

    /// Counts inner rounds, unless they pass the work limit.
    #[inline(always)]
    pub fn spend(&mut self, rounds: u64) -> Ran {
        (self.scratch.nest.work, self.has_effects) = (self.scratch.nest.work + rounds, true);
        if self.scratch.nest.work + self.scratch.dependences.rounds as u64
            > self.lanes.world.work_left
        {
            self.lanes.mark(Mark::WorkLimit);
            return Err(Stop::Failed);
        }
        Ok(())
    }

    /// Checks an access that is about to run, if it is a site. A plain store comes with its values.
    #[inline(always)]
    fn note(
        &mut self,
        instr: &Instr,
        cells: Slot,
        mask: Option<&Value>,
        stores: Option<(ColumnId, Slot)>,
    ) -> Ran {
        let Some(site) = instr.site else { return Ok(()) };
        let Scratch { slots, dependences, .. } = &mut *self.scratch;
        let (mask, stores) = (
            mask.unwrap_or(&slots[instr.mask]),
            stores.map(|(column, values)| (column, &slots[values])),
        );
        dependences.note(
            &mut self.lanes,
            &self.plan.sites,
            Access { site: site.into(), cells: &slots[cells], mask, stores },
        )
    }

    /// Copies the live values that are cells of columns which are about to change.
    #[inline(always)]
    pub fn detach(&mut self, instr: &Instr, changes: impl Fn(ColumnId) -> bool) {
        for &slot in &instr.views {
            if matches!(self.scratch.slots[slot].form, Form::Cells { column, .. } if changes(column))
            {
                self.lanes.mark(Mark::ViewCopied);
                self.scratch.slots.set(slot, self.lanes.in_buffer(&self.scratch.slots[slot]));
            }
        }
    }

    /// Readies a write to a column, and says whether it must be saved.
    #[inline(always)]
    fn begin_write(&mut self, instr: &Instr, column: ColumnId) -> Undo {
        self.detach(instr, |other| other == column);
        let is_final = instr.is_final && !self.is_checked_late();
        (self.has_effects, self.has_saved) = (true, self.has_saved | !is_final);
        if is_final { Undo::Needless } else { Undo::Needed }
    }

    /// Whether the batch may still stop after its last instruction.
    #[inline(always)]
    pub fn is_checked_late(&self) -> bool {
        (self.scratch.dependences.logged != 0) | self.defers_steps
    }

    #[inline(never)]
    fn look_up(&mut self, instr: &Instr, list: ListId, keys: Slot) -> Ran {
        let (slots, lanes) = (&self.scratch.slots, &mut self.lanes);
        let mut rows = match instr.op {
            Op::Find { earlier, .. } => rows::find(
                lanes,
                list,
                &slots[keys],
                earlier.map(|slot| &slots[slot]),
                &slots[instr.mask],
            ),
            _ => rows::row_at(lanes, list, &slots[keys], &slots[instr.mask]),
        };
        if instr.site.is_some() {
            // Only a key that was not there before the batch can be one that another lane adds.
            let unsure = arith::logic(
                lanes,
                Logic::AndNot,
                &slots[instr.mask],
                &rows::are_old(lanes, list, &rows),
            );
            self.note(instr, keys, Some(&unsure), None)?;
        } else if matches!(instr.op, Op::Find { sees: Sees::Old, .. })
            && !lanes.planted(Bug::SeesLaterAdds)
        {
            rows = lanes.select(&rows::are_old(lanes, list, &rows), &rows, &rows::NOWHERE);
        }
        if instr.is_needed {
            rows::need(&self.lanes, list, &rows, &self.scratch.slots[instr.mask])?;
        }
        self.scratch.slots.set(instr.to, rows);
        Ok(())
    }

    #[inline(never)]
    fn load(&mut self, instr: &Instr, column: ColumnId, rows: Slot) -> Ran {
        self.note(instr, rows, None, None)?;
        let (slots, lanes) = (&mut self.scratch.slots, &mut self.lanes);
        match rows::load_in_place(lanes, column, &slots[rows], instr.may_stay_narrow) {
            Some(cells) => slots.set(instr.to, cells),
            None => slots.set(instr.to, rows::load(lanes, column, &slots[rows])),
        }
        Ok(())
    }

    #[inline(never)]
    fn store(&mut self, instr: &Instr, column: ColumnId, rows: Slot, value: Slot) -> Ran {
        if self.scratch.slots[instr.mask].is_zero() {
            return Ok(());
        }
        self.note(instr, rows, None, Some((column, value)))?;
        let undo = self.begin_write(instr, column);
        writes::store(
            &mut self.lanes,
            column,
            [rows, value, instr.mask].map(|slot| &self.scratch.slots[slot]),
            undo,
        )
    }

    fn offer(
        &mut self,
        instr: &Instr,
        column: ColumnId,
        test: Test,
        [rows, value, bound]: [Slot; 3],
    ) -> Ran<Value> {
        let is_only_writer =
            instr.site.is_some_and(|site| self.plan.sites[usize::from(site)].is_only_writer);
        if !is_only_writer {
            self.note(instr, rows, None, None)?;
        }
        let (undo, slots) = (self.begin_write(instr, column), &self.scratch.slots);
        let offer = Offer {
            column,
            test,
            rows: &slots[rows],
            value: &slots[value],
            bound: &slots[bound],
            mask: &slots[instr.mask],
        };
        self.has_saved |= is_only_writer;
        let outcomes = offer.run(&mut self.lanes, if is_only_writer { Undo::Needed } else { undo });
        if is_only_writer {
            // A lane that has stored nothing has only read, which no other read can be at odds with.
            let stored = offer.storing(
                &self.lanes,
                &outcomes,
                test.stores_if != self.lanes.planted(Bug::OfferNotesOtherLanes),
            );
            self.note(instr, rows, Some(&stored), None)?;
        }
        Ok(outcomes)
    }

    fn insert(&mut self, instr: &Instr, list: ListId, sequence: Sequence, fields: &[Slot]) -> Ran {
        if let Some(key) = self.lanes.world.lists[list].key {
            self.note(instr, fields[key], None, None)?;
        }
        self.detach(instr, |column| column.list() == list);
        let (Scratch { slots, deferred, .. }, lanes) = (&mut *self.scratch, &mut self.lanes);
        let live = lanes.numbers(&slots[instr.mask]);
        if !live.is_empty() {
            self.has_effects = true;
            writes::insert(
                lanes,
                list,
                fields.iter().map(|&slot| &slots[slot]),
                (&slots[instr.mask], &live),
            )?;
            (sequence == Sequence::Shuffled).then(|| deferred.note_appends(lanes, list, &live));
        }
        Ok(())
    }

    #[inline(never)]
    fn reduce(&mut self, list: &[Step<Slot>], var: usize, sequence: Sequence) -> Ran {
        let (Scratch { totals, slots, .. }, lanes) = (&mut *self.scratch, &mut self.lanes);
        match list {
            // Most have one step, and here the compiler knows that.
            [step] => {
                totals[var].fold(lanes, Steps { list: std::slice::from_ref(step), slots }, sequence)
            }
            _ => totals[var].fold(lanes, Steps { list, slots }, sequence),
        }
    }

    /// Runs any other fold, and returns its result if it has one.
    fn fold(
        &mut self,
        instr: &Instr,
        list: &[Step<Slot>],
        into: &Target<Slot>,
    ) -> Ran<Option<Value>> {
        let (Scratch { slots, totals, nest, .. }, lanes) = (&mut *self.scratch, &mut self.lanes);
        match *into {
            Target::Running { first } => {
                return running::scan(lanes, Steps { list, slots }, lanes.lane(&slots[first], 0))
                    .map(Some);
            }
            Target::Sums { ref vars } => {
                self.has_effects = true;
                let mut own: smallvec::SmallVec<[_; 4]> =
                    vars.iter().map(|var| totals[var.index()]).collect();
                side_by_side(lanes, Steps { list, slots }, &mut own)?;
                vars.iter().zip(own).for_each(|(var, total)| totals[var.index()] = total);
            }
            Target::OuterLanes { variable } => {
                lanes.mark(Mark::SpreadFold);
                cells::into_outer_lanes(lanes, nest.result(variable), Steps { list, slots })?;
            }
            Target::Cells { column, gives_old } => {
                for step in list {
                    let mask =
                        self.scratch.slots[if gives_old { instr.mask } else { step.mask }].clone();
                    self.note(instr, step.rows.expect("it has rows"), Some(&mask), None)?;
                }
                let dead = if !gives_old {
                    Dead::Dropped
                } else if list[0].mask == instr.mask {
                    Dead::Skipped
                } else {
                    Dead::Read
                };
                let undo = self.begin_write(instr, column);
                self.has_saved = true;
                let olds = cells::into_column(
                    &mut self.lanes,
                    column,
                    Steps { list, slots: &self.scratch.slots },
                    dead,
                    undo,
                )?;
                return Ok(gives_old.then_some(olds));
            }
            Target::Variable { .. } => unreachable!("it has a handler"),
        }
        Ok(None)
    }
}
