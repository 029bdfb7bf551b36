//! Finding items in lanes: from keys and positions to rows, and from rows to cells.
//!
//! Rows always fit 4 bytes. One outside the list's live rows stands for an item that is not there.

use std::ops::Range as Run;

use super::arith::{logic, sure};
use super::lanes::Lanes;
use super::stop::Ran;
use super::value::{Form, Lane, Value};
use crate::kernels::{self, Floats, Rows, Stride};
use crate::lists::{Cell, Cells, Index, List, MISSING, Order, Width, index};
use crate::names::{ColumnId, ListId};
use crate::number::{Range, as_int, low_int};
use crate::operator::{Arith, Logic};
use crate::probe::{Bug, Decide, Guard, Mark, Path, Probe, Threshold};

pub(super) const NOWHERE: Value = Value::exact(MISSING as f64);

/// The bytes of a second-level cache.
const SECOND_CACHE: usize = 512 << 10;

#[inline(always)]
fn number(index: usize) -> f64 {
    f64::from(index as i32)
}

#[inline(always)]
fn is_within(rows: Range, wanted: &Run<usize>) -> bool {
    rows.lo >= number(wanted.start) && rows.hi < number(wanted.end)
}

/// What takes a dense list's keys to their rows, or the positions of one whose rows are in order.
#[inline(always)]
fn shift<P: Probe>(lanes: &Lanes<P>, id: ListId, are_keys: bool) -> Option<f64> {
    let shape = &lanes.world.lists[id].shape;
    let first = if are_keys && !lanes.planted(Bug::DenseKeysStartAtZero) { shape.first } else { 0 };
    (shape.order == Order::Dense || !are_keys && shape.order == Order::Sorted)
        .then(|| number(shape.head) - f64::from(first))
}

/// The rows of keys or positions on a line, if they are on one too and are all live.
#[inline(always)]
pub(super) fn live_line<P: Probe>(
    lanes: &Lanes<P>,
    id: ListId,
    keys: &Value,
    are_keys: bool,
) -> Option<Value> {
    let shape = &lanes.world.lists[id].shape;
    let live = shape.head..shape.end + usize::from(lanes.planted(Bug::RowPastEndIsLive));
    keys.moved(shift(lanes, id, are_keys)?, |rows| is_within(rows, &live))
}

/// The rows of keys. `earlier` has those of the same keys from before the batch added to the list.
pub(super) fn find<P: Probe>(
    lanes: &mut Lanes<P>,
    id: ListId,
    keys: &Value,
    earlier: Option<&Value>,
    mask: &Value,
) -> Value {
    let find_one = |list: &mut List, key, probe: &mut P| list.find(key, probe);
    if let Some(shift) = shift(lanes, id, true).filter(|_| !keys.is_uniform()) {
        return shifted(lanes, id, keys, shift);
    } else if let Some(earlier) =
        earlier.filter(|_| !keys.is_uniform() && lanes.world.probe.allows(Path::FindAgain, []))
    {
        // A key that was there before the batch still has its row.
        let found = are_old(lanes, id, earlier);
        let missed = logic(lanes, Logic::AndNot, mask, &found);
        if lanes.takes(
            Path::FindAgain,
            [(Guard::FewMissed, lanes.live_count(&missed) * 2 < lanes.count())],
        ) {
            let earlier = lanes.select(&found, earlier, &NOWHERE);
            return by_lane(lanes, id, keys, &missed, &earlier, find_one);
        }
    }
    if !keys.is_uniform() {
        lanes.world.lists[id].expect_look_ups(lanes.space.lanes, &mut lanes.world.probe);
    }
    let (list, probe) = (&lanes.world.lists[id], &mut lanes.world.probe);
    let is_quick = !keys.is_uniform()
        && keys.range.fits_int()
        && match list.index() {
            Some(Index::Direct { .. }) => probe.takes(Path::FindDirect, []),
            Some(Index::Hashed { .. }) => {
                !matches!(list.keys(), Cells::Eight(_)) && probe.takes(Path::FindHashed, [])
            }
            _ => false,
        };
    let mut out = lanes.fresh();
    match lanes.world.lists[id].index().filter(|_| is_quick) {
        Some(Index::Direct { first, rows }) => {
            kernels::find_direct(lanes.cpu, rows, *first, &lanes.ints(keys), &mut out)
        }
        Some(Index::Hashed { slots, .. }) => {
            let longest = lanes.world.probe.threshold(Threshold::LongestProbe);
            kernels::find_hashed(lanes.cpu, slots, longest, &lanes.ints(keys), &mut out)
        }
        _ => return by_lane(lanes, id, keys, mask, &NOWHERE, find_one),
    }
    Value::of(out, row_range(lanes, id))
}

/// `keys + shift`, as rows.
fn shifted<P: Probe>(lanes: &mut Lanes<P>, id: ListId, keys: &Value, shift: f64) -> Value {
    if let Some(line) = keys.moved(shift, Range::fits_int) {
        line
    } else if (Range { lo: keys.range.lo + shift, hi: keys.range.hi + shift }).fits_int() {
        let rows = offset(lanes, keys, shift);
        if matches!(lanes.as_it_lies(&rows), Some(Floats::Ints(_))) {
            rows
        } else {
            lanes.narrowed(&rows)
        }
    } else {
        lanes.mark(Mark::FindDenseByFloat);
        let (shape, mut out) = (lanes.world.lists[id].shape, lanes.fresh());
        kernels::dense_rows(
            lanes.cpu,
            &lanes.floats(keys),
            shift,
            shape.head as i32,
            shape.rows().len() as u32,
            &mut out,
        );
        if keys.is_uniform() {
            Value::exact(out[0].into())
        } else {
            Value::of(out, row_range(lanes, id))
        }
    }
}

fn offset<P: Probe>(lanes: &mut Lanes<P>, value: &Value, by: f64) -> Value {
    if by == 0.0 { value.clone() } else { sure(lanes, Arith::Add, value, &Value::uniform(by)) }
}

fn row_range<P: Probe>(lanes: &Lanes<P>, id: ListId) -> Range {
    Range { lo: MISSING.into(), hi: number(lanes.world.lists[id].shape.end) }
}

/// Asks a list about each live lane in turn. The other lanes get `otherwise`.
fn by_lane<P: Probe>(
    lanes: &mut Lanes<P>,
    id: ListId,
    operand: &Value,
    mask: &Value,
    otherwise: &Value,
    ask: impl Fn(&mut List, f64, &mut P) -> Option<usize>,
) -> Value {
    if let Some(x) = operand.number() {
        return ask(&mut lanes.world.lists[id], x, &mut lanes.world.probe)
            .map_or(NOWHERE, Value::index);
    }
    lanes.mark(Mark::ListByLane);
    let (mut out, operand, live) =
        (lanes.copy_ints(otherwise), lanes.owned(operand), lanes.numbers(mask));
    let (list, operand) = (&mut lanes.world.lists[id], operand.floats());
    for &lane in live.iter() {
        let row = ask(list, operand.get(lane as usize), &mut lanes.world.probe);
        out[lane as usize] = row.map_or(MISSING, |row| row as i32);
    }
    Value::of(out, row_range(lanes, id))
}

fn rows_within<P: Probe>(lanes: &Lanes<P>, rows: &Value, wanted: Run<usize>) -> Value {
    if rows.is_uniform() || is_within(rows.range, &wanted) {
        return Value::exact(is_within(rows.range, &wanted).into());
    }
    let mut out = lanes.fresh();
    let ones = kernels::within(
        lanes.cpu,
        &lanes.ints(rows),
        wanted.start as i32,
        wanted.len() as u32,
        &mut out,
    );
    Value::mask(out.hold(), lanes.count(), ones)
}

pub(super) fn present<P: Probe>(lanes: &Lanes<P>, id: ListId, rows: &Value) -> Value {
    rows_within(lanes, rows, lanes.world.lists[id].shape.rows())
}

/// Whether rows were there before the batch, in a list that it inserts in.
pub(super) fn are_old<P: Probe>(lanes: &Lanes<P>, id: ListId, rows: &Value) -> Value {
    let list = &lanes.world.lists[id];
    rows_within(lanes, rows, list.shape.head..list.end_before_batch())
}

/// Ends the batch before the first lane of a mask whose row is not live.
pub(super) fn need<P: Probe>(lanes: &Lanes<P>, id: ListId, rows: &Value, mask: &Value) -> Ran {
    lanes.guard(&logic(lanes, Logic::AndNot, mask, &present(lanes, id, rows)))
}

/// Whether each key is there once the lanes before it have added those that they miss.
pub(super) fn claim<P: Probe>(
    lanes: &mut Lanes<P>,
    id: ListId,
    rows: &Value,
    keys: &Value,
    mask: &Value,
) -> Value {
    let present = present(lanes, id, rows);
    let missed = logic(lanes, Logic::AndNot, mask, &present);
    if lanes.live_count(&missed) < 2 {
        return present;
    }
    lanes.mark(Mark::Claim);
    let (keys, missed, mut out) =
        (lanes.in_buffer(keys), lanes.numbers(&missed), lanes.copy_ints(&present));
    // A sparse table spares most probes their mispredicted branch.
    let mut firsts = lanes
        .pool
        .fresh((missed.len() * 8).next_power_of_two().min(2 * lanes.most.next_power_of_two()));
    match keys.floats() {
        Floats::Ints(keys) => {
            find_repeats(keys, &missed, &mut firsts, &mut out, &mut lanes.world.probe)
        }
        Floats::Each(keys) => {
            find_repeats(keys, &missed, &mut firsts, &mut out, &mut lanes.world.probe)
        }
        Floats::Same(_) => unreachable!("it has a buffer"),
    }
    Value::of(out, Range::BOOL)
}

/// Sets each of `lanes` whose key one of them before it has. `firsts` is room for a hash table.
fn find_repeats<T: Cell>(
    keys: &[T],
    lanes: &[i32],
    firsts: &mut [i32],
    out: &mut [i32],
    probe: &mut impl Probe,
) {
    firsts.fill(MISSING);
    let (bits, wrap) = (firsts.len().ilog2(), firsts.len() - 1);
    for &lane in lanes {
        let key = keys[lane as usize];
        let mut at = index::home(index::tag_of(key), bits);
        while firsts[at] != MISSING && keys[firsts[at] as usize] != key {
            at = (at + 1) & wrap;
        }
        if firsts[at] == MISSING {
            firsts[at] = lane;
        } else {
            probe.mark(Mark::ClaimRepeat);
            let repeat = if probe.planted(Bug::LastLaneClaims) {
                std::mem::replace(&mut firsts[at], lane)
            } else {
                lane
            };
            out[repeat as usize] = 1;
        }
    }
}

pub(super) fn row_at<P: Probe>(
    lanes: &mut Lanes<P>,
    id: ListId,
    positions: &Value,
    mask: &Value,
) -> Value {
    if let Some(shift) = shift(lanes, id, false) {
        return shifted(lanes, id, positions, shift);
    }
    lanes.mark(Mark::OrderByRank);
    by_lane(lanes, id, positions, mask, &NOWHERE, |list, position, probe| {
        let position =
            usize::try_from(as_int(position)?).ok().filter(|&position| position < list.count())?;
        Some(list.row_at(position, probe))
    })
}

pub(super) fn position<P: Probe>(
    lanes: &mut Lanes<P>,
    id: ListId,
    rows: &Value,
    mask: &Value,
) -> Value {
    if let Some(head) = shift(lanes, id, false) {
        return offset(lanes, rows, if lanes.planted(Bug::PositionIsRow) { 0.0 } else { -head });
    }
    lanes.mark(Mark::OrderByRank);
    by_lane(lanes, id, rows, mask, &NOWHERE, |list, row, probe| {
        let row =
            usize::try_from(low_int(row)).ok().filter(|row| list.shape.rows().contains(row))?;
        Some(list.position(row, probe))
    })
}

pub(super) fn keys_below<P: Probe>(lanes: &mut Lanes<P>, id: ListId, keys: &Value) -> Value {
    let (shape, count) = (lanes.world.lists[id].shape, number(lanes.world.lists[id].count()));
    let first = f64::from(shape.first);
    if let Some(key) = keys.number() {
        return Value::index(lanes.world.lists[id].keys_below(key, &mut lanes.world.probe));
    } else if shape.order == Order::Dense
        && keys.range.within(Range { lo: first, hi: first + count })
        && lanes.takes(Path::BoundsDense, [])
    {
        return offset(lanes, keys, -first);
    }
    lanes.mark(Mark::BoundsSearched);
    let (keys, mut out) = (lanes.owned_floats(keys), lanes.fresh());
    let (list, probe) = (&mut lanes.world.lists[id], &mut lanes.world.probe);
    match list.directory_for(keys.len(), probe) {
        Some((directory, cells)) => {
            kernels::find_bounds(lanes.cpu, directory, cells, shape.head, &keys, &mut out)
        }
        None => out
            .iter_mut()
            .zip(keys.iter())
            .for_each(|(out, &key)| *out = list.keys_below(key, probe) as i32),
    }
    Value::of(out, Range { lo: 0.0, hi: count })
}

/// The first of some rows, if each follows the one before. They may not exist.
#[inline(always)]
pub(super) fn run_from<P: Probe>(lanes: &Lanes<P>, rows: &Value) -> Option<i32> {
    match rows.form {
        Form::Line { stride: 1, base } if lanes.space.places.is_none() => Some(low_int(base)),
        _ => None,
    }
}

/// Rows as a stride, if they are on a line within a column of `len` cells.
#[inline(always)]
pub(super) fn stride_of<P: Probe>(lanes: &Lanes<P>, rows: &Value, len: usize) -> Option<Stride> {
    let Form::Line { stride, base } = rows.form else { return None };
    (lanes.space.places.is_none() && is_within(rows.range, &(0..len)))
        .then(|| Stride { first: low_int(base) as usize, stride: stride as isize })
}

#[inline(always)]
pub(super) fn load_one<P: Probe>(lanes: &Lanes<P>, id: ColumnId, row: f64) -> Value {
    let column = &lanes.world.lists[id];
    let cell = column.cells.try_get(low_int(row) as u32 as usize).unwrap_or(0.0);
    if column.range.is_exact() { Value::exact(cell) } else { Value::uniform(cell) }
}

/// A load that moves nothing: one cell, or adjacent ones as they lie.
#[inline(always)]
pub(super) fn load_in_place<P: Probe>(
    lanes: &mut Lanes<P>,
    id: ColumnId,
    rows: &Value,
    may_stay_narrow: bool,
) -> Option<Value> {
    if let Some(row) = rows.number() {
        return Some(load_one(lanes, id, row));
    }
    let (first, list) = (run_from(lanes, rows)? as u32, &lanes.world.lists[id.list()]);
    let (column, len) = (&list.columns[id.field().index()], lanes.space.lanes);
    let (is_narrow, range) = (column.cells.width() < Width::Four, column.range);
    let are_keys_a_line = list.key == Some(id.field().index()) && list.shape.order == Order::Dense;
    let fits = first as usize + len <= column.cells.len()
        && !are_keys_a_line
        && (may_stay_narrow || !is_narrow);
    (fits && lanes.takes(if is_narrow { Path::LoadNarrowInPlace } else { Path::LoadInPlace }, []))
        .then_some(Value { form: Form::Cells { first, column: id }, range })
}

/// Any other load.
#[inline(never)]
pub(super) fn load<P: Probe>(lanes: &mut Lanes<P>, id: ColumnId, rows: &Value) -> Value {
    let (list, count) = (&lanes.world.lists[id.list()], lanes.count());
    let (len, shape, is_key) =
        (lanes.world.lists[id].cells.len(), list.shape, list.key == Some(id.field().index()));
    let mut stride = stride_of(lanes, rows, len);
    if let Some(Stride { first, stride }) = stride.filter(|_| is_key && shape.order == Order::Dense)
        && let Some(keys) = Value::line(
            number(first) + f64::from(shape.first) - number(shape.head),
            stride as f64,
            lanes.space.last_place,
        )
        && lanes.takes(Path::LoadKeysAsLine, [])
    {
        return keys;
    }
    // Dead lanes may take a run past an end of the column. The others still lie side by side.
    let mut inside = if len == 0 { 0..0 } else { 0..count };
    if let (None, Some(first)) = (stride, run_from(lanes, rows)) {
        lanes.mark(Mark::LoadPastEnd);
        let lane = |row: usize| (row as i64 - i64::from(first)).clamp(0, count as i64) as usize;
        (inside, stride) = (
            lane(0)..lane(len),
            Some(Stride { first: (first.max(0) as usize).min(len), stride: 1 }),
        );
    }
    if let Some(Stride { stride, .. }) = stride {
        // Lines that are a power of two apart share a part of the cache, down to a page's worth of sets.
        let alignment =
            (stride.trailing_zeros() + lanes.world.lists[id].cells.width() as u32).min(12);
        lanes.has_clashes |= count << alignment >= SECOND_CACHE;
    }
    lanes.mark(match stride.map(|line| line.stride) {
        Some(1) => Mark::LoadWidened,
        Some(-1) => Mark::LoadReversed,
        Some(_) => Mark::LoadStrided,
        None => Mark::LoadGathered,
    });
    let (column, each) = (&lanes.world.lists[id], stride.is_none().then(|| lanes.ints(rows)));
    let rows = stride.map_or_else(|| Rows::Each(each.as_deref().unwrap_or_default()), Rows::Line);
    fn zeroed_around<P: Probe, T: Lane>(
        lanes: &Lanes<P>,
        inside: Run<usize>,
        range: Range,
        load: impl FnOnce(&mut [T]),
    ) -> Value {
        let mut out = lanes.fresh();
        if inside.len() < out.len() {
            out.fill(T::default());
        }
        load(&mut out[inside]);
        Value::of(out, range)
    }
    match &column.cells {
        Cells::Eight(cells) => zeroed_around(lanes, inside, column.range, |out| {
            kernels::load_floats(lanes.cpu, cells, rows, out)
        }),
        cells => zeroed_around(lanes, inside, column.range, |out| {
            kernels::load_ints(lanes.cpu, cells, rows, out)
        }),
    }
}
