//! An event that comes again and again with the same values, which a chunk then states only once.

use super::{LISTED, Stream, TIMED_BOUND};
use crate::Value;
use crate::journal::host::keeping_errno;
use crate::journal::record::{self, short_head, tag, values_bound};
use crate::journal::write::event::{Deferred, Event};
use crate::journal::write::labels::Definition;
use crate::journal::write::timed::Timed;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A site, a name, and values for the site's first keys.
///
/// It remembers its label in the chunk that it was last written to. So using it again reads these
/// few bytes and no table, which counts where the program's own work has emptied the cache.
pub struct Prepared {
    /// The edition of that chunk's labels.
    edition: u64,
    label: u16,
    description: Box<Description>,
}

struct Description {
    /// No other has it in this process.
    id: u64,
    event: Deferred,
}

impl Prepared {
    /// Copies what `event` borrows.
    pub fn new(event: &Event<'_>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Relaxed);
        let description =
            keeping_errno(|| Box::new(Description { id, event: Deferred::new(event) }));
        Self { edition: u64::MAX, label: 0, description }
    }

    /// Gives `take` the whole event, with `more` values after its own.
    pub fn with_event<T>(&self, more: &[Value<'_>], take: impl FnOnce(&Event<'_>) -> T) -> T {
        let (name, own) = self.description.event.parts();
        let name = name.map(|name| std::str::from_utf8(name).unwrap_or_default());
        let values: Vec<_> = record::values(own).chain(more.iter().copied()).collect();
        take(&Event { site: self.description.event.site, name, values: &values })
    }

    #[inline(always)]
    fn label_in(&self, edition: u64) -> Option<u16> {
        (self.edition == edition).then_some(self.label)
    }

    fn definition(&self) -> Definition<'_> {
        let (name, values) = self.description.event.parts();
        Definition { site: self.description.event.site, name, values }
    }
}

impl Stream {
    /// As [`begin_prepared`](Self::begin_prepared), if that is quick. After `None` nothing has been recorded.
    #[inline(always)]
    pub fn try_begin_prepared(&mut self, prepared: &Prepared, values: &[Value<'_>]) -> Option<u64> {
        let label = prepared.label_in(self.labels.edition)?;
        self.try_list()?;
        let timed = Timed { tag: tag::BEGIN, ticks: self.anchor.ticks_quickly()?, label };
        self.write_begin(timed, values)
    }

    /// Begins a range with the values of `prepared`, and then `values`.
    pub fn begin_prepared(&mut self, prepared: &mut Prepared, values: &[Value<'_>]) -> Option<u64> {
        let label = self.label_of_prepared(prepared, TIMED_BOUND + values_bound(values))?;
        self.begin_under(label, values)
    }

    /// As [`end_prepared`](Self::end_prepared), if that is quick. After `None` nothing has been recorded.
    #[inline(always)]
    pub fn try_end_prepared(&mut self, serial: u64, prepared: &Prepared) -> Option<()> {
        let label = prepared.label_in(self.labels.edition)?;
        if serial + 1 != self.next_serial || self.unlisted == LISTED {
            return None;
        }
        // Three bytes of ticks, one for a range that is 1 back, and two of label.
        let fields = u64::from(self.anchor.ticks_quickly()?) | 1 << 24 | u64::from(label) << 32;
        self.chunk.append(0, |free| {
            *free.first_chunk_mut()? = (short_head(tag::END, 6) | fields << 8).to_le_bytes();
            Some(1 + 6)
        })?;
        self.unlisted = LISTED;
        Some(())
    }

    /// Ends a range, and gives it the arguments of `prepared` as [`note`](Self::note) would.
    pub fn end_prepared(&mut self, serial: u64, prepared: &mut Prepared) {
        let now = self.ticker.now();
        let Some(label) = self.label_of_prepared(prepared, TIMED_BOUND + 2) else {
            return self.end(serial);
        };
        let ticks = self.since_anchor(now);
        let back = self.next_serial.wrapping_sub(serial);
        self.append_record(tag::END, |out| {
            out.ticks(ticks).varint(back).bytes(&label.to_le_bytes());
        });
        self.forget(serial);
    }

    /// With room for `bound` bytes.
    #[inline(always)]
    fn label_of_prepared(&mut self, prepared: &mut Prepared, bound: usize) -> Option<u16> {
        match prepared.label_in(self.labels.edition) {
            Some(label) if self.chunk.room() >= bound => Some(label),
            _ => self.find_or_define_prepared(prepared, bound),
        }
    }

    /// The chunk may have its label already, if it has since been used on another stream.
    #[cold]
    fn find_or_define_prepared(&mut self, prepared: &mut Prepared, bound: usize) -> Option<u16> {
        let label = match self.labels.by_id.get(&prepared.description.id) {
            Some(&label) if self.chunk.room() >= bound => label,
            _ => self.define(&prepared.definition(), bound)?,
        };
        keeping_errno(|| self.labels.by_id.insert(prepared.description.id, label));
        prepared.edition = self.labels.edition;
        prepared.label = label;
        Some(label)
    }
}
