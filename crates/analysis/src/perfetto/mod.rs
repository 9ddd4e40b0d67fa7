//! The messages of Perfetto's protobuf that track events need, by the numbers of its schema.
//!
//! Texts are bytes, so that one which is not UTF-8 costs no packet.

pub(crate) mod gpu;

use prost::Message;
use prost::bytes::Bytes;

/// The name under which Chrome's metadata holds one of our metadata events.
pub(crate) const METADATA_EVENT: &str = "debugcaps_metadata";

/// The numbers of the fields that are read and written one by one.
pub(crate) mod field {
    /// Of a trace or a block.
    pub(crate) const PACKET: u64 = 1;
    /// Of a packet: a block of other packets.
    pub(crate) const DEFLATED: u64 = 50;
    pub(crate) const ZSTD: u64 = 133;
    /// Of a track event.
    pub(crate) const ANNOTATION: u64 = 4;
}

/// The fields of a `DebugAnnotation`: an argument, or a part of one.
pub(crate) mod annotation {
    pub(crate) const NAME_IID: u64 = 1;
    pub(crate) const BOOLEAN: u64 = 2;
    pub(crate) const UNSIGNED: u64 = 3;
    pub(crate) const SIGNED: u64 = 4;
    pub(crate) const DOUBLE: u64 = 5;
    pub(crate) const STRING: u64 = 6;
    pub(crate) const POINTER: u64 = 7;
    pub(crate) const JSON: u64 = 9;
    pub(crate) const NAME: u64 = 10;
    pub(crate) const ENTRY: u64 = 11;
    pub(crate) const ITEM: u64 = 12;
    pub(crate) const STRING_IID: u64 = 17;
}

/// Values of `TrackEvent::kind`.
pub(crate) mod kind {
    pub(crate) const BEGIN: i32 = 1;
    pub(crate) const END: i32 = 2;
    pub(crate) const INSTANT: i32 = 3;
    pub(crate) const COUNTER: i32 = 4;
}

/// Values of `Clock::id`.
pub(crate) mod clock {
    pub(crate) const REALTIME: u32 = 1;
    pub(crate) const MONOTONIC: u32 = 3;
    pub(crate) const BOOTTIME: u32 = 6;
    /// These mean something else in each sequence.
    pub(crate) const OF_A_SEQUENCE: std::ops::Range<u32> = 64..128;
}

/// Bits of `LegacyEvent::flow_direction`.
pub(crate) mod flow {
    pub(crate) const IN: i32 = 1;
    pub(crate) const OUT: i32 = 2;
}

/// Bits of `Packet::sequence_flags`.
pub(crate) mod flag {
    pub(crate) const STATE_CLEARED: u32 = 1;
    pub(crate) const NEEDS_STATE: u32 = 2;
}

/// `TracePacket`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Packet {
    #[prost(message, optional, tag = "5")]
    pub(crate) chrome_events: Option<ChromeEvents>,
    #[prost(message, optional, tag = "6")]
    pub(crate) clock_snapshot: Option<ClockSnapshot>,
    #[prost(uint64, optional, tag = "8")]
    pub(crate) timestamp: Option<u64>,
    #[prost(uint32, optional, tag = "10")]
    pub(crate) sequence: Option<u32>,
    /// An encoded [`TrackEvent`], with its annotations.
    #[prost(bytes = "bytes", optional, tag = "11")]
    pub(crate) track_event: Option<Bytes>,
    #[prost(message, optional, tag = "12")]
    pub(crate) interned_data: Option<InternedData>,
    #[prost(uint32, optional, tag = "13")]
    pub(crate) sequence_flags: Option<u32>,
    #[prost(bool, optional, tag = "41")]
    pub(crate) state_cleared: Option<bool>,
    #[prost(uint32, optional, tag = "42")]
    pub(crate) previous_dropped: Option<u32>,
    #[prost(message, optional, tag = "43")]
    pub(crate) process_descriptor: Option<Process>,
    #[prost(message, optional, tag = "44")]
    pub(crate) thread_descriptor: Option<Thread>,
    #[prost(message, optional, boxed, tag = "53")]
    pub(crate) render_stage: Option<Box<gpu::RenderStage>>,
    #[prost(uint32, optional, tag = "58")]
    pub(crate) clock: Option<u32>,
    #[prost(message, optional, tag = "59")]
    pub(crate) defaults: Option<Defaults>,
    #[prost(message, optional, tag = "60")]
    pub(crate) track_descriptor: Option<TrackDescriptor>,
    #[prost(bool, optional, tag = "87")]
    pub(crate) is_first_of_sequence: Option<bool>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct TrackEvent {
    #[prost(int64, optional, tag = "1")]
    pub(crate) delta_us: Option<i64>,
    #[prost(uint64, repeated, packed = "false", tag = "3")]
    pub(crate) category_iids: Vec<u64>,
    #[prost(message, optional, tag = "6")]
    pub(crate) legacy: Option<LegacyEvent>,
    #[prost(int32, optional, tag = "9")]
    pub(crate) kind: Option<i32>,
    #[prost(uint64, optional, tag = "10")]
    pub(crate) name_iid: Option<u64>,
    #[prost(uint64, optional, tag = "11")]
    pub(crate) track_uuid: Option<u64>,
    #[prost(int64, optional, tag = "16")]
    pub(crate) absolute_us: Option<i64>,
    #[prost(bytes = "vec", repeated, tag = "22")]
    pub(crate) categories: Vec<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "23")]
    pub(crate) name: Option<Vec<u8>>,
    #[prost(int64, optional, tag = "30")]
    pub(crate) counter_value: Option<i64>,
    #[prost(uint64, repeated, packed = "false", tag = "36")]
    pub(crate) old_flow_ids: Vec<u64>,
    #[prost(uint64, repeated, packed = "false", tag = "42")]
    pub(crate) old_terminating_flow_ids: Vec<u64>,
    #[prost(double, optional, tag = "44")]
    pub(crate) double_counter_value: Option<f64>,
    #[prost(fixed64, repeated, packed = "false", tag = "47")]
    pub(crate) flow_ids: Vec<u64>,
    #[prost(fixed64, repeated, packed = "false", tag = "48")]
    pub(crate) terminating_flow_ids: Vec<u64>,
    #[prost(message, optional, tag = "3000")]
    pub(crate) gpu_correlation: Option<gpu::Correlation>,
}

/// What only a Chrome phase can say.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct LegacyEvent {
    #[prost(uint64, optional, tag = "1")]
    pub(crate) name_iid: Option<u64>,
    #[prost(int32, optional, tag = "2")]
    pub(crate) phase: Option<i32>,
    #[prost(int64, optional, tag = "3")]
    pub(crate) duration_us: Option<i64>,
    #[prost(uint64, optional, tag = "6")]
    pub(crate) unscoped_id: Option<u64>,
    #[prost(bytes = "vec", optional, tag = "7")]
    pub(crate) id_scope: Option<Vec<u8>>,
    #[prost(uint64, optional, tag = "8")]
    pub(crate) bind_id: Option<u64>,
    #[prost(uint64, optional, tag = "10")]
    pub(crate) local_id: Option<u64>,
    #[prost(uint64, optional, tag = "11")]
    pub(crate) global_id: Option<u64>,
    #[prost(bool, optional, tag = "12")]
    pub(crate) bind_to_enclosing: Option<bool>,
    #[prost(int32, optional, tag = "13")]
    pub(crate) flow_direction: Option<i32>,
    #[prost(int32, optional, tag = "18")]
    pub(crate) pid_override: Option<i32>,
    #[prost(int64, optional, tag = "19")]
    pub(crate) tid_override: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct InternedData {
    #[prost(message, repeated, tag = "1")]
    pub(crate) categories: Vec<Interned>,
    #[prost(message, repeated, tag = "2")]
    pub(crate) names: Vec<Interned>,
    #[prost(message, repeated, tag = "3")]
    pub(crate) keys: Vec<Interned>,
    #[prost(message, repeated, tag = "23")]
    pub(crate) contexts: Vec<gpu::Context>,
    #[prost(message, repeated, tag = "24")]
    pub(crate) specifications: Vec<gpu::Specification>,
    #[prost(message, repeated, tag = "29")]
    pub(crate) strings: Vec<Interned>,
    #[prost(message, repeated, tag = "1000")]
    pub(crate) kernels: Vec<gpu::Kernel>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Interned {
    #[prost(uint64, optional, tag = "1")]
    pub(crate) iid: Option<u64>,
    #[prost(bytes = "vec", optional, tag = "2")]
    pub(crate) text: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct TrackDescriptor {
    #[prost(uint64, optional, tag = "1")]
    pub(crate) uuid: Option<u64>,
    #[prost(bytes = "vec", optional, tag = "2")]
    pub(crate) name: Option<Vec<u8>>,
    #[prost(message, optional, tag = "3")]
    pub(crate) process: Option<Process>,
    #[prost(message, optional, tag = "4")]
    pub(crate) thread: Option<Thread>,
    #[prost(uint64, optional, tag = "5")]
    pub(crate) parent_uuid: Option<u64>,
    #[prost(message, optional, tag = "8")]
    pub(crate) counter: Option<Counter>,
    #[prost(bytes = "vec", optional, tag = "10")]
    pub(crate) static_name: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Process {
    #[prost(int32, optional, tag = "1")]
    pub(crate) pid: Option<i32>,
    #[prost(bytes = "vec", optional, tag = "6")]
    pub(crate) name: Option<Vec<u8>>,
}

impl Process {
    pub(crate) fn id(&self) -> u64 {
        u64::from(self.pid() as u32)
    }
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Thread {
    #[prost(int32, optional, tag = "1")]
    pub(crate) pid: Option<i32>,
    #[prost(int64, optional, tag = "2")]
    pub(crate) tid: Option<i64>,
    #[prost(bytes = "vec", optional, tag = "5")]
    pub(crate) name: Option<Vec<u8>>,
    #[prost(int64, optional, tag = "6")]
    pub(crate) reference_us: Option<i64>,
}

impl Thread {
    /// Its pid and tid.
    pub(crate) fn ids(&self) -> [u64; 2] {
        [u64::from(self.pid() as u32), self.tid() as u64]
    }
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Counter {
    #[prost(int64, optional, tag = "4")]
    pub(crate) unit_multiplier: Option<i64>,
    #[prost(bool, optional, tag = "5")]
    pub(crate) is_incremental: Option<bool>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct ClockSnapshot {
    #[prost(message, repeated, tag = "1")]
    pub(crate) clocks: Vec<Clock>,
    #[prost(uint32, optional, tag = "2")]
    pub(crate) primary: Option<u32>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Clock {
    #[prost(uint32, optional, tag = "1")]
    pub(crate) id: Option<u32>,
    #[prost(uint64, optional, tag = "2")]
    pub(crate) timestamp: Option<u64>,
    #[prost(bool, optional, tag = "3")]
    pub(crate) is_incremental: Option<bool>,
    #[prost(uint64, optional, tag = "4")]
    pub(crate) unit_ns: Option<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Defaults {
    #[prost(message, optional, tag = "11")]
    pub(crate) track_event: Option<EventDefaults>,
    #[prost(uint32, optional, tag = "58")]
    pub(crate) clock: Option<u32>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct EventDefaults {
    #[prost(uint64, optional, tag = "11")]
    pub(crate) track_uuid: Option<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct ChromeEvents {
    #[prost(message, repeated, tag = "2")]
    pub(crate) metadata: Vec<Metadata>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Metadata {
    #[prost(bytes = "vec", optional, tag = "1")]
    pub(crate) name: Option<Vec<u8>>,
    #[prost(bytes = "vec", optional, tag = "5")]
    pub(crate) json: Option<Vec<u8>>,
}
