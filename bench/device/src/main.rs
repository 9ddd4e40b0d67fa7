//! What device time adds to an OpenCL launch, and how well it places the kernel. It needs PoCL.
#![allow(unsafe_code)]

use debugcaps::DeviceClock;
use debugcaps_opencl::Timer;
use harness::{Results, this_program};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device, get_all_devices};
use opencl3::event::Event;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::program::Program;
use std::hint::black_box;
use std::time::{Duration, Instant};

const LAUNCHES: u32 = 20_000;
const BATCH: u32 = 100;
const PLAIN: &str = "opencl3 alone";
const OFF: &str = "timer, switched off";
const ON: &str = "timer, switched on";
const SYNCHRONOUS: &str = "wait and read each event";
const PLACEMENT: &str = "placement";

fn main() -> opencl3::Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some(PLACEMENT) => placement()?,
        Some(subject) => launches(subject)?,
        None => compare(),
    }
    Ok(())
}

fn compare() {
    let mut subjects = [PLAIN, OFF, ON, SYNCHRONOUS, PLACEMENT].map(|name| {
        let mut command = this_program(&[name]);
        command.env("DEBUGCAPS_OPENCL", if name == ON { "1" } else { "0" });
        (name.to_owned(), command)
    });
    let results = Results::measure(9, &mut subjects);
    println!("{:<26} {:>10} {:>8}", "Medians of 9 runs", "ns/kernel", "x alone");
    for name in [PLAIN, OFF, ON, SYNCHRONOUS] {
        let nanos = results.median(name, "ns");
        println!("{name:<26} {nanos:>10.0} {:>8.2}", nanos / results.median(PLAIN, "ns"));
    }
    let [least, median, most] = ["least", "median", "most"].map(|it| results.median(PLACEMENT, it));
    println!("\nKernels are drawn early by {median:.0} ns (median), from {least:.0} to {most:.0}.");
}

fn empty_kernel(has_profiling: bool) -> opencl3::Result<(Kernel, CommandQueue)> {
    let context = Context::from_device(&Device::new(get_all_devices(CL_DEVICE_TYPE_CPU)?[0]))?;
    let program = Program::create_and_build_from_source(&context, "kernel void empty() {}", "");
    let kernel = Kernel::create(&program.expect("the kernel compiles"), "empty")?;
    let properties = if has_profiling { CL_QUEUE_PROFILING_ENABLE } else { 0 };
    let queue = CommandQueue::create_default_with_properties(&context, properties, 0)?;
    // The first launch compiles.
    launch(&kernel, &queue, None)?.wait()?;
    Ok((kernel, queue))
}

fn launch(kernel: &Kernel, queue: &CommandQueue, timer: Option<&Timer>) -> opencl3::Result<Event> {
    let mut launch = ExecuteKernel::new(kernel);
    launch.set_global_work_size(1);
    // SAFETY: the kernel has no arguments and touches no memory.
    unsafe {
        match timer {
            Some(timer) => timer.enqueue_nd_range(&mut launch, queue),
            None => launch.enqueue_nd_range(queue),
        }
    }
}

fn launches(subject: &str) -> opencl3::Result<()> {
    let (kernel, queue) = empty_kernel([ON, SYNCHRONOUS].contains(&subject))?;
    let timer = [OFF, ON].contains(&subject).then(|| Timer::new("PoCL"));
    let start = Instant::now();
    for count in 1..=LAUNCHES {
        let event = launch(&kernel, &queue, timer.as_ref())?;
        if subject == SYNCHRONOUS {
            event.wait()?;
            black_box(event.profiling_command_start()?..event.profiling_command_end()?);
        }
        if count % BATCH == 0 {
            queue.finish()?;
        }
    }
    println!("ns {}", (start.elapsed() / LAUNCHES).as_nanos());
    Ok(())
}

/// PoCL's timestamps are `CLOCK_MONOTONIC_RAW`, so the true time of each kernel can be known.
fn placement() -> opencl3::Result<()> {
    let (kernel, queue) = empty_kernel(true)?;
    let (mut clock, mut early_by) = (DeviceClock::new(1.0), Vec::new());
    for _ in 0..500 {
        let before = Instant::now();
        let event = launch(&kernel, &queue, None)?;
        let enqueued = before..Instant::now();
        event.wait()?;
        clock.calibrate(event.profiling_command_queued()?, enqueued);
        let ticks = event.profiling_command_start()?..event.profiling_command_end()?;
        let drawn = clock.to_host(ticks.clone()).start;
        let readings = [(); 3].map(|()| (Instant::now(), raw_nanos(), Instant::now()));
        let (before, raw, after) = readings.into_iter().min_by_key(|it| it.2 - it.0).unwrap();
        let drawn_ago = (before + (after - before) / 2 - drawn).as_nanos() as i64;
        early_by.push(drawn_ago - (raw - ticks.start) as i64);
        std::thread::sleep(Duration::from_millis(1));
    }
    early_by.sort();
    println!("least {}\nmedian {}\nmost {}", early_by[0], early_by[250], early_by[499]);
    Ok(())
}

fn raw_nanos() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is a valid place for the answer.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_RAW, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}
