//! Unpacks and scans a trace on other cores, ahead of its reader.
//!
//! ```text
//! helpers   take turns to unpack a block, and then each scans its own for events
//! reader    takes the blocks in order, as one stream of text
//! ```
//!
//! A block starts anywhere, so a helper can only guess where its events start. A wrong guess does no
//! harm: the reader uses a scan only once it has come to that very byte, and scans all else itself.

use super::fields::{Fields, Habits, Key};
use crate::json::scan::Scanner;
use crate::json::window::fill;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};

/// Small enough to stay in the processor's cache between unpacking and scanning.
const BLOCK_BYTES: usize = 128 << 10;
/// With more, they would only wait for their turn to unpack, or for the reader.
const MOST_HELPERS: usize = 4;
/// More than the reader's text holds of real events. Past this, it is inside some huge value.
const MOST_SCANS: usize = 1 << 15;

/// An event that is strict JSON.
pub(super) struct Scan {
    /// Its offset in the text.
    start: u64,
    pub(super) length: u32,
    pub(super) fields: Fields,
}

/// What the helpers have found in the text that the reader has been given.
#[derive(Default)]
pub(super) struct Scans(RefCell<VecDeque<Scan>>);

impl Scans {
    /// The event that starts at `offset`, if it has been scanned. Earlier ones are forgotten.
    #[inline]
    pub(super) fn take(&self, offset: u64) -> Option<Scan> {
        let mut scans = self.0.borrow_mut();
        while scans.pop_front_if(|scan| scan.start < offset).is_some() {}
        scans.pop_front_if(|scan| scan.start == offset)
    }

    fn add(&self, more: &mut Vec<Scan>) {
        let mut scans = self.0.borrow_mut();
        if scans.len() > MOST_SCANS {
            scans.clear();
        }
        scans.extend(more.drain(..));
    }
}

/// Gives `read` the bytes of `text`, and the scans that so many `cores` make of them.
pub(super) fn with_helpers<T>(
    text: impl Read + Send,
    cores: usize,
    read: impl FnOnce(&mut dyn Read, &Scans) -> T,
) -> T {
    let helpers = cores.min(MOST_HELPERS);
    let (orders, incoming) = channel();
    let source = Mutex::new(Source { text, offset: 0, orders: incoming });
    let scans = &Scans::default();
    std::thread::scope(|scope| {
        // The helpers stop when this is dropped.
        let mut blocks =
            Blocks { orders, ordered: VecDeque::new(), current: Block::default(), scans };
        for _ in 0..helpers {
            scope.spawn(|| help(&source));
            // Two for each, so that none rests while the reader is slow to wake.
            blocks.order(Block::default());
            blocks.order(Block::default());
        }
        read(&mut blocks, scans)
    })
}

/// A few go round and round, since new memory costs more than copying into it.
#[derive(Default)]
struct Block {
    text: Cursor<Vec<u8>>,
    scans: Vec<Scan>,
}

/// A block to fill with the next text, and where to send it.
type Order = (Block, SyncSender<io::Result<Block>>);

/// What the helpers take turns at.
struct Source<R> {
    text: R,
    offset: u64,
    orders: Receiver<Order>,
}

fn help(source: &Mutex<Source<impl Read>>) -> Option<()> {
    let mut habits = Habits::default();
    loop {
        let mut turn = source.lock().ok()?;
        let (mut block, reply) = turn.orders.recv().ok()?;
        let offset = turn.offset;
        turn.offset += BLOCK_BYTES as u64;
        let filled = block.fill(&mut turn.text);
        drop(turn);
        block.scan(offset, &mut habits);
        reply.send(filled.map(|()| block)).ok()?;
    }
}

impl Block {
    fn fill(&mut self, source: &mut dyn Read) -> io::Result<()> {
        self.text.set_position(0);
        let text = self.text.get_mut();
        text.resize(BLOCK_BYTES, 0);
        fill(source, text).map(|length| text.truncate(length))
    }

    /// Tries each brace that no earlier try has passed. The block starts at `offset`.
    fn scan(&mut self, offset: u64, habits: &mut Habits) {
        let text = self.text.get_ref();
        let mut at = 0;
        while let Some(gap) = text[at..].iter().position(|byte| *byte == b'{') {
            at += gap;
            let mut fields = Fields::default();
            let mut scanner = Scanner::new(&text[at..]);
            if fields.fill(&mut scanner, habits).is_ok() && !scanner.lax && fields.has(Key::Ph) {
                let start = offset + at as u64;
                self.scans.push(Scan { start, length: scanner.at as u32, fields });
            }
            at += scanner.at;
        }
    }
}

/// The blocks as one stream. After the end of the text, each is empty.
struct Blocks<'a> {
    orders: Sender<Order>,
    ordered: VecDeque<Receiver<io::Result<Block>>>,
    current: Block,
    scans: &'a Scans,
}

impl Blocks<'_> {
    fn order(&mut self, block: Block) {
        let (reply, arrival) = sync_channel(1);
        // If this fails, so does the wait for the block.
        let _ = self.orders.send((block, reply));
        self.ordered.push_back(arrival);
    }
}

impl Read for Blocks<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let length @ 1.. = self.current.text.read(buffer)? {
            return Ok(length);
        }
        let spent = std::mem::take(&mut self.current);
        self.order(spent);
        let next = self.ordered.pop_front().expect("one was just ordered");
        self.current = next.recv().map_err(io::Error::other)??;
        self.scans.add(&mut self.current.scans);
        self.current.text.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Events with braces in their names, and objects in their arguments that look like events.
    fn events(count: usize) -> Vec<String> {
        let mut random = fastrand::Rng::with_seed(1);
        let names = ["mm", "{lambda()#1}", r#"{\"ph\":\"X\"}"#, "ends in {"];
        let event = |time| {
            let name = random.choice(names).unwrap();
            let args = r#"{"ph":"i","ts":1},"#.repeat(random.usize(0..9));
            format!(r#"{{"ph":"X","ts":{time},"name":"{name}","args":{{"all":[{args}0]}}}}"#)
        };
        (0..count).map(event).collect()
    }

    #[test]
    fn the_text_comes_whole_with_a_scan_of_each_event_that_is_within_a_block() {
        let events = events(20_000);
        let text = events.join(",");
        assert!(text.len() > 8 * BLOCK_BYTES);
        for cores in [2, 16] {
            with_helpers(text.as_bytes(), cores, |blocks, scans| {
                assert!(io::read_to_string(blocks).unwrap() == text);
                let mut start = 0;
                for event in &events {
                    let is_cut = start / BLOCK_BYTES != (start + event.len() - 1) / BLOCK_BYTES;
                    let length = scans.take(start as u64).map(|scan| scan.length as usize);
                    assert_eq!(length, (!is_cut).then_some(event.len()), "at byte {start}");
                    start += event.len() + 1;
                }
            });
        }
    }

    #[test]
    fn the_helpers_stop_when_the_reader_does() {
        let first = with_helpers(io::repeat(b' '), 4, |blocks, _| blocks.read(&mut [0]).unwrap());
        assert_eq!(first, 1);
    }

    #[test]
    fn an_error_comes_after_the_blocks_before_it() {
        let folder = std::fs::File::open(env!("CARGO_MANIFEST_DIR")).unwrap();
        let text = io::repeat(b' ').take(3 * BLOCK_BYTES as u64).chain(folder);
        let mut read = Vec::new();
        let error = with_helpers(text, 4, |blocks, _| blocks.read_to_end(&mut read)).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::IsADirectory);
        assert_eq!(read.len(), 3 * BLOCK_BYTES);
    }
}
