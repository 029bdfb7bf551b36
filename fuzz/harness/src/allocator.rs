//! An allocator that ends the process with status 2 and the cause where Rust's would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{Cursor, Write};

/// What the message holds, by which the harness knows why a worker ended.
pub(crate) const OUT_OF_MEMORY: &str = "out of memory";

/// The system's allocator, for a binary's `#[global_allocator]`.
pub struct ExitOnFailure;

#[inline(always)]
fn granted(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() { refused(bytes) } else { memory }
}

/// It neither allocates nor takes a lock, and runs no exit handler that might.
#[cold]
fn refused(bytes: usize) -> ! {
    let mut line = Cursor::new([0; 128]);
    let _ = writeln!(line, "error: {OUT_OF_MEMORY}: cannot allocate {bytes} bytes");
    let _ = rustix::io::write(std::io::stderr(), &line.get_ref()[..line.position() as usize]);
    signal_hook::low_level::exit(2)
}

// SAFETY: each call goes to `System` unchanged, and its result comes back unchanged or not at all.
unsafe impl GlobalAlloc for ExitOnFailure {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` needs.
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as in `alloc`.
        granted(unsafe { System.realloc(memory, layout, bytes) }, bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(memory, layout) }
    }
}
