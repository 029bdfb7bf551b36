//! The lane buffers, and the slots that own them.
//!
//! A [`Val`] points into a buffer or straight into a column, and carries no lifetime. Two rules
//! keep what it points at alive and unchanged, and the rest of `batch` upholds them:
//!
//! - a buffer is free only while no slot owns it, no enclosing block holds it, and the running
//!   instruction has not taken it;
//! - before a column changes, every live value that points into it is copied to a buffer.

use std::marker::PhantomData;
use std::ptr::NonNull;

pub(super) use super::val::Fresh;
pub(crate) use super::val::Val;
pub(super) use crate::kernels::{Form, Lane};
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

pub(super) const NO_BUFFER: u8 = 63;
/// Each slot's value, and the buffer that it owns.
#[repr(C, align(64))]
struct Slots {
    vals: [Val; 256],
    owned: [u8; 256],
}

/// One thread's slots and lane buffers.
pub(super) struct Memory {
    bytes: Box<[u8]>,
    slots: Box<Slots>,
}

impl Memory {
    pub fn new() -> Self {
        let slots = Box::new(Slots { vals: [Val::ZERO; 256], owned: [NO_BUFFER; 256] });
        // Memory that is allocated zeroed costs nothing until it is used.
        Self { bytes: vec![0; LANE_BUFFER_BYTES].into(), slots }
    }
}

/// A thread's [`Memory`] as one loop's batches use it.
pub(super) struct Pool<'a> {
    /// The first buffer, on a cache line's boundary.
    first: NonNull<u8>,
    slots: NonNull<Slots>,
    memory: PhantomData<&'a mut Memory>,
    /// Bytes from one buffer to the next.
    pitch: usize,
    /// Only the slots below this own buffers.
    lane_slots: usize,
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

impl<'a> Pool<'a> {
    /// Sizes the buffers for a plan.
    #[inline(always)]
    pub fn new(memory: &'a mut Memory, lanes: usize, lane_slots: usize) -> Self {
        let gap = memory.bytes.as_ptr().addr().wrapping_neg() % PAD;
        Self {
            first: NonNull::from(&mut memory.bytes[gap..]).cast(),
            slots: NonNull::from(&mut *memory.slots),
            memory: PhantomData,
            pitch: lanes.min(MAX_LANES) * 8 + PAD,
            lane_slots,
            in_slots: 0,
            shared: 0,
            crowded: lane_slots.min(MAX_BUFFERS / 2 - 5) as u32 + 4,
            held: 0,
            taken: 0,
        }
    }

    #[inline(always)]
    fn owned(&mut self) -> &mut [u8; 256] {
        // SAFETY: the pool has borrowed the slots, and `peek` gives out only their values.
        unsafe { &mut (*self.slots.as_ptr()).owned }
    }

    /// Frees every buffer.
    #[inline(always)]
    pub fn reset(&mut self) {
        (self.held, self.taken, self.in_slots, self.shared) = (0, 0, 0, 0);
        self.owned()[..MAX_BUFFERS.next_power_of_two()].fill(NO_BUFFER);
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
        let others = self.disown(slot, val.buffer());
        (self.shared, self.in_slots) =
            (self.shared | others & val.buffers(), others | val.buffers());
        self.set_scalar(slot, val);
    }

    /// Sets a slot to a value in a buffer that was just taken, or in none.
    #[inline(always)]
    pub fn set_unshared(&mut self, slot: Slot, val: Val) {
        self.in_slots = self.disown(slot, val.buffer()) | val.buffers();
        self.set_scalar(slot, val);
    }

    /// Sets a slot to a value in no buffer.
    #[inline(always)]
    pub fn set_unowned(&mut self, slot: Slot, val: Val) {
        if self.owned()[usize::from(slot)] != NO_BUFFER {
            self.in_slots = self.disown(slot, NO_BUFFER);
        }
        self.set_scalar(slot, val);
    }

    /// Gives a slot another buffer. Returns those that the other slots may own.
    #[inline(always)]
    fn disown(&mut self, slot: Slot, buffer: u8) -> Buffers {
        let old = std::mem::replace(&mut self.owned()[usize::from(slot)], buffer);
        self.in_slots & (self.shared | !(1 << (old & 63)))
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
        self.taken |= 1 << buffer;
        self.buffer(buffer, len)
    }

    /// The first free buffer, if that is at hand, for an instruction that has taken none and needs
    /// only this. It stays free until a slot is set to it.
    #[inline(always)]
    pub fn spare<T: Lane>(&self, len: usize) -> Option<Fresh<T>> {
        let buffer = ((self.in_slots | self.held) as u32).trailing_ones();
        (buffer < self.crowded).then(|| self.buffer(buffer, len))
    }

    #[inline(always)]
    fn buffer<T: Lane>(&self, buffer: u32, len: usize) -> Fresh<T> {
        assert!(len * size_of::<T>() <= self.pitch);
        // SAFETY: the memory has room for the buffers below `crowded`, and `sweep` checks the others.
        let data = unsafe { self.first.add(buffer as usize * self.pitch) };
        // SAFETY: the lanes fit the buffer, and the callers have found it free.
        unsafe { Fresh::new(buffer as u8, data.cast(), len) }
    }

    /// Finds which buffers the slots really own, and returns the first free one.
    #[inline(never)]
    fn sweep(&mut self) -> u32 {
        (self.in_slots, self.shared) = (0, 0);
        for slot in 0..self.lane_slots {
            let owned = 1 << self.owned()[slot];
            (self.shared, self.in_slots) =
                (self.shared | self.in_slots & owned, self.in_slots | owned);
        }
        let buffer = (self.in_slots | self.held | self.taken).trailing_ones();
        let fits = (buffer as usize + 1) * self.pitch <= LANE_BUFFER_BYTES - PAD
            && buffer < NO_BUFFER.into();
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
