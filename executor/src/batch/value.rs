//! A value in every lane of a batch, and the slots that hold such values.
//!
//! A value owns its buffer or names its cells by column and row. Its lanes are borrowed for each kernel
//! call, so a value used among the wrong lanes gives a wrong result or a panic, and nothing worse.

use std::ops::Index;

use crate::buffers::{Fresh, Held};
use crate::kernels::{Floats, Ints, Operand};
use crate::names::ColumnId;
use crate::number::{Range, as_int, low_int, max, min};
use crate::plan::Slot;

#[derive(Clone)]
pub(super) struct Value {
    pub form: Form,
    /// The range of all its lanes. Dead ones hold some finite number within it.
    pub range: Range,
}

/// Each variant has at most a 4-byte field and an 8-byte one, in that order. With fields that overlap
/// unevenly, a value would be read in other pieces than it has just been stored in, and that stalls
/// for longer than most instructions take.
#[derive(Clone)]
#[repr(u32)]
pub(super) enum Form {
    Uniform(f64),
    /// `base + stride × place`, all exact. A lane's place is its number before any packing.
    Line {
        stride: i32,
        base: f64,
    },
    /// Adjacent cells, as they lie. They are copied before their column changes.
    Cells {
        first: u32,
        column: ColumnId,
    },
    Ints {
        counted: Counted,
        lanes: Held<i32>,
    },
    Floats(Held<f64>),
}

/// How many of a mask's first lanes have been counted, in its high half, and how many of those are set.
#[derive(Clone, Copy)]
pub(super) struct Counted(u32);

/// Which lanes of a mask are set.
#[derive(Clone, Copy)]
pub(super) enum Live<'a> {
    None,
    All,
    /// The mask, and how many are set: not none, and not all.
    Some(&'a [i32], usize),
}

/// A type that lane buffers hold.
pub(super) trait Lane: crate::kernels::Lane + crate::buffers::Number {
    fn form(lanes: Held<Self>) -> Form;
}

impl Lane for i32 {
    #[inline(always)]
    fn form(lanes: Held<i32>) -> Form {
        Form::Ints { counted: Counted(0), lanes }
    }
}

impl Lane for f64 {
    #[inline(always)]
    fn form(lanes: Held<f64>) -> Form {
        Form::Floats(lanes)
    }
}

impl Value {
    pub const ZERO: Self = Self::exact(0.0);
    pub const ONE: Self = Self::exact(1.0);

    #[inline(always)]
    pub fn uniform(x: f64) -> Self {
        Self { form: Form::Uniform(x), range: Range::of(x) }
    }

    /// A uniform value that is known to be exact.
    #[inline(always)]
    pub const fn exact(x: f64) -> Self {
        Self { form: Form::Uniform(x), range: Range { lo: x, hi: x } }
    }

    /// A row, a position or a count.
    #[inline(always)]
    pub fn index(index: usize) -> Self {
        Self::exact(f64::from(index as i32))
    }

    /// The line of whole numbers up to a last place, if they and the stride are small enough.
    #[inline(always)]
    pub fn line(base: f64, stride: f64, last_place: f64) -> Option<Self> {
        let (last, stride) = (base + stride * last_place, as_int(stride)?);
        let range = Range { lo: min(base, last), hi: max(base, last) };
        let form = if stride == 0 { Form::Uniform(base) } else { Form::Line { stride, base } };
        range.is_well_within_exact().then_some(Self { form, range })
    }

    /// The whole numbers from `first` up, or the same from the last down, if they are small enough.
    #[inline(always)]
    pub fn run(first: f64, last_place: f64, is_reversed: bool) -> Option<Self> {
        let range = Range { lo: first, hi: first + last_place };
        let form = if is_reversed {
            Form::Line { stride: -1, base: range.hi }
        } else {
            Form::Line { stride: 1, base: first }
        };
        range.is_well_within_exact().then_some(Self { form, range })
    }

    #[inline(always)]
    pub fn of<T: Lane>(lanes: Fresh<T>, range: Range) -> Self {
        Self { form: T::form(lanes.hold()), range }
    }

    /// The first `of` lanes as a mask with so many set.
    #[inline(always)]
    pub fn mask(lanes: Held<i32>, of: usize, ones: usize) -> Self {
        match ones {
            0 => Self::ZERO,
            _ if ones == of => Self::ONE,
            _ => Self {
                form: Form::Ints { counted: Counted((of << 16 | ones) as u32), lanes },
                range: Range::BOOL,
            },
        }
    }

    #[inline(always)]
    pub fn number(&self) -> Option<f64> {
        if let Form::Uniform(x) = self.form { Some(x) } else { None }
    }

    #[inline(always)]
    pub fn is_uniform(&self) -> bool {
        self.number().is_some()
    }

    /// Whether it is neither uniform nor a line.
    #[inline(always)]
    pub fn has_lanes(&self) -> bool {
        !matches!(self.form, Form::Uniform(_) | Form::Line { .. })
    }

    /// Whether it is the mask of no lane.
    #[inline(always)]
    pub fn is_zero(&self) -> bool {
        self.number().is_some_and(|x| x.to_bits() == 0)
    }

    /// The base and stride of a line or of a uniform value.
    #[inline(always)]
    pub fn as_line(&self) -> Option<(f64, i32)> {
        match self.form {
            Form::Uniform(x) => Some((x, 0)),
            Form::Line { stride, base } => Some((base, stride)),
            _ => None,
        }
    }

    /// A line or a uniform value with an exact number added, if that keeps it within a range of exact numbers.
    #[inline(always)]
    pub fn moved(&self, by: f64, within: impl FnOnce(Range) -> bool) -> Option<Self> {
        let range = Range { lo: self.range.lo + by, hi: self.range.hi + by };
        let form = match self.form {
            Form::Uniform(x) => Form::Uniform(x + by),
            Form::Line { stride, base } => Form::Line { stride, base: base + by },
            Form::Cells { .. } | Form::Ints { .. } | Form::Floats(_) => return None,
        };
        within(range).then_some(Self { form, range })
    }

    /// The least and greatest that it can be. Unlike its range, this says nothing of exactness.
    #[inline(always)]
    pub fn bounds(&self) -> Range {
        self.number().map_or(self.range, |x| Range { lo: x, hi: x })
    }

    /// Which of so many lanes of a mask are set, if they have been counted.
    #[inline(always)]
    pub fn live(&self, count: usize) -> Option<Live<'_>> {
        match self.form {
            Form::Uniform(x) => Some(if x == 0.0 { Live::None } else { Live::All }),
            Form::Ints { counted: Counted(both), ref lanes } if both as usize >> 16 == count => {
                Some(Live::Some(&lanes[..count], both as usize & 0xffff))
            }
            _ => None,
        }
    }

    /// A value that is uniform or has a buffer, as a pass takes it.
    #[inline(always)]
    pub fn own_operand(&self) -> Option<Operand<'_>> {
        match &self.form {
            Form::Ints { lanes, .. } => Some(Operand::each(lanes)),
            Form::Floats(lanes) => Some(Operand::each(lanes)),
            Form::Uniform(x) => Some(Operand::uniform(*x)),
            Form::Line { .. } | Form::Cells { .. } => None,
        }
    }

    /// A value that is uniform or owns 4-byte lanes, as kernels take it.
    #[inline(always)]
    pub fn ints(&self) -> Ints<'_> {
        match &self.form {
            Form::Uniform(x) => Ints::Same(low_int(*x)),
            Form::Ints { lanes, .. } => Ints::Each(lanes),
            _ => unreachable!("it has been given 4-byte lanes"),
        }
    }

    /// A value that is uniform or owns its lanes, as kernels take it.
    #[inline(always)]
    pub fn floats(&self) -> Floats<'_> {
        match &self.form {
            Form::Uniform(x) => Floats::Same(*x),
            Form::Ints { lanes, .. } => Floats::Ints(lanes),
            Form::Floats(lanes) => Floats::Each(lanes),
            Form::Line { .. } | Form::Cells { .. } => {
                unreachable!("it has been given lanes of its own")
            }
        }
    }

    /// The 8-byte lanes of a value that no other shares, to change them in place.
    pub fn floats_mut(&mut self) -> &mut [f64] {
        let Form::Floats(lanes) = &mut self.form else {
            unreachable!("it has been given 8-byte lanes")
        };
        lanes.get_mut().expect("it has been copied")
    }
}

/// A value for each [`Slot`].
pub(super) struct Slots([Value; 256]);

impl Slots {
    pub fn new() -> Self {
        Self([Value::ZERO; 256])
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, value: Value) {
        // With the old value's buffer let go last, the new one is written straight to its place.
        let (slot, Value { form, range }) = (&mut self.0[usize::from(slot.0)], value);
        // A range is mostly read as one vector, which would stall behind two stores.
        *bytemuck::cast_mut(&mut slot.range) = wide::f64x2::from([range.lo, range.hi]);
        match std::mem::replace(&mut slot.form, form) {
            Form::Ints { lanes, .. } => drop(lanes),
            Form::Floats(lanes) => drop(lanes),
            Form::Uniform(_) | Form::Line { .. } | Form::Cells { .. } => {}
        }
    }

    /// The first so many.
    pub fn first(&mut self, count: usize) -> &mut [Value] {
        &mut self.0[..count]
    }
}

impl Index<Slot> for Slots {
    type Output = Value;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &Value {
        &self.0[usize::from(slot.0)]
    }
}
