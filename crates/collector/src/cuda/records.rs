//! CUPTI's records of kernels, copies and fills.
//!
//! Its structures have only grown at their ends since CUDA 11.8, and it steps through a buffer
//! itself, so these offsets serve every version.

use super::launches::{self, Fate};
use super::session::CATEGORY;
use crate::text::{Foreign, Narrow};
use debugcaps::Value;
use debugcaps::backend::{self, Site};
use debugcaps_trace::schema::category;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

const COPY: u32 = 1;
const FILL: u32 = 2;
/// The other kind for kernels would make them run one at a time.
const KERNEL: u32 = 10;
const PEER_COPY: u32 = 22;
pub(super) const KINDS: [u32; 4] = [KERNEL, COPY, FILL, PEER_COPY];
/// A time further in the future is on some other clock.
const AHEAD: Duration = Duration::from_secs(1);
/// By the number of their direction, from 1.
const COPIES: [&str; 10] =
    ["HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"];

static KERNELS: Site = Site::new(
    CATEGORY,
    "kernel",
    &["correlation", "device", "stream", "grid", "block", "registers", "shared_memory", "graph"],
);
static TRANSFERS: Site =
    Site::new(category::COPY, "copy", &["correlation", "device", "stream", "bytes"]);
static ORIGIN: LazyLock<Origin> = LazyLock::new(|| Origin {
    instant: Instant::now(),
    unix_nanos: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,
});

/// When our clock was first read.
struct Origin {
    instant: Instant,
    unix_nanos: u64,
}

/// CUPTI puts the device's times on this clock. It cannot be taken back, so it reads what CUPTI's own
/// would, for a profiler that comes after us. Unlike that one, it never jumps.
pub(super) extern "C" fn now() -> u64 {
    ORIGIN.unix_nanos + ORIGIN.instant.elapsed().as_nanos() as u64
}

/// One that CUPTI has given.
pub(super) struct Record(*const u8);

impl Record {
    /// # Safety
    ///
    /// CUPTI has given `start`, and the record outlives the result.
    pub(super) unsafe fn new(start: *const u8) -> Self {
        Self(start)
    }

    /// Only for an offset that its kind has.
    fn at<T>(&self, offset: usize) -> T {
        // SAFETY: the callers below go by the record's kind.
        unsafe { self.0.add(offset).cast::<T>().read_unaligned() }
    }

    fn number(&self, offset: usize) -> Value<'static> {
        Value::Unsigned(self.at::<u32>(offset).into())
    }

    /// The offsets of its device, its stream and its correlation id. `None` for another kind.
    fn offsets(&self) -> Option<[usize; 3]> {
        match self.at::<u32>(0) {
            KERNEL => Some([40, 48, 92]),
            COPY | FILL => Some([32, 40, 44]),
            PEER_COPY => Some([32, 40, 60]),
            _ => None,
        }
    }

    /// `None` while its work is running, when the times are zeros.
    fn times(&self) -> Option<Range<Instant>> {
        let [start, end] = self.at::<[u64; 2]>(16).map(|time| {
            ORIGIN.instant.checked_add(Duration::from_nanos(time.checked_sub(ORIGIN.unix_nanos)?))
        });
        Some(start?..end?)
            .filter(|when| when.start <= when.end && when.end < Instant::now() + AHEAD)
    }

    /// Writes its work to the journal. Nothing for one of another kind, or with no true times.
    pub(super) fn write(&self) -> Option<()> {
        let kind = self.at::<u32>(0);
        let [device, stream, id] = self.offsets()?;
        let Some(when) = self.times() else {
            launches::settle(self.at(id), Fate::Running);
            return None;
        };
        let (correlation, launch) =
            launches::settle(self.at(id), Fate::Over).unwrap_or((self.at(id), Default::default()));
        let common =
            [Value::Unsigned(correlation.into()), self.number(device), self.number(stream)];
        let work = if kind == KERNEL {
            let [grid, block] = [52, 64].map(|offset| format!("{:?}", self.at::<[u32; 3]>(offset)));
            let shared = self.at::<[u32; 2]>(76).map(u64::from).iter().sum();
            let graph = if self.at::<u32>(156) == 0 { Value::Absent } else { self.number(156) };
            let own = [
                Value::Text(&grid),
                Value::Text(&block),
                Value::Unsigned(self.at::<u16>(6).into()),
                Value::Unsigned(shared),
                graph,
            ];
            let names = launches::names(&self.at::<Narrow>(104).name());
            backend::device_range(&KERNELS, Some(&names.full), &[&common[..], &own].concat())
        } else {
            let direction =
                usize::from(self.at::<u8>(4)).checked_sub(1).and_then(|it| COPIES.get(it));
            let name = if kind == FILL {
                "Memset".into()
            } else {
                format!("Memcpy {}", direction.unwrap_or(&""))
            };
            backend::device_range(
                &TRANSFERS,
                Some(name.trim_end()),
                &[&common[..], &[Value::Unsigned(self.at(8))]].concat(),
            )
        };
        work.launched_by(launch).finish(
            &format!("GPU {} stream {}", self.at::<u32>(device), self.at::<u32>(stream)),
            when,
        );
        Some(())
    }
}
