//! Turns a panic in a reader or rule into a value, so that it can be stated as a gap.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// The stack of every thread that the pipeline runs an analysis on. An overflow cannot be caught, so
/// nesting limits must fit well within it.
pub const STACK_BYTES: usize = 256 << 20;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("internal error: {0}")]
pub struct Crash(String);

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, which must leave no shared state half changed if it panics. The panic is not printed unless
/// `RUST_BACKTRACE` is set.
pub fn guard<T>(work: impl FnOnce() -> T) -> Result<T, Crash> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() || std::env::var_os("RUST_BACKTRACE").is_some() {
                print(info);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    GUARDED.set(outer);
    result.map_err(|payload| {
        let literal = payload.downcast_ref::<&str>().copied();
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        Crash(literal.or(formatted).unwrap_or("no message").to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let rung = 4;
        let crash = guard(|| panic!("rung {rung} is odd")).unwrap_err();
        assert_eq!(crash.to_string(), "internal error: rung 4 is odd");
        assert_eq!(guard(|| rung), Ok(4));
    }
}
