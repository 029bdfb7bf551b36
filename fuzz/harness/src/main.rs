//! The `lockstep` binary.

fn main() -> std::process::ExitCode {
    lockstep_fuzz::cli::main()
}
