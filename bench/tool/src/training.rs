//! A gzipped trace of a training loop as PyTorch writes it, with launches, kernels and arrows.

use flate2::{Compression, write::GzEncoder};
use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

const OPS_PER_STEP: u64 = 600;
const OPS: [&str; 8] = ["mm", "addmm", "add_", "mul", "copy_", "native_layer_norm", "gelu", "sum"];
const HOST: &str = r#""pid": 4120, "tid": 4120"#;
const STREAM: &str = r#""pid": 0, "tid": 7"#;
const HEAD: &str = r#"{
  "schemaVersion": 1,
  "distributedInfo": {"backend": "nccl", "rank": 0, "world_size": 1},
  "baseTimeNanoseconds": 1767189312000000000,
  "traceEvents": ["#;
const TAIL: &str = r#"
  {"name": "process_labels", "ph": "M", "pid": 0, "tid": 0, "args": {"labels": "GPU 0"}},
  {"name": "thread_name", "ph": "M", "pid": 0, "tid": 7, "args": {"name": "stream 7 "}}
  ]
}"#;

/// Writes about `bytes` of JSON to `path`, compressed. Returns how many steps.
pub(crate) fn write(bytes: u64, path: &Path) -> io::Result<u64> {
    let mut out = GzEncoder::new(File::create(path)?, Compression::default());
    out.write_all(HEAD.as_bytes())?;
    let mut training = Training {
        random: fastrand::Rng::with_seed(1),
        text: String::new(),
        host: 3_743_411_000_000_000,
        device: 0,
        id: 0,
    };
    let mut written = 0;
    let mut steps = 0;
    while written < bytes {
        training.step(steps);
        out.write_all(training.text.as_bytes())?;
        written += training.text.len() as u64;
        training.text.clear();
        steps += 1;
    }
    out.write_all(TAIL.as_bytes())?;
    out.finish().map(|_| steps)
}

struct Training {
    random: fastrand::Rng,
    text: String,
    /// The time on the host, and the time at which the device is next free.
    host: u64,
    device: u64,
    /// The last id given to an op or a launch.
    id: u64,
}

fn micros(nanos: u64) -> String {
    format!("{}.{:03}", nanos / 1000, nanos % 1000)
}

impl Training {
    fn step(&mut self, number: u64) {
        let start = self.host;
        for op in 0..OPS_PER_STEP {
            self.op(op);
        }
        let call = self.pass(1000..3000);
        self.host = self.host.max(self.device) + 4000;
        self.id += 1;
        let args = format!(r#""cbid": 131, "correlation": {}"#, self.id);
        self.slice("cuda_runtime", "cudaStreamSynchronize", HOST, [call, self.host], &args);
        let end = self.pass(1000..3000);
        let args = format!(r#""Record function id": 0, "Ev Idx": {}"#, self.id);
        self.slice("user_annotation", &format!("ProfilerStep#{number}"), HOST, [start, end], &args);
    }

    /// An op that allocates its result and launches a kernel.
    fn op(&mut self, place: u64) {
        let name = OPS[place as usize % OPS.len()];
        let width = 256 << (place % 5);
        let start = self.pass(500..4000);
        let allocation = [self.pass(200..900), self.pass(800..3000)];
        let launch = [self.pass(500..2000), self.pass(3000..7000)];
        let end = self.pass(300..1500);
        self.id += 2;
        let id = self.id;
        for (name, when, id) in [(name, [start, end], id), ("empty_strided", allocation, id + 1)] {
            let args = format!(
                r#""External id": {id},"Record function id": 0, "Concrete Inputs": ["", "", "1"], "Input type": ["c10::BFloat16", "c10::BFloat16", "Scalar"], "Input Strides": [[{width}, 1], [1, {width}], []], "Input Dims": [[4096, {width}], [{width}, 768], []], "Ev Idx": {id}"#
            );
            self.slice("cpu_op", &format!("aten::{name}"), HOST, when, &args);
        }
        let args = format!(r#""External id": {id}, "cbid": 211, "correlation": {id}"#);
        self.slice("cuda_runtime", "cudaLaunchKernel", HOST, launch, &args);
        self.arrow('s', HOST, launch[0], "");

        let begins = self.device.max(launch[1]) + self.random.u64(700..1500);
        self.device = begins + self.random.u64(2000..25_000);
        let kernel = format!(
            "void at::native::vectorized_elementwise_kernel<{}, at::native::{name}_functor<c10::BFloat16>, std::array<char*, 3ul> >(int, at::native::{name}_functor<c10::BFloat16>, std::array<char*, 3ul>)",
            width / 128
        );
        let args = format!(
            r#""External id": {id}, "queued": 0, "device": 0, "context": 1, "stream": 7, "correlation": {id}, "registers per thread": 32, "shared memory": 0, "blocks per SM": 31.030304, "warps per SM": 124.121216, "grid": [{width}, 1, 1], "block": [128, 1, 1], "est. achieved occupancy %": 100"#
        );
        self.slice("kernel", &kernel, STREAM, [begins, self.device], &args);
        self.arrow('f', STREAM, begins, r#", "bp": "e""#);
    }

    /// Lets some nanoseconds pass on the host, and returns its time.
    fn pass(&mut self, nanos: std::ops::Range<u64>) -> u64 {
        self.host += self.random.u64(nanos);
        self.host
    }

    fn slice(
        &mut self,
        category: &str,
        name: &str,
        track: &str,
        [start, end]: [u64; 2],
        args: &str,
    ) {
        let _ = write!(
            self.text,
            r#"
  {{
    "ph": "X", "cat": "{category}", "name": "{name}", {track},
    "ts": {}, "dur": {},
    "args": {{
      {args}
    }}
  }},"#,
            micros(start),
            micros(end - start),
        );
    }

    fn arrow(&mut self, phase: char, track: &str, time: u64, binding: &str) {
        let _ = write!(
            self.text,
            r#"
  {{
    "ph": "{phase}", "id": {}, {track}, "ts": {},
    "cat": "ac2g", "name": "ac2g"{binding}
  }},"#,
            self.id,
            micros(time),
        );
    }
}
