//! Every kernel, at every vector level of this CPU, is held against scalar code.

#![no_main]

mod sanitizer;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lockstep_fuzz::fuzzing::kernels(bytes));
