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

use crate::number::{Range, as_int, max, min};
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
const UNCOUNTED: u32 = u32::MAX;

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
    /// The form, the buffer, the number of lanes, and a line's stride or how many lanes of a mask
    /// are set; then the address of the lanes, or the first lane's value.
    words: u64x2,
    /// The range of all its lanes.
    range: f64x2,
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
    pub const ZERO: Self = Self::exact(0.0);
    pub const ONE: Self = Self::exact(1.0);

    #[inline(always)]
    const fn new(
        form: Form,
        buffer: u8,
        len: usize,
        extra: u32,
        payload: u64,
        range: Range,
    ) -> Self {
        let head = form as u64 | (buffer as u64) << 8 | (len as u64) << 16 | (extra as u64) << 32;
        Self { words: u64x2::new([head, payload]), range: f64x2::new([range.lo, range.hi]) }
    }

    #[inline(always)]
    fn head(&self) -> u64 {
        self.words.as_array()[0]
    }

    #[inline(always)]
    fn payload(&self) -> u64 {
        self.words.as_array()[1]
    }

    #[inline(always)]
    fn data<T>(&self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.payload() as usize)
    }

    #[inline(always)]
    pub fn uniform(x: f64) -> Self {
        Self::new(Form::Uniform, NO_BUFFER, 0, 0, x.to_bits(), Range::of(x))
    }

    /// A uniform value that is known to be exact.
    #[inline(always)]
    pub const fn exact(x: f64) -> Self {
        Self::new(Form::Uniform, NO_BUFFER, 0, 0, x.to_bits(), Range { lo: x, hi: x })
    }

    /// The line of whole numbers up to a last place, if they and the stride are small enough.
    #[inline(always)]
    pub fn line(base: f64, stride: f64, last_place: f64) -> Option<Self> {
        let (last, stride) = (base + stride * last_place, as_int(stride)?);
        let range = Range { lo: min(base, last), hi: max(base, last) };
        let form = if stride == 0 { Form::Uniform } else { Form::Line };
        range
            .is_well_within_exact()
            .then(|| Self::new(form, NO_BUFFER, 0, stride as u32, base.to_bits(), range))
    }

    /// A uniform value or a line, with an exact number added. Unless its range then is exact, the
    /// result means nothing.
    #[inline(always)]
    pub fn moved(&self, by: f64) -> Self {
        let words = u64x2::new([self.head(), (self.base() + by).to_bits()]);
        Self { words, range: self.range + f64x2::splat(by) }
    }

    /// Cells of a column, as lanes.
    #[inline(always)]
    pub fn view<T: Lane>(cells: &[T], range: Range) -> Self {
        let address = cells.as_ptr().expose_provenance() as u64;
        Self::new(T::FORM, NO_BUFFER, cells.len().min(MAX_LANES), UNCOUNTED, address, range)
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

    /// Whether it is the mask of no lane.
    #[inline(always)]
    pub fn is_zero(&self) -> bool {
        self.is_uniform() && self.payload() == 0
    }

    /// A uniform value, or a line's at place 0.
    #[inline(always)]
    pub fn base(&self) -> f64 {
        f64::from_bits(self.payload())
    }

    #[inline(always)]
    pub fn stride(&self) -> i32 {
        (self.head() >> 32) as i32
    }

    #[inline(always)]
    pub fn range(&self) -> Range {
        let &[lo, hi] = self.range.as_array();
        Range { lo, hi }
    }

    /// The least and greatest that it can be. Unlike its range, this says nothing of exactness.
    #[inline(always)]
    pub fn bounds(&self) -> Range {
        if self.is_uniform() { Range { lo: self.base(), hi: self.base() } } else { self.range() }
    }

    #[inline(always)]
    pub fn with_range(self, range: Range) -> Self {
        Self { range: f64x2::new([range.lo, range.hi]), ..self }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        usize::from((self.head() >> 16) as u16)
    }

    /// How many of its first `lanes` lanes are set, if that is known.
    #[inline(always)]
    pub fn ones(&self, lanes: usize) -> Option<usize> {
        let ones = (self.head() >> 32) as u32;
        (self.len() == lanes && ones != UNCOUNTED).then_some(ones as usize)
    }

    /// Its first `lanes` lanes, as a mask with so many set.
    #[inline(always)]
    pub fn counted(self, lanes: usize, ones: usize) -> Self {
        assert!(lanes <= self.len());
        match ones {
            0 => Self::ZERO,
            _ if ones == lanes => Self::ONE,
            _ => Self::new(
                Form::Ints,
                self.buffer(),
                lanes,
                ones as u32,
                self.payload(),
                Range::BOOL,
            ),
        }
    }

    #[inline(always)]
    fn buffer(&self) -> u8 {
        (self.head() >> 8) as u8
    }

    #[inline(always)]
    pub fn buffers(&self) -> Buffers {
        1 << (self.buffer() & 63)
    }

    #[inline(always)]
    pub fn is_view(&self) -> bool {
        !self.is_scalar() && self.buffer() == NO_BUFFER
    }

    #[inline(always)]
    pub fn points_into<T>(&self, cells: &[T]) -> bool {
        cells.as_ptr_range().contains(&self.data::<T>().cast_const())
    }

    /// Each lane's value from the lane after it.
    pub fn shifted(self) -> Self {
        let size = if self.form() == Form::Ints { 4 } else { 8 };
        let len = self.len().checked_sub(1).expect("a scan has a value past its lanes");
        Self::new(self.form(), self.buffer(), len, UNCOUNTED, self.payload() + size, self.range())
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
            UNCOUNTED,
            self.data.as_ptr().expose_provenance() as u64,
            range,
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
    /// That number for the batch before.
    used_slots: usize,
    /// Every buffer that a slot owns, and maybe some that were `shared`.
    in_slots: Buffers,
    /// Buffers that two slots have owned at once. Only a look at all the slots frees them.
    shared: Buffers,
    /// The first buffer that is worth such a look before it is taken.
    crowded: u32,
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
        Self {
            memory,
            pitch: 0,
            slots,
            owned: [0; 256],
            lane_slots: 0,
            used_slots: 0,
            in_slots: 0,
            shared: 0,
            crowded: 0,
            held: 0,
            taken: 0,
        }
    }

    /// Sizes the buffers for a plan.
    #[inline]
    pub fn prepare(&mut self, lanes: usize, lane_slots: usize) {
        (self.pitch, self.lane_slots, self.crowded) =
            (lanes * 8 + PAD, lane_slots, lane_slots.min(MAX_BUFFERS / 4) as u32 + 3);
    }

    /// Frees every buffer.
    #[inline(always)]
    pub fn reset(&mut self) {
        (self.held, self.taken) = (0, 0);
        if self.in_slots & !(1 << NO_BUFFER) != 0 {
            (self.in_slots, self.shared) = (0, 0);
            if self.used_slots <= 8 {
                self.owned[..8].fill(0)
            } else {
                self.owned[..self.used_slots].fill(0)
            }
        }
        self.used_slots = self.lane_slots;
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
        let (old, new) =
            (std::mem::replace(&mut self.owned[usize::from(slot)], val.buffers()), val.buffers());
        let others = self.in_slots & (self.shared | !old);
        (self.shared, self.in_slots) = (self.shared | others & new, others | new);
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
        let mut buffer = (self.in_slots | self.held | self.taken).trailing_ones();
        if buffer >= self.crowded {
            buffer = self.sweep();
        }
        let buffer = buffer as usize;
        assert!(len * size_of::<T>() <= self.pitch);
        self.taken |= 1 << buffer;
        // SAFETY: `memory` has room for the buffers below `crowded`, and `sweep` checks the others.
        let data = unsafe { self.memory.cast::<u8>().add(buffer * self.pitch) };
        Fresh { buffer: buffer as u8, data: data.cast(), len }
    }

    /// Finds which buffers the slots really own, and returns the first free one.
    #[inline(never)]
    fn sweep(&mut self) -> u32 {
        (self.in_slots, self.shared) = (0, 0);
        for &owned in &self.owned[..self.lane_slots] {
            (self.shared, self.in_slots) =
                (self.shared | self.in_slots & owned, self.in_slots | owned);
        }
        let buffer = (self.in_slots | self.held | self.taken).trailing_ones();
        let fits =
            (buffer as usize + 1) * self.pitch <= LANE_BUFFER_BYTES && buffer < NO_BUFFER.into();
        assert!(fits, "the plan counted its buffers");
        buffer
    }

    /// Narrows every line's range to the places that are left after a cut.
    pub fn shorten_lines(&mut self, last_place: f64) {
        for slot in 0..self.lane_slots as Slot {
            let val = *self.peek(slot);
            if val.form() == Form::Line {
                self.set_scalar(
                    slot,
                    Val::line(val.base(), val.stride().into(), last_place).unwrap_or(val),
                );
            }
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: `new` leaked these boxes, and no batch is running.
        drop(unsafe { (Box::from_raw(self.memory.as_ptr()), Box::from_raw(self.slots.as_ptr())) });
    }
}
