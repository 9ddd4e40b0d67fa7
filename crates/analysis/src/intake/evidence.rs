//! Gathers what each slice shows of the producer that wrote it.

use crate::catalog::{Catalog, TrackIndex};
use crate::json::{member, text};
use crate::producers::Claims;
use debugcaps_trace::model::{Event, Id, Role};

/// Notes a slice on its track, or on the part of that which it belongs to, and returns which.
pub(super) fn gather(
    catalog: &mut Catalog,
    claims: &Claims,
    event: &Event,
    whole: TrackIndex,
) -> TrackIndex {
    let argument =
        |key: &str| member(&event.args.json(), key).map(|value| text(value).into_owned());
    let mut index = whole;
    for (producer, claim) in claims.each() {
        if claim.shares_a_track
            && let Some(stream) = argument("stream")
        {
            index = part_for_stream(catalog, event, whole, &stream);
        } else if claim.role == Role::Frame && event.track.tid == Id::Number(0) {
            index = part_for_frames(catalog, whole);
        }
        let track = &mut catalog[index];
        let is_shown = |key: &&str| argument(key).is_some();
        if track.has_shown(producer, claim.role)
            || !(claim.evidence.is_empty() || claim.evidence.iter().any(is_shown))
        {
            continue;
        }
        track.show(producer, claim.role);
        if claim.role.is_device_work() {
            track.named_device = track.named_device.take().or(argument("device"));
            track.named_stream = track.named_stream.take().or(argument("stream"));
        }
    }
    index
}

/// Whether any producer would take a slice for a device's work.
pub(super) fn may_be_device_work(claims: &Claims) -> bool {
    claims.is_own_device_work() || claims.each().any(|(_, claim)| claim.role.is_device_work())
}

/// A track that is already named for the stream stays whole.
fn part_for_stream(
    catalog: &mut Catalog,
    event: &Event,
    whole: TrackIndex,
    stream: &str,
) -> TrackIndex {
    let name = format!("stream {stream}");
    let tid = event.track.tid.to_string();
    if tid == stream || tid == name || catalog[whole].facts.stream.as_deref() == Some(stream) {
        return whole;
    }
    catalog.index_of(event.track, Some(name))
}

/// Kineto files the frames of a thread that it does not know under pid 0 and tid 0, which is also the
/// first stream of the first GPU.
fn part_for_frames(catalog: &mut Catalog, whole: TrackIndex) -> TrackIndex {
    let frames = catalog[whole].frames;
    let ids = catalog[whole].ids.clone();
    let frames = frames.unwrap_or_else(|| catalog.index_of(&ids, Some("Python".into())));
    catalog[whole].frames = Some(frames);
    frames
}
