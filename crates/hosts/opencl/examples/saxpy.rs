//! Uploads a vector, runs two kernels on it three times, and reads it back, with one wait.
//!
//! `DEBUGCAPS_OPENCL=1 cargo run -p debugcaps-opencl --features record --example saxpy`
#![allow(unsafe_code)]

use debugcaps_opencl::{DEVICE_TIME, Timer, queue_properties};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::CL_NON_BLOCKING;

const LENGTH: usize = 1 << 22;
const SOURCE: &str = "
    kernel void saxpy(global float* x) { x[get_global_id(0)] = 2 * x[get_global_id(0)] + 7; }
    kernel void root(global float* x) { x[get_global_id(0)] = sqrt(x[get_global_id(0)]); }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let devices = get_all_devices(CL_DEVICE_TYPE_ALL)?;
    let device = Device::new(*devices.first().ok_or("there is no OpenCL device")?);
    let context = Context::from_device(&device)?;
    let program = Program::create_and_build_from_source(&context, SOURCE, "")?;
    let kernels = [Kernel::create(&program, "saxpy")?, Kernel::create(&program, "root")?];
    let queue = CommandQueue::create_default_with_properties(&context, queue_properties(), 0)?;
    let timer = Timer::new(&device.name()?);

    let mut values = vec![1.0_f32; LENGTH];
    // SAFETY: each kernel takes one buffer of floats, and stays within its `LENGTH`. `values` is
    // not touched until the queue has finished.
    unsafe {
        let mut x =
            Buffer::<f32>::create(&context, CL_MEM_READ_WRITE, LENGTH, std::ptr::null_mut())?;
        timer.enqueue("upload", || {
            queue.enqueue_write_buffer(&mut x, CL_NON_BLOCKING, 0, &values, &[])
        })?;
        for kernel in kernels.iter().cycle().take(6) {
            let mut launch = ExecuteKernel::new(kernel);
            timer.enqueue_nd_range(launch.set_arg(&x).set_global_work_size(LENGTH), &queue)?;
        }
        timer.enqueue("download", || {
            queue.enqueue_read_buffer(&x, CL_NON_BLOCKING, 0, &mut values, &[])
        })?;
    }
    let _wait = debugcaps::range!(DEVICE_TIME, "wait");
    queue.finish()?;
    println!("{}", values[0]);
    Ok(())
}
