//! What Ctrl-C and a termination signal do.

use std::sync::{Mutex, MutexGuard, PoisonError};

static BUSY: Mutex<()> = Mutex::new(());

/// Until the result is dropped, a signal waits. It is for the moments in which several files change together.
pub fn defer() -> MutexGuard<'static, ()> {
    BUSY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Stored data is always replaced in one step, so there is nothing to undo.
pub fn exit_with(code: i32, tidy: fn()) {
    // If no handler can be set, the signal itself ends the process, and a shell shows the same code.
    let _ = ctrlc::set_handler(move || {
        let _idle = defer();
        tidy();
        std::process::exit(code);
    });
}
