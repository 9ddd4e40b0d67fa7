//! Follows commands until the driver says that they have finished.
#![allow(unsafe_code)]

use debugcaps::backend::{printable, warn};
use debugcaps::{DeviceClock, DeviceRange};
use opencl3::error_codes::{CL_PROFILING_INFO_NOT_AVAILABLE, ClError};
use opencl3::event::{CL_COMPLETE, Event, retain_event};
use opencl3::types::{cl_event, cl_int};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

#[derive(Debug)]
pub(crate) struct Track {
    name: String,
    /// No OpenCL call is made under this lock: a driver may hold its own while it calls us.
    state: Mutex<State>,
    warned: Once,
}

#[derive(Debug)]
struct State {
    clock: DeviceClock,
    running: BTreeMap<u64, Command>,
    next_id: u64,
}

#[derive(Debug)]
struct Command {
    event: Arc<Event>,
    range: DeviceRange,
    /// When the host was inside the call that enqueued it.
    enqueued: Range<Instant>,
}

/// What the driver holds for its callback.
struct Watch {
    track: Arc<Track>,
    id: u64,
    event: Arc<Event>,
}

impl Track {
    pub(crate) fn new(name: &str) -> Self {
        let state = State { clock: DeviceClock::new(1.0), running: BTreeMap::new(), next_id: 0 };
        Self { name: name.into(), state: state.into(), warned: Once::new() }
    }

    pub(crate) fn watch(self: &Arc<Self>, event: &Event, range: DeviceRange, when: Range<Instant>) {
        if !range.is_on() {
            return;
        }
        // SAFETY: the borrow keeps the event alive, and the new `Event` releases this reference.
        if let Err(code) = unsafe { retain_event(event.get()) } {
            return self.warn_once(ClError(code));
        }
        let event = Arc::new(Event::new(event.get()));
        let id = self.state().add(Command { event: Arc::clone(&event), range, enqueued: when });
        let watch = Watch { track: Arc::clone(self), id, event: Arc::clone(&event) };
        let watch = Box::into_raw(Box::new(watch));
        if let Err(error) = event.set_callback(CL_COMPLETE, on_complete, watch.cast()) {
            // SAFETY: the driver refused the pointer, so it is still ours alone.
            drop(unsafe { Box::from_raw(watch) });
            self.settle(id, Err(error));
        }
    }

    pub(crate) fn collect(&self) {
        let running: Vec<_> =
            self.state().running.iter().map(|(&id, it)| (id, Arc::clone(&it.event))).collect();
        for (id, event) in running {
            match event.command_execution_status() {
                Ok(status) if status.0 > CL_COMPLETE => {}
                status => self.settle(id, status.and_then(|status| Times::of(&event, status.0))),
            }
        }
    }

    /// Records a command, unless the callback or `collect` was there first.
    fn settle(&self, id: u64, times: opencl3::Result<Times>) {
        let seen = Instant::now();
        let mut state = self.state();
        let Some(Command { event, range, enqueued }) = state.running.remove(&id) else { return };
        if let Ok(Times { queued, ran }) = &times {
            let length = Duration::from_nanos(ran.end.saturating_sub(ran.start));
            state.clock.calibrate(*queued, enqueued.clone());
            // The clocks drift on while a command waits in a long queue.
            let latest_start = seen.checked_sub(length).unwrap_or(seen);
            state.clock.calibrate(ran.start, enqueued.start..latest_start);
            // Under the lock, so that `collect` cannot return while a callback is half done.
            range.finish(&self.name, state.clock.to_host(ran.clone()));
        }
        drop(state);
        drop(event);
        if let Err(error) = times {
            self.warn_once(error);
        }
    }

    fn warn_once(&self, error: ClError) {
        let cure = match error.0 {
            CL_PROFILING_INFO_NOT_AVAILABLE => ". Create its queue with CL_QUEUE_PROFILING_ENABLE",
            _ => "",
        };
        self.warned.call_once(|| {
            let name = printable(&self.name);
            warn(format_args!("a command on `{name}` has no device time: {error}{cure}"));
        });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn add(&mut self, command: Command) -> u64 {
        self.next_id += 1;
        self.running.insert(self.next_id, command);
        self.next_id
    }
}

extern "C" fn on_complete(_: cl_event, status: cl_int, watch: *mut c_void) {
    // SAFETY: this is the box that `watch` gave away, and OpenCL runs each callback once.
    let watch = unsafe { Box::from_raw(watch.cast::<Watch>()) };
    watch.track.settle(watch.id, Times::of(&watch.event, status));
}

/// Nanoseconds on the device's clock.
struct Times {
    queued: u64,
    ran: Range<u64>,
}

impl Times {
    /// `status` is negative for a command that was aborted.
    fn of(event: &Event, status: cl_int) -> opencl3::Result<Self> {
        if status < 0 {
            return Err(ClError(status));
        }
        Ok(Self {
            queued: event.profiling_command_queued()?,
            ran: event.profiling_command_start()?..event.profiling_command_end()?,
        })
    }
}
