//! Writes a rank's history as PyTorch's profiler would, with the faults of real recordings.

use crate::chance::Chance;
use crate::job::{Job, WARM_UP_STEPS};
use crate::play::{Command, History, HostRange};
use crate::program::{Category, Exchange, Stream, Thread, Verb, Work};
use serde_json::json;
use std::collections::BTreeMap;

/// How a job is recorded.
#[derive(Debug)]
pub(crate) struct Profiler {
    detail: Detail,
    /// Without a schedule, the profiler writes no `ProfilerStep`.
    marks_steps: bool,
    /// Whether it stops in a step that has only just begun.
    has_stub_step: bool,
    /// How long each rank's profiler takes to start. The other ranks wait for it.
    pub(crate) start_times: Vec<f64>,
    /// A rank whose recording begins a step after the others'.
    late_rank: Option<usize>,
    ranks_per_node: usize,
    /// How far apart the nodes' clocks may be.
    clock_skew: f64,
    loss: Loss,
    seed: u64,
}

/// What a kernel of NCCL says of itself, which has grown with PyTorch's releases.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Detail {
    NameOnly,
    Groups,
    GroupsAndSequence,
}

#[derive(Clone, Copy, Debug)]
enum Loss {
    Nothing,
    /// This share of the kernels and of the runtime's calls, on every rank.
    Scattered(f64),
    /// One buffer of a rank's kernels, which begins at that share of them.
    Buffer {
        rank: usize,
        at: f64,
    },
}

/// The share of a rank's kernels that one buffer holds.
const BUFFER_SHARE: f64 = 0.02;

impl Profiler {
    pub(crate) fn draw(job: &Job, chance: &mut Chance) -> Self {
        let ranks = job.layout.ranks();
        let any_rank = |chance: &mut Chance| chance.count(0..=ranks - 1);
        let mut start_times: Vec<_> = (0..ranks).map(|_| chance.magnitude(50e3..500e3)).collect();
        if chance.happens(0.25) {
            start_times[any_rank(chance)] = job.compute_time() * chance.magnitude(0.3..5.0);
        }
        let losses = [
            Loss::Nothing,
            Loss::Nothing,
            Loss::Nothing,
            Loss::Nothing,
            Loss::Scattered(chance.magnitude(0.001..0.01)),
            Loss::Buffer { rank: any_rank(chance), at: chance.between(0.0..1.0) },
        ];
        Self {
            detail: chance.pick(&[
                Detail::NameOnly,
                Detail::Groups,
                Detail::Groups,
                Detail::GroupsAndSequence,
            ]),
            marks_steps: chance.happens(0.9),
            has_stub_step: chance.happens(0.3),
            start_times,
            late_rank: (ranks > 1 && chance.happens(0.1)).then(|| any_rank(chance)),
            ranks_per_node: chance.pick(&[1, 2, 4, 8]),
            clock_skew: chance.pick(&[20e3, 2e6, 50e6, 3e9]),
            loss: chance.pick(&losses),
            seed: chance.seed(),
        }
    }

    /// The file of `rank`.
    pub(crate) fn trace(&self, job: &Job, rank: usize, history: &History) -> String {
        let mut node = Chance::new(self.seed ^ (rank / self.ranks_per_node) as u64);
        let mut chance = Chance::new(self.seed.rotate_left(32) ^ rank as u64);
        let mut file = File {
            profiler: self,
            job,
            rank,
            history,
            first_step: WARM_UP_STEPS + usize::from(self.late_rank == Some(rank)),
            clock_offset: 1e12 + self.clock_skew * node.between(-1.0..1.0),
            // A quartz clock is good to some tens of parts in a million.
            clock_rate: 1.0 + node.between(-30e-6..30e-6),
            device_offset: chance.between(-10e3..10e3),
            chance,
            events: Vec::new(),
        };
        file.write_host();
        file.write_device();
        file.write_frame();
        let ranks = job.layout.ranks();
        let distributed = json!({"backend": "nccl", "rank": rank, "world_size": ranks});
        let distributed = match ranks {
            1 => String::new(),
            _ => format!(r#""distributedInfo":{distributed},"#),
        };
        let head = r#""schemaVersion":1,"baseTimeNanoseconds":1767189312000000000"#;
        format!("{{{head},{distributed}\"traceEvents\":[\n{}\n]}}\n", file.events.join(",\n"))
    }
}

struct File<'a> {
    profiler: &'a Profiler,
    job: &'a Job,
    rank: usize,
    history: &'a History,
    first_step: usize,
    clock_offset: f64,
    clock_rate: f64,
    /// The error in bringing the device's clock to the host's. A kernel may precede its launch.
    device_offset: f64,
    chance: Chance,
    events: Vec<String>,
}

/// A track, and a span of time on it.
#[derive(Clone, Copy)]
struct Place {
    pid: usize,
    tid: usize,
    start: f64,
    end: f64,
}

impl File<'_> {
    fn write_host(&mut self) {
        let history = self.history;
        let launched: BTreeMap<_, _> =
            history.commands.iter().map(|command| (command.launch, command)).collect();
        for (index, range) in history.ranges.iter().enumerate() {
            if !self.records(range) || range.category == Category::Runtime && self.loses_one() {
                continue;
            }
            let mut args = format!(r#""External id":{}"#, self.external_id(index));
            let next_launch = launched.range(index..).next();
            match next_launch.map(|(_, command)| &command.work) {
                Some(Work::Exchange(exchange)) if range.name == "record_param_comms" => {
                    args += &self.describe(exchange);
                }
                _ if range.category == Category::Runtime => {
                    args += &format!(r#","correlation":{index}"#);
                }
                _ => {}
            }
            let category = match range.category {
                Category::Step | Category::Annotation => "user_annotation",
                Category::Op => "cpu_op",
                Category::Runtime => "cuda_runtime",
            };
            let place = self.on_host(range);
            self.slice(category, &range.name, place, &args);
            if launched.contains_key(&index) {
                self.arrow_end(r#""ph":"s""#, index, place);
            }
        }
    }

    fn write_device(&mut self) {
        let history = self.history;
        // Work that was queued before the profiler began is recorded too, without its launch.
        let began = self.recording_start();
        let commands: Vec<_> =
            history.commands.iter().filter(|command| command.start >= began).collect();
        let mut annotations = BTreeMap::<(usize, Stream), Place>::new();
        for (position, command) in commands.iter().enumerate() {
            if self.loses_one() || self.loses_buffer(position as f64 / commands.len() as f64) {
                continue;
            }
            let place = self.write_command(command);
            let is_annotation = |range: &HostRange| {
                matches!(range.category, Category::Step | Category::Annotation)
                    && self.records(range)
            };
            if let Some(annotation) = self.innermost(command.launch, is_annotation) {
                annotations.entry((annotation, command.stream)).or_insert(place).end = place.end;
            }
        }
        for ((annotation, _), place) in annotations {
            let args = format!(r#""External id":{}"#, annotation + 1);
            let around = Place { start: place.start - 1.0, end: place.end + 1.0, ..place };
            self.slice("gpu_user_annotation", &history.ranges[annotation].name, around, &args);
        }
    }

    fn write_command(&mut self, command: &Command) -> Place {
        let place = Place {
            pid: self.device(),
            tid: stream_number(command.stream),
            start: command.start + self.device_offset,
            end: command.end + self.device_offset,
        };
        let mut args = format!(
            r#""device":{},"context":1,"stream":{},"correlation":{}"#,
            place.pid, place.tid, command.launch
        );
        if command.step >= self.first_step {
            args += &format!(r#","External id":{}"#, self.external_id(command.launch));
        }
        match &command.work {
            Work::Kernel(name) => self.slice("kernel", name, place, &args),
            Work::Copy { name, bytes, .. } => {
                self.slice("gpu_memcpy", name, place, &format!(r#"{args},"bytes":{bytes}"#));
            }
            Work::Exchange(exchange) => {
                // The profiler copies these from the op, so it has none for an op that it missed.
                if command.step >= self.first_step {
                    args += &self.describe(exchange);
                }
                let kernel = exchange.verb.names().kernel;
                let name = format!("ncclDevKernel_{kernel}(ncclDevKernelArgsStorage<4096ul>)");
                self.slice("kernel", &name, place, &args);
            }
        }
        self.arrow_end(r#""ph":"f","bp":"e""#, command.launch, place);
        place
    }

    /// The names of the tracks, and the profiler's own span.
    fn write_frame(&mut self) {
        let final_wait = self.history.ranges.last().expect("the profiler waits for the device");
        let stop = self.on_host(final_wait);
        if self.profiler.marks_steps && self.profiler.has_stub_step {
            let stub = Place { start: stop.start - 45e3, end: stop.start - 5e3, ..stop };
            let name = format!("ProfilerStep#{}", self.job.recorded().end);
            let args = format!(r#""External id":{}"#, self.history.ranges.len() + 1);
            self.slice("user_annotation", &name, stub, &args);
        }
        let start = self.microseconds(self.recording_start() - 20e3);
        let end = self.microseconds(stop.end + 100e3);
        let metadata = |name, pid, tid, args| json!({"ph": "M", "name": name, "pid": pid, "tid": tid, "ts": start, "args": args});
        let device = self.device();
        let mut frame = vec![
            metadata("process_name", stop.pid, 0, json!({"name": "python3"})),
            metadata("process_labels", stop.pid, 0, json!({"labels": "CPU"})),
            metadata("process_name", device, 0, json!({"name": "python3"})),
            metadata("process_labels", device, 0, json!({"labels": format!("GPU {device}")})),
            json!({
                "ph": "X", "cat": "Trace", "name": "PyTorch Profiler (0)", "args": {"Op count": 0},
                "pid": "Spans", "tid": "PyTorch Profiler", "ts": start, "dur": end - start,
            }),
            json!({"ph": "i", "s": "g", "name": "Record Window End", "pid": "", "tid": "", "ts": end}),
        ];
        let mut streams: Vec<_> =
            self.history.commands.iter().map(|command| stream_number(command.stream)).collect();
        streams.sort_unstable();
        streams.dedup();
        for stream in streams {
            let args = json!({"name": format!("stream {stream} ")});
            frame.push(metadata("thread_name", device, stream, args));
        }
        self.events.extend(frame.iter().map(ToString::to_string));
    }

    /// The arguments of an exchange, each after a comma.
    fn describe(&self, exchange: &Exchange) -> String {
        if self.profiler.detail == Detail::NameOnly {
            return String::new();
        }
        let layout = self.job.layout;
        let group = layout.group(self.rank, exchange.axis);
        let group_name = match group.len() == layout.ranks() {
            true => 0,
            false => 1 + exchange.axis as usize * layout.ranks() + group[0],
        };
        let mut args = format!(r#","Collective name":"{}""#, exchange.verb.names().collective);
        args += r#","In msg nelems":1048576,"Out msg nelems":1048576,"dtype":"BFloat16""#;
        args += &format!(r#","Group size":{},"Process Group Name":"{group_name}""#, group.len());
        args += &format!(r#","Process Group Ranks":"{group:?}""#);
        match (exchange.verb, exchange.peer) {
            (Verb::Send, Some(peer)) => args += &format!(r#","Dst Rank":{peer}"#),
            (Verb::Receive, Some(peer)) => args += &format!(r#","Src Rank":{peer}"#),
            _ => {}
        }
        if self.profiler.detail == Detail::GroupsAndSequence {
            args += &format!(r#","Seq":{}"#, exchange.sequence);
        }
        args
    }

    fn records(&self, range: &HostRange) -> bool {
        range.step >= self.first_step
            && (self.profiler.marks_steps || range.category != Category::Step)
    }

    fn recording_start(&self) -> f64 {
        let first = self.history.ranges.iter().find(|range| range.step >= self.first_step);
        first.expect("a recorded step").start
    }

    fn loses_one(&mut self) -> bool {
        matches!(self.profiler.loss, Loss::Scattered(share) if self.chance.happens(share))
    }

    fn loses_buffer(&self, position: f64) -> bool {
        let Loss::Buffer { rank, at } = self.profiler.loss else { return false };
        rank == self.rank && (at..at + BUFFER_SHARE).contains(&position)
    }

    /// The range at `index`, or the nearest around it, that is `wanted`.
    fn innermost(&self, index: usize, wanted: impl Fn(&HostRange) -> bool) -> Option<usize> {
        let ranges = &self.history.ranges;
        std::iter::successors(Some(index), |&inner| ranges[inner].parent)
            .find(|&index| wanted(&ranges[index]))
    }

    /// A range has its own. A call of the runtime has that of its op, or 0.
    fn external_id(&self, index: usize) -> usize {
        match self.history.ranges[index].category {
            Category::Runtime => {
                self.innermost(index, |range| range.category == Category::Op).map_or(0, |op| op + 1)
            }
            _ => index + 1,
        }
    }

    fn device(&self) -> usize {
        self.rank % self.profiler.ranks_per_node
    }

    fn on_host(&self, range: &HostRange) -> Place {
        // Containers give the processes of each node the same ids.
        let pid = 4000 + self.device();
        let tid = if range.thread == Thread::Main { pid } else { pid + 500 };
        Place { pid, tid, start: range.start, end: range.end }
    }

    fn microseconds(&self, time: f64) -> f64 {
        (self.clock_offset + time * self.clock_rate).round() / 1e3
    }

    fn slice(&mut self, category: &str, name: &str, place: Place, args: &str) {
        let Place { pid, tid, .. } = place;
        let start = self.microseconds(place.start);
        let duration = self.microseconds(place.end) - start;
        let what = format!(r#""ph":"X","cat":"{category}","name":"{name}""#);
        self.events.push(format!(
            r#"{{{what},"pid":{pid},"tid":{tid},"ts":{start},"dur":{duration:.3},"args":{{{args}}}}}"#
        ));
    }

    fn arrow_end(&mut self, phase: &str, id: usize, place: Place) {
        let Place { pid, tid, .. } = place;
        let time = self.microseconds(place.start);
        self.events.push(format!(
            r#"{{{phase},"id":{id},"pid":{pid},"tid":{tid},"ts":{time},"cat":"ac2g","name":"ac2g"}}"#
        ));
    }
}

fn stream_number(stream: Stream) -> usize {
    match stream {
        Stream::Compute => 7,
        other => 16 + 4 * other as usize,
    }
}
