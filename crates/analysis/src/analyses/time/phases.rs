//! What a host with no device spent its time on.
//!
//! The answer is the outermost slices of its main thread that lie inside a step. Where one name takes
//! nearly all of that time, as `main` does, the answer is what lies inside that.

use super::loss::{Loss, LossKind, Losses, Nature, UNMARKED};
use super::turns::serves_requests;
use super::waits::{Waits, union_of};
use crate::conventions::counters::without_counters;
use crate::conventions::host::is_loading;
use crate::examined::{Mark, Rank};
use crate::intervals::{Interval, Union, total};
use crate::timeline::{Name, Slice, Timeline, Track};
use crate::units::{Nanos, share};
use debugcaps_trace::model::Role;
use rustc_hash::FxHashMap;

/// A name with this share of the time says nothing by itself.
const NEARLY_ALL: f64 = 0.9;
/// What lies inside a name must have this share of its time to stand in for it.
const ENOUGH: f64 = 0.5;
/// Python's frames wrap each other this deep, and each level costs a pass over the thread.
const DEEPEST: usize = 40;

/// The slices of one depth.
struct Level {
    by_name: FxHashMap<Name, Loss>,
    /// Whether they are all Python's frames.
    are_frames: bool,
}

impl Level {
    fn total(&self) -> Nanos {
        total(self.by_name.values().map(|loss| loss.gain))
    }

    fn longest(&self) -> Option<(Name, &Loss)> {
        self.by_name
            .iter()
            .map(|(name, loss)| (*name, loss))
            .max_by_key(|(name, loss)| (loss.gain, *name))
    }
}

struct Thread<'a> {
    track: &'a Track,
    timeline: &'a Timeline,
    marks: &'a [Mark],
    window: Interval,
    /// Time that has a cause of another kind.
    other: Union,
}

/// `waiting` is when the rank did nothing but wait for others.
pub(super) fn add_losses(
    rank: &Rank,
    waits: &Waits,
    waiting: &Union,
    window: Interval,
    timeline: &Timeline,
    losses: &mut Losses,
) {
    let Some(main_thread) = waits.main_thread else { return };
    let compiling = union_of(&waits.compiles, timeline);
    let others = [
        (LossKind::Compile, &waits.compiles, &compiling),
        (LossKind::Communication, &waits.collectives, waiting),
    ];
    for (kind, places, lost) in others {
        let mut counted_until = window.start;
        for slice in places.iter().map(|place| &timeline[*place]) {
            let new = slice.interval().within(Interval::new(counted_until, window.end));
            if new.length() > 0 {
                counted_until = new.end;
                let loss = match kind {
                    LossKind::Compile => Loss::once(lost.within(new), slice.interval()),
                    _ => Loss::communicating(lost.within(new), slice.interval()),
                };
                losses.add(kind, timeline.name(slice), loss);
            }
        }
    }
    let thread = Thread {
        track: &timeline[main_thread],
        timeline,
        marks: &rank.marks,
        window,
        other: compiling.parts().iter().chain(waiting.parts()).copied().collect(),
    };
    let (level, outermost_total) = thread.telling_level();
    let unmarked = window.length() - thread.other.within(window) - outermost_total;
    let is_one_of_several = rank.marks.is_empty() && rank.threads(timeline).nth(1).is_some();
    let nature = if is_one_of_several { Nature::OfOneThread } else { Nature::Plain };
    for (name, loss) in level.by_name {
        let loss = Loss { nature, ..loss };
        losses.add(LossKind::Host, &without_counters(timeline.text(name)), loss);
    }
    // With no steps, or between requests, the program may have been at rest.
    if !rank.marks.is_empty() && !serves_requests(rank) && outermost_total > 0 {
        losses.add(LossKind::Unknown, UNMARKED, Loss::once(unmarked, window));
    }
}

impl Thread<'_> {
    /// The level to name, and the time of the outermost one.
    fn telling_level(&self) -> (Level, Nanos) {
        let mut path = Vec::new();
        let mut levels = vec![self.level(&path)];
        let outermost_total = levels[0].total();
        let mut chosen = 0;
        while let Some((name, longest)) = levels[path.len()].longest()
            && share(longest.gain, levels[path.len()].total()) >= NEARLY_ALL
            && share(longest.gain, self.window.length()) >= ENOUGH
            && !is_loading(self.timeline.text(name))
            && path.len() < DEEPEST
        {
            let is_a_wrapper =
                levels[path.len()].are_frames || (longest.count == 1 && self.marks.len() != 1);
            let time = longest.gain;
            path.push(name);
            let inner = self.level(&path);
            if share(inner.total(), time) < ENOUGH {
                break;
            }
            let branches = inner
                .longest()
                .is_some_and(|(_, first)| share(first.gain, inner.total()) < NEARLY_ALL);
            if branches || (is_a_wrapper && chosen + 1 == path.len()) {
                chosen = path.len();
            }
            levels.push(inner);
        }
        (levels.swap_remove(chosen), outermost_total)
    }

    /// The outermost slices inside those that `path` names, each inside the one before.
    fn level(&self, path: &[Name]) -> Level {
        let mut level = Level { by_name: FxHashMap::default(), are_frames: true };
        // The ends of the open slices of the path.
        let mut open = Vec::<Nanos>::new();
        let mut done_until = Nanos::MIN;
        let mut marks = self.marks.iter().peekable();
        for slice in self.track.work() {
            if slice.start < done_until {
                continue;
            }
            while marks.next_if(|mark| mark.when.start < slice.start).is_some() {}
            // What never ended is the story of the ending. It may be a loop that only waited.
            if slice.is_unfinished() || marks.peek().is_some_and(|mark| mark.when.end <= slice.end)
            {
                continue;
            }
            while open.pop_if(|end| *end <= slice.start).is_some() {}
            let name = self.timeline.name_id(slice);
            match path.get(open.len()) {
                Some(wanted) if *wanted == name => open.push(slice.end),
                Some(_) => done_until = slice.end,
                None => {
                    done_until = slice.end;
                    // A range is named, and not the system's calls inside it.
                    if path.is_empty() || slice.role() != Role::Call {
                        self.add(slice, name, &mut level);
                    }
                }
            }
        }
        level
    }

    #[inline]
    fn add(&self, slice: &Slice, name: Name, level: &mut Level) {
        let when = slice.interval().within(self.window);
        if when.length() > 0 {
            let other = if self.other.parts().is_empty() { 0 } else { self.other.within(when) };
            // Unlike `entry`, this lookup is inlined.
            let loss = match level.by_name.get_mut(&name) {
                Some(known) => known,
                None => level.by_name.entry(name).or_default(),
            };
            loss.gain += when.length() - other;
            loss.count += 1;
            if when.length() > loss.worst.length() {
                loss.worst = when;
                loss.worst_gain = when.length() - other;
            }
            level.are_frames &= slice.role() == Role::Frame;
        }
    }
}
