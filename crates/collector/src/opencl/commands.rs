//! Follows a command from its enqueue until the driver says that it has finished.

use super::call::{CATEGORY, Call, Shape};
use super::driver::{
    Driver, GET_KERNEL_INFO, GET_PROFILING_INFO, RELEASE_EVENT, RETAIN_EVENT, SET_EVENT_CALLBACK,
};
use super::errors;
use super::queues::{self, Queue};
use debugcaps::backend::{self, Site, warn};
use debugcaps::{Link, Value};
use debugcaps_trace::journal::host::{keeping_errno, lock};
use debugcaps_trace::schema::category;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

const FUNCTION_NAME: usize = 0x1190;
const QUEUED: usize = 0x1280;
const START: usize = 0x1282;
const END: usize = 0x1283;
const COMPLETE: usize = 0;
/// How long after a wait has returned the driver may take to tell us.
const PATIENCE: Duration = Duration::from_millis(50);

static KERNEL: Site = Site::new(CATEGORY, "kernel", &["command_id", "error", "global", "local"]);
static COPY: Site = Site::new(category::COPY, "copy", &["command_id", "error", "bytes"]);

/// How many commands have been enqueued, and of how many we are not waiting to hear.
static ENQUEUED: AtomicU64 = AtomicU64::new(0);
static SETTLED: AtomicU64 = AtomicU64::new(0);

enum Size {
    /// The global and the local sizes, each up to a 0.
    Work([[usize; 3]; 2]),
    Bytes(Option<u64>),
}

struct Command {
    id: u64,
    name: Cow<'static, str>,
    size: Size,
    driver: &'static Driver,
    queue: Arc<Queue>,
    launch: Link,
    /// When the host was inside the enqueue.
    enqueued: Range<Instant>,
}

/// Returns the call's range. `place` is that of its event.
pub(super) unsafe fn enqueue(call: &mut Call, place: usize, shape: Shape) -> debugcaps::Range {
    let (driver, site, kernel) = (call.driver, &call.function.site, call.words[1]);
    let name: Cow<str> = match shape {
        Shape::Kernel | Shape::Task if kernel != 0 => {
            // SAFETY: the program is about to give the driver the same handle.
            keeping_errno(|| unsafe { driver.text(GET_KERNEL_INFO, &[kernel, FUNCTION_NAME]) })
                .into()
        }
        _ => site.name().trim_start_matches("clEnqueue").into(),
    };
    let id = ENQUEUED.fetch_add(1, Relaxed);
    let range = backend::range(site, None, &[Value::Text(&name), Value::Unsigned(id)]);
    let (mut own_event, is_own) = (0_usize, call.words[place] == 0);
    if is_own && range.is_on() {
        call.words[place] = &raw mut own_event as usize;
    }
    let before = Instant::now();
    // SAFETY: these are the program's arguments, with a place for the event.
    unsafe { call.forward() };
    let enqueued = before..Instant::now();
    if call.error != 0 || !range.is_on() {
        SETTLED.fetch_add(1, Relaxed);
        return range;
    }
    // SAFETY: the driver has taken these arguments, and has given an event.
    keeping_errno(|| unsafe {
        let (event, queue) =
            (*(call.words[place] as *const usize), queues::find(driver, call.words[0]));
        if !is_own {
            driver.call(RETAIN_EVENT, [event]);
        }
        Command { id, name, size: shape.size(call), driver, queue, launch: range.link(), enqueued }
            .watch(event);
    });
    range
}

impl Shape {
    /// The call has succeeded, so its pointers are good.
    unsafe fn size(self, call: &Call) -> Size {
        let sizes = |list: usize, count: usize| {
            std::array::from_fn(|at| {
                // SAFETY: each list is null, or has `count` sizes.
                if list != 0 && at < count { unsafe { *(list as *const usize).add(at) } } else { 0 }
            })
        };
        match self {
            Self::Kernel => Size::Work(
                [4, 5].map(|place| sizes(call.words[place], call.words[2] as u32 as usize)),
            ),
            Self::Task | Self::Native => Size::Work(Default::default()),
            Self::Bytes(place) => Size::Bytes(Some(call.words[place] as u64)),
            Self::Rectangle(place) => {
                Size::Bytes(Some(sizes(call.words[place], 3).iter().map(|it| *it as u64).product()))
            }
            Self::Unsized => Size::Bytes(None),
        }
    }
}

impl Command {
    /// Takes over one reference to `event`.
    unsafe fn watch(self, event: usize) {
        static WATCH_EXIT: Once = Once::new();
        WATCH_EXIT.call_once(|| backend::at_exit(wait_for_the_last));
        let (driver, command) = (self.driver, Box::into_raw(Box::new(self)));
        // SAFETY: the callback has the type that this takes, and gets the box unless it is refused.
        unsafe {
            let status = driver.call(
                SET_EVENT_CALLBACK,
                [event, COMPLETE, on_complete as *const () as usize, command as usize],
            );
            if status != 0 {
                on_complete(event, status, command);
            }
        }
    }

    /// One that has no times is drawn as a moment, with its error.
    fn record(&self, times: Result<[u64; 3], i32>) {
        let seen = Instant::now();
        let when = times.map_or(seen..seen, |[queued, start, end]| {
            let mut clock = lock(&self.queue.clock);
            clock.calibrate(queued, self.enqueued.clone());
            // The clocks drift on while a command waits in a long queue.
            let latest_start = seen.checked_sub(Duration::from_nanos(end.saturating_sub(start)));
            clock.calibrate(start, self.enqueued.start..latest_start.unwrap_or(seen));
            clock.to_host(start..end)
        });
        let error = times.err().map(errors::name);
        if let Some(error) = &error {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| {
                warn(format_args!(
                    "{} on {} has no device time: {error}",
                    backend::printable(&self.name),
                    self.queue.track
                ))
            });
        }
        let (id, error) =
            (Value::Unsigned(self.id), error.as_deref().map_or(Value::Absent, Value::Text));
        let work = match &self.size {
            Size::Bytes(bytes) => backend::device_range(
                &COPY,
                Some(&self.name),
                &[id, error, bytes.map_or(Value::Absent, Value::Unsigned)],
            ),
            Size::Work(lists) => {
                let text = |sizes: &[usize; 3]| {
                    sizes
                        .split(|it| *it == 0)
                        .next()
                        .filter(|it| !it.is_empty())
                        .map(|it| format!("{it:?}"))
                };
                let texts = lists.each_ref().map(text);
                let [global, local] =
                    texts.each_ref().map(|it| it.as_deref().map_or(Value::Absent, Value::Text));
                backend::device_range(&KERNEL, Some(&self.name), &[id, error, global, local])
            }
        };
        work.launched_by(self.launch).finish(&self.queue.track, when);
    }
}

/// `status` is negative for a command that was aborted.
unsafe extern "C" fn on_complete(event: usize, status: i32, command: *mut Command) {
    // SAFETY: this is the box that `watch` gave away with its reference, and it is called once.
    keeping_errno(|| unsafe {
        let command = Box::from_raw(command);
        let time = |name| {
            if status < 0 {
                Err(status)
            } else {
                command.driver.word(GET_PROFILING_INFO, event, name)
            }
        };
        command.record(time(QUEUED).and_then(|queued| Ok([queued, time(START)?, time(END)?])));
        SETTLED.fetch_add(1, Relaxed);
        command.driver.call(RELEASE_EVENT, [event]);
    });
}

/// For as long as the driver goes on telling of commands, and a second at most.
fn wait_for_the_last() {
    let (start, mut news) = (Instant::now(), (Instant::now(), SETTLED.load(Relaxed)));
    while news.1 < ENQUEUED.load(Relaxed)
        && news.0.elapsed() < PATIENCE
        && start.elapsed() < 20 * PATIENCE
    {
        std::thread::sleep(PATIENCE / 100);
        if SETTLED.load(Relaxed) != news.1 {
            news = (Instant::now(), SETTLED.load(Relaxed));
        }
    }
}
