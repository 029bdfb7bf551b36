//! A thread's lane buffers: a fixed arena, with a count of owners for each buffer.
//!
//! [`Fresh`] is to a buffer what `Box` is to memory, and [`Held`] what `Rc` is. Lanes are borrowed from
//! those, so the borrow checker sees every use, and a buffer is free again once its last owner is gone.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::settings::MAX_LANES;

/// The size of one thread's lane buffers.
pub const LANE_BUFFER_BYTES: usize = 256 << 10;

/// A buffer has a cache line before its lanes, for its [`Header`], and one after them, for a scan's
/// last value and for kernels' slack. That also keeps buffers from all falling in the same cache sets.
const LINE: usize = 64;

/// The most buffers that a plan may need. With more than half of these it gets half the lanes.
pub(crate) const MAX_BUFFERS: usize = (LANE_BUFFER_BYTES - 2 * LINE) / pitch(MAX_LANES / 2);

/// With a wider alignment the allocator would touch every page to zero it, so the arena aligns itself.
const ARENA: Layout = match Layout::from_size_align(LANE_BUFFER_BYTES, 8) {
    Ok(layout) => layout,
    Err(_) => panic!("the arena has a layout"),
};

const fn pitch(lanes: usize) -> usize {
    lanes * size_of::<f64>() + 2 * LINE
}

/// The most lanes that leave room for so many buffers.
pub(crate) fn lanes_for(buffers: usize) -> usize {
    if buffers <= MAX_BUFFERS / 2 { MAX_LANES } else { MAX_LANES / 2 }
}

/// A type of which any bits are a value.
pub(crate) trait Number: Copy + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for i32 {}
    impl Sealed for f64 {}
}

impl Number for i32 {}
impl Number for f64 {}

/// The arena's first line holds the buffer that was freed last, which leads to the other free ones.
type Free = Cell<Option<NonNull<Header>>>;

struct Header {
    owners: Cell<usize>,
    len: usize,
    first_free: NonNull<Free>,
    next_free: Free,
}

pub(crate) struct Pool {
    allocation: NonNull<u8>,
    /// Its first whole cache line.
    arena: NonNull<u8>,
    /// The lanes of a buffer, and how many buffers of that size have been used.
    lanes: Cell<usize>,
    used: Cell<usize>,
}

impl Pool {
    pub fn new() -> Self {
        // SAFETY: the layout has a size. Memory that is allocated zeroed costs little until it is used.
        let allocation = NonNull::new(unsafe { alloc::alloc_zeroed(ARENA) });
        let allocation = allocation.unwrap_or_else(|| alloc::handle_alloc_error(ARENA));
        // SAFETY: it moves on by less than a line.
        let arena = unsafe { allocation.add(allocation.addr().get().wrapping_neg() % LINE) };
        Self { allocation, arena, lanes: Cell::new(0), used: Cell::new(0) }
    }

    #[inline(always)]
    fn first_free(&self) -> &Free {
        // SAFETY: no buffer covers the first line, which began as zeros.
        unsafe { self.arena.cast().as_ref() }
    }

    pub fn is_idle(&self) -> bool {
        // SAFETY: a free buffer keeps its header.
        let next = |header: &NonNull<Header>| unsafe { header.as_ref() }.next_free.get();
        std::iter::successors(self.first_free().get(), next).count() == self.used.get()
    }

    /// Sizes the buffers for a plan.
    ///
    /// # Panics
    /// If their size changes while one is in use.
    #[inline(always)]
    pub fn resize(&self, lanes: usize) {
        let lanes = if lanes > MAX_LANES / 2 { MAX_LANES } else { MAX_LANES / 2 };
        if lanes != self.lanes.get() {
            assert!(self.is_idle());
            self.first_free().set(None);
            self.lanes.set(lanes);
            self.used.set(0);
        }
    }

    /// The buffer that was freed last, which is the likeliest to be in the cache. It holds what it last held.
    ///
    /// # Panics
    /// If none is free, or so many lanes do not fit.
    #[inline(always)]
    pub fn fresh<T: Number>(&self, len: usize) -> Fresh<T> {
        assert!(len <= (pitch(self.lanes.get()) - LINE) / size_of::<T>());
        let mut free = self.first_free().get().unwrap_or_else(|| self.unused());
        // SAFETY: nothing owns the buffer, and it has a header.
        let header = unsafe { free.as_mut() };
        self.first_free().set(header.next_free.get());
        (header.owners, header.len) = (Cell::new(1), len);
        Fresh(Held(free, PhantomData))
    }

    /// Gives the next part of the arena a header.
    #[cold]
    fn unused(&self) -> NonNull<Header> {
        let (index, pitch) = (self.used.get(), pitch(self.lanes.get()));
        assert!(
            2 * LINE + (index + 1) * pitch <= LANE_BUFFER_BYTES,
            "the plan has counted its buffers"
        );
        self.used.set(index + 1);
        let (owners, len, next_free) = Default::default();
        // SAFETY: it lies within the arena, past every other buffer.
        unsafe {
            let header = self.arena.add(LINE + index * pitch).cast();
            header.write(Header { owners, len, first_free: self.arena.cast(), next_free });
            header
        }
    }
}

impl Drop for Pool {
    /// An arena with a buffer that is still owned stays allocated, so that no owner can outlive it.
    fn drop(&mut self) {
        if self.is_idle() {
            // SAFETY: `new` allocated it so.
            unsafe { alloc::dealloc(self.allocation.as_ptr(), ARENA) };
        }
    }
}

/// Lanes that are written, and may have several owners.
pub(crate) struct Held<T>(NonNull<Header>, PhantomData<T>);

/// Lanes that have one owner, who may write them.
pub(crate) struct Fresh<T>(Held<T>);

impl<T> Held<T> {
    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: a buffer keeps its header while it has an owner.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    fn lanes(&self) -> NonNull<[T]> {
        // SAFETY: the lanes follow the header's line, within the arena.
        NonNull::slice_from_raw_parts(unsafe { self.0.byte_add(LINE) }.cast(), self.header().len)
    }

    /// The lanes to change, unless they have another owner.
    #[inline(always)]
    pub fn get_mut(&mut self) -> Option<&mut [T]> {
        // SAFETY: the one owner is borrowed, and `fresh` has checked that the lanes fit.
        (self.header().owners.get() == 1).then(|| unsafe { self.lanes().as_mut() })
    }
}

impl<T> Deref for Held<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the arena holds only numbers there, and only a sole owner that is borrowed mutably writes them.
        unsafe { self.lanes().as_ref() }
    }
}

impl<T> Clone for Held<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        self.header().owners.set(self.header().owners.get() + 1);
        Self(self.0, PhantomData)
    }
}

impl<T> Drop for Held<T> {
    #[inline(always)]
    fn drop(&mut self) {
        let header = self.header();
        header.owners.set(header.owners.get() - 1);
        if header.owners.get() == 0 {
            // SAFETY: the arena lasts while any of its buffers is in use.
            header.next_free.set(unsafe { header.first_free.as_ref() }.replace(Some(self.0)));
        }
    }
}

impl<T> Fresh<T> {
    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        // SAFETY: the one owner is borrowed.
        let header = unsafe { self.0.0.as_mut() };
        header.len = header.len.min(len);
    }

    #[inline(always)]
    pub fn hold(self) -> Held<T> {
        self.0
    }
}

impl<T> Deref for Fresh<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Fresh<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: a fresh buffer has one owner.
        unsafe { self.0.lanes().as_mut() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_is_free_once_its_last_owner_is_gone() {
        let pool = Pool::new();
        pool.resize(MAX_LANES);
        let mut first = pool.fresh::<i32>(3);
        first.copy_from_slice(&[1, 2, 3]);
        let mut first = first.hold();
        let second = first.clone();
        assert!(first.get_mut().is_none());
        drop(first);
        pool.fresh::<f64>(MAX_LANES).fill(0.5);
        assert_eq!((&second[..], pool.is_idle()), (&[1, 2, 3][..], false));
        drop(second);
        assert!(pool.is_idle());
    }
}
