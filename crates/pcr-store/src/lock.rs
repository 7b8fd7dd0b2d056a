//! Advisory file locks, on file systems that may have none.

use std::fs::{File, TryLockError};
use std::io;

/// The kernel's own ENOTSUPP, which NFS and Cray DVS mounts pass on to programs.
#[cfg(target_os = "linux")]
const ENOTSUPP: i32 = 524;

/// The outcome of asking for a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Lock {
    /// The caller holds it until the file is unlocked or closed.
    Taken,
    /// Another open file holds it.
    Busy,
    /// The file system has no locks, as with NFS without a lock service or Lustre without `flock`.
    Unsupported,
}

/// Takes the file's exclusive lock, without waiting.
pub fn try_lock(file: &File) -> io::Result<Lock> {
    outcome(file.try_lock())
}

/// Takes a shared lock on the file, without waiting.
pub(crate) fn try_lock_shared(file: &File) -> io::Result<Lock> {
    outcome(file.try_lock_shared())
}

fn outcome(result: Result<(), TryLockError>) -> io::Result<Lock> {
    match result {
        Ok(()) => Ok(Lock::Taken),
        Err(TryLockError::WouldBlock) => Ok(Lock::Busy),
        Err(TryLockError::Error(cause)) if means_no_locks(&cause) => Ok(Lock::Unsupported),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}

fn means_no_locks(cause: &io::Error) -> bool {
    match cause.raw_os_error() {
        #[cfg(target_os = "linux")]
        Some(ENOTSUPP) => true,
        #[cfg(unix)]
        Some(code) if code == rustix::io::Errno::NOLCK.raw_os_error() => true,
        // ENOSYS and EOPNOTSUPP have this kind.
        _ => cause.kind() == io::ErrorKind::Unsupported,
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_lack_of_locks_is_told_from_other_failures() {
        let of = |code| outcome(Err(TryLockError::Error(io::Error::from_raw_os_error(code))));
        // ENOLCK, ENOSYS, EOPNOTSUPP and ENOTSUPP.
        assert_eq!([37, 38, 95, 524].map(|code| of(code).unwrap()), [Lock::Unsupported; 4]);
        assert_eq!(of(5).unwrap_err().raw_os_error(), Some(5));
    }
}
