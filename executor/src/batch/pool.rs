//! The lane buffers, and the values that live in them.
//!
//! A [`Val`] points into a buffer or straight into a column, and carries no lifetime. Two rules
//! keep what it points at alive and unchanged, and the rest of `batch` upholds them:
//!
//! - a buffer is free only while no slot owns it, no enclosing block holds it, and the running
//!   instruction has not taken it;
//! - before a column changes, every live value that points into it is copied to a buffer.
//!
//! Each value knows its length and every slice is checked against that, so a value used among the
//! wrong lanes gives a wrong result or a panic, and never a read out of bounds.

use std::ptr::NonNull;

use wide::{f64x2, u64x2};

use crate::number::Range;
use crate::plan::Slot;
use crate::settings::MAX_LANES;

/// The size of one thread's lane buffers.
pub const LANE_BUFFER_BYTES: usize = 256 << 10;

/// Past its lanes, a buffer has a cache line: for a scan's last value and for kernels' slack. It
/// also keeps buffers from all falling in the same cache sets.
const PAD: usize = 64;

/// The most buffers that a plan may need. With more than half of these it gets half the lanes.
pub(crate) const MAX_BUFFERS: usize = LANE_BUFFER_BYTES / (MAX_LANES / 2 * 8 + PAD) - 1;

/// The most lanes that leave room for so many buffers.
pub(super) fn lanes_for(buffers: usize) -> usize {
    if buffers <= MAX_BUFFERS / 2 { MAX_LANES } else { MAX_LANES / 2 }
}

/// A set of buffers, a bit each.
pub(super) type Buffers = u64;

const NO_BUFFER: u8 = 63;
const UNCOUNTED: u16 = u16::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(super) enum Form {
    Uniform,
    /// `base + stride × place`, all exact. A lane's place is its number before any packing.
    Line,
    Ints,
    Floats,
}

/// A value in every lane.
///
/// Its halves are vectors so that they are always stored whole. A copy reads them whole, and a read
/// of parts that were just stored one by one would stall for longer than most instructions take.
#[derive(Clone, Copy, Debug)]
pub(super) struct Val {
    /// The form, the buffer, the number of lanes and, for a mask, how many of them are set; then
    /// the address of the lanes.
    words: u64x2,
    /// A uniform value and 0, a line's base and stride, or the lanes' range.
    pair: f64x2,
}

/// A type that lanes are held as.
pub(super) trait Lane: Copy + Default + 'static {
    const FORM: Form;
}

impl Lane for i32 {
    const FORM: Form = Form::Ints;
}

impl Lane for f64 {
    const FORM: Form = Form::Floats;
}

impl Val {
    pub const ZERO: Self = Self::uniform(0.0);
    pub const ONE: Self = Self::uniform(1.0);

    #[inline(always)]
    const fn new(form: Form, buffer: u8, len: usize, address: usize, pair: [f64; 2]) -> Self {
        let head =
            form as u64 | (buffer as u64) << 8 | (len as u64) << 16 | (UNCOUNTED as u64) << 32;
        Self { words: u64x2::from_array([head, address as u64]), pair: f64x2::from_array(pair) }
    }

    #[inline(always)]
    fn head(&self) -> u64 {
        self.words.to_array()[0]
    }

    #[inline(always)]
    fn data<T>(&self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.words.to_array()[1] as usize)
    }

    #[inline(always)]
    pub const fn uniform(x: f64) -> Self {
        Self::new(Form::Uniform, NO_BUFFER, 0, 0, [x, 0.0])
    }

    #[inline(always)]
    pub fn line(base: f64, stride: f64) -> Self {
        Self::new(
            if stride == 0.0 { Form::Uniform } else { Form::Line },
            NO_BUFFER,
            0,
            0,
            [base, stride],
        )
    }

    /// A uniform value or a line, with `by` added to its base.
    #[inline(always)]
    pub fn moved(&self, by: f64) -> Self {
        Self { pair: self.pair + f64x2::from_array([by, 0.0]), ..*self }
    }

    /// Cells of a column, as lanes.
    #[inline(always)]
    pub fn view<T: Lane>(cells: &[T], range: Range) -> Self {
        Self::new(
            T::FORM,
            NO_BUFFER,
            cells.len().min(MAX_LANES),
            cells.as_ptr().expose_provenance(),
            [range.lo, range.hi],
        )
    }

    #[inline(always)]
    pub fn form(&self) -> Form {
        match self.head() & 3 {
            0 => Form::Uniform,
            1 => Form::Line,
            2 => Form::Ints,
            _ => Form::Floats,
        }
    }

    /// Whether it is uniform or a line.
    #[inline(always)]
    pub fn is_scalar(&self) -> bool {
        self.head() & 2 == 0
    }

    #[inline(always)]
    pub fn is_uniform(&self) -> bool {
        self.head() & 3 == 0
    }

    #[inline(always)]
    pub fn base(&self) -> f64 {
        self.pair.to_array()[0]
    }

    #[inline(always)]
    pub fn stride(&self) -> f64 {
        self.pair.to_array()[1]
    }

    /// The range of a value that has lanes.
    #[inline(always)]
    pub fn lane_range(&self) -> Range {
        Range { lo: self.pair.to_array()[0], hi: self.pair.to_array()[1] }
    }

    #[inline(always)]
    pub fn with_range(self, range: Range) -> Self {
        Self { pair: f64x2::from_array([range.lo, range.hi]), ..self }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        usize::from((self.head() >> 16) as u16)
    }

    /// How many of its first `lanes` lanes are set, if that is known.
    #[inline(always)]
    pub fn ones(&self, lanes: usize) -> Option<usize> {
        let ones = (self.head() >> 32) as u16;
        (ones != UNCOUNTED && self.len() == lanes).then_some(ones.into())
    }

    /// Its first `lanes` lanes, as a mask with so many set.
    #[inline(always)]
    pub fn counted(self, lanes: usize, ones: usize) -> Self {
        assert!(lanes <= self.len());
        match ones {
            0 => Self::ZERO,
            _ if ones == lanes => Self::ONE,
            _ => {
                let head =
                    self.head() & 0xFFFF | (lanes as u64) << 16 | u64::from(ones as u16) << 32;
                Self { words: u64x2::from_array([head, self.words.to_array()[1]]), ..self }
            }
        }
    }

    #[inline(always)]
    pub fn buffers(&self) -> Buffers {
        1 << (self.head() >> 8 & 63)
    }

    #[inline(always)]
    pub fn is_view(&self) -> bool {
        !self.is_scalar() && (self.head() >> 8) as u8 == NO_BUFFER
    }

    pub fn points_into<T>(&self, cells: &[T]) -> bool {
        cells.as_ptr_range().contains(&self.data::<T>().cast_const())
    }

    /// Each lane's value from the lane after it.
    pub fn shifted(self) -> Self {
        let size = if self.form() == Form::Ints { 4 } else { 8 };
        let len = self.len().checked_sub(1).expect("a scan has a value past its lanes");
        Self::new(
            self.form(),
            (self.head() >> 8) as u8,
            len,
            self.data::<u8>().addr() + size,
            self.pair.to_array(),
        )
    }

    /// Its first `lanes` lanes, which stay as they are until the running instruction ends.
    #[inline(always)]
    pub fn lanes<T: Lane>(&self, lanes: usize) -> &'static [T] {
        assert!(self.form() == T::FORM && lanes <= self.len());
        // SAFETY: `data` was made from at least `len` lanes of this type, and the module's two
        // rules keep them in place.
        unsafe { std::slice::from_raw_parts(self.data(), lanes) }
    }

    /// All the lanes of a value that only one slot has, to change them in place.
    pub fn own_lanes(&self) -> &'static mut [f64] {
        assert!(self.form() == Form::Floats && !self.is_view());
        // SAFETY: `data` is `len` lanes of a buffer, and the caller holds no other slice of it.
        unsafe { std::slice::from_raw_parts_mut(self.data(), self.len()) }
    }
}

/// A buffer that the running instruction has taken, to write a result in.
pub(super) struct Fresh<T> {
    buffer: u8,
    data: NonNull<T>,
    len: usize,
}

impl<T: Lane> Fresh<T> {
    #[inline(always)]
    pub fn lanes(&mut self) -> &mut [T] {
        // SAFETY: `Pool::take` checked that `len` lanes fit the buffer, which nothing else uses.
        unsafe { std::slice::from_raw_parts_mut(self.data.as_ptr(), self.len) }
    }

    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    #[inline(always)]
    pub fn into_val(self, range: Range) -> Val {
        Val::new(
            T::FORM,
            self.buffer,
            self.len,
            self.data.as_ptr().expose_provenance(),
            [range.lo, range.hi],
        )
    }

    #[inline(always)]
    pub fn into_mask(self, ones: usize) -> Val {
        let lanes = self.len;
        self.into_val(Range::BOOL).counted(lanes, ones)
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// One thread's slots and lane buffers.
pub(super) struct Pool {
    memory: NonNull<[CacheLine]>,
    /// Bytes from one buffer to the next.
    pitch: usize,
    slots: NonNull<[Val; 256]>,
    /// The buffer of each slot's value.
    owned: [Buffers; 256],
    /// Only the slots below this own buffers.
    lane_slots: usize,
    /// Buffers of values that enclosing regions and loops have set aside.
    pub held: Buffers,
    /// Buffers that the running instruction has taken.
    pub taken: Buffers,
}

impl Pool {
    pub fn new() -> Self {
        let memory =
            NonNull::from(Box::leak(vec![CacheLine([0; 64]); LANE_BUFFER_BYTES / 64].into()));
        let slots = NonNull::from(Box::leak(Box::new([Val::ZERO; 256])));
        Self { memory, pitch: 0, slots, owned: [0; 256], lane_slots: 0, held: 0, taken: 0 }
    }

    /// Frees every buffer, and sizes them for so many lanes.
    #[inline]
    pub fn reset(&mut self, lanes: usize, lane_slots: usize) {
        (self.pitch, self.lane_slots, self.held, self.taken) =
            (lanes * 8 + PAD, lane_slots.next_multiple_of(4), 0, 0);
        self.owned[..self.lane_slots]
            .as_chunks_mut()
            .0
            .iter_mut()
            .for_each(|four| *four = std::hint::black_box([0; 4]));
    }

    /// A slot's value where it lies, for an instruction that is done with it before it sets a slot.
    /// That spares each instruction the copies of its operands.
    #[inline(always)]
    pub fn peek(&self, slot: Slot) -> &'static Val {
        // SAFETY: every `Slot` is within the array, which lives as long as the pool.
        unsafe { self.slots.cast::<Val>().add(slot.into()).as_ref() }
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, val: Val) {
        self.owned[usize::from(slot)] = val.buffers();
        self.set_scalar(slot, val);
    }

    /// Sets a slot that owns no buffer, or may be thought to own one a little longer.
    #[inline(always)]
    pub fn set_scalar(&mut self, slot: Slot, val: Val) {
        // SAFETY: as for `peek`, whose callers no longer use what it returned.
        unsafe { self.slots.cast::<Val>().add(slot.into()).write(val) };
    }

    /// The first free buffer, which is the likeliest to be in the cache.
    #[inline(always)]
    pub fn take<T: Lane>(&mut self, len: usize) -> Fresh<T> {
        let mut busy = self.held | self.taken;
        for four in self.owned.as_chunks::<4>().0.iter().take(self.lane_slots / 4) {
            busy |= four[0] | four[1] | four[2] | four[3];
        }
        let buffer = busy.trailing_ones() as usize;
        let fits =
            len * size_of::<T>() <= self.pitch && (buffer + 1) * self.pitch <= LANE_BUFFER_BYTES;
        assert!(fits && buffer < NO_BUFFER.into(), "the plan counted its buffers");
        self.taken |= 1 << buffer;
        // SAFETY: the assertion keeps the whole buffer inside `memory`.
        let data = unsafe { self.memory.cast::<u8>().add(buffer * self.pitch) };
        Fresh { buffer: buffer as u8, data: data.cast(), len }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: `new` leaked these boxes, and no batch is running.
        drop(unsafe { (Box::from_raw(self.memory.as_ptr()), Box::from_raw(self.slots.as_ptr())) });
    }
}
