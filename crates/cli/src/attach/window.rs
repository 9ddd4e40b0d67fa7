//! A window: a recording in each copy of debugcaps in a family, which newcomers join.

use super::args::Args;
use super::family::{self, Invitation};
use super::journals::{self, Held};
use super::listener::{Closing, Connection, Copy, State};
use super::process::Process;
use super::switches;
use crate::{interrupt, output};
use anyhow::{Context, Result};
use debugcaps_analysis::units::{Nanos, duration};
use std::path::Path;
use std::time::{Duration, Instant};

/// Between two looks at whether the window is over.
pub(super) const PAUSE: Duration = Duration::from_millis(10);
/// A process keeps the time too, in case we are stopped. It must not be first, since it removes the
/// journal at the end.
const LEEWAY: Duration = Duration::from_secs(2);

struct Window<'a> {
    args: &'a Args,
    start: Instant,
    open: Vec<Part>,
    /// Those of the parts that have ended.
    journals: Vec<Held>,
    closings: Vec<Closing>,
}

/// One copy's share of a window.
struct Part {
    process: Process,
    connection: Connection,
    journal: Held,
}

/// Returns how many events the trace has.
pub(super) fn record(
    args: &Args,
    process: &Process,
    copies: &[Copy],
    invitation: Invitation,
    trace: &Path,
) -> Result<u64> {
    switches::check(process, copies, &args.set)?;
    interrupt::catch();
    let mut window = Window {
        args,
        start: Instant::now(),
        open: Vec::new(),
        journals: Vec::new(),
        closings: Vec::new(),
    };
    for copy in copies {
        if copy.process.pid == process.pid {
            window.begin(copy)?;
        } else {
            window.begin_if_possible(copy);
        }
    }
    let length = args.length.map_or("until Ctrl-C".into(), |it| format!("for {}", duration(it)));
    output::note(format_args!("recording {process} {length}"));

    window.start = Instant::now();
    let mut has_gone = false;
    while let Some(left) = window.time_left().filter(|_| !has_gone) {
        if let Some(newcomer) = invitation.next(PAUSE.min(left)) {
            let copies = family::look_at_descendant(&newcomer.process, &args.set);
            for copy in copies.iter().filter(|copy| copy.state == State::Idle) {
                window.begin_if_possible(copy);
            }
        }
        has_gone = window.end_parts(Part::is_over).contains(&process.pid) || !process.is_alive();
    }
    drop(invitation);
    interrupt::release();
    let lasted = duration(window.start.elapsed().as_nanos() as Nanos);
    if window.end_parts(|_| true).contains(&process.pid) || has_gone {
        output::warn(format_args!(
            "{process} ended or stopped answering after {lasted}. The trace has all up to then, and \
             what was open"
        ));
    }
    window.write(copies, trace)
}

impl Window<'_> {
    fn length(&self) -> Option<Duration> {
        self.args.length.map(|nanos| Duration::from_nanos(nanos as u64))
    }

    /// `None` once the time is up, or the user has interrupted.
    fn time_left(&self) -> Option<Duration> {
        let left = self.length().unwrap_or(Duration::MAX).checked_sub(self.start.elapsed());
        left.filter(|_| interrupt::received().is_none())
    }

    fn begin(&mut self, copy: &Copy) -> Result<()> {
        let process = copy.process.clone();
        let begun = copy.record(&self.args.set, self.length().map(|length| length + LEEWAY));
        let (connection, path) = begun.with_context(|| format!("cannot record {process}"))?;
        let journal = Held::open(&process, &path)?;
        self.open.push(Part { process, connection, journal });
        Ok(())
    }

    fn begin_if_possible(&mut self, copy: &Copy) {
        if let Err(error) = self.begin(copy) {
            output::warn(format_args!("{error:#}. It is left out"));
        }
    }

    /// Ends the parts that `is_due` picks. Returns the pids of those that gave no last answer.
    fn end_parts(&mut self, is_due: impl FnMut(&mut Part) -> bool) -> Vec<u32> {
        let mut gone = Vec::new();
        for Part { process, connection, mut journal } in self.open.extract_if(.., is_due) {
            // A forked child may keep the connection of a dead parent open.
            match process.is_alive().then(|| connection.close().ok()).flatten() {
                Some(closing) => self.closings.push(closing),
                None => {
                    journal.outlive_its_process();
                    gone.push(process.pid);
                }
            }
            self.journals.push(journal);
        }
        gone
    }

    fn write(self, copies: &[Copy], trace: &Path) -> Result<u64> {
        if self.journals.is_empty() {
            output::note("the program has made no marker yet, so no trace was written");
            return Ok(0);
        }
        if self.closings.len() == self.journals.len() {
            self.warn_of_unread(copies);
        }
        let mut complaints = Vec::from_iter(self.closings.iter().flat_map(|end| &end.complaint));
        complaints.dedup();
        complaints.into_iter().for_each(output::warn);
        let written = journals::write(&self.journals, trace);
        self.journals.iter().for_each(Held::clear_up);
        written
    }

    fn warn_of_unread(&self, copies: &[Copy]) {
        for (variable, _) in &self.args.set {
            let has_it = |copy: &&Copy| {
                copy.switches
                    .iter()
                    .any(|switch| switch.variable == *variable && switch.compiled_in)
            };
            // Each newcomer is taken to have it, as a forked worker does.
            let holders = copies.iter().filter(has_it).count()
                + self.closings.len().saturating_sub(copies.len());
            let unread = self.closings.iter().filter(|end| end.unread.contains(variable)).count();
            if unread >= holders.max(1) && !switches::is_read_once(copies, variable) {
                output::warn(format_args!(
                    "the program never looked at {variable} in the window: it did no such work, or \
                     it reads that switch only when it starts or loads a model"
                ));
            }
        }
    }
}

impl Part {
    fn is_over(&mut self) -> bool {
        self.connection.is_over() || !self.process.is_alive()
    }
}
