//! Shows a probe each pass of a batch: its operands, its result, and what the executor holds to be
//! true of that result. Only a probe that asks for passes pays for any of this.

use lockstep_syntax::{FieldId, Span};

use super::lanes::Lanes;
use super::machine::Machine;
use super::stop::Ran;
use super::value::{Form, Live, Value};
use crate::graph::{Op, Sequence, Shared, Target};
use crate::lists::{List, Width};
use crate::number::low_int;
use crate::plan::{self, Instr, Slot};
use crate::probe::{Held, Kind, Operation, PassInfo, Probe};
use crate::world::STREAM_LEN;

/// A pass is shown a list's keys if that costs no more than so many for each of its lanes.
const KEYS_PER_LANE: usize = 8;

fn spell_out<P: Probe>(lanes: &Lanes<P>, value: &Value, out: &mut Vec<f64>) {
    match value.number() {
        Some(x) => out.resize(out.len() + lanes.count(), x),
        None => out.extend((0..lanes.count()).map(|lane| lanes.lane(value, lane))),
    }
}

/// Starts the scratch pass afresh, with its mask, its operands and the rounds of its lanes.
fn begin<P: Probe>(
    machine: &mut Machine<P>,
    operation: Operation,
    at: Span,
    mask: &Value,
    operands: impl Iterator<Item = Slot>,
) {
    let (pass, slots, lanes) = (&mut machine.scratch.pass, &machine.scratch.slots, &machine.lanes);
    pass.clear();
    (pass.operation, pass.at, pass.depth) = (operation, at, machine.scratch.nest.depth());
    pass.live.extend((0..lanes.count()).map(|lane| lanes.lane(mask, lane) != 0.0));
    pass.rounds.extend((0..lanes.count()).map(|lane| lanes.space.round(lane)));
    pass.places.extend((0..lanes.count()).map(|lane| lanes.space.place(lane)));
    operands.for_each(|slot| spell_out(lanes, &slots[slot], pass.add_operand()));
}

fn is_watched<P: Probe>(machine: &Machine<P>) -> bool {
    P::WATCHES && machine.lanes.world.probe.sees_passes()
}

/// Shows something that happens between instructions.
#[inline(always)]
pub(super) fn show<P: Probe>(
    machine: &mut Machine<P>,
    operation: Operation,
    at: Span,
    mask: &Value,
    operands: impl Iterator<Item = Slot>,
) {
    if is_watched(machine) {
        begin(machine, operation, at, mask, operands);
        machine.lanes.world.probe.pass(&machine.scratch.pass);
    }
}

/// Notes the values that are about to be packed. Returns whether a probe wants them.
#[inline(always)]
pub(super) fn before_packing<P: Probe>(
    machine: &mut Machine<P>,
    instr: &Instr,
    mask: Slot,
    slots: impl Iterator<Item = Slot>,
) -> bool {
    let wanted = is_watched(machine).then(|| machine.scratch.slots[mask].clone());
    wanted
        .map(|value| {
            begin(machine, Operation::Pack, instr.at, &value, slots.filter(|&slot| slot != mask))
        })
        .is_some()
}

pub(super) fn after_packing<P: Probe>(
    machine: &mut Machine<P>,
    mask: Slot,
    slots: impl Iterator<Item = Slot>,
) {
    let (pass, lanes) = (&mut machine.scratch.pass, &mut machine.lanes);
    slots
        .filter(|&slot| slot != mask)
        .for_each(|slot| spell_out(lanes, &machine.scratch.slots[slot], &mut pass.values));
    pass.values.extend((0..lanes.count()).map(|lane| lanes.space.place(lane) as f64));
    lanes.world.probe.pass(pass);
}

/// Runs an instruction, and shows it.
#[inline(never)]
pub(super) fn step<P: Probe>(machine: &mut Machine<P>, instr: &Instr) -> Ran {
    let (op, mask) = (&instr.op, machine.scratch.slots[instr.mask].clone());
    let operands = if let Op::Exit {} = op { instr.outs[..].into() } else { op.operands() };
    begin(machine, plan::operation(op), instr.at, &mask, operands.into_iter());
    drop(mask);
    let (vars, sequence): (&[Shared], _) = match op {
        Op::Fold { into: Target::Variable { var, sequence }, .. } => {
            (std::slice::from_ref(var), *sequence)
        }
        Op::Fold { into: Target::Sums { vars }, .. } => (vars, Sequence::InOrder),
        Op::Keep { var, .. } => (std::slice::from_ref(var), Sequence::InOrder),
        Op::Insert { sequence, .. } => (&[], *sequence),
        _ => (&[], Sequence::Shuffled),
    };
    let (pass, totals) = (&mut machine.scratch.pass, &machine.scratch.totals);
    pass.variables.extend(vars.iter().map(|var| (var.index(), totals[var.index()].value, 0.0)));
    if let Some(column) = op.column().filter(|_| op.changed_list().is_some()) {
        pass.found = read_cells(
            &machine.lanes.world.lists[column.list()],
            column.field(),
            pass.operands().iter().step_by(3),
        );
    }
    machine.step(instr)?;

    let (pass, lanes) = (&mut machine.scratch.pass, &machine.lanes);
    pass.variables
        .iter_mut()
        .for_each(|(var, _, after)| *after = machine.scratch.totals[*var].value);
    (pass.kind, pass.is_in_order, pass.is_needed) =
        (instr.kind, sequence == Sequence::InOrder, instr.is_needed);
    (pass.field, pass.list) =
        (op.column().map(|column| column.field()), op.list().map(|list| list.index()));
    match op {
        Op::Fold { steps, .. } => pass.steps.extend(steps.iter().map(|step| step.combine)),
        Op::Serial { stage, inputs } => {
            let (stage, streams) = (
                &machine.plan.stages[*stage],
                lanes.world.streams.chunks(STREAM_LEN).skip(inputs.len()),
            );
            pass.serial.clone_from(&stage.steps);
            streams
                .take(stage.variables)
                .for_each(|stream| pass.values.extend(&stream[..=lanes.count()]));
        }
        _ => {}
    }
    if pass.operation == Operation::Reduce && machine.defers_steps && !pass.is_in_order {
        pass.operation = Operation::Defer;
    }
    describe(
        lanes,
        op,
        pass.operation.has_result().then(|| &machine.scratch.slots[instr.to]),
        pass,
    );
    op.list().into_iter().for_each(|list| read_back(&lanes.world.lists[list], pass));
    machine.lanes.world.probe.pass(pass);
    Ok(())
}

fn describe<P: Probe>(
    lanes: &Lanes<P>,
    op: &Op<Slot>,
    result: Option<&Value>,
    pass: &mut PassInfo,
) {
    result.into_iter().for_each(|value| spell_out(lanes, value, &mut pass.values));
    pass.held = result.map_or(Held::Nothing, |value| match value.form {
        Form::Uniform(_) => Held::Uniform,
        Form::Line { stride, base } => Held::Line { base, stride: stride.into() },
        _ if lanes.is_int(value) => Held::Ints(value.range),
        _ => Held::Floats(value.range),
    });
    pass.live_count = result.and_then(|value| {
        if let Live::Some(_, count) = value.live(lanes.count())? { Some(count) } else { None }
    });
    pass.width =
        match (pass.held, op.column().map(|column| lanes.world.lists[column].cells.width())) {
            (Held::Uniform, _) => Kind::Uniform.name(),
            (Held::Line { .. }, _) => Kind::Affine.name(),
            (_, Some(Width::One)) => "1 byte",
            (_, Some(Width::Two)) => "2 bytes",
            (Held::Ints(_), _) | (_, Some(Width::Four)) => "4 bytes",
            (Held::Floats(_), _) | (_, Some(Width::Eight)) => "8 bytes",
            (Held::Nothing, None) => "none",
        };
}

/// Reads, one row at a time, what the list really holds at a pass's rows.
fn read_back(list: &List, pass: &mut PassInfo) {
    (pass.key, pass.rows) = (list.key.map(|key| FieldId(key as u32)), list.shape.rows());
    pass.stored = match (pass.operation, pass.field, pass.key) {
        (_, Some(field), _) => read_cells(list, field, pass.operands().iter().step_by(3)),
        (Operation::Find, _, Some(key)) => read_cells(list, key, [&pass.values].into_iter()),
        (Operation::Find, _, None) => pass
            .values
            .iter()
            .map(|&row| Some((live_row(list, row)? - list.shape.head) as f64))
            .collect(),
        (Operation::Insert, ..) => {
            let rows = list.shape.end - pass.live.iter().filter(|&&is_live| is_live).count()
                ..list.shape.end;
            list.columns
                .iter()
                .flat_map(|column| rows.clone().map(|row| column.cells.try_get(row)))
                .collect()
        }
        _ => Vec::new(),
    };
    let asks_about_keys = match pass.operation {
        Operation::Find => pass.stored.contains(&None),
        operation => {
            matches!(operation, Operation::RowAt | Operation::Position | Operation::KeysBelow)
        }
    };
    if let Some(key) = list
        .key
        .filter(|_| asks_about_keys && list.count() <= KEYS_PER_LANE * pass.live.len().max(32))
    {
        pass.keys.extend(list.shape.rows().map(|row| list.columns[key].cells.get(row)));
    }
}

fn live_row(list: &List, row: f64) -> Option<usize> {
    Some(low_int(row) as u32 as usize).filter(|row| list.shape.rows().contains(row))
}

fn read_cells<'a>(
    list: &List,
    field: FieldId,
    rows: impl Iterator<Item = &'a Vec<f64>>,
) -> Vec<Option<f64>> {
    rows.flatten()
        .map(|&row| list.columns[field.index()].cells.try_get(live_row(list, row)?))
        .collect()
}
