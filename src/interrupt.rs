//! What Ctrl-C and a termination signal do.

use std::sync::{Mutex, MutexGuard, PoisonError};

static BUSY: Mutex<()> = Mutex::new(());

type Diversion = Option<Box<dyn Fn() + Send>>;

fn diversion() -> MutexGuard<'static, Diversion> {
    static DIVERSION: Mutex<Diversion> = Mutex::new(None);
    DIVERSION.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While `work` runs, a signal calls `instead`, and the process goes on.
pub fn diverted<T>(instead: impl Fn() + Send + 'static, work: impl FnOnce() -> T) -> T {
    *diversion() = Some(Box::new(instead));
    let result = work();
    *diversion() = None;
    result
}

/// Until the result is dropped, a signal waits. It is for the moments in which several files change together.
pub fn defer() -> MutexGuard<'static, ()> {
    BUSY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Stored data is always replaced in one step, so there is nothing to undo.
pub fn exit_with(code: i32, tidy: fn()) {
    // If no handler can be set, the signal itself ends the process, and a shell shows the same code.
    let _ = ctrlc::set_handler(move || {
        if let Some(instead) = diversion().as_ref() {
            return instead();
        }
        let _idle = defer();
        tidy();
        std::process::exit(code);
    });
}
