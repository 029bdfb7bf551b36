//! The targets' defaults for AddressSanitizer. `ASAN_OPTIONS` overrides them.

use std::ffi::c_char;

/// The sanitizer keeps each distinct stack that has allocated or freed. Code that recurses over
/// random trees never runs out of new ones at the usual 30 frames, and would pass libFuzzer's limit
/// on memory within a quarter of an hour. The stack of a bad access is still shown in full.
// SAFETY: the sanitizer's own definition is weak, and has this signature.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"malloc_context_size=6".as_ptr()
}
