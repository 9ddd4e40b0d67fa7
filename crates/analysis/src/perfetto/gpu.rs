//! The messages that hold a GPU's work.

use prost::Message;

/// The [`Specification::category`] of a stage that runs kernels.
pub(crate) const COMPUTE: i32 = 2;

/// `GpuRenderStageEvent`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct RenderStage {
    #[prost(uint64, optional, tag = "1")]
    pub(crate) id: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    pub(crate) duration: Option<u64>,
    #[prost(uint32, optional, tag = "3")]
    pub(crate) queue_place: Option<u32>,
    #[prost(uint32, optional, tag = "4")]
    pub(crate) stage_place: Option<u32>,
    #[prost(uint64, tag = "5")]
    pub(crate) context: u64,
    #[prost(message, repeated, tag = "6")]
    pub(crate) extras: Vec<Extra>,
    #[prost(message, optional, tag = "7")]
    pub(crate) specifications: Option<Specifications>,
    #[prost(int32, tag = "11")]
    pub(crate) gpu: i32,
    #[prost(uint64, optional, tag = "13")]
    pub(crate) queue_iid: Option<u64>,
    #[prost(uint64, optional, tag = "14")]
    pub(crate) stage_iid: Option<u64>,
    #[prost(bytes = "vec", optional, tag = "17")]
    pub(crate) name: Option<Vec<u8>>,
    #[prost(uint64, optional, tag = "19")]
    pub(crate) kernel_iid: Option<u64>,
    #[prost(uint64, optional, tag = "20")]
    pub(crate) name_iid: Option<u64>,
    #[prost(message, optional, tag = "21")]
    pub(crate) launch: Option<Launch>,
}

impl RenderStage {
    /// Whether it does more than list queues and stages.
    pub(crate) fn is_event(&self) -> bool {
        self.id.is_some() || self.duration.is_some()
    }
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Extra {
    #[prost(bytes = "vec", tag = "1")]
    pub(crate) name: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub(crate) value: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Launch {
    #[prost(message, optional, tag = "1")]
    pub(crate) grid: Option<Size>,
    #[prost(message, optional, tag = "2")]
    pub(crate) block: Option<Size>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Size {
    #[prost(uint32, tag = "1")]
    pub(crate) x: u32,
    #[prost(uint32, tag = "2")]
    pub(crate) y: u32,
    #[prost(uint32, tag = "3")]
    pub(crate) z: u32,
}

/// What [`RenderStage::queue_place`] and [`RenderStage::stage_place`] are places in.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Specifications {
    #[prost(message, repeated, tag = "2")]
    pub(crate) queues: Vec<Description>,
    #[prost(message, repeated, tag = "3")]
    pub(crate) stages: Vec<Description>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Description {
    #[prost(bytes = "vec", tag = "1")]
    pub(crate) name: Vec<u8>,
}

/// An interned queue or stage.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Specification {
    #[prost(uint64, tag = "1")]
    pub(crate) iid: u64,
    #[prost(bytes = "vec", tag = "2")]
    pub(crate) name: Vec<u8>,
    #[prost(int32, tag = "4")]
    pub(crate) category: i32,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Context {
    #[prost(uint64, tag = "1")]
    pub(crate) iid: u64,
    #[prost(uint32, tag = "2")]
    pub(crate) pid: u32,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Kernel {
    #[prost(uint64, tag = "1")]
    pub(crate) iid: u64,
    #[prost(bytes = "vec", tag = "2")]
    pub(crate) name: Vec<u8>,
    #[prost(bytes = "vec", tag = "3")]
    pub(crate) demangled_name: Vec<u8>,
}

/// The [`RenderStage::id`]s that a call has to do with.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Correlation {
    #[prost(uint64, repeated, tag = "1")]
    pub(crate) submitted: Vec<u64>,
}
