//! What holds the program back, and what would fixing it gain?
//!
//! Each rank gives one account, and every answer on time is read from the accounts, so they add up.
//!
//! ```text
//! turns      the steps from start to start, and so the judged time
//! device     each nanosecond of a device's judged time, in one part of the budget
//! losses     the names behind those parts: `host`, `transfers`, or `phases` where there is no device
//! ranks      which waits were for another rank's own work
//! causes     the losses of all ranks, the largest gain first
//! outline    what `diff` needs of a rank
//! ```

mod account;
mod bubbles;
mod budget;
mod causes;
mod device;
mod devices;
mod host;
mod idle;
mod lanes;
mod loss;
mod outline;
mod overview;
mod phases;
mod ranks;
mod steps;
mod syncs;
mod transfers;
mod turns;
mod waits;
mod wording;

pub(crate) use account::Account;
pub(crate) use device::{Part, Parts};
pub(crate) use loss::{LossKind, UNMARKED};
pub(crate) use outline::Outline;
pub(crate) use overview::OVERVIEW;

use super::analysis::{Analysis, Cycles, Summary};
use crate::content::Finding;
use crate::conventions::collectives::{GROUP_KEYS, SEQUENCE_KEY};
use crate::examined::Examined;
use crate::sorting::Arrange;

#[derive(Default)]
pub(crate) struct Time;

/// One for each rank of each file.
#[derive(Default)]
pub(crate) struct Accounts {
    all: Vec<Account>,
    gaps: Vec<devices::Gap>,
    /// Of the files that are drawn.
    starts: Vec<overview::FileStart>,
}

impl Analysis for Time {
    type Summary = Accounts;
    const KEYS: &[&str] = &[GROUP_KEYS[0], GROUP_KEYS[1], SEQUENCE_KEY, transfers::BYTES_KEY];

    fn summarise(self, file: &Examined) -> Accounts {
        let names = waits::Names::new(&file.timeline);
        let starts = Vec::from_iter(file.job.is_drawn.then(|| overview::FileStart::of(file)));
        let mut accounts = Accounts { starts, ..Accounts::default() };
        for rank in file.ranks.iter().filter(|rank| !rank.is_launcher || !rank.work.is_empty()) {
            accounts.all.extend(Account::new(rank, file, &names, &mut accounts.gaps));
            devices::keep_longest(&mut accounts.gaps);
        }
        accounts
    }
}

impl Summary for Accounts {
    fn combine(&mut self, other: Self) {
        self.all.extend(other.all);
        self.gaps.extend(other.gaps);
        self.starts.extend(other.starts);
        devices::keep_longest(&mut self.gaps);
    }

    fn conclude(mut self, cycles: &Cycles) -> Vec<Finding> {
        for account in &mut self.all {
            account.member = cycles.resolve(&account.member);
        }
        self.all.arrange_by(|a, b| (&a.member, a.unix_start).cmp(&(&b.member, b.unix_start)));
        let overview = overview::finding(&mut self.all, &self.starts);
        // Each rank's accounts, in order of time.
        let ranks: Vec<_> = self.all.chunk_by(|a, b| a.member == b.member).collect();
        let steps = steps::JobSteps::new(&ranks);
        let waits = ranks::judge(&ranks);
        let (device_time, device_gaps) = devices::findings(&ranks, &self.gaps);
        let findings = [
            budget::finding(&ranks, steps.as_ref(), &waits),
            causes::finding(&ranks, &waits),
            waits.finding,
            steps.map(steps::JobSteps::finding),
            device_time,
            device_gaps,
            overview,
        ];
        findings.into_iter().flatten().collect()
    }
}
