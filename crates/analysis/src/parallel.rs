//! Work on many files at once.

use crate::sorting::Arrange;
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, mpsc};

/// Each may hold a whole trace in memory.
const MAX_THREADS: usize = 8;

thread_local! {
    /// How many threads of a [`map`] share the machine, if this is one of them.
    static SHARERS: Cell<usize> = const { Cell::new(1) };
}

/// How many cores the calling thread has to itself.
pub(crate) fn own_cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES / SHARERS.get()
}

/// What `work` gives for each item and its number, in their order. The calling thread tells `done`
/// of each as it is finished.
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(usize, &T) -> R + Sync,
    done: impl Fn(&T),
) -> Vec<R> {
    let (next, (sender, receiver)) = (AtomicUsize::new(0), mpsc::channel());
    let threads = own_cores().min(MAX_THREADS).min(items.len());
    let mut results: Vec<_> = std::thread::scope(|scope| {
        for sender in vec![sender; threads] {
            let (next, work) = (&next, &work);
            scope.spawn(move || {
                SHARERS.set(threads);
                while let number = next.fetch_add(1, Relaxed)
                    && let Some(item) = items.get(number)
                {
                    let _ = sender.send((number, work(number, item)));
                }
            });
        }
        receiver.iter().inspect(|(number, _)| done(&items[*number])).collect()
    });
    results.arrange_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}
