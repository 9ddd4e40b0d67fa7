//! A job before anything is planted in it: its ranks, its model and its habits.

use crate::chance::Chance;
use std::ops::Range;

/// Steps that run before the profiler starts, so that the queues are as full as they get.
pub(crate) const WARM_UP_STEPS: usize = 2;

#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub(crate) layout: Layout,
    pub(crate) gradients: Gradients,
    pub(crate) schedule: Schedule,
    pub(crate) recorded_steps: usize,
    pub(crate) microbatches: usize,
    /// How many layers each rank has.
    pub(crate) layers: usize,
    pub(crate) layer: Vec<Op>,
    /// How many commands may be unfinished before a launch blocks.
    pub(crate) queue_depth: usize,
    pub(crate) loader: &'static str,
    /// The loader's time, as a share of a step's compute.
    pub(crate) loader_share: f64,
    /// The time of a collective, as a share of a layer's forward pass.
    pub(crate) transfer_share: f64,
    /// Whether each step ends with `loss.item()`.
    pub(crate) reads_loss: bool,
    /// Whether the program marks `train_step`, `forward` and `backward`.
    pub(crate) marks_phases: bool,
    pub(crate) host_noise: f64,
    pub(crate) device_noise: f64,
    pub(crate) noise_seed: u64,
}

/// An op of the forward pass. Its backward op takes twice as long on the device.
#[derive(Clone, Debug)]
pub(crate) struct Op {
    pub(crate) name: &'static str,
    pub(crate) backward: &'static str,
    pub(crate) kernel: &'static str,
    pub(crate) host: f64,
    pub(crate) device: f64,
}

/// How the replicas combine their gradients.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Gradients {
    /// An all-reduce after each layer, beside the rest of the backward pass, as DDP has.
    Buckets,
    /// One all-reduce after the backward pass.
    AtTheEnd,
    /// An all-gather a layer ahead, and a reduce-scatter behind, as FSDP has.
    Sharded,
}

/// The order of a pipeline's microbatches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Schedule {
    /// Every forward pass and then every backward pass, with plain sends and receives.
    ForwardFirst,
    /// One forward and one backward in turn, with a send and a receive in one kernel.
    Alternating,
}

/// A direction in which ranks form process groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Axis {
    Tensor,
    Data,
    Pipeline,
}

/// The ranks, numbered as Megatron does: shards first, then replicas, then stages.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub(crate) shards: usize,
    pub(crate) replicas: usize,
    pub(crate) stages: usize,
}

impl Layout {
    pub(crate) fn ranks(self) -> usize {
        self.shards * self.replicas * self.stages
    }

    pub(crate) fn size(self, axis: Axis) -> usize {
        match axis {
            Axis::Tensor => self.shards,
            Axis::Data => self.replicas,
            Axis::Pipeline => self.stages,
        }
    }

    fn stride(self, axis: Axis) -> usize {
        match axis {
            Axis::Tensor => 1,
            Axis::Data => self.shards,
            Axis::Pipeline => self.shards * self.replicas,
        }
    }

    /// Where `rank` stands in its group.
    pub(crate) fn place(self, rank: usize, axis: Axis) -> usize {
        rank / self.stride(axis) % self.size(axis)
    }

    pub(crate) fn group(self, rank: usize, axis: Axis) -> Vec<usize> {
        let first = rank - self.place(rank, axis) * self.stride(axis);
        (0..self.size(axis)).map(|place| first + place * self.stride(axis)).collect()
    }
}

impl Job {
    pub(crate) fn draw(chance: &mut Chance) -> Self {
        let stages = chance.pick(&[1, 1, 1, 1, 1, 2, 4]);
        let shards = chance.pick(&[1, 1, 1, 2]);
        let replicas = match stages * shards {
            1 => chance.pick(&[1, 1, 1, 2, 3, 4, 4, 8, 16]),
            2 => chance.pick(&[1, 2, 4]),
            _ => chance.pick(&[1, 2]),
        };
        let is_pipeline = stages > 1;
        let any_gradients = chance.pick(&[
            Gradients::Buckets,
            Gradients::Buckets,
            Gradients::AtTheEnd,
            Gradients::Sharded,
        ]);
        Self {
            layout: Layout { shards, replicas, stages },
            gradients: if is_pipeline { Gradients::AtTheEnd } else { any_gradients },
            schedule: chance.pick(&[Schedule::ForwardFirst, Schedule::Alternating]),
            recorded_steps: chance.count(if is_pipeline { 3..=5 } else { 3..=8 }),
            microbatches: if is_pipeline { chance.count(6..=12) } else { chance.pick(&[1, 1, 2]) },
            layers: chance.count(if is_pipeline { 1..=2 } else { 4..=10 }),
            layer: draw_layer(chance),
            // CUDA's is about 1,024, for steps with ten times as many kernels as these have.
            queue_depth: chance.pick(&[48, 96, 256, 1024]),
            loader: chance.pick(&[
                "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__",
                "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__",
                "load_batch",
            ]),
            loader_share: chance.magnitude(0.003..0.4),
            transfer_share: chance.magnitude(0.01..0.5),
            reads_loss: chance.happens(0.4),
            marks_phases: chance.happens(0.5),
            host_noise: chance.between(0.05..0.3),
            device_noise: chance.between(0.005..0.05),
            noise_seed: chance.seed(),
        }
    }

    pub(crate) fn recorded(&self) -> Range<usize> {
        WARM_UP_STEPS..WARM_UP_STEPS + self.recorded_steps
    }

    /// The device's time for one layer's forward pass.
    pub(crate) fn layer_time(&self) -> f64 {
        self.layer.iter().map(|op| op.device).sum()
    }

    /// About how long a device computes in a step.
    pub(crate) fn compute_time(&self) -> f64 {
        3.0 * self.layer_time() * (self.layers * self.microbatches) as f64
    }

    /// The share of a step for which a perfect pipeline's stage has nothing to do.
    pub(crate) fn bubble(&self) -> f64 {
        let fill = self.layout.stages - 1;
        fill as f64 / (self.microbatches + fill) as f64
    }
}

/// A few short kernels, which the host cannot keep up with, and then long ones, which let it gain.
fn draw_layer(chance: &mut Chance) -> Vec<Op> {
    const SHORT: [[&str; 3]; 3] = [
        ["aten::native_layer_norm", "NativeLayerNormBackward0", "vectorized_layer_norm_kernel"],
        ["aten::gelu", "GeluBackward0", "vectorized_elementwise_kernel<4, GeluCUDAKernelImpl>"],
        ["aten::_softmax", "SoftmaxBackward0", "softmax_warp_forward<float, 10>"],
    ];
    const LONG: [[&str; 3]; 2] = [
        ["aten::addmm", "AddmmBackward0", "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n"],
        ["aten::bmm", "BmmBackward0", "ampere_sgemm_128x64_nn"],
    ];
    let long_time = chance.magnitude(150e3..4e6);
    let short = &SHORT[..chance.count(1..=3)];
    let long = &LONG[..chance.count(1..=2)];
    let host_share = chance.between(0.1..1.0);
    let host = host_share * long_time * long.len() as f64 / (short.len() + long.len()) as f64;
    let mut layer = Vec::new();
    for (names, sizes) in [(short, 0.01..0.2), (long, 0.6..1.4)] {
        for &[name, backward, kernel] in names {
            let device = long_time * chance.magnitude(sizes.clone());
            layer.push(Op { name, backward, kernel, host: host * chance.jitter(0.3), device });
        }
    }
    layer
}
