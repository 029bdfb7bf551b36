//! The options with which the targets that run whole cases start.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// libFuzzer's options, unless the command line gives them.
///
/// A case reaches thousands of features, over which the entropic schedule spends several times as
/// long as the case takes. And the short inputs that length control starts with make trivial cases.
const DEFAULTS: [(&str, &str); 2] = [("-entropic=", "0"), ("-len_control=", "0")];

/// Starts the fuzzer again with the defaults that it lacks, since a target cannot set an option.
pub fn set() {
    let is_given =
        |option: &str| env::args_os().any(|arg| arg.to_string_lossy().starts_with(option));
    let missing = DEFAULTS.iter().filter(|(option, _)| !is_given(option));
    let missing: Vec<_> = missing.map(|(option, value)| format!("{option}{value}")).collect();
    if !missing.is_empty()
        && let Ok(fuzzer) = env::current_exe()
    {
        let cause = Command::new(fuzzer).args(&missing).args(env::args_os().skip(1)).exec();
        eprintln!("warning: going on without {}: {cause}", missing.join(" "));
    }
}
