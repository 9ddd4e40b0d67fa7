//! An event that outlives its reader's buffer.

use crate::units::Nanos;
use debugcaps_trace::model::{Args, Event, Label, Reach, Tie, Track, What};
use std::rc::Rc;

pub(crate) struct Owned {
    pub(crate) track: Track,
    pub(crate) time: Nanos,
    what: What,
    is_async: bool,
    pub(crate) label: Rc<Label>,
    reach: Option<Reach>,
    phase: Option<u8>,
    /// The arguments, the id and the other members.
    text: Vec<u8>,
    ends: [u32; 2],
}

impl Owned {
    #[inline(always)]
    pub(crate) fn new(event: &Event) -> Self {
        let mut text = Vec::new();
        if !event.args.is_empty() {
            event.args.push_json(&mut text);
        }
        let args_end = text.len() as u32;
        text.extend_from_slice(event.tie.map_or(&[], |tie| tie.id));
        let ends = [args_end, text.len() as u32];
        text.extend_from_slice(event.rest);
        let Event { time, what, is_async, phase, .. } = *event;
        let (track, label) = (event.track.clone(), Rc::clone(event.label));
        Self {
            track,
            time,
            what,
            is_async,
            label,
            reach: event.tie.map(|tie| tie.reach),
            phase,
            text,
            ends,
        }
    }

    #[inline(always)]
    pub(crate) fn event(&self) -> Event<'_> {
        let Self { time, what, is_async, phase, .. } = *self;
        let (first, rest) = self.text.split_at(self.ends[1] as usize);
        let (args, id) = first.split_at(self.ends[0] as usize);
        let tie = self.reach.map(|reach| Tie { id, reach });
        Event {
            track: &self.track,
            time,
            what,
            is_async,
            label: &self.label,
            args: Args::Json(args),
            tie,
            phase,
            rest,
        }
    }
}
