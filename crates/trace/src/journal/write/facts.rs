//! The description of the run, in a chunk that is never reused.

use super::mapping::{Chunk, Mapping};
use crate::Value;
use crate::journal::format::Section;
use crate::journal::record::{Encoder, LONG_HEAD, name_bound, tag, value_bound};
use std::collections::BTreeMap;
use std::sync::Arc;

const STREAM: u32 = 0;
/// Room for a command line of the greatest length, in the smallest journal.
const LEAST_BUDGET: usize = 24 << 10;

#[derive(Default)]
pub(super) struct Facts {
    /// The latest record of each key.
    latest: BTreeMap<(Section, String), Vec<u8>>,
    length: usize,
    chunk: Chunk,
}

impl Facts {
    pub(super) fn set(
        &mut self,
        mapping: &Arc<Mapping>,
        section: Section,
        key: &str,
        value: &Value<'_>,
    ) -> Option<()> {
        let record =
            Encoder::detached(LONG_HEAD + 1 + name_bound(key) + value_bound(value), |out| {
                out.record(tag::FACT, |out| _ = out.varint(section as u64).name(key).value(value));
            });
        let key = (section, key.to_owned());
        let length = self.length + record.len() - self.latest.get(&key).map_or(0, Vec::len);
        if length > LEAST_BUDGET.max(mapping.limit() / 8) {
            return None;
        }
        if self.chunk.room() < record.len() {
            let least = self.length + record.len();
            let all = self.latest.values().flatten().copied().collect::<Vec<_>>();
            let fresh = mapping.chunk_after(&Chunk::NONE, STREAM, least, 2 * least, &all)?;
            // Only now, so that a crash in between leaves one whole copy.
            std::mem::replace(&mut self.chunk, fresh).discard();
        }
        self.chunk.append(0, |free| Some(Encoder::new(free).bytes(&record).length()));
        self.latest.insert(key, record);
        self.length = length;
        Some(())
    }
}
