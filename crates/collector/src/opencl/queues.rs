//! Gives each queue profiling and a track, and answers queries as if it had neither.

use super::call::Call;
use super::driver::{self, Driver, GET_DEVICE_INFO, GET_EVENT_INFO, GET_QUEUE_INFO};
use debugcaps::{DeviceClock, Range};
use debugcaps_core::__private::guest::PerProcess;
use debugcaps_trace::journal::host::keeping_errno;
use rustc_hash::FxHashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

/// A queue's properties.
const PROFILING: usize = 1 << 1;
const ON_DEVICE: usize = 1 << 2;
/// Names in queries.
const DEVICE_NAME: usize = 0x102b;
const QUEUE_DEVICE: usize = 0x1091;
const PROPERTIES: usize = 0x1093;
const PROPERTIES_ARRAY: usize = 0x1098;
const EVENT_QUEUE: usize = 0x11d0;
/// `debugcaps-opencl` asks this of an event, and leaves the timing to us if that succeeds.
const IS_TIMED_BY_THE_COLLECTOR: usize = 0x4443_4150;
const PROFILING_INFO_NOT_AVAILABLE: i32 = -7;

pub(super) struct Queue {
    pub(super) track: String,
    /// Its device's.
    pub(super) clock: Arc<Mutex<DeviceClock>>,
    /// Whether it has profiling only for our sake.
    hides_profiling: AtomicBool,
    /// The list that the program gave, if we gave the driver another.
    properties: Option<Vec<usize>>,
}

struct Device {
    name: String,
    label: String,
    clock: Arc<Mutex<DeviceClock>>,
    /// The number of each queue's address. A queue that is made where another was takes over its track.
    numbers: FxHashMap<usize, usize>,
}

/// By their handles. A queue stays when it is released, since its events may outlive it.
#[derive(Default)]
struct Known {
    queues: FxHashMap<usize, Arc<Queue>>,
    devices: FxHashMap<u64, Device>,
}

static KNOWN: PerProcess<Known> = PerProcess::new(std::mem::take);

fn known(handle: usize) -> Option<Arc<Queue>> {
    KNOWN.lock().queues.get(&handle).cloned()
}

/// One that an extension has made is taken as it is.
pub(super) unsafe fn find(driver: &Driver, handle: usize) -> Arc<Queue> {
    // SAFETY: the caller passes a queue.
    known(handle).unwrap_or_else(|| unsafe { add(driver, handle, false, None) })
}

unsafe fn add(
    driver: &Driver,
    handle: usize,
    hides_profiling: bool,
    properties: Option<Vec<usize>>,
) -> Arc<Queue> {
    // SAFETY: the caller passes a queue, which gives its device.
    let (device, name) = unsafe {
        let device = driver.word(GET_QUEUE_INFO, handle, QUEUE_DEVICE).unwrap_or(0);
        (device, driver.text(GET_DEVICE_INFO, &[device as usize, DEVICE_NAME]).trim().to_owned())
    };
    let Known { queues, devices } = &mut *KNOWN.lock();
    let alike = devices.values().filter(|it| it.name == name).count();
    let device = devices.entry(device).or_insert_with(|| Device {
        label: if alike == 0 { name.clone() } else { format!("{name} #{}", alike + 1) },
        name,
        clock: Arc::new(DeviceClock::new(1.0).into()),
        numbers: FxHashMap::default(),
    });
    let next = device.numbers.len() + 1;
    let track = format!("{} queue {}", device.label, device.numbers.entry(handle).or_insert(next));
    let queue = Arc::new(Queue {
        track,
        clock: Arc::clone(&device.clock),
        hides_profiling: hides_profiling.into(),
        properties,
    });
    queues.insert(handle, Arc::clone(&queue));
    queue
}

/// Makes the queue with `ours` as its third argument, or as the program asked if that fails.
unsafe fn make(call: &mut Call, ours: Option<usize>, properties: Option<Vec<usize>>) {
    let theirs = call.words[2];
    // SAFETY: both are good arguments there, and a result that is not null is a queue.
    unsafe {
        if let Some(ours) = ours {
            call.words[2] = ours;
            call.forward();
            call.words[2] = theirs;
        }
        let is_ours = call.result != 0;
        if !is_ours {
            call.forward();
        }
        if call.result != 0 {
            keeping_errno(|| {
                add(call.driver, call.result, is_ours, properties.filter(|_| is_ours))
            });
        }
    }
}

fn with_profiling(bits: usize) -> Option<usize> {
    (bits & (PROFILING | ON_DEVICE) == 0).then_some(bits | PROFILING)
}

pub(super) unsafe fn create(call: &mut Call, _: &Range) {
    // SAFETY: this function has the bits third.
    unsafe { make(call, with_profiling(call.words[2]), Some(Vec::new())) }
}

pub(super) unsafe fn create_with_properties(call: &mut Call, _: &Range) {
    let list = call.words[2] as *const usize;
    // SAFETY: the list is null, or has names and values up to a name of 0.
    let pairs: Vec<_> = unsafe {
        let names = (0..).step_by(2).take_while(|at| !list.is_null() && *list.add(*at) != 0);
        names.map(|at| [*list.add(at), *list.add(at + 1)]).collect()
    };
    let theirs =
        pairs.as_flattened().iter().copied().chain((!list.is_null()).then_some(0)).collect();
    let (own, others): (Vec<_>, Vec<_>) =
        pairs.into_iter().partition(|[name, _]| *name == PROPERTIES);
    let bits = with_profiling(own.first().map_or(0, |[_, bits]| *bits)).filter(|_| own.len() < 2);
    let ours = bits.map(|bits| [others.as_flattened(), &[PROPERTIES, bits, 0]].concat());
    // SAFETY: our list has the same form, and outlives the call.
    unsafe { make(call, ours.as_ref().map(|it| it.as_ptr() as usize), Some(theirs)) }
}

/// `clGetCommandQueueInfo`.
pub(super) unsafe fn info(call: &mut Call, _: &Range) {
    let [handle, name, room, out, size, ..] = call.words;
    let (name, queue) = (name as u32 as usize, known(handle));
    // SAFETY: these are that function's arguments. `out` has a word if that was asked for and given.
    unsafe {
        if let Some(list) = queue
            .as_ref()
            .and_then(|it| it.properties.as_ref())
            .filter(|_| name == PROPERTIES_ARRAY)
        {
            // The driver still says whether it knows the query.
            (call.words[2], call.words[3]) = (0, 0);
            call.forward();
            let bytes = Vec::from_iter(list.iter().flat_map(|it| it.to_ne_bytes()));
            if call.error == 0 {
                call.end_with(driver::answer(
                    &bytes,
                    room,
                    out as _,
                    (size as *mut usize).as_mut(),
                ));
            }
            return;
        }
        call.forward();
        if name == PROPERTIES
            && out != 0
            && call.error == 0
            && queue.is_some_and(|it| it.hides_profiling.load(Relaxed))
        {
            let out = out as *mut usize;
            out.write_unaligned(out.read_unaligned() & !PROFILING);
        }
    }
}

/// `clSetCommandQueueProperty`, of OpenCL 1.0.
pub(super) unsafe fn set_property(call: &mut Call, _: &Range) {
    let [handle, bits, enables, earlier, ..] = call.words;
    // SAFETY: these are that function's arguments. `earlier` is null, or has been given a word.
    unsafe {
        call.forward();
        if let Some(queue) =
            known(handle).filter(|it| call.error == 0 && it.hides_profiling.load(Relaxed))
        {
            if let Some(earlier) = (earlier as *mut usize).as_mut() {
                *earlier &= !PROFILING;
            }
            queue.hides_profiling.store(bits & PROFILING == 0 || enables as u32 == 0, Relaxed);
        }
    }
}

/// `clGetEventProfilingInfo`.
pub(super) unsafe fn profiling_info(call: &mut Call, _: &Range) {
    let [event, name, _, _, size, ..] = call.words;
    // SAFETY: these are that function's arguments.
    unsafe {
        if name as u32 as usize == IS_TIMED_BY_THE_COLLECTOR && debugcaps::backend::is_recording() {
            return call.end_with(driver::answer(
                &[],
                0,
                std::ptr::null_mut(),
                (size as *mut usize).as_mut(),
            ));
        }
        let queue = call
            .driver
            .word(GET_EVENT_INFO, event, EVENT_QUEUE)
            .ok()
            .and_then(|it| known(it as usize));
        match queue.is_some_and(|it| it.hides_profiling.load(Relaxed)) {
            true => call.end_with(PROFILING_INFO_NOT_AVAILABLE),
            false => call.forward(),
        }
    }
}
