//! The lanes that an instruction runs over, and values in the form that a kernel wants: their range,
//! their width, their lanes packed or put back.

use std::ops::Deref;

use super::stop::{Ran, Stop};
use super::value::{Form, Lane, Live, Value};
use crate::buffers::{Fresh, Held, Pool};
use crate::kernels::{self, Cpu, Floats, Ints, Operand, Passes, Rows, SLACK, Stride};
use crate::lists::Cells;
use crate::number::{Range, low_int};
use crate::probe::{Decide, Guard, Mark, Path, Probe};
use crate::settings::MAX_LANES;
use crate::world::World;

/// Lanes that lie where they were, or in a buffer that keeps them.
#[derive(Clone)]
pub(super) enum Read<'a, T> {
    Borrowed(&'a [T]),
    Held(Held<T>, usize),
}

impl<T> Deref for Read<'_, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Self::Borrowed(lanes) => lanes,
            Self::Held(lanes, len) => &lanes[..*len],
        }
    }
}

impl<T> From<Fresh<T>> for Read<'_, T> {
    #[inline(always)]
    fn from(lanes: Fresh<T>) -> Self {
        let len = lanes.len();
        Self::Held(lanes.hold(), len)
    }
}

/// Lanes that borrow nothing that can change.
pub(super) type Owned<T> = Read<'static, T>;

/// The numbers 0 to `MAX_LANES - 1`, and then the same from the top down.
static NUMBERS: [[i32; MAX_LANES]; 2] = {
    let (mut numbers, mut lane) = ([[0; MAX_LANES]; 2], 0);
    while lane < MAX_LANES {
        (numbers[0][lane], numbers[1][MAX_LANES - 1 - lane]) = (lane as i32, lane as i32);
        lane += 1;
    }
    numbers
};

/// What the lanes stand for at some point of a plan.
#[derive(Clone)]
pub(super) struct Space {
    pub lanes: usize,
    /// The last lane before any packing.
    pub last_place: f64,
    /// Each lane's place, if they are packed.
    pub places: Option<Owned<i32>>,
    /// In a flattened loop or a mirrored batch, the batch's round for each place.
    pub rounds: Option<Owned<i32>>,
    /// Whether the first lane is the last round, so that a loop going down a list meets the cells
    /// in the order in which they lie.
    pub is_mirrored: bool,
}

impl Space {
    #[inline(always)]
    pub fn new(lanes: usize, is_mirrored: bool) -> Self {
        let rounds = is_mirrored.then(|| Read::Borrowed(&NUMBERS[1][MAX_LANES - lanes..]));
        Self { lanes, last_place: f64::from(lanes as i32 - 1), places: None, rounds, is_mirrored }
    }

    pub fn is_plain(&self) -> bool {
        self.places.is_none() && self.rounds.is_none()
    }

    #[inline]
    pub fn place(&self, lane: usize) -> usize {
        self.places.as_ref().map_or(lane, |places| places[lane] as usize)
    }

    /// The batch's round that a lane works for.
    #[inline]
    pub fn round(&self, lane: usize) -> usize {
        let place = self.place(lane);
        self.rounds.as_ref().map_or(place, |rounds| rounds[place] as usize)
    }

    /// The stop for a lane whose round faults, and must run by itself.
    #[cold]
    pub fn fault_in(&self, lane: usize) -> Stop {
        Stop::Round(self.round(lane) as u16)
    }
}

pub(super) struct Lanes<'a, P> {
    pub world: &'a mut World<P>,
    pub pool: &'a Pool,
    pub space: Space,
    pub cpu: Cpu,
    pub passes: &'static Passes,
    /// The most lanes that there may be.
    pub most: usize,
    /// Whether a load has had a stride that overfills a few sets of the cache.
    pub has_clashes: bool,
    /// Whether a dead lane has overflowed. In an inner loop it will again and again.
    pub has_runaways: bool,
}

impl<'a, P: Probe> Lanes<'a, P> {
    pub fn new(world: &'a mut World<P>, pool: &'a Pool, cpu: Cpu) -> Self {
        let (space, passes) = (Space::new(0, false), cpu.passes());
        Self { world, pool, space, cpu, passes, most: 0, has_clashes: false, has_runaways: false }
    }

    #[inline(always)]
    pub fn mark(&mut self, mark: Mark) {
        self.world.probe.mark(mark);
    }

    #[inline(always)]
    pub fn takes<const N: usize>(&mut self, path: Path, guards: [(Guard, bool); N]) -> bool {
        self.world.probe.takes(path, guards)
    }

    #[inline(always)]
    pub fn planted(&self, bug: crate::probe::Bug) -> bool {
        self.world.probe.planted(bug)
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.space.lanes
    }

    #[inline(always)]
    pub fn fresh<T: Lane>(&self) -> Fresh<T> {
        self.pool.fresh(self.count())
    }

    /// A value as a pass takes it; `None` for a line.
    #[inline(always)]
    pub fn operand<'v>(&'v self, value: &'v Value) -> Option<Operand<'v>> {
        match value.form {
            Form::Cells { first, column, .. } => {
                Operand::of_cells(&self.world.lists[column].cells, first as usize)
            }
            _ => value.own_operand(),
        }
    }

    /// A value as the other kernels take it, unless it is a line or cells of 1 or 2 bytes.
    #[inline(always)]
    pub fn as_it_lies<'v>(&'v self, value: &'v Value) -> Option<Floats<'v>> {
        match value.form {
            Form::Line { .. } => None,
            Form::Cells { first, column } => match &self.world.lists[column].cells {
                Cells::Four(cells) => Some(Floats::Ints(&cells[first as usize..])),
                Cells::Eight(cells) => Some(Floats::Each(&cells[first as usize..])),
                Cells::One(_) | Cells::Two(_) => None,
            },
            _ => Some(value.floats()),
        }
    }

    /// Whether a value is best taken in 4-byte lanes.
    #[inline(always)]
    pub fn is_int(&self, value: &Value) -> bool {
        match value.form {
            Form::Ints { .. } => true,
            Form::Floats(_) => false,
            Form::Cells { column, .. } => {
                !matches!(self.world.lists[column].cells, Cells::Eight(_))
            }
            Form::Uniform(_) | Form::Line { .. } => value.range.fits_int(),
        }
    }

    /// A value that fits 4 bytes, in a new buffer.
    pub fn copy_ints(&self, value: &Value) -> Fresh<i32> {
        let mut out = self.fresh();
        match (&value.form, value.as_line()) {
            (_, Some((base, stride))) => kernels::line_ints(
                self.cpu,
                low_int(base),
                stride,
                self.space.places.as_deref(),
                &mut out,
            ),
            (&Form::Cells { first, column, .. }, _) => {
                let rows = Rows::Line(Stride { first: first as usize, stride: 1 });
                kernels::load_ints(self.cpu, &self.world.lists[column].cells, rows, &mut out);
            }
            (Form::Ints { lanes, .. }, _) => out.copy_from_slice(&lanes[..self.count()]),
            (Form::Floats(lanes), _) => kernels::narrow(self.cpu, lanes, &mut out),
            (Form::Uniform(_) | Form::Line { .. }, None) => unreachable!("these are lines"),
        }
        out
    }

    /// A value in a new buffer of 8-byte lanes.
    pub fn copy_floats(&self, value: &Value) -> Fresh<f64> {
        let mut out = self.fresh();
        self.write_floats(value, &mut out);
        out
    }

    pub fn write_floats(&self, value: &Value, out: &mut [f64]) {
        match (self.as_it_lies(value), &value.form) {
            (Some(lanes), _) => kernels::copy_floats(self.cpu, lanes, out),
            (_, &Form::Line { stride, base }) => kernels::line_floats(
                self.cpu,
                base,
                stride.into(),
                self.space.places.as_deref(),
                out,
            ),
            _ => kernels::copy_floats(self.cpu, Floats::Ints(&self.copy_ints(value)), out),
        }
    }

    /// The lanes of a value that fits 4 bytes.
    #[inline(always)]
    pub fn ints<'v>(&'v self, value: &'v Value) -> Read<'v, i32> {
        match self.as_it_lies(value) {
            Some(Floats::Ints(lanes)) => Read::Borrowed(&lanes[..self.count()]),
            _ => self.copy_ints(value).into(),
        }
    }

    #[inline(always)]
    pub fn floats<'v>(&'v self, value: &'v Value) -> Read<'v, f64> {
        match self.as_it_lies(value) {
            Some(Floats::Each(lanes)) => Read::Borrowed(&lanes[..self.count()]),
            _ => self.copy_floats(value).into(),
        }
    }

    /// As [`Self::ints`], for use while lists change.
    #[inline]
    pub fn owned_ints(&self, value: &Value) -> Owned<i32> {
        if let Form::Ints { lanes, .. } = &value.form {
            Read::Held(lanes.clone(), self.count())
        } else {
            self.copy_ints(value).into()
        }
    }

    #[inline]
    pub fn owned_floats(&self, value: &Value) -> Owned<f64> {
        if let Form::Floats(lanes) = &value.form {
            Read::Held(lanes.clone(), self.count())
        } else {
            self.copy_floats(value).into()
        }
    }

    /// A value with a buffer, at the narrowest width that it is known to fit.
    pub fn in_buffer(&self, value: &Value) -> Value {
        match value.form {
            Form::Ints { .. } | Form::Floats(_) => value.clone(),
            _ if self.is_int(value) => Value::of(self.copy_ints(value), value.range),
            _ => Value::of(self.copy_floats(value), value.range),
        }
    }

    /// A value that is uniform or has a buffer.
    #[inline]
    pub fn owned(&self, value: &Value) -> Value {
        if value.is_uniform() { value.clone() } else { self.in_buffer(value) }
    }

    /// A value that fits 4 bytes, as one that is uniform or has a buffer of such lanes.
    #[inline]
    pub fn narrowed(&self, value: &Value) -> Value {
        match value.form {
            Form::Uniform(_) | Form::Ints { .. } => value.clone(),
            _ => Value::of(self.copy_ints(value), value.range),
        }
    }

    /// The range that a value's lanes really have.
    pub fn measure(&self, value: &Value) -> Range {
        match self.as_it_lies(value) {
            Some(Floats::Ints(lanes)) => kernels::measure_ints(self.cpu, &lanes[..self.count()]),
            Some(Floats::Each(lanes)) => kernels::measure_floats(self.cpu, &lanes[..self.count()]),
            None if matches!(value.form, Form::Cells { .. }) => {
                kernels::measure_ints(self.cpu, &self.copy_ints(value))
            }
            Some(Floats::Same(_)) | None => value.range,
        }
    }

    pub fn measured(&self, value: Value) -> Value {
        Value { range: self.measure(&value), ..value }
    }

    /// A value whose range is known to be exact if its lanes are.
    #[inline]
    pub fn exact_if_so(&self, value: &Value) -> Value {
        if value.range.is_exact() { value.clone() } else { self.measured(value.clone()) }
    }

    /// One lane's value.
    #[inline]
    pub fn lane(&self, value: &Value, lane: usize) -> f64 {
        match value.form {
            Form::Line { stride, base } => base + f64::from(stride) * self.space.place(lane) as f64,
            Form::Cells { first, column, .. } => {
                self.world.lists[column].cells.get(first as usize + lane)
            }
            _ => value.floats().get(lane),
        }
    }

    /// A mask whose [`Value::live`] lanes are known.
    #[inline(always)]
    pub fn counted(&self, mask: &Value) -> Value {
        if mask.live(self.count()).is_some() { mask.clone() } else { self.count_lanes(mask) }
    }

    fn count_lanes(&self, mask: &Value) -> Value {
        let Read::Held(lanes, count) = self.owned_ints(mask) else {
            unreachable!("it has a buffer")
        };
        let ones = kernels::sum_small_ints(self.cpu, &lanes[..count]) as usize;
        Value::mask(lanes, count, ones)
    }

    /// Shows `see` which lanes of a mask are set.
    #[inline(always)]
    pub fn with_live<T>(&self, mask: &Value, see: impl FnOnce(Live) -> T) -> T {
        let counted;
        see(match mask.live(self.count()) {
            Some(live) => live,
            None => {
                counted = self.count_lanes(mask);
                counted.live(self.count()).expect("it has been counted")
            }
        })
    }

    #[inline(always)]
    pub fn live_count(&self, mask: &Value) -> usize {
        self.with_live(mask, |live| match live {
            Live::None => 0,
            Live::All => self.count(),
            Live::Some(_, count) => count,
        })
    }

    /// The first lane of a mask, or its last.
    #[inline]
    pub fn end_lane(&self, mask: &Value, is_last: bool) -> Option<usize> {
        self.with_live(mask, |live| match live {
            Live::None => None,
            Live::All => Some(if is_last { self.count() - 1 } else { 0 }),
            Live::Some(mask, _) if is_last => kernels::last_live(self.cpu, mask),
            Live::Some(mask, _) => Some(kernels::first_live(self.cpu, mask)),
        })
    }

    /// Ends the batch before the earliest round of a mask.
    pub fn guard(&self, mask: &Value) -> Ran {
        self.end_lane(mask, self.space.is_mirrored)
            .map_or(Ok(()), |lane| Err(self.space.fault_in(lane)))
    }

    /// The numbers of a mask's lanes.
    pub fn numbers(&self, mask: &Value) -> Owned<i32> {
        self.with_live(mask, |live| match live {
            Live::None => Read::Borrowed(&[]),
            Live::All => Read::Borrowed(&NUMBERS[0][..self.count()]),
            Live::Some(mask, _) => {
                let mut out = self.pool.fresh(mask.len() + SLACK);
                let count = kernels::live_lanes(self.cpu, mask, &mut out);
                Read::Held(out.hold(), count)
            }
        })
    }

    /// A table's entries at some lanes.
    pub fn gather_ints(&self, table: &[i32], lanes: &[i32]) -> Fresh<i32> {
        let mut out = self.pool.fresh(lanes.len());
        kernels::gather_ints(self.cpu, table, lanes, &mut out);
        out
    }

    /// A value at some of its lanes. A line stays one, since it goes by places.
    pub fn gather(&self, value: &Value, lanes: &[i32]) -> Value {
        match (self.as_it_lies(value), &value.form) {
            (_, Form::Uniform(_) | Form::Line { .. }) => value.clone(),
            (Some(Floats::Ints(all)), _) => Value::of(self.gather_ints(all, lanes), value.range),
            (Some(Floats::Each(all)), _) => {
                let mut out = self.pool.fresh(lanes.len());
                kernels::gather_floats(self.cpu, all, lanes, &mut out);
                Value::of(out, value.range)
            }
            _ => Value::of(self.gather_ints(&self.copy_ints(value), lanes), value.range),
        }
    }

    /// Some lanes of a value side by side, in a buffer.
    pub fn packed(&self, value: &Value, lanes: &[i32]) -> Value {
        match value.as_line() {
            _ if lanes.len() == self.count() => self.in_buffer(value),
            Some(_) => self.gather(&self.in_buffer(value), lanes),
            None => self.gather(value, lanes),
        }
    }

    /// Packed values back in the lanes that they came from, with zero in the others.
    pub fn unpack(&self, value: &Value, lanes: &[i32]) -> Value {
        let range = value.range.join(Range::ZERO);
        match &value.form {
            Form::Uniform(_) | Form::Line { .. } => value.clone(),
            Form::Ints { lanes: packed, .. } => {
                let mut out = self.fresh();
                out.fill(0);
                kernels::scatter_ints(self.cpu, &packed[..lanes.len()], lanes, &mut out);
                Value::of(out, range)
            }
            Form::Floats(packed) => {
                let mut out = self.fresh();
                out.fill(0.0);
                kernels::scatter_floats(self.cpu, &packed[..lanes.len()], lanes, &mut out);
                Value::of(out, range)
            }
            Form::Cells { .. } => unreachable!("packed lanes load no adjacent cells"),
        }
    }

    /// `then` in the lanes of a mask, and `otherwise` in the others.
    #[inline(always)]
    pub fn select(&self, mask: &Value, then: &Value, otherwise: &Value) -> Value {
        self.with_live(mask, |live| match live {
            Live::All => then.clone(),
            Live::None => otherwise.clone(),
            Live::Some(mask, _) => self.blend(mask, then, otherwise),
        })
    }

    #[inline(never)]
    fn blend(&self, mask: &[i32], then: &Value, otherwise: &Value) -> Value {
        let range = then.range.join(otherwise.range);
        let int = |lanes| match lanes {
            Floats::Same(x) => Some(Ints::Same(low_int(x))),
            Floats::Ints(lanes) => Some(Ints::Each(lanes)),
            Floats::Each(_) => None,
        };
        match (self.as_it_lies(then), self.as_it_lies(otherwise)) {
            (a, b) if range.fits_int() => {
                let (Some(a), Some(b)) = (a.and_then(int), b.and_then(int)) else {
                    return self.blend(mask, &self.narrowed(then), &self.narrowed(otherwise));
                };
                let mut out = self.fresh();
                kernels::select_ints(self.cpu, mask, a, b, &mut out);
                Value::of(out, range)
            }
            (Some(a), Some(b)) => {
                let mut out = self.fresh();
                kernels::select_floats(self.cpu, mask, a, b, &mut out);
                Value::of(out, range)
            }
            (None, _) => self.blend(mask, &self.in_buffer(then), otherwise),
            (_, None) => self.blend(mask, then, &self.in_buffer(otherwise)),
        }
    }
}
