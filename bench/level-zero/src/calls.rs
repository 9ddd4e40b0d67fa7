//! The calls that are timed.
#![allow(unsafe_code)]

use libloading::Library;
use std::time::Instant;

const BATCHES: usize = 500;
const BATCH: usize = 20;

/// Every argument here is an integer or a pointer, and a function ignores those past its own.
type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize) -> u32;

/// Prints the nanoseconds that each kind of call takes.
pub(crate) fn measure() {
    // SAFETY: this process has one thread, and the library is the Level Zero loader.
    let loader = unsafe {
        debugcaps::l0::apply_to_this_process();
        Library::new("libze_loader.so.1").unwrap()
    };
    debugcaps::l0::init();
    let function = |name: &str| {
        // SAFETY: see `Function`.
        let function: Function = *unsafe { loader.get(name.as_bytes()) }.unwrap();
        move |arguments: &[usize]| {
            let at = |index| arguments.get(index).copied().unwrap_or(0);
            // SAFETY: each use below passes what the function takes.
            assert_eq!(unsafe { function(at(0), at(1), at(2), at(3), at(4), at(5), at(6)) }, 0);
        }
    };
    let [mut driver, mut device, mut context, mut list, mut memory] = [0_usize; 5];
    let one = &mut 1_u32;
    let [context_desc, queue_desc, memory_desc] =
        [0xd, 0xe, 0x15].map(|stype| [stype, 0, 0, 0, 0_usize]);
    function("zeInit")(&[0]);
    function("zeDriverGet")(&[output(one), output(&mut driver)]);
    function("zeDeviceGet")(&[driver, output(one), output(&mut device)]);
    function("zeContextCreate")(&[driver, input(&context_desc), output(&mut context)]);
    function("zeCommandListCreateImmediate")(&[
        context,
        device,
        input(&queue_desc),
        output(&mut list),
    ]);

    let (copy, mut to) = (function("zeCommandListAppendMemoryCopy"), [0_u8; 16]);
    time("copy", 1, || copy(&[list, output(&mut to), input(&[1_u8; 16]), 16]));
    // The driver does not look at a kernel or an event.
    let (launch, groups, waits) =
        (function("zeCommandListAppendLaunchKernel"), [64_u32, 8, 1], [list; 2]);
    time("launch", 1, || launch(&[list, list, input(&groups), 0, 2, input(&waits)]));
    let [allocate, free] = ["zeMemAllocDevice", "zeMemFree"].map(function);
    time("alloc", 2, || {
        allocate(&[context, input(&memory_desc), 4096, 64, device, output(&mut memory)]);
        free(&[context, memory]);
    });
}

fn input<T>(value: &T) -> usize {
    std::ptr::from_ref(value).expose_provenance()
}

fn output<T>(place: &mut T) -> usize {
    std::ptr::from_mut(place).expose_provenance()
}

/// The median batch. Batches are short, so that few of them hold a pause of the process.
fn time(name: &str, calls: usize, mut action: impl FnMut()) {
    let mut batches = [(); BATCHES].map(|()| {
        let start = Instant::now();
        (0..BATCH).for_each(|_| action());
        start.elapsed()
    });
    batches.sort();
    println!("{name} {}", batches[BATCHES / 2].as_nanos() as f64 / (BATCH * calls) as f64);
}
