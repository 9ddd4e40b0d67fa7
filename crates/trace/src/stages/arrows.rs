//! Draws arrows between slices that share a key, however far apart a file has them.

use super::sort::{Sorter, Spill};
use crate::model::label::Label;
use crate::model::track::Track;
use crate::model::{Event, Link, Nanos, Reach, Sink, Tie, What};
use std::io;
use std::ops::Range;

/// The ends of arrows, until all are known. A track is a pid and a tid.
pub struct Arrows {
    ends: Sorter,
    drawn: u64,
    spill: Spill,
}

impl Arrows {
    /// None yet.
    pub fn new(spill: Spill) -> Self {
        Self { ends: Sorter::new(spill), drawn: 0, spill }
    }

    /// Lets any number of arrows of `key` start from the slice that starts at `time`.
    pub fn source(&mut self, key: [u64; 2], track: [u64; 2], time: Nanos) -> io::Result<()> {
        self.add(key, Nanos::MIN, track, time..time)
    }

    /// As [`source`](Self::source), for the targets that start later, until there is another stop.
    pub fn stop(&mut self, key: [u64; 2], track: [u64; 2], time: Nanos) -> io::Result<()> {
        self.add(key, time.saturating_mul(2) | 1, track, time..time)
    }

    /// Draws an arrow of `key` to the slice that takes `when`, if the key gets a source.
    pub fn target(&mut self, key: [u64; 2], track: [u64; 2], when: Range<Nanos>) -> io::Result<()> {
        self.add(key, when.start.saturating_mul(2) & !1, track, when)
    }

    /// Gives `sink` the arrows so far, whose keys may then be used again.
    pub fn draw(&mut self, sink: &mut (impl Sink + ?Sized)) -> io::Result<()> {
        let label = Label::new("debugcaps", "link", &[]);
        let ends = std::mem::replace(&mut self.ends, Sorter::new(self.spill)).finish()?;
        let (mut ends, mut source) = (ends.read()?, None);
        while let Some(([high, low, place], bytes)) = ends.next_record()? {
            let [pid, tid, start, end] = [0, 8, 16, 24]
                .map(|at| bytes[at..].first_chunk().map_or(0, |it| i64::from_le_bytes(*it)));
            let track = Track::new(pid as u64, tid as u64);
            if place == Nanos::MIN || place & 1 == 1 {
                source = Some(([high, low], track, start));
                continue;
            }
            // Viewers report an error for an arrow that has lost its source, or runs backwards.
            let Some((_, from, time)) = source.as_ref().filter(|it| it.0 == [high, low]) else {
                continue;
            };
            let arrival = start.max(time.saturating_add(1));
            if arrival == start || arrival < end {
                self.drawn += 1;
                let mut digits = itoa::Buffer::new();
                let id = digits.format(self.drawn).as_bytes();
                let tie = Some(Tie { id, reach: Reach::Unsaid });
                for (track, time, link) in [(from, *time, Link::From), (&track, arrival, Link::To)]
                {
                    sink.event(&Event {
                        tie,
                        ..Event::new(track, time, What::Link(link), &label)
                    })?;
                }
            }
        }
        Ok(())
    }

    /// Ends of one key are read in the order of `place`, which is even for a target.
    fn add(
        &mut self,
        key: [u64; 2],
        place: i64,
        track: [u64; 2],
        when: Range<Nanos>,
    ) -> io::Result<()> {
        let words = [track[0] as i64, track[1] as i64, when.start, when.end];
        let key = [key[0] as i64, key[1] as i64, place];
        self.ends.push(key, |out| out.extend(words.map(i64::to_le_bytes).as_flattened()))
    }
}
