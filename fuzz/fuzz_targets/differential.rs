//! The fuzzer's bytes are the generator's choices, and the case that they make runs every way.

#![no_main]

mod defaults;
mod sanitizer;

use lockstep_fuzz::fuzzing::{self, Generated};

libfuzzer_sys::fuzz_target!(init: defaults::set(), |input: Generated| fuzzing::differential(input.0));
