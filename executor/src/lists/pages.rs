//! Growing large vectors. On Linux they ask for huge pages, and have pages mapped many at a time: a
//! long list otherwise spends more time in page faults and address translation than in its kernels.
#![allow(unsafe_code)]

use super::Cell;

/// Smaller vectors would waste too much of a huge page.
const LARGE: usize = 2 << 20;

/// The fewest bytes that are worth a call to map them.
const STRETCH: usize = 64 << 10;

#[derive(Clone, Copy)]
enum Advice {
    Huge,
    MapNow,
}

/// How many bytes of a growing vector have had their pages mapped.
#[derive(Debug, Default)]
pub(super) struct Mapped(usize);

impl Mapped {
    /// Makes room for items that are about to be pushed.
    #[inline(always)]
    pub fn reserve<T>(&mut self, items: &mut Vec<T>, more: usize) {
        reserve(items, more);
        let needed = (items.len() + more) * size_of::<T>();
        if needed > self.0.max(STRETCH) {
            let spare = items.spare_capacity_mut();
            let bytes = (more * size_of::<T>() + STRETCH).min(size_of_val(spare));
            advise(spare.as_mut_ptr().cast(), bytes, Advice::MapNow);
            self.0 = size_of_val(&items[..]) + bytes;
        }
    }
}

#[inline(always)]
pub(super) fn reserve<T>(items: &mut Vec<T>, more: usize) {
    if items.capacity() - items.len() < more {
        grow(items, more);
    }
}

pub(super) fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut collected = Vec::new();
    Mapped::default().reserve(&mut collected, items.len());
    collected.extend(items);
    collected
}

/// Fresh pages are zero already, so this writes nothing to them.
pub(super) fn zeros<T: Cell>(len: usize) -> Vec<T> {
    let mut zeros = vec![T::default(); len];
    let (start, bytes) = (zeros.as_mut_ptr().cast(), size_of_val(&zeros[..]));
    if bytes >= LARGE {
        advise(start, bytes, Advice::Huge);
    } else if bytes >= STRETCH {
        advise(start, bytes, Advice::MapNow);
    }
    zeros
}

/// Has the cache fetch something that will soon be used.
#[inline(always)]
pub(crate) fn prefetch<T>(item: &T) {
    // SAFETY: every x86-64 has SSE.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
            std::ptr::from_ref(item).cast(),
        )
    };
    #[cfg(not(target_arch = "x86_64"))]
    let _ = item;
}

#[cold]
fn grow<T>(items: &mut Vec<T>, more: usize) {
    items.reserve(more);
    let bytes = items.capacity() * size_of::<T>();
    if bytes >= LARGE {
        advise(items.as_mut_ptr().cast(), bytes, Advice::Huge);
    }
}

#[cfg(target_os = "linux")]
#[cold]
fn advise(start: *mut u8, bytes: usize, advice: Advice) {
    let advice = match advice {
        Advice::Huge => rustix::mm::Advice::LinuxHugepage,
        Advice::MapNow => rustix::mm::Advice::LinuxPopulateWrite,
    };
    // Whole pages, so that the allocator's mapping stays in one piece and can grow in place.
    let before = start.addr() % rustix::param::page_size();
    // SAFETY: this advice changes how memory is mapped, never what it holds.
    let outcome =
        unsafe { rustix::mm::madvise(start.wrapping_sub(before).cast(), before + bytes, advice) };
    // A kernel that lacks it refuses, and all is as before.
    _ = outcome;
}

#[cfg(not(target_os = "linux"))]
fn advise(_: *mut u8, _: usize, _: Advice) {}
