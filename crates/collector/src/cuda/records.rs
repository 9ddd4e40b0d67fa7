//! CUPTI's records of kernels, copies and fills.
//!
//! Its structures have only grown at their ends since CUDA 11.8, and it steps through a buffer
//! itself, so these offsets serve every version.

use super::cupti::Cupti;
use super::launches;
use super::session::{CATEGORY, cupti};
use crate::hook::Address;
use crate::text::{Foreign, Narrow};
use debugcaps::Value;
use debugcaps::backend::{self, Site, warn};
use debugcaps_trace::journal::host::unnoticed;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

const COPY: u32 = 1;
const FILL: u32 = 2;
/// The other kind for kernels would make them run one at a time.
const KERNEL: u32 = 10;
const PEER_COPY: u32 = 22;
const BUFFER: usize = 4 << 20;
/// What our clock reads at `ORIGIN`. It is far from 0, which means "not measured".
const EPOCH: u64 = 1 << 40;
/// A time further in the future is on some other clock, as after PyTorch has given CUPTI its own.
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
    Site::new("debugcaps_copy", "copy", &["correlation", "device", "stream", "bytes"]);
static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
static DROPPED: AtomicU64 = AtomicU64::new(0);

pub(super) fn enable(cupti: &Cupti) -> Result<(), String> {
    LazyLock::force(&ORIGIN);
    cupti.record(&[KERNEL, COPY, FILL, PEER_COPY], now, request, complete)
}

/// CUPTI puts the device's times on this clock.
extern "C" fn now() -> u64 {
    EPOCH + ORIGIN.elapsed().as_nanos() as u64
}

extern "C" fn request(buffer: &mut *mut u8, size: &mut usize, most_records: &mut usize) {
    // SAFETY: it takes no pointer, and aligns enough for any record.
    *buffer = unsafe { libc::malloc(BUFFER) }.cast();
    (*size, *most_records) = (if buffer.is_null() { 0 } else { BUFFER }, 0);
}

unsafe extern "C" fn complete(
    context: Address,
    stream: u32,
    buffer: *mut u8,
    _: usize,
    length: usize,
) {
    // SAFETY: this is a buffer from `request` that CUPTI has filled, and is done with.
    unnoticed(|| unsafe {
        if let Some(cupti) = cupti() {
            cupti.records(buffer, length).for_each(|record| _ = Record(record).write());
            let dropped = cupti.dropped(context, stream);
            if dropped > 0 {
                debugcaps::metadata(
                    "cuda_dropped_records",
                    dropped + DROPPED.fetch_add(dropped, Relaxed),
                );
            }
        }
        libc::free(buffer.cast());
    });
}

pub(super) fn warn_of_dropped() {
    if let count @ 1.. = DROPPED.load(Relaxed) {
        warn(format_args!(
            "CUPTI dropped {count} records, so the device's counts and times are too low"
        ));
    }
}

/// One that CUPTI has given.
struct Record(*const u8);

impl Record {
    /// Only for an offset that its kind has.
    fn at<T>(&self, offset: usize) -> T {
        // SAFETY: the callers below go by the record's kind.
        unsafe { self.0.add(offset).cast::<T>().read_unaligned() }
    }

    fn number(&self, offset: usize) -> Value<'static> {
        Value::Unsigned(self.at::<u32>(offset).into())
    }

    /// Nothing for one of another kind, or with no true times.
    fn write(&self) -> Option<()> {
        let kind = self.at::<u32>(0);
        let [device, stream, id] = match kind {
            KERNEL => [40, 48, 92],
            COPY | FILL => [32, 40, 44],
            PEER_COPY => [32, 40, 60],
            _ => return None,
        };
        let [start, end] = self
            .at::<[u64; 2]>(16)
            .map(|time| ORIGIN.checked_add(Duration::from_nanos(time.checked_sub(EPOCH)?)));
        let when = Some(start?..end?)
            .filter(|it| it.start <= it.end && it.end < Instant::now() + AHEAD)?;
        let (correlation, launch) =
            launches::settle(self.at(id)).unwrap_or((self.at(id), Default::default()));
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
