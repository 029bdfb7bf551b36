//! Growing large vectors. On Linux they ask for huge pages: a list of millions otherwise spends
//! more time in page faults and address translation than in its kernels.

/// Smaller vectors would waste too much of a huge page.
const LARGE: usize = 2 << 20;

#[inline(always)]
pub(super) fn reserve<T>(items: &mut Vec<T>, more: usize) {
    if items.capacity() - items.len() < more {
        grow(items, more);
    }
}

pub(super) fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut collected = Vec::new();
    reserve(&mut collected, items.len());
    collected.extend(items);
    collected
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
        advise(items.as_mut_ptr().cast(), bytes);
    }
}

#[cfg(target_os = "linux")]
fn advise(start: *mut u8, bytes: usize) {
    // Whole pages, so that the allocator's mapping stays in one piece and can grow in place.
    let before = start.addr() % rustix::param::page_size();
    // SAFETY: this advice changes how memory is mapped, never what it holds.
    let advice = unsafe {
        rustix::mm::madvise(
            start.wrapping_sub(before).cast(),
            before + bytes,
            rustix::mm::Advice::LinuxHugepage,
        )
    };
    // A kernel without huge pages refuses, and all is as before.
    _ = advice;
}

#[cfg(not(target_os = "linux"))]
fn advise(_: *mut u8, _: usize) {}
