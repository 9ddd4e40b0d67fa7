//! A kernel on PoCL.

use debugcaps_opencl::{DEVICE_TIME, Timer};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device};
use opencl3::event::{Event, create_user_event};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const ITEMS: usize = 256;
const SOURCE: &str = "kernel void spin(global uint* out, uint rounds) {
    uint x = get_global_id(0) + 1;
    for (uint i = 0; i < rounds; i++) x = (x ^ x >> 7) * 1664525 + i;
    out[get_global_id(0)] = x;
}";

pub(crate) struct Pocl {
    context: Context,
    kernel: Kernel,
    out: Buffer<u32>,
    pub(crate) queue: CommandQueue,
    pub(crate) timer: Timer,
}

impl Pocl {
    pub(crate) fn new(track: &str, properties: u64) -> Self {
        let platforms = get_platforms().expect("pocl-opencl-icd is installed");
        let pocl = platforms.iter().find(|it| it.name().unwrap().contains("Portable Computing"));
        let devices = pocl.expect("pocl-opencl-icd is installed").get_devices(CL_DEVICE_TYPE_CPU);
        let context = Context::from_device(&Device::new(devices.unwrap()[0])).unwrap();
        let program = Program::create_and_build_from_source(&context, SOURCE, "").unwrap();
        // SAFETY: no host memory is given.
        let out =
            unsafe { Buffer::create(&context, CL_MEM_READ_WRITE, ITEMS, std::ptr::null_mut()) };
        Self {
            kernel: Kernel::create(&program, "spin").unwrap(),
            out: out.unwrap(),
            queue: CommandQueue::create_default_with_properties(&context, properties, 0).unwrap(),
            timer: Timer::new(track),
            context,
        }
    }

    pub(crate) fn spin(&self, rounds: u32) -> Event {
        self.try_spin(rounds, 64, None).unwrap()
    }

    pub(crate) fn try_spin(
        &self,
        rounds: u32,
        local: usize,
        after: Option<&Event>,
    ) -> opencl3::Result<Event> {
        let mut launch = ExecuteKernel::new(&self.kernel);
        launch.set_global_work_size(ITEMS).set_local_work_size(local);
        launch.event_wait_list.extend(after.map(Event::get));
        // SAFETY: these are the kernel's arguments, and it writes one number for each item.
        unsafe {
            self.timer.enqueue_nd_range(launch.set_arg(&self.out).set_arg(&rounds), &self.queue)
        }
    }

    /// An event that holds commands back until the test completes it.
    pub(crate) fn gate(&self) -> Event {
        Event::new(create_user_event(self.context.get()).unwrap())
    }

    pub(crate) fn read(&self) -> Vec<u32> {
        let mut values = vec![0; ITEMS];
        // SAFETY: the read blocks, and fits both buffers.
        let read = || unsafe {
            self.queue.enqueue_read_buffer(&self.out, CL_BLOCKING, 0, &mut values, &[])
        };
        self.timer.enqueue("read", read).unwrap();
        values
    }

    /// Waits, in a range that says how long the driver took the command to be.
    pub(crate) fn wait(event: &Event) {
        let wait = debugcaps::range!(DEVICE_TIME, "wait");
        event.wait().unwrap();
        let [start, end] = [event.profiling_command_start(), event.profiling_command_end()];
        wait.record("nanos", end.unwrap() - start.unwrap());
    }
}
