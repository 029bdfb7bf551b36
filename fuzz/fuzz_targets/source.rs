//! Raw text goes through the parser, the checker and the printer, and runs every way if it is valid.

#![no_main]

mod sanitizer;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lockstep_fuzz::fuzzing::source(bytes));
