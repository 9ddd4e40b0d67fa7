//! Settles what each row of a catalog holds, once all names are known.

use super::catalog::{Catalog, Row};
use crate::producers;
use debugcaps_trace::model::{Id, Kind, Track, TrackFacts};
use regex::Regex;

impl Catalog {
    /// Settles what each row holds, now that all names are known. Returns whether `device_tracks`
    /// matched any.
    pub(super) fn settle_rows(&mut self, device_tracks: Option<&Regex>) -> bool {
        let mut has_matched = false;
        for place in 0..self.rows.len() {
            let row = &self.rows[place];
            if row.is_frames || row.slices == 0 {
                continue;
            }
            let (known, producers) = producers::row(self, row).unzip();
            let is_asked_for =
                device_tracks.is_some_and(|it| self.names_of(row).any(|name| it.is_match(&name)));
            self.producers.add(producers.unwrap_or_default());
            let row = &mut self.rows[place];
            if let Some(known) = known.filter(|_| !row.is_described) {
                let device = row.facts.device.take().or(known.device);
                let stream = row.facts.stream.take().or(known.stream);
                row.facts = TrackFacts { device, stream, ..known };
            }
            if (is_asked_for || row.holds_device_slices) && row.facts.kind != Kind::Device {
                (row.facts.kind, row.facts.role) = (Kind::Device, None);
            }
            has_matched |= is_asked_for;
        }
        self.fold_lanes();
        has_matched
    }

    /// Puts slices that were moved for a viewer's sake back among those that they hold, whose time
    /// would otherwise count twice.
    pub(super) fn fold_lanes(&mut self) {
        for place in 0..self.rows.len() {
            let Row { track, facts, frames, .. } = &self.rows[place];
            let thread = facts.thread.map(|tid| Track { tid: Id::Number(tid), ..track.clone() });
            let home = thread
                .and_then(|it| self.find(&it))
                .filter(|it| self.rows[*it].facts.thread.is_none());
            let home = home.unwrap_or(place);
            if let Some(frames) = frames.filter(|_| facts.kind != Kind::Device) {
                self.rows[frames].home = home;
            }
            if !self.rows[place].is_frames {
                self.rows[place].home = home;
            }
        }
        for place in 0..self.rows.len() {
            let Row { home, slices, facts, .. } = &mut self.rows[place];
            facts.thread = None;
            let (home, slices, facts) = (*home, std::mem::take(slices), facts.clone());
            // A thread whose slices have all been moved has had nothing to be judged by.
            if home != place && self.rows[home].slices == 0 && facts.kind == Kind::Device {
                self.rows[home].facts.kind = Kind::Device;
            }
            self.rows[home].slices += slices;
        }
    }
}
