//! What is known of processes and tracks, and how Chrome metadata spells it.

use serde_json::{Value, json};

/// A fact about a track, or about its process.
#[derive(Clone, Debug, PartialEq)]
pub enum Description {
    /// The process's name.
    Process(String),
    /// The track's name.
    Thread(String),
    /// What the track holds, if it is no plain thread.
    Track(TrackFacts),
    /// Where the process came from, if its file holds several recordings.
    Origin(Origin),
    /// One of our recorders in the process.
    Run(Value),
}

/// The `debugcaps_track` of `docs/reference/trace-format.md`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TrackFacts {
    /// Whose time it holds.
    pub kind: Kind,
    /// For an extra lane, the tid of the track that its slices belong to.
    pub thread: Option<u64>,
    /// What its slices are, where their categories do not say.
    pub role: Option<Role>,
    /// The device that it belongs to.
    pub device: Option<String>,
    /// The stream of that device, which runs one thing at a time.
    pub stream: Option<String>,
}

impl TrackFacts {
    /// Nothing but the kind.
    pub fn of(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }
}

/// The `debugcaps_process` of `docs/reference/trace-format.md`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Origin {
    /// The rank in its job.
    pub rank: Option<u64>,
    /// Processes of one group share their correlation ids and their steps.
    pub group: u64,
}

/// Whose time a track holds. Times of different kinds overlap, so they are never added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// A thread's.
    #[default]
    Host,
    /// An accelerator's.
    Device,
    /// That of requests and tasks, which belong to no thread.
    Async,
}

impl Kind {
    /// Each, in the order of a report.
    pub const ALL: [Self; 3] = [Self::Host, Self::Device, Self::Async];

    /// Its name in every output.
    pub fn label(self) -> &'static str {
        ["host", "device", "async"][self as usize]
    }
}

/// What a slice stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    /// An op, a marked range, or whatever else may hold other slices.
    Range,
    /// A call into a device's runtime or driver.
    Call,
    /// A Python frame.
    Frame,
    /// A device's computation.
    Kernel,
    /// A device's copy or fill.
    Copy,
    /// The time for which the profiler was on.
    Window,
    /// A range of the host, drawn again over the kernels that it launched.
    Annotation,
    /// A device's wait for a stream, an event or its turn.
    Wait,
    /// A total or a second view of other slices.
    Summary,
    /// The profiler's own work.
    Overhead,
    /// A slice whose times its profiler lost.
    Untimed,
}

impl Role {
    /// Each, by its number.
    pub const ALL: [Self; 11] = {
        use Role::*;
        [Range, Call, Frame, Kernel, Copy, Window, Annotation, Wait, Summary, Overhead, Untimed]
    };

    /// Its name in every output.
    pub fn label(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::Call => "call",
            Self::Frame => "frame",
            Self::Kernel => "kernel",
            Self::Copy => "copy",
            Self::Window => "window",
            Self::Annotation => "annotation",
            Self::Wait => "wait",
            Self::Summary => "summary",
            Self::Overhead => "overhead",
            Self::Untimed => "untimed",
        }
    }

    /// Whether the program spent this time.
    #[inline]
    pub fn is_work(self) -> bool {
        self < Self::Window
    }

    /// Whether a device spent it. Such slices never nest.
    #[inline]
    pub fn is_device_work(self) -> bool {
        matches!(self, Self::Kernel | Self::Copy)
    }
}

impl Description {
    /// The name and the arguments of its metadata event.
    pub fn to_metadata(&self) -> (&'static str, Value) {
        let (name, mut args) = match self {
            Self::Run(run) => return ("debugcaps_run", run.clone()),
            Self::Process(name) => ("process_name", json!({ "name": name })),
            Self::Thread(name) => ("thread_name", json!({ "name": name })),
            Self::Origin(it) => ("debugcaps_process", json!({"rank": it.rank, "group": it.group})),
            Self::Track(TrackFacts { kind, thread, role, device, stream }) => {
                let is_overlap = *kind == Kind::Host && thread.is_some();
                let args = json!({
                    "kind": if is_overlap { "overlap" } else { kind.label() },
                    "thread": thread,
                    "role": role.map(Role::label),
                    "device": device,
                    "stream": stream,
                });
                ("debugcaps_track", args)
            }
        };
        if let Value::Object(members) = &mut args {
            members.retain(|_, value| !value.is_null());
        }
        (name, args)
    }

    /// What a metadata event says, if it is one that [`to_metadata`](Self::to_metadata) gives.
    pub fn from_metadata(name: &str, args: &[u8]) -> Option<Self> {
        if !name.ends_with("_name") && !name.starts_with("debugcaps_") {
            return None;
        }
        let args: Value = serde_json::from_slice(args).unwrap_or_default();
        let text = |key: &str| match &args[key] {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };
        Some(match name {
            "process_name" => Self::Process(text("name").unwrap_or_default()),
            "thread_name" => Self::Thread(text("name").unwrap_or_default()),
            "debugcaps_run" if args.is_object() => Self::Run(args),
            "debugcaps_process" => {
                Self::Origin(Origin { rank: args["rank"].as_u64(), group: args["group"].as_u64()? })
            }
            "debugcaps_track" => Self::Track(TrackFacts {
                kind: (Kind::ALL.into_iter().find(|kind| args["kind"] == kind.label()))
                    .unwrap_or_default(),
                thread: args["thread"].as_u64(),
                role: Role::ALL.into_iter().find(|role| args["role"] == role.label()),
                device: text("device"),
                stream: text("stream"),
            }),
            _ => return None,
        })
    }
}

#[cfg(feature = "serde")]
mod names {
    use serde::{Serialize, Serializer};

    impl Serialize for super::Kind {
        fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            out.serialize_str(self.label())
        }
    }

    impl Serialize for super::Role {
        fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            out.serialize_str(self.label())
        }
    }
}
