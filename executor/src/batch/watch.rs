//! Shows a probe each pass of a batch: its operands, its result, and what the executor holds to be
//! true of that result. Only a probe that asks for passes pays for any of this.

use lockstep_syntax::FieldId;

use super::machine::{Machine, Stopped};
use super::pool::{Form, Val};
use crate::lists::{List, Width};
use crate::number::low_int;
use crate::plan::{Instr, Op, Sequence};
use crate::probe::{Held, Operation, PassInfo, Probe};

/// A pass is shown a list's keys if that costs no more than so many for each of its lanes.
const KEYS_PER_LANE: usize = 8;

impl<P: Probe> Machine<'_, '_, P> {
    fn spell_out(&self, val: &Val, out: &mut Vec<f64>) {
        let lanes = self.space.lanes;
        out.clear();
        match val.form() {
            Form::Uniform => out.resize(lanes, val.base()),
            Form::Line | Form::Bytes | Form::Shorts => {
                out.extend((0..lanes).map(|lane| self.lane(val, lane)))
            }
            Form::Ints => out.extend(val.lanes::<i32>(lanes).iter().map(|&x| f64::from(x))),
            Form::Floats => out.extend_from_slice(val.lanes(lanes)),
        }
    }

    #[inline(never)]
    pub fn watched_step(&mut self, instr: &Instr) -> Result<(), Stopped> {
        let mut pass = std::mem::take(&mut self.scratch.pass);
        self.spell_out(&self.get(instr.mask), &mut pass.values);
        pass.live.clear();
        pass.live.extend(pass.values.iter().map(|&lane| lane != 0.0));
        pass.arity = instr.args.len();
        pass.operands.resize_with(pass.operands.len().max(pass.arity), Vec::new);
        instr
            .args
            .iter()
            .zip(&mut pass.operands)
            .for_each(|(&slot, out)| self.spell_out(&self.get(slot), out));
        let variable = |this: &Self| match instr.op {
            Op::Reduce { var, .. } => this.frame[this.plan.vars[usize::from(var)]],
            _ => 0.0,
        };
        pass.before = variable(self);
        pass.found.clear();
        if let Some(column) = instr.op.column().filter(|_| instr.op.changed_list().is_some()) {
            let rows = pass.operands[..pass.arity].iter().step_by(3);
            read_cells(self.list(column.list()), column.field().index(), rows, &mut pass.found);
        }
        let outcome = self.step(instr, &mut [].iter());
        if outcome.is_ok() {
            pass.after = variable(self);
            self.describe(instr, &mut pass);
            self.world.probe.pass(&pass);
        }
        self.scratch.pass = pass;
        outcome
    }

    fn describe(&self, instr: &Instr, pass: &mut PassInfo) {
        let lanes = self.space.lanes;
        pass.live.truncate(lanes);
        pass.operands.iter_mut().for_each(|operand| operand.truncate(lanes));
        pass.rounds.clear();
        pass.rounds.extend((0..lanes).map(|lane| self.space.round(lane)));
        pass.places.clear();
        pass.places.extend((0..lanes).map(|lane| self.space.place(lane)));
        (pass.at, pass.kind, pass.operation) = (instr.at, instr.kind, operation(instr.op));
        if let Op::Reduce { var, sequence, .. } = instr.op {
            let is_queued =
                self.scratch.sums.iter().any(|&(reg, ..)| reg == self.plan.vars[usize::from(var)]);
            if is_queued || self.stages && sequence == Sequence::Shuffled {
                pass.operation = Operation::Defer;
            }
        }
        pass.is_inner = self.scratch.inner.is_running();
        pass.steps.clear();
        if let Op::Reduce { steps, .. }
        | Op::Scan(steps)
        | Op::Tally(_, steps)
        | Op::Exchange(_, steps)
        | Op::Segment { steps, .. } = instr.op
        {
            pass.steps.extend_from_slice(&self.plan.steps[usize::from(steps)]);
        }
        pass.field = instr.op.column().map(|column| column.field());
        pass.list = instr.op.list().map(|list| list.index());
        (pass.variable, pass.is_in_order) = match instr.op {
            Op::Reduce { var, sequence, .. } => (var.into(), sequence == Sequence::InOrder),
            Op::Insert(_, sequence) => (0, sequence == Sequence::InOrder),
            _ => (0, false),
        };

        let result = pass.operation.has_result().then(|| self.get(instr.to));
        pass.values.clear();
        result.iter().for_each(|val| self.spell_out(val, &mut pass.values));
        pass.held = match result.map(|val| (val.form(), val)) {
            None => Held::Nothing,
            Some((Form::Uniform, _)) => Held::Uniform,
            Some((Form::Line, val)) => Held::Line { base: val.base(), stride: val.stride().into() },
            Some((Form::Ints | Form::Bytes | Form::Shorts, val)) => Held::Ints(val.range()),
            Some((Form::Floats, val)) => Held::Floats(val.range()),
        };
        pass.live_count = result.and_then(|val| val.ones(lanes));
        pass.width = match (
            pass.held,
            instr.op.column().map(|column| self.world.lists[column].cells.width()),
        ) {
            (Held::Uniform, _) => "uniform",
            (Held::Line { .. }, _) => "affine",
            (_, Some(Width::One)) => "1 byte",
            (_, Some(Width::Two)) => "2 bytes",
            (Held::Ints(_), _) | (_, Some(Width::Four)) => "4 bytes",
            (Held::Floats(_), _) | (_, Some(Width::Eight)) => "8 bytes",
            (Held::Nothing, None) => "none",
        };
        self.read_back(instr.op, pass);
    }

    /// Reads, one row at a time, what the list really holds at a pass's rows.
    fn read_back(&self, op: Op, pass: &mut PassInfo) {
        pass.stored.clear();
        pass.keys.clear();
        let Some(list) = op.list().map(|list| self.list(list)) else { return };
        (pass.key, pass.rows) = (list.key.map(|key| FieldId(key as u32)), list.shape.rows());
        match (op, pass.field, list.key) {
            (_, Some(field), _) => {
                let rows = pass.operands[..pass.arity].iter().step_by(3);
                read_cells(list, field.index(), rows, &mut pass.stored);
            }
            (Op::Find(..) | Op::Locate(..), _, Some(key)) => {
                read_cells(list, key, [&pass.values].into_iter(), &mut pass.stored);
            }
            (Op::Find(..) | Op::Locate(..), _, None) => {
                let position = |&row| Some((live_row(list, row)? - list.shape.head) as f64);
                pass.stored.extend(pass.values.iter().map(position));
            }
            (Op::Insert(..), ..) => {
                let first = list.shape.end - pass.live.iter().filter(|&&is_live| is_live).count();
                for column in &list.columns {
                    pass.stored
                        .extend((first..list.shape.end).map(|row| column.cells.try_get(row)));
                }
            }
            _ => {}
        }
        let asks_about_keys = match op {
            Op::Find(..) => pass.stored.contains(&None),
            _ => matches!(op, Op::RowAt(_) | Op::Position(_) | Op::KeysBelow(_)),
        };
        let is_short = list.count() <= KEYS_PER_LANE * pass.live.len().max(32);
        if let Some(key) = list.key.filter(|_| asks_about_keys && is_short) {
            pass.keys.extend(list.shape.rows().map(|row| list.columns[key].cells.get(row)));
        }
    }
}

fn live_row(list: &List, row: f64) -> Option<usize> {
    Some(low_int(row) as u32 as usize).filter(|row| list.shape.rows().contains(row))
}

fn read_cells<'a>(
    list: &List,
    field: usize,
    rows: impl Iterator<Item = &'a Vec<f64>>,
    out: &mut Vec<Option<f64>>,
) {
    let cells = &list.columns[field].cells;
    for rows in rows {
        out.extend(rows.iter().map(|&row| cells.try_get(live_row(list, row)?)));
    }
}

fn operation(op: Op) -> Operation {
    match op {
        Op::Arith(op) => Operation::Arith(op),
        Op::Compare(op) => Operation::Compare(op),
        Op::Logic(op) => Operation::Logic(op),
        Op::Function(function) => Operation::Function(function),
        Op::Select => Operation::Select,
        Op::Exact => Operation::Exact,
        Op::Guard => Operation::Guard,
        Op::Trails(lanes) => Operation::Trails(lanes),
        Op::Earlier(lanes) => Operation::Earlier(lanes),
        Op::Find(..) => Operation::Find,
        Op::Locate(..) => Operation::Locate,
        Op::Need(_) => Operation::Need,
        Op::Present(_) => Operation::Present,
        Op::Claim(_) => Operation::Claim,
        Op::RowAt(_) => Operation::RowAt,
        Op::Position(_) => Operation::Position,
        Op::KeysBelow(_) => Operation::KeysBelow,
        Op::Load(_) => Operation::Load,
        Op::Store(_) => Operation::Store,
        Op::Tally(..) => Operation::Tally,
        Op::Exchange(..) => Operation::Exchange,
        Op::Offer(_, test) => Operation::Offer(test),
        Op::Insert(..) => Operation::Insert,
        Op::Reduce { .. } => Operation::Reduce,
        Op::Scan(_) => Operation::Scan,
        Op::After => Operation::After,
        Op::Chain(_) => Operation::Chain,
        Op::Exit => Operation::Exit,
        Op::Work(_) => Operation::Work,
        Op::Segment { .. } => Operation::Segment,
        op => unreachable!("{op:?} is no step"),
    }
}
