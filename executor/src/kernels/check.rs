//! Placeholder until the kernel check is written.

/// Holds every kernel at every level against scalar code.
pub fn check_kernels(_bytes: &[u8]) -> Result<(), String> {
    Err("not written".into())
}
