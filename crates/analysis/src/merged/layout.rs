//! The processes and rows of a merge, with ids that every viewer takes.

use super::clocks::Clock;
use crate::intake::{Catalog, Row};
use debugcaps_trace::model::{Id, Kind, Track};
use debugcaps_trace::stages::Numbers;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) processes: Vec<Process>,
    pub(crate) lines: Vec<Line>,
    /// For each input, the line of each of its rows.
    pub(crate) line_of: Vec<Vec<usize>>,
    /// The place in `processes` of each input's pids.
    pub(crate) process_of: FxHashMap<(usize, Id), usize>,
    /// For the tids of extra lanes.
    pub(crate) tids: Numbers,
    pub(crate) group_count: usize,
}

pub(crate) struct Process {
    pub(crate) pid: u64,
    /// The first input that has it, and its id there.
    pub(crate) input: usize,
    pub(crate) id: Id,
    pub(crate) name: Option<String>,
    pub(crate) rank: Option<u64>,
    /// Processes of one group share their correlation ids and their steps.
    pub(crate) group: usize,
}

/// A row of the merge.
pub(crate) struct Line {
    pub(crate) track: Track,
    pub(crate) process: usize,
    /// The first input that has it, and its row there.
    pub(crate) input: usize,
    pub(crate) row: usize,
    pub(crate) name: Option<String>,
}

impl Layout {
    pub(super) fn new(inputs: &[Catalog], clock: &Clock) -> Self {
        let mut layout = Self::default();
        layout.add_processes(inputs, clock);
        for row in inputs.iter().flat_map(homes) {
            layout.tids.reserve(&row.track.tid);
        }
        // The line that has each id of a process, and the tids that lines have kept.
        let (mut owners, mut kept) = (FxHashMap::<_, usize>::default(), FxHashSet::default());
        for (input, catalog) in inputs.iter().enumerate() {
            let mut line_of = vec![0; catalog.rows.len()];
            for row in homes(catalog) {
                let process = layout.process_of[&(input, row.track.pid.clone())];
                let key = (process, row.track.tid.clone(), row.facts.kind);
                // Two profilers of one process see the same threads.
                if let Some(&line) = owners
                    .get(&key)
                    .filter(|it| layout.lines[**it].input != input && key.2 == Kind::Host)
                {
                    layout.lines[line].name = layout.lines[line].name.take().or(row.name.clone());
                    line_of[row.home] = line;
                    continue;
                }
                let pid = layout.processes[process].pid;
                let own = own_tid(row, pid, catalog).filter(|tid| kept.insert((process, *tid)));
                let track = Track::new(pid, own.unwrap_or_else(|| layout.tids.fresh()));
                let name =
                    row.name.clone().or_else(|| own.is_none().then(|| thread_name(&row.track.tid)));
                line_of[row.home] = layout.lines.len();
                owners.entry(key).or_insert(layout.lines.len());
                layout.lines.push(Line { track, process, input, row: row.home, name });
            }
            layout.line_of.push(catalog.rows.iter().map(|row| line_of[row.home]).collect());
        }
        layout
    }

    fn add_processes(&mut self, inputs: &[Catalog], clock: &Clock) {
        let mut pids = Numbers::default();
        for id in inputs.iter().flat_map(|input| input.processes.keys()) {
            pids.reserve(id);
        }
        let mut holders = FxHashMap::<&Id, Vec<usize>>::default();
        let mut groups = FxHashMap::default();
        for (input, catalog) in inputs.iter().enumerate() {
            let twin = |id| {
                // A job may have thousands of ranks with one pid, all from the same profiler.
                let recent = holders.get(id)?.iter().rev().take(1024);
                recent.copied().find(|it| {
                    is_same_process(inputs, clock, [self.processes[*it].input, input], id)
                })
            };
            let twins: FxHashMap<_, _> =
                catalog.processes.keys().filter_map(|id| Some((id, twin(id)?))).collect();
            let shared_group = twins.values().map(|it| self.processes[*it].group).min();
            for (id, process) in &catalog.processes {
                let rank = catalog.rank(id);
                let place = twins.get(id).copied().unwrap_or(self.processes.len());
                self.process_of.insert((input, id.clone()), place);
                if let Some(twin) = self.processes.get_mut(place) {
                    (twin.name, twin.rank) =
                        (twin.name.take().or(process.name.clone()), twin.rank.or(rank));
                    continue;
                }
                let next = groups.len();
                let own = (input, process.origin.map(|it| it.group), rank);
                let group = shared_group.unwrap_or_else(|| *groups.entry(own).or_insert(next));
                holders.entry(id).or_default().push(place);
                let (pid, id, name) = (pids.claim(id), id.clone(), process.name.clone());
                self.processes.push(Process { pid, input, id, name, rank, group });
            }
        }
        self.group_count = groups.len();
        let mut ranks = vec![None; groups.len()];
        for process in &self.processes {
            ranks[process.group] = ranks[process.group].or(process.rank);
        }
        for process in &mut self.processes {
            process.rank = ranks[process.group];
        }
    }
}

/// The rows that are no extra lanes.
fn homes(catalog: &Catalog) -> impl Iterator<Item = &Row> {
    catalog.rows.iter().enumerate().filter(|(place, row)| row.home == *place).map(|(_, row)| row)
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
    // Small ids are often those of devices, or made up.
    let has_main_thread =
        |it: &Catalog| it.find(&Track { pid: id.clone(), tid: id.clone() }).is_some();
    a.producers.are_apart(b.producers)
        && id
            .number()
            .is_some_and(|pid| pid > 64 || (pid > 0 && has_main_thread(a) && has_main_thread(b)))
        && a.anchor().and(b.anchor()).is_some()
        && a_span.0 <= b_span.1
        && b_span.0 <= a_span.1
        && may_agree(a.rank(id), b.rank(id))
        && may_agree(a.host(id), b.host(id))
}

/// The row's tid, if viewers take it as it is.
fn own_tid(row: &Row, pid: u64, catalog: &Catalog) -> Option<u64> {
    // Perfetto takes thread 0 for the main thread, whose tid is the pid.
    let collides_with_main = || {
        let main = catalog.find(&Track { pid: row.track.pid.clone(), tid: Id::Number(pid) });
        pid != 0 && row.slices > 0 && main.is_some_and(|main| catalog.rows[main].slices > 0)
    };
    row.track.tid.number().filter(|tid| *tid != 0 || !collides_with_main())
}

/// What a row with no name is called. An id that had to change lives on in it.
pub(crate) fn thread_name(id: &Id) -> String {
    match id {
        Id::Text(text) if !text.is_empty() => text.to_string(),
        id => format!("thread {id}"),
    }
}
