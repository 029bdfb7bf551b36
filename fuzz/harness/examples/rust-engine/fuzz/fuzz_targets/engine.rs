//! The fuzzer's bytes choose a case, and the engine is held against the reference on it.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lockstep_fuzz::fuzz(&tiny_engine::Tiny, bytes));
