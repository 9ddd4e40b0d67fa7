//! Tunes a tiled product of two SIZE x SIZE matrices on the first OpenCL device.
//!
//! `DEBUGCAPS_TUNING=1 cargo run -p debugcaps-opencl --features tuning-debug --example tune_gemm [SIZE]`
#![allow(unsafe_code)]

use debugcaps::tuning::{Checks, Constraints, Search, Stage, Trial, Verdict, check};
use debugcaps_opencl::Timer;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use std::time::Duration;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const MAX_SIZE: usize = 4096;
/// A group computes a TILE x TILE square, DEPTH columns of A at a time, and each of its threads a
/// WORK x WORK square.
const SOURCE: &str = "
#define SIDE (TILE / WORK)
kernel void gemm(global const float* a, global const float* b, global float* c) {
    local float left[TILE][DEPTH], right[DEPTH][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int row = get_group_id(1) * TILE, column = get_group_id(0) * TILE;
    float sums[WORK][WORK] = {{0}};
    for (int start = 0; start < SIZE; start += DEPTH) {
        for (int i = y * SIDE + x; i < TILE * DEPTH; i += SIDE * SIDE) {
            left[i / DEPTH][i % DEPTH] = a[(row + i / DEPTH) * SIZE + start + i % DEPTH];
            right[i / TILE][i % TILE] = b[(start + i / TILE) * SIZE + column + i % TILE];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < DEPTH; k++)
            for (int i = 0; i < WORK; i++)
                for (int j = 0; j < WORK; j++)
                    sums[i][j] += left[y * WORK + i][k] * right[k][x * WORK + j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < WORK; i++)
        for (int j = 0; j < WORK; j++)
            c[(row + y * WORK + i) * SIZE + column + x * WORK + j] = sums[i][j];
}";

#[derive(Clone, Copy, Debug)]
struct Tiling {
    tile: usize,
    depth: usize,
    work: usize,
}

struct Limits {
    size: usize,
    work_group: usize,
    work_items: usize,
    local_bytes: usize,
}

impl Constraints<Tiling> for Limits {
    fn check(&self, &Tiling { tile, depth, work }: &Tiling, checks: &mut impl Checks) -> Verdict {
        check!(checks, "whole-threads", tile % work == 0)?;
        let side = tile / work;
        check!(checks, "work-group-size", side * side <= self.work_group)?;
        check!(checks, "work-item-size", side <= self.work_items)?;
        check!(checks, "local-memory", 2 * tile * depth * size_of::<f32>() <= self.local_bytes)?;
        check!(
            checks,
            "whole-tiles",
            self.size.is_multiple_of(tile) && self.size.is_multiple_of(depth)
        )
    }
}

fn main() -> Result<()> {
    let size = std::env::args().nth(1).map_or(Some(256), |size| size.parse().ok());
    let size = size.filter(|size| (1..=MAX_SIZE).contains(size));
    let size = size.ok_or(format!("SIZE is a number from 1 to {MAX_SIZE}"))?;
    let devices = get_all_devices(CL_DEVICE_TYPE_ALL)?;
    let device = Device::new(*devices.first().ok_or("there is no OpenCL device")?);
    let limits = Limits {
        size,
        work_group: device.max_work_group_size()?,
        work_items: device.max_work_item_sizes()?.into_iter().take(2).min().unwrap_or(1),
        local_bytes: device.local_mem_size()?.try_into()?,
    };
    let mut bench = Bench::new(&device, size)?;

    let search = Search::new(format!("gemm {size}x{size}"));
    let (mut tried, mut timings) = (0, Vec::new());
    for tile in [8, 16, 24, 32, 64, 128, 256] {
        for (depth, work) in [16, 64, 4096].into_iter().flat_map(|it| [1, 3, 4].map(|w| (it, w))) {
            let tiling = Tiling { tile, depth, work };
            tried += 1;
            let Some(mut trial) = search.admit(&limits, &tiling) else { continue };
            if let Ok(time) = bench.measure(tiling, &mut trial) {
                trial.timed(time);
                timings.push((time, tiling));
            }
        }
    }
    let summary = search.finish();

    println!("{tried} candidates, {} right and timed, on {}", timings.len(), device.name()?);
    let Some((time, best)) = timings.iter().min_by_key(|(time, _)| *time) else {
        eprintln!("error: no tiling works");
        if !summary.is_recorded {
            eprintln!("{summary}");
        }
        std::process::exit(1);
    };
    println!("{best:?} takes {time:.2?}");
    Ok(())
}

/// The matrices on the device, and the product that a right kernel gives.
struct Bench {
    size: usize,
    context: Context,
    queue: CommandQueue,
    timer: Timer,
    inputs: [Buffer<f32>; 2],
    product: Buffer<f32>,
    expected: Vec<f32>,
}

impl Bench {
    fn new(device: &Device, size: usize) -> Result<Self> {
        // Small whole numbers, so that the product is exact in any order.
        let matrix = |period| Vec::from_iter((0..size * size).map(|i| (i % period) as f32 - 3.0));
        let (a, b) = (matrix(7), matrix(11));
        let entry =
            |i: usize| (0..size).map(|k| a[i / size * size + k] * b[k * size + i % size]).sum();
        let expected: Vec<f32> = (0..size * size).map(entry).collect();

        let context = Context::from_device(device)?;
        // SAFETY: the call copies `values`, whose length it is given, and does not write to them.
        let upload = |values: &[f32]| unsafe {
            Buffer::create(&context, CL_MEM_COPY_HOST_PTR, values.len(), values.as_ptr() as *mut _)
        };
        Ok(Self {
            size,
            queue: CommandQueue::create_default_with_properties(
                &context,
                CL_QUEUE_PROFILING_ENABLE,
                0,
            )?,
            timer: Timer::new(&device.name()?),
            inputs: [upload(&a)?, upload(&b)?],
            product: upload(&a)?,
            expected,
            context,
        })
    }

    fn measure(&mut self, tiling: Tiling, trial: &mut Trial<'_, Tiling>) -> Result<Duration> {
        let kernel = trial.attempt(Stage::Compile, || self.compile(tiling))?;
        let time = trial.attempt(Stage::Launch, || self.launch(&kernel, tiling))?;
        trial.attempt(Stage::Verify, || self.verify())?;
        Ok(time)
    }

    fn compile(&self, Tiling { tile, depth, work }: Tiling) -> Result<Kernel> {
        let options = format!("-DSIZE={} -DTILE={tile} -DDEPTH={depth} -DWORK={work}", self.size);
        let program = Program::create_and_build_from_source(&self.context, SOURCE, &options)?;
        Ok(Kernel::create(&program, "gemm")?)
    }

    /// The best of five runs, by the device's clock.
    fn launch(&mut self, kernel: &Kernel, Tiling { tile, work, .. }: Tiling) -> Result<Duration> {
        let bytes = size_of_val(&*self.expected);
        // SAFETY: that is the buffer's size. It is cleared so that no earlier kernel's work counts.
        unsafe { self.queue.enqueue_fill_buffer(&mut self.product, &[f32::NAN], 0, bytes, &[]) }?;
        let mut best = u64::MAX;
        for _ in 0..5 {
            let mut launch = ExecuteKernel::new(kernel);
            launch
                .set_global_work_sizes(&[self.size / work; 2])
                .set_local_work_sizes(&[tile / work; 2]);
            // SAFETY: the kernel takes three buffers of floats, and whole tiles stay inside them.
            let event = unsafe {
                launch.set_arg(&self.inputs[0]).set_arg(&self.inputs[1]).set_arg(&self.product);
                self.timer.enqueue_nd_range(&mut launch, &self.queue)
            }?;
            event.wait()?;
            best = best.min(event.profiling_command_end()? - event.profiling_command_start()?);
        }
        Ok(Duration::from_nanos(best))
    }

    fn verify(&self) -> Result<()> {
        let mut product = vec![0.0; self.expected.len()];
        // SAFETY: `product` is as long as the buffer, and the call blocks until it is filled.
        unsafe {
            self.queue.enqueue_read_buffer(&self.product, CL_BLOCKING, 0, &mut product, &[])
        }?;
        match product.iter().zip(&self.expected).find(|(got, expected)| got != expected) {
            Some((got, expected)) => Err(format!("the product has {got} for {expected}").into()),
            None => Ok(()),
        }
    }
}
