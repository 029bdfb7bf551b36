//! The corpus is case files, which the harness's own mutator edits. Unlike a corpus of the
//! generator's choices, it means the same after the generator has changed.

#![no_main]

mod defaults;
mod sanitizer;

use lockstep_fuzz::fuzzing;

libfuzzer_sys::fuzz_target!(init: defaults::set(), |bytes: &[u8]| fuzzing::source(bytes));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let Some(mutant) = fuzzing::mutant(&data[..size], most, seed) else { return size };
    data[..mutant.len()].copy_from_slice(mutant.as_bytes());
    mutant.len()
});
