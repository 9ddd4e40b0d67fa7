//! What one rank's host does, as a list that holds every drawn time. Playing it draws nothing.

use crate::job::Axis;

pub(crate) enum Instruction {
    /// What follows belongs to this step.
    Step(usize),
    /// What follows runs on this thread, while the others wait.
    Switch(Thread),
    Enter(Category, String),
    Leave,
    Work(f64),
    Launch {
        stream: Stream,
        work: Work,
        time: f64,
        call_time: f64,
    },
    /// Later work on `stream` waits for what has been queued `on` the other so far.
    StreamWaits {
        stream: Stream,
        on: Stream,
    },
    /// The host waits for a stream, or for them all.
    HostWaits(Option<Stream>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Thread {
    Main,
    Autograd,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Category {
    Step,
    Annotation,
    Op,
    Runtime,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stream {
    Compute,
    Tensor,
    Data,
    PreviousStage,
    NextStage,
}

impl Stream {
    pub(crate) const COUNT: usize = Self::NextStage as usize + 1;
}

#[derive(Clone)]
pub(crate) enum Work {
    Kernel(&'static str),
    Copy { name: &'static str, bytes: u64, blocks_host: bool },
    Exchange(Exchange),
}

/// A collective, a send or a receive. It ends a transfer's time after its last member has come.
#[derive(Clone)]
pub(crate) struct Exchange {
    pub(crate) verb: Verb,
    pub(crate) axis: Axis,
    pub(crate) meeting: Meeting,
    pub(crate) members: usize,
    /// The other end's place in the group, for a send or a receive.
    pub(crate) peer: Option<usize>,
    /// How many exchanges this rank has had in the group. Two stages count differently.
    pub(crate) sequence: usize,
}

/// The same for all members of one exchange, and for no other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Meeting {
    pub(crate) axis: Axis,
    pub(crate) lowest_rank: usize,
    pub(crate) number: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verb {
    AllReduce,
    AllGather,
    ReduceScatter,
    Send,
    Receive,
    SendAndReceive,
}

/// What PyTorch and NCCL call an exchange.
pub(crate) struct Names {
    pub(crate) op: &'static str,
    pub(crate) annotation: &'static str,
    pub(crate) collective: &'static str,
    pub(crate) kernel: &'static str,
}

impl Verb {
    pub(crate) fn names(self) -> Names {
        let [op, annotation, collective, kernel] = match self {
            Self::AllReduce => {
                ["allreduce_", "all_reduce", "allreduce", "AllReduce_Sum_bf16_RING_LL"]
            }
            Self::AllGather => {
                ["_allgather_base_", "_all_gather_base", "_allgather_base", "AllGather_RING_LL"]
            }
            Self::ReduceScatter => [
                "_reduce_scatter_base_",
                "_reduce_scatter_base",
                "_reduce_scatter_base",
                "ReduceScatter_Sum_bf16_RING_LL",
            ],
            Self::Send => ["send", "send", "send", "SendRecv"],
            Self::Receive => ["recv_", "recv", "recv", "SendRecv"],
            Self::SendAndReceive => ["send", "coalesced", "coalesced", "SendRecv"],
        };
        Names { op, annotation, collective, kernel }
    }
}
