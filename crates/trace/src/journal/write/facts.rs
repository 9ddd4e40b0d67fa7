//! The description of the run, in a chunk that is never reused.

use super::mapping::{Chunk, Mapping};
use crate::Value;
use crate::journal::format::Section;
use crate::journal::record::{Encoder, name_bound, tag, value_bound};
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
    chunk: Option<Chunk>,
}

impl Facts {
    pub(super) fn set(
        &mut self,
        mapping: &Arc<Mapping>,
        section: Section,
        key: &str,
        value: &Value<'_>,
    ) -> Option<()> {
        let record = Encoder::detached(2 + name_bound(key) + value_bound(value), |out| {
            out.tag(tag::FACT).varint(section as u64).name(key).value(value);
        });
        let key = (section, key.to_owned());
        let length = self.length + record.len() - self.latest.get(&key).map_or(0, Vec::len);
        if length > LEAST_BUDGET.max(mapping.limit() / 8) {
            return None;
        }
        if self.chunk.as_ref().is_none_or(|chunk| chunk.room() < record.len()) {
            let least = self.length + record.len();
            let mut fresh = mapping.chunk(STREAM, least, 2 * least)?;
            self.latest.values().for_each(|record| append(&mut fresh, record));
            // Only now, so that a crash in between leaves one whole copy.
            self.chunk.replace(fresh).into_iter().for_each(Chunk::discard);
        }
        append(self.chunk.as_mut()?, &record);
        self.latest.insert(key, record);
        self.length = length;
        Some(())
    }
}

fn append(chunk: &mut Chunk, record: &[u8]) {
    chunk.append(0, |free| Encoder::new(free).bytes(record).length());
}
