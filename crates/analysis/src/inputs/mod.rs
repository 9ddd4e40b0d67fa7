//! The files of a job. Every command reads its inputs through here.
//!
//! Whether a file repeats another shows only once both have been read. That is rare, so all are
//! read in the hope that none does, and read again without those that do.

mod list;
mod overlap;

pub(crate) use overlap::Contents;

use crate::intake::{Input, Reading};
use crate::observer::{Observer, Progress};
use crate::parallel;
use crate::select::NoMatch;
use crate::units::counted;
use anyhow::{Result, bail};
use overlap::Verdict;
use std::cell::RefCell;
use std::path::{Path, PathBuf};

/// What is wrong with one rank's file is often wrong with all.
const FILES_WARNED_OF: u64 = 5;

/// How reading one file went.
pub(crate) struct Outcome {
    pub(crate) contents: Option<Contents>,
    pub(crate) error: Option<anyhow::Error>,
    pub(crate) warnings: Vec<String>,
}

impl Outcome {
    /// Keeps the warnings of `read` until it is known whether the file counts. Its progress goes
    /// to `progress` at once.
    pub(crate) fn of(
        progress: Option<&dyn Observer>,
        read: impl FnOnce(&dyn Observer) -> Result<Contents>,
    ) -> Self {
        let observer = Deferring { progress, warnings: RefCell::default() };
        let (contents, error) = match read(&observer) {
            Ok(contents) => (Some(contents), None),
            Err(error) => (None, Some(error)),
        };
        Self { contents, error, warnings: observer.warnings.into_inner() }
    }
}

struct Deferring<'a> {
    progress: Option<&'a dyn Observer>,
    warnings: RefCell<Vec<String>>,
}

impl Observer for Deferring<'_> {
    fn warn(&self, message: &str) {
        self.warnings.borrow_mut().push(message.into());
    }

    fn progress(&self, activity: &str, path: &Path, length: Option<u64>) -> Progress {
        self.progress.map_or(Box::new(drop), |observer| observer.progress(activity, path, length))
    }
}

/// The files that count.
pub(crate) struct Job {
    pub(crate) inputs: Vec<Input>,
    /// For each, the place of the first that shows the same process, where no rank says so.
    pub(crate) first_cycles: Vec<usize>,
    /// A sentence on each file that does not count.
    pub(crate) left_out: Vec<String>,
}

/// What `read` makes of the files that `paths` stand for. It gives an outcome for each of them.
/// A file that cannot be read is left out with a warning, unless none can.
pub(crate) fn read_job<T>(
    paths: &[PathBuf],
    observer: &dyn Observer,
    mut read: impl FnMut(&[Input]) -> Result<(T, Vec<Outcome>)>,
) -> Result<(T, Job)> {
    let mut inputs = list::list(paths)?;
    let mut left_out = Vec::new();
    let (mut made, mut outcomes) = read(&inputs)?;
    let mut contents = take_contents(&mut outcomes);
    let verdicts = overlap::judge(&inputs, &contents);
    if verdicts.iter().any(|verdict| *verdict != Verdict::Keep) {
        inputs = apply(&inputs, &verdicts, &mut left_out);
        drop(made);
        (made, outcomes) = read(&inputs)?;
        contents = take_contents(&mut outcomes);
    }
    pass_on(outcomes, &mut left_out, observer)?;
    Ok((made, Job { inputs, first_cycles: overlap::first_cycles(&contents), left_out }))
}

fn take_contents(outcomes: &mut [Outcome]) -> Vec<Option<Contents>> {
    outcomes.iter_mut().map(|outcome| outcome.contents.take()).collect()
}

fn apply(inputs: &[Input], verdicts: &[Verdict], left_out: &mut Vec<String>) -> Vec<Input> {
    let mut kept = Vec::new();
    for (input, verdict) in inputs.iter().zip(verdicts) {
        let path = input.path.display();
        let other = |place: usize| inputs[place].path.display();
        match *verdict {
            Verdict::Keep => kept.push(input.clone()),
            Verdict::After(time) => {
                left_out
                    .push(format!("left out the start of {path}, which another file holds too"));
                kept.push(Input { after: Some(time), ..input.clone() });
            }
            Verdict::HeldBy(place) => {
                left_out.push(format!("left out {path}, which repeats {}", other(place)));
            }
            Verdict::EarlierThan(place) => left_out.push(format!(
                "left out {path}, which is of an earlier attempt than {}",
                other(place)
            )),
        }
    }
    kept
}

/// Gives `read` each input and its place, on all cores.
pub(crate) fn in_parallel(
    inputs: &[Input],
    reading: Reading,
    read: impl Fn(usize, &Input, Reading) -> Result<Contents> + Sync,
) -> Vec<Outcome> {
    let device_tracks = reading.device_tracks;
    let read_one = |place, input: &Input, progress| {
        Outcome::of(progress, |observer| read(place, input, Reading { observer, device_tracks }))
    };
    if let [only] = inputs {
        return vec![read_one(0, only, Some(reading.observer))];
    }
    let size = |input: &Input| input.path.metadata().map_or(0, |metadata| metadata.len());
    let label = counted(inputs.len() as u64, "file");
    let bytes = inputs.iter().map(size).sum();
    let progress = reading.observer.progress("Reading", label.as_ref(), Some(bytes));
    parallel::map(
        inputs,
        |place, input| read_one(place, input, None),
        |input| progress(size(input)),
    )
}

fn pass_on(
    outcomes: Vec<Outcome>,
    left_out: &mut Vec<String>,
    observer: &dyn Observer,
) -> Result<()> {
    let all_failed = outcomes.iter().all(|outcome| outcome.error.is_some());
    let mut errors = Vec::new();
    let mut troubled = 0;
    for Outcome { error, warnings, .. } in outcomes {
        errors.extend(error);
        troubled += u64::from(!warnings.is_empty());
        if troubled <= FILES_WARNED_OF {
            warnings.iter().for_each(|warning| observer.warn(warning));
        }
    }
    if all_failed {
        match errors.into_iter().min_by_key(|error| !error.is::<NoMatch>()) {
            Some(error) => return Err(error),
            None => bail!("there is no trace to read"),
        }
    }
    if troubled > FILES_WARNED_OF {
        let more = counted(troubled - FILES_WARNED_OF, "more file");
        observer.warn(&format!("{more} had warnings, which a report on each alone shows"));
    }
    let unread = errors.iter().filter(|error| !error.is::<NoMatch>());
    left_out.extend(unread.map(|error| format!("{error:#}; it is left out")));
    left_out.iter().take(FILES_WARNED_OF as usize).for_each(|sentence| observer.warn(sentence));
    if let Some(more @ 1..) = (left_out.len() as u64).checked_sub(FILES_WARNED_OF) {
        observer
            .warn(&format!("left out {}, which `report --json` lists", counted(more, "more file")));
    }
    Ok(())
}
