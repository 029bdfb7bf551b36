//! The `lockstep` command, with this crate's engine under test.

fn main() -> std::process::ExitCode {
    lockstep_fuzz::main_with(&tiny_engine::Tiny)
}
