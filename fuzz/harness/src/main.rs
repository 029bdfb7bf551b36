//! The `lockstep` binary.

use lockstep_fuzz::allocator::ExitOnFailure;

#[global_allocator]
static ALLOCATOR: ExitOnFailure = ExitOnFailure;

fn main() -> std::process::ExitCode {
    lockstep_fuzz::cli::main()
}
