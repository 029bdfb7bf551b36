//! Turns a panic of the engine under test into a finding.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use super::finding::{Check, Finding, without_values};

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static CAUGHT: RefCell<Panic> = RefCell::default();
}

#[derive(Default)]
struct Panic {
    message: String,
    file: String,
    line: u32,
}

/// Runs `run`, and names `who` if it panics. Other panics still reach the hook that was there before.
pub(crate) fn catch<T>(who: &str, run: impl FnOnce() -> T) -> Result<T, Box<Finding>> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let before = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !CATCHING.get() {
                return before(info);
            }
            let payload = info.payload();
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let message =
                text.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default().to_owned();
            let (file, line) = info.location().map_or(("", 0), |at| (at.file(), at.line()));
            CAUGHT.set(Panic { message, file: file.to_owned(), line });
        }));
    });
    CATCHING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(run));
    CATCHING.set(false);
    result.map_err(|_| {
        let Panic { message, file, line } = CAUGHT.take();
        let name = Path::new(&file).file_name().unwrap_or_default().display();
        let signature = format!("{who}: panic in {name}: {}", without_values(&message));
        Box::new(Finding::new(
            Check::Panic,
            signature,
            format!("panicked at {file}:{line}: {message}"),
        ))
    })
}
