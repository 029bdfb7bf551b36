//! Ctrl-C and its like, for commands that have processes to stop and results to keep.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
use signal_hook::flag;

use crate::error::{Error, Result};

/// What terminals, people and job schedulers end a process with.
const SIGNALS: [c_int; 8] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU];

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// What a second signal does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Again {
    /// Nothing more: every wait looks for the first.
    Waits,
    /// It ends the process, which may be stuck in code that never calls [`check`].
    Ends,
}

/// From now on those signals make [`check`] fail, and do not end the process.
pub(crate) fn defer(again: Again) -> Result<()> {
    for signal in SIGNALS.into_iter().filter(|&signal| signal != SIGHUP || !is_under_nohup()) {
        if again == Again::Ends {
            flag::register_conditional_default(signal, INTERRUPTED.clone())
                .map_err(Error::usage)?;
        }
        flag::register(signal, INTERRUPTED.clone()).map_err(Error::usage)?;
    }
    Ok(())
}

fn is_under_nohup() -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Has the effect of Ctrl-C.
pub(crate) fn raise() {
    INTERRUPTED.store(true, Ordering::Relaxed);
}

/// Fails once the user has asked to stop.
pub(crate) fn check() -> Result<()> {
    if INTERRUPTED.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
}
