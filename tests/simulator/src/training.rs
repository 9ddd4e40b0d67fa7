//! Writes a rank's training loop as instructions.
//!
//! A plant makes no draw from the job's noise, so a job has the same noise with it and without.

use crate::chance::Chance;
use crate::job::{Axis, Gradients, Job, Op, Schedule, WARM_UP_STEPS};
use crate::plant::{LOG_METRICS, PREPROCESS, Plant, SyncCall};
use crate::program::{Category, Exchange, Instruction, Meeting, Stream, Thread, Verb, Work};

const LAUNCH_TIME: f64 = 5e3;
/// Bytes a nanosecond over PCIe.
const COPY_SPEED: f64 = 12.0;

/// The program of `rank`, whose profiler takes `profiler_start` to start.
pub(crate) fn program(
    job: &Job,
    plant: &Plant,
    rank: usize,
    profiler_start: f64,
) -> Vec<Instruction> {
    let mut noise = Chance::new(job.noise_seed ^ (rank as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mut writer = Writer {
        job,
        plant,
        rank,
        // Healthy devices of one model differ by about a percent, and hosts by more.
        device_speed: noise.between(0.99..1.01),
        host_speed: noise.between(0.95..1.05),
        noise,
        step: 0,
        exchanges: [0; Stream::COUNT],
        instructions: Vec::new(),
    };
    for step in 0..job.recorded().end {
        if step == WARM_UP_STEPS {
            writer.push(Instruction::Work(profiler_start));
        }
        writer.step = step;
        writer.push(Instruction::Step(step));
        writer.within(Category::Step, format!("ProfilerStep#{step}"), Writer::one_step);
    }
    // The profiler waits for the device as it stops.
    writer.push(Instruction::Work(50e3));
    writer.push(Instruction::HostWaits(None));
    writer.instructions
}

struct Writer<'a> {
    job: &'a Job,
    plant: &'a Plant,
    rank: usize,
    device_speed: f64,
    host_speed: f64,
    noise: Chance,
    step: usize,
    /// How many exchanges each stream has had.
    exchanges: [usize; Stream::COUNT],
    instructions: Vec<Instruction>,
}

/// The loop.
impl Writer<'_> {
    fn one_step(&mut self) {
        let job = self.job;
        self.host_range(job.loader, job.loader_share);
        self.phase("train_step", |writer| {
            writer.host_range(PREPROCESS, 0.002);
            writer.copy_batch();
            writer.recompile();
            match job.schedule {
                Schedule::ForwardFirst if job.layout.stages > 1 => writer.forward_first(),
                _ => writer.alternating(),
            }
            writer.optimize();
        });
        if job.reads_loss {
            self.synchronize(SyncCall::Item);
        }
        if let Plant::NeedlessSync { call, period: None } = *self.plant {
            self.synchronize(call);
        }
        self.host_range(LOG_METRICS, 0.001);
    }

    fn forward_first(&mut self) {
        for _ in 0..self.job.microbatches {
            self.hand_over(Verb::Receive, Stream::PreviousStage);
            self.forward();
            self.hand_over(Verb::Send, Stream::NextStage);
        }
        for microbatch in 0..self.job.microbatches {
            self.hand_over(Verb::Receive, Stream::NextStage);
            self.backward(microbatch);
            self.hand_over(Verb::Send, Stream::PreviousStage);
        }
    }

    fn alternating(&mut self) {
        let layout = self.job.layout;
        let ahead = layout.stages - 1 - layout.place(self.rank, Axis::Pipeline);
        let steady = self.job.microbatches - ahead;
        for _ in 0..ahead {
            self.hand_over(Verb::Receive, Stream::PreviousStage);
            self.forward();
            self.hand_over(Verb::Send, Stream::NextStage);
        }
        self.hand_over(Verb::Receive, Stream::PreviousStage);
        for microbatch in 0..steady {
            self.forward();
            self.hand_over(Verb::SendAndReceive, Stream::NextStage);
            self.backward(microbatch);
            let verb = if microbatch + 1 < steady { Verb::SendAndReceive } else { Verb::Send };
            self.hand_over(verb, Stream::PreviousStage);
        }
        for microbatch in steady..self.job.microbatches {
            self.hand_over(Verb::Receive, Stream::NextStage);
            self.backward(microbatch);
            self.hand_over(Verb::Send, Stream::PreviousStage);
        }
    }

    fn forward(&mut self) {
        let job = self.job;
        let is_sharded = job.gradients == Gradients::Sharded;
        self.phase("forward", |writer| {
            if is_sharded {
                writer.collective(Verb::AllGather, Axis::Data, 1.0);
            }
            for layer in 0..job.layers {
                if is_sharded {
                    writer.compute_waits(Stream::Data);
                }
                if is_sharded && layer + 1 < job.layers {
                    writer.collective(Verb::AllGather, Axis::Data, 1.0);
                }
                match *writer.plant {
                    Plant::NeedlessSync { call, period: Some(period) } if layer % period == 0 => {
                        writer.synchronize(call);
                    }
                    _ => {}
                }
                for op in &job.layer {
                    writer.op(op.name, op, 1.0);
                }
                writer.combine_shards();
            }
        });
    }

    fn backward(&mut self, microbatch: usize) {
        let job = self.job;
        let is_last = microbatch + 1 == job.microbatches;
        self.phase("backward", |writer| {
            writer.push(Instruction::Switch(Thread::Autograd));
            for _ in 0..job.layers {
                for op in job.layer.iter().rev() {
                    let name = format!("autograd::engine::evaluate_function: {}", op.backward);
                    writer.within(Category::Op, name, |writer| writer.op(op.backward, op, 2.0));
                }
                writer.combine_shards();
                match job.gradients {
                    Gradients::Buckets if is_last => {
                        writer.collective(Verb::AllReduce, Axis::Data, 2.0);
                    }
                    Gradients::Sharded => writer.collective(Verb::ReduceScatter, Axis::Data, 1.0),
                    Gradients::Buckets | Gradients::AtTheEnd => {}
                }
            }
            writer.push(Instruction::Switch(Thread::Main));
        });
    }

    fn combine_shards(&mut self) {
        self.collective(Verb::AllReduce, Axis::Tensor, 0.3);
        self.compute_waits(Stream::Tensor);
    }

    fn optimize(&mut self) {
        let job = self.job;
        if job.gradients == Gradients::AtTheEnd {
            self.collective(Verb::AllReduce, Axis::Data, job.layers as f64);
        }
        self.compute_waits(Stream::Data);
        self.within(Category::Annotation, "Optimizer.step#AdamW.step", |writer| {
            let update = Op {
                kernel: "multi_tensor_apply_kernel<TensorListMetadata<2>>",
                device: 0.01 * job.compute_time(),
                ..job.layer[0]
            };
            for name in ["aten::_foreach_lerp_", "aten::_foreach_addcdiv_"] {
                writer.op(name, &update, 1.0);
            }
        });
    }
}

/// The places where a cause may be planted.
impl Writer<'_> {
    /// A range of the host's own work, which is partly in ops and partly in Python.
    fn host_range(&mut self, name: &'static str, share: f64) {
        let planted = match self.plant {
            Plant::SlowRange { name: slow, time, period }
                if *slow == name && (self.step + 1) % period == 0 =>
            {
                *time
            }
            Plant::SlowHost { times } if name == self.job.loader => times[self.rank],
            _ => 0.0,
        };
        let usual = share * self.job.compute_time();
        self.within(Category::Annotation, name, |writer| {
            for inner in ["aten::to", "aten::div", "aten::stack"] {
                let third = (usual + planted) / 3.0;
                writer.work(0.4 * third);
                writer.within(Category::Op, inner, |writer| writer.work(0.6 * third));
            }
        });
    }

    fn copy_batch(&mut self) {
        let usual = 0.002 * self.job.compute_time();
        let (time, is_pageable) = match *self.plant {
            Plant::ExposedCopy { time, is_pageable } => (time, is_pageable),
            _ => (usual, false),
        };
        let time = time * self.noise.jitter(self.job.device_noise);
        let name = match is_pageable {
            true => "Memcpy HtoD (Pageable -> Device)",
            false => "Memcpy HtoD (Pinned -> Device)",
        };
        let copy = Work::Copy { name, bytes: (time * COPY_SPEED) as u64, blocks_host: is_pageable };
        self.within(Category::Op, "aten::to", |writer| {
            writer.within(Category::Op, "aten::copy_", |writer| {
                writer.work(10e3);
                writer.launch(Stream::Compute, copy, time);
                if is_pageable {
                    writer.push(Instruction::HostWaits(Some(Stream::Compute)));
                }
            });
        });
    }

    fn recompile(&mut self) {
        let Plant::Recompile { time, steps } = self.plant else { return };
        if !steps[self.rank].contains(&self.step) {
            return;
        }
        self.within(Category::Annotation, "_compile.compile_inner (dynamo_timed)", |writer| {
            writer.push(Instruction::Work(0.3 * time));
            let backend = "OutputGraph.call_user_compiler (dynamo_timed)";
            writer.within(Category::Annotation, backend, |writer| {
                writer.push(Instruction::Work(0.7 * time));
            });
        });
    }

    fn synchronize(&mut self, call: SyncCall) {
        let read_back = |writer: &mut Self| {
            let name = "Memcpy DtoH (Device -> Pinned)";
            writer.push(Instruction::Work(4e3));
            writer.push(Instruction::Launch {
                stream: Stream::Compute,
                work: Work::Copy { name, bytes: 4, blocks_host: false },
                time: 2e3,
                call_time: LAUNCH_TIME,
            });
            writer.push(Instruction::HostWaits(Some(Stream::Compute)));
        };
        match call {
            SyncCall::Item => self.within(Category::Op, "aten::item", |writer| {
                writer.within(Category::Op, "aten::_local_scalar_dense", read_back);
            }),
            SyncCall::Nonzero => self.within(Category::Op, "aten::nonzero", read_back),
            SyncCall::Device => self.push(Instruction::HostWaits(None)),
        }
    }

    fn op(&mut self, name: &str, op: &Op, size: f64) {
        let planted = match self.plant {
            Plant::SlowDevice { factors } => factors[self.rank],
            Plant::Imbalance { factors } => {
                factors[self.step][self.job.layout.place(self.rank, Axis::Data)]
            }
            _ => 1.0,
        };
        let speed = planted * self.device_speed * self.noise.jitter(self.job.device_noise);
        // Python's time, which no event covers.
        self.work(0.4 * op.host);
        self.within(Category::Op, name, |writer| {
            writer.work(0.5 * op.host);
            writer.launch(Stream::Compute, Work::Kernel(op.kernel), op.device * size * speed);
            writer.work(0.1 * op.host);
        });
    }
}

/// Communication.
impl Writer<'_> {
    fn collective(&mut self, verb: Verb, axis: Axis, size: f64) {
        let group = self.job.layout.group(self.rank, axis);
        if group.len() == 1 {
            return;
        }
        let stream = if axis == Axis::Tensor { Stream::Tensor } else { Stream::Data };
        let number = self.exchanges[stream as usize];
        let meeting = Meeting { axis, lowest_rank: group[0], number };
        let members = group.len();
        let exchange = Exchange { verb, axis, meeting, members, peer: None, sequence: number + 1 };
        self.exchange(stream, exchange, size);
    }

    /// An exchange with the stage that `stream` leads to, if there is one.
    fn hand_over(&mut self, verb: Verb, stream: Stream) {
        let axis = Axis::Pipeline;
        let stages = self.job.layout.group(self.rank, axis);
        let stage = self.job.layout.place(self.rank, axis);
        let peer = if stream == Stream::NextStage { Some(stage + 1) } else { stage.checked_sub(1) };
        let Some(peer) = peer.filter(|&peer| peer < stages.len()) else { return };
        let number = self.exchanges[stream as usize];
        let meeting = Meeting { axis, lowest_rank: stages[stage.min(peer)], number };
        let sequence = 1
            + self.exchanges[Stream::PreviousStage as usize]
            + self.exchanges[Stream::NextStage as usize];
        let exchange = Exchange { verb, axis, meeting, members: 2, peer: Some(peer), sequence };
        self.exchange(stream, exchange, 0.2);
        if verb != Verb::Send || self.job.schedule == Schedule::Alternating {
            self.compute_waits(stream);
        }
    }

    fn exchange(&mut self, stream: Stream, exchange: Exchange, size: f64) {
        self.exchanges[stream as usize] += 1;
        let planted = match *self.plant {
            Plant::SlowNetwork { axis, factor } if axis == exchange.axis => factor,
            _ => 1.0,
        };
        let usual = 8e3 + size * self.job.transfer_share * self.job.layer_time();
        let time = usual * planted * self.noise.jitter(0.08);
        let names = exchange.verb.names();
        let stage = self.job.layout.place(self.rank, Axis::Pipeline);
        let ends = match (exchange.verb, exchange.peer) {
            (Verb::Send, Some(peer)) => format!(" {stage}->{peer}"),
            (Verb::Receive, Some(peer)) => format!(" {stage}<-{peer}"),
            _ => String::new(),
        };
        self.push(Instruction::Enter(Category::Op, format!("c10d::{}", names.op)));
        self.work(6e3);
        self.push(Instruction::Enter(Category::Op, "record_param_comms".into()));
        self.push(Instruction::StreamWaits { stream, on: Stream::Compute });
        self.within(Category::Annotation, format!("nccl:{}{ends}", names.annotation), |writer| {
            writer.work(10e3);
            writer.launch(stream, Work::Exchange(exchange), time);
        });
        self.push(Instruction::Leave);
        self.push(Instruction::Leave);
    }

    fn compute_waits(&mut self, on: Stream) {
        if self.exchanges[on as usize] > 0 {
            self.push(Instruction::StreamWaits { stream: Stream::Compute, on });
        }
    }
}

/// The pieces.
impl Writer<'_> {
    fn push(&mut self, instruction: Instruction) {
        self.instructions.push(instruction);
    }

    fn within(
        &mut self,
        category: Category,
        name: impl Into<String>,
        body: impl FnOnce(&mut Self),
    ) {
        self.push(Instruction::Enter(category, name.into()));
        body(self);
        self.push(Instruction::Leave);
    }

    fn phase(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        match self.job.marks_phases {
            true => self.within(Category::Annotation, name, body),
            false => body(self),
        }
    }

    fn work(&mut self, time: f64) {
        // Now and then the scheduler or the garbage collector takes the thread.
        let pause = if self.noise.happens(0.002) { self.noise.magnitude(50e3..1e6) } else { 0.0 };
        let time = time * self.host_speed * self.noise.jitter(self.job.host_noise);
        self.push(Instruction::Work(time + pause));
    }

    fn launch(&mut self, stream: Stream, work: Work, time: f64) {
        let call_time = LAUNCH_TIME * self.noise.jitter(self.job.host_noise);
        self.push(Instruction::Launch { stream, work, time, call_time });
    }
}
