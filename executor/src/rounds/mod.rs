//! The scalar path: a register machine that runs one round at a time, and hands a loop's rounds to
//! batches where the loop has a plan. Every fault arises here; a batch only declines.

mod code;
mod compile;
mod expr;

pub(crate) use code::{Code, Counter, LoopId};
pub(crate) use compile::Compiler;

use lockstep_syntax::{Fault, FaultKind};

use crate::batch;
use crate::frame::Frame;
use crate::number::{self, is_bound, is_whole, low_int};
use crate::probe::{Bug, Probe};
use crate::world::World;
use code::Op;

/// Runs a handler or a view to its end or its fault.
pub(crate) fn run<P: Probe>(
    code: &Code,
    mut regs: Frame,
    world: &mut World<P>,
) -> Result<(), Fault> {
    let (mut cursor, mut last) = (code.start(), 0.0);

    macro_rules! fail {
        ($kind:expr) => {
            return Err(cursor.fault($kind))
        };
    }
    macro_rules! found {
        ($row:expr) => {
            match $row {
                Some(row) => row,
                None => fail!(FaultKind::NotFound),
            }
        };
    }
    macro_rules! result {
        ($to:ident = $value:expr) => {{
            last = $value;
            regs[$to] = last;
        }};
    }
    macro_rules! checked {
        ($to:ident = $value:expr, $kind:expr) => {{
            last = $value;
            if last.to_bits() << 1 >= f64::INFINITY.to_bits() << 1 {
                fail!($kind);
            }
            regs[$to] = last;
        }};
    }
    macro_rules! get {
        ($to:ident = $column:ident[$key:expr]) => {{
            let list = &mut world.lists[$column.list.index()];
            let row = found!(list.find($key, &mut world.probe));
            result!($to = list.columns[$column.field.index()].cells.get(row));
        }};
    }
    macro_rules! jump_if {
        ($test:expr, $target:expr) => {
            if $test {
                // Keeps this a branch: as a conditional move it would stall the next dispatch.
                std::hint::black_box(());
                cursor.jump($target);
            }
        };
    }
    macro_rules! begin_round {
        () => {{
            if world.work_left == 0 {
                fail!(FaultKind::Work);
            }
            world.work_left -= 1;
        }};
    }
    let by_zero =
        |divisor: f64| if divisor == 0.0 { FaultKind::Divide } else { FaultKind::Overflow };

    loop {
        match *cursor.fetch() {
            Op::Move(to, from) => regs[to] = regs[from],
            Op::Add(to, a, b) => checked!(to = regs[a] + regs[b], FaultKind::Overflow),
            Op::Subtract(to, a, b) => checked!(to = regs[a] - regs[b], FaultKind::Overflow),
            Op::Multiply(to, a, b) => checked!(to = regs[a] * regs[b], FaultKind::Overflow),
            Op::Divide(to, a, b) => checked!(to = regs[a] / regs[b], by_zero(regs[b])),
            Op::Remainder(to, a, b) => {
                checked!(to = number::remainder(regs[a], regs[b]), by_zero(regs[b]))
            }
            Op::Min(to, a, b) => regs[to] = number::min(regs[a], regs[b]),
            Op::Max(to, a, b) => regs[to] = number::max(regs[a], regs[b]),
            Op::Negate(to, a) => regs[to] = -regs[a],
            Op::Floor(to, a) => result!(to = number::floor(regs[a])),

            Op::AddLast(to, b) => checked!(to = last + regs[b], FaultKind::Overflow),
            Op::MultiplyLast(to, b) => checked!(to = last * regs[b], FaultKind::Overflow),
            Op::LastMinus(to, b) => checked!(to = last - regs[b], FaultKind::Overflow),
            Op::SubtractLast(to, a) => checked!(to = regs[a] - last, FaultKind::Overflow),
            Op::LastDivided(to, b) => checked!(to = last / regs[b], by_zero(regs[b])),
            Op::LastRemainder(to, b) => {
                checked!(to = number::remainder(last, regs[b]), by_zero(regs[b]))
            }
            Op::GetLast(to, column) => get!(to = column[last]),

            Op::Jump(target) => cursor.jump(target),
            Op::JumpLess(a, b, target) => jump_if!(regs[a] < regs[b], target),
            Op::JumpLessEqual(a, b, target) => jump_if!(regs[a] <= regs[b], target),
            Op::JumpEqual(a, b, target) => jump_if!(regs[a] == regs[b], target),
            Op::JumpNotEqual(a, b, target) => jump_if!(regs[a] != regs[b], target),
            Op::JumpHas(when, list, key, target) => {
                jump_if!(
                    world.lists[list.index()].has(regs[key], &mut world.probe) == when,
                    target
                );
            }
            Op::Fail(kind) => fail!(kind),
            Op::Whole(a) if is_whole(regs[a]) => {}
            Op::Whole(_) => fail!(FaultKind::Limit),
            Op::Return => return Ok(()),

            Op::Get(to, column, key) => get!(to = column[regs[key]]),
            Op::Set(column, key, from) => {
                let list = &mut world.lists[column.list.index()];
                let row = found!(list.find(regs[key], &mut world.probe));
                list.columns[column.field.index()].set(row, regs[from], &mut world.probe);
            }
            Op::Load(to, column, row) => {
                result!(to = world.column(column).cells.get(index(regs[row])))
            }
            Op::Store(column, row, from) => {
                let column = &mut world.lists[column.list.index()].columns[column.field.index()];
                column.set(index(regs[row]), regs[from], &mut world.probe);
            }
            Op::Find(to, list, key) => {
                regs[to] =
                    register(found!(world.lists[list.index()].find(regs[key], &mut world.probe)));
            }
            Op::Count(to, list) => regs[to] = register(world.lists[list.index()].count()),
            Op::RowAt(to, list, position) => {
                let (list, position) = (&mut world.lists[list.index()], index(regs[position]));
                if position >= list.count() {
                    fail!(FaultKind::NotFound);
                }
                regs[to] = register(list.row_at(position, &mut world.probe));
            }
            Op::Position(to, list, row) => {
                regs[to] = register(
                    world.lists[list.index()].position(index(regs[row]), &mut world.probe),
                );
            }
            Op::Step(to, list, row, places) => {
                let list = &mut world.lists[list.index()];
                let position =
                    register(list.position(index(regs[row]), &mut world.probe)) + regs[places];
                let position = number::min(number::max(position, 0.0), register(list.count() - 1));
                regs[to] = register(list.row_at(index(position), &mut world.probe));
            }
            Op::KeysBelow(to, list, key) => {
                regs[to] =
                    register(world.lists[list.index()].keys_below(regs[key], &mut world.probe));
            }
            Op::Settle(list, visit) => world.lists[list.index()].settle(visit, &mut world.probe),
            Op::Insert(list, fields) => {
                if let Err(kind) = world.insert(list, regs.run(fields)) {
                    fail!(kind);
                }
            }
            Op::Remove(list, row) => world.remove(list, index(regs[row])),

            Op::Bounds(at, end, from, to) => {
                let (from, to) = (regs[from], regs[to]);
                if !(is_bound(from) && is_bound(to)) {
                    fail!(FaultKind::Limit);
                }
                regs[at] =
                    if world.probe.planted(Bug::CounterKeepsZeroSign) { from } else { from + 0.0 };
                regs[end] = to;
            }
            Op::Enter(counter, plan, exit) => {
                regs[counter.stop] = regs[counter.end];
                if let Some(id) = plan
                    && regs[counter.end] - regs[counter.at]
                        >= world.paces[id.0 as usize].least_rounds
                {
                    batch::run_counted(id, counter, regs.reborrow(), world);
                }
                if regs[counter.at] < regs[counter.end] {
                    begin_round!();
                } else {
                    cursor.jump(exit);
                }
            }
            Op::Next(counter, top) => {
                let at = regs[counter.at] + 1.0;
                regs[counter.at] = at;
                if at < regs[counter.stop] {
                    begin_round!();
                    cursor.jump(top);
                } else {
                    jump_if!(at < regs[counter.end], top - 1);
                }
            }
            Op::Again(id) => {
                if world.paces[id.0 as usize].resume_at <= world.clock() {
                    batch::run_while(id, regs.reborrow(), world);
                }
            }
            Op::Work => begin_round!(),
        }
    }
}

/// A row or position from its register. The −1 before an empty list comes out past any end.
#[inline(always)]
fn index(register: f64) -> usize {
    low_int(register) as u32 as usize
}

#[inline(always)]
fn register(index: usize) -> f64 {
    f64::from(index as i32)
}
