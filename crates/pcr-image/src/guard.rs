//! Turns a panic in another library's decoder into an error, without printing it.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::error::{Error, Result};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `decode`, so that one odd file cannot end a run of hours.
///
/// The panic hook prints before unwinding starts, so the first call wraps the process's hook in
/// one that stays silent inside this function. Every other panic is reported as before.
pub fn guarded<T>(decode: impl FnOnce() -> T) -> Result<T> {
    static WRAP_HOOK: Once = Once::new();
    // The hook cannot be changed while this thread unwinds.
    if !std::thread::panicking() {
        WRAP_HOOK.call_once(|| {
            let report = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if !IS_GUARDED.get() {
                    report(info);
                }
            }));
        });
    }
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_GUARDED.set(was_guarded);
    outcome.or(Err(Error::Panicked))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn only_a_guarded_panic_is_silent() {
        const CHILD: &str = "PCR_TEST_GUARD_CHILD";
        if std::env::var_os(CHILD).is_some() {
            assert!(matches!(guarded(|| panic!("inside")), Err(Error::Panicked)));
            panic!("outside");
        }
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["only_a_guarded_panic_is_silent", "--nocapture"]).env(CHILD, "1");
        let printed = String::from_utf8(child.output().unwrap().stderr).unwrap();
        assert!(printed.contains("outside") && !printed.contains("inside"), "{printed}");
    }
}
