//! The ranks, processes and tracks of any number of inputs, with ids that every viewer takes.

use super::{Catalog, Clock, KnownTrack, ProducerId, TrackIndex};
use debugcaps_trace::model::{Id, Kind, Track};
use debugcaps_trace::stages::Numbers;
use rustc_hash::{FxHashMap, FxHashSet};

/// A job may have thousands of ranks with one pid, all from the same profiler.
const TWINS_SEARCHED: usize = 1024;
/// Ids up to this are often those of devices, or made up.
const SMALL_PID: u64 = 64;

/// A slot's place in its layout.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct SlotIndex(pub(crate) u32);

/// A rank's place in its layout. A rank is a process together with the processes that stand for its
/// devices. They share their correlation ids and their steps.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct RankIndex(pub(crate) u32);

#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) processes: Vec<LaidProcess>,
    pub(crate) slots: Vec<Slot>,
    /// The number of each rank in its job, where that is known.
    pub(crate) rank_numbers: Vec<Option<u64>>,
    /// For each input, the slot of each of its tracks.
    slots_of_inputs: Vec<Vec<SlotIndex>>,
    /// The place in `processes` of each input's pids.
    pub(crate) process_of: FxHashMap<(usize, Id), usize>,
    /// For the tids of extra lanes.
    pub(crate) tids: Numbers,
}

pub(crate) struct LaidProcess {
    pub(crate) pid: u64,
    /// The first input that has it, and its id there.
    pub(crate) input: usize,
    pub(crate) id: Id,
    pub(crate) name: Option<String>,
    pub(crate) rank: RankIndex,
    pub(crate) producer: ProducerId,
}

/// One thread or stream. The lanes of a track share it, and so do two profilers' views of a thread.
pub(crate) struct Slot {
    /// Its ids in an export.
    pub(crate) ids: Track,
    pub(crate) name: Option<String>,
    pub(crate) process: usize,
    pub(crate) rank: RankIndex,
    /// The first input that has it, and its track there.
    pub(crate) input: usize,
    pub(crate) track: TrackIndex,
}

impl std::ops::Index<SlotIndex> for Layout {
    type Output = Slot;

    #[inline]
    fn index(&self, index: SlotIndex) -> &Slot {
        &self.slots[index.0 as usize]
    }
}

impl Layout {
    pub(crate) fn new(inputs: &[Catalog], clock: &Clock) -> Self {
        let mut layout = Self::default();
        layout.add_processes(inputs, clock);
        layout.add_slots(inputs);
        layout
    }

    #[inline]
    pub(crate) fn slot_of(&self, input: usize, track: TrackIndex) -> SlotIndex {
        self.slots_of_inputs[input][track.0 as usize]
    }

    pub(crate) fn rank_number(&self, rank: RankIndex) -> Option<u64> {
        self.rank_numbers[rank.0 as usize]
    }

    fn add_processes(&mut self, inputs: &[Catalog], clock: &Clock) {
        let mut pids = Numbers::default();
        for id in inputs.iter().flat_map(|input| input.processes.keys()) {
            pids.reserve(id);
        }
        let mut holders = FxHashMap::<&Id, Vec<usize>>::default();
        let mut ranks = FxHashMap::default();
        for (input, catalog) in inputs.iter().enumerate() {
            let twin = |id| {
                let mut recent = holders.get(id)?.iter().rev().take(TWINS_SEARCHED).copied();
                recent.find(|&other| {
                    is_same_process(inputs, clock, [self.processes[other].input, input], id)
                })
            };
            let twins: FxHashMap<_, _> =
                catalog.processes.keys().filter_map(|id| Some((id, twin(id)?))).collect();
            let shared_rank = twins.values().map(|twin| self.processes[*twin].rank).min();
            for (id, process) in &catalog.processes {
                let number = catalog.rank(id);
                let place = twins.get(id).copied().unwrap_or(self.processes.len());
                self.process_of.insert((input, id.clone()), place);
                if let Some(twin) = self.processes.get_mut(place) {
                    twin.name = twin.name.take().or(process.name.clone());
                    // Ours comes early in the list, and its events are known under any producer.
                    twin.producer = twin.producer.max(process.producer);
                } else {
                    let key = (input, process.origin.map(|origin| origin.group), number);
                    let unused = RankIndex(ranks.len() as u32);
                    let rank = shared_rank.unwrap_or_else(|| *ranks.entry(key).or_insert(unused));
                    holders.entry(id).or_default().push(place);
                    self.processes.push(LaidProcess {
                        pid: pids.claim(id),
                        input,
                        id: id.clone(),
                        name: process.name.clone(),
                        rank,
                        producer: process.producer,
                    });
                }
                self.rank_numbers.resize(ranks.len(), None);
                let known = &mut self.rank_numbers[self.processes[place].rank.0 as usize];
                *known = known.or(number);
            }
        }
    }

    fn add_slots(&mut self, inputs: &[Catalog]) {
        for track in inputs.iter().flat_map(homes) {
            self.tids.reserve(&track.ids.tid);
        }
        let mut threads = FxHashMap::<_, SlotIndex>::default();
        let mut used_tids = FxHashSet::default();
        for (input, catalog) in inputs.iter().enumerate() {
            let mut slots = vec![SlotIndex::default(); catalog.tracks.len()];
            for track in homes(catalog) {
                let process = self.process_of[&(input, track.ids.pid.clone())];
                let new = SlotIndex(self.slots.len() as u32);
                // Two profilers of one process see the same threads.
                let shared = (track.facts.kind == Kind::Host)
                    .then(|| *threads.entry((process, &track.ids.tid)).or_insert(new))
                    .filter(|slot| *slot != new && self[*slot].input != input);
                slots[track.home.0 as usize] = shared.unwrap_or(new);
                if let Some(shared) = shared {
                    let name = &mut self.slots[shared.0 as usize].name;
                    *name = name.take().or(track.name.clone());
                    continue;
                }
                let LaidProcess { pid, rank, .. } = self.processes[process];
                let own = own_tid(track, pid, catalog);
                let own = own.filter(|tid| used_tids.insert((process, *tid)));
                let old_id = || own.is_none().then(|| thread_name(&track.ids.tid));
                self.slots.push(Slot {
                    ids: Track::new(pid, own.unwrap_or_else(|| self.tids.fresh())),
                    name: track.name.clone().or_else(old_id),
                    process,
                    rank,
                    input,
                    track: track.home,
                });
            }
            let of_tracks = catalog.tracks.iter().map(|track| slots[track.home.0 as usize]);
            self.slots_of_inputs.push(of_tracks.collect());
        }
    }
}

/// The tracks that are no extra lanes.
fn homes(catalog: &Catalog) -> impl Iterator<Item = &KnownTrack> {
    catalog.indexes().filter(|index| catalog[*index].home == *index).map(|index| &catalog[index])
}

/// Whether two inputs' processes with the same id are one process, as two profilers saw it.
fn is_same_process(inputs: &[Catalog], clock: &Clock, places: [usize; 2], id: &Id) -> bool {
    fn may_agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
        a.zip(b).is_none_or(|(a, b)| a == b)
    }
    let [a, b] = places.map(|place| &inputs[place]);
    let [Some(a_span), Some(b_span)] = places.map(|place| clock.span(inputs, place)) else {
        return false;
    };
    let main_thread = Track { pid: id.clone(), tid: id.clone() };
    let have_main_threads = || a.find(&main_thread).and(b.find(&main_thread)).is_some();
    a.processes[id].producer != b.processes[id].producer
        && id.number().is_some_and(|pid| pid > SMALL_PID || (pid > 0 && have_main_threads()))
        && a.anchor().and(b.anchor()).is_some()
        && a_span.0 <= b_span.1
        && b_span.0 <= a_span.1
        && may_agree(a.rank(id), b.rank(id))
        && may_agree(a.host(id), b.host(id))
}

/// The track's tid, if viewers take it as it is.
fn own_tid(track: &KnownTrack, pid: u64, catalog: &Catalog) -> Option<u64> {
    // Perfetto takes thread 0 for the main thread, whose tid is the pid.
    let collides_with_main = || {
        let main = catalog.find(&Track { pid: track.ids.pid.clone(), tid: Id::Number(pid) });
        let has_main = main.is_some_and(|main| !catalog[main].extent.is_empty());
        pid != 0 && !track.extent.is_empty() && has_main
    };
    track.ids.tid.number().filter(|tid| *tid != 0 || !collides_with_main())
}

/// What a track with no name is called. An id that had to change lives on in it.
pub(crate) fn thread_name(id: &Id) -> String {
    match id {
        Id::Text(text) if !text.is_empty() => text.to_string(),
        id => format!("thread {id}"),
    }
}
