//! How the caller hears of what is under way.

use std::path::Path;

/// Is told how many more bytes have been read. The work is over when it is dropped.
pub type Progress = Box<dyn Fn(u64)>;

/// Whoever can tell the user.
pub trait Observer {
    /// Something is wrong, and the work goes on.
    fn warn(&self, message: &str);

    /// An `activity` such as "Reading" begins, over `length` bytes if that is known.
    fn progress(&self, activity: &str, path: &Path, length: Option<u64>) -> Progress;
}
