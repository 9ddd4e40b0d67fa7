//! How a job ended. Where one rank is the odd one out, its ending is the job's.

use super::crash::Crash;
use super::python::{Samples, Whereabouts};
use super::stuck::Stuck;
use super::{Analysis, Cycles, Finding, Gravest, Summary};
use crate::content::{Block, Tone};
use crate::examined::{Examined, Member};
use crate::units::counted;
use debugcaps_trace::model::Event;
use debugcaps_trace::schema::category;

#[derive(Default)]
pub(super) struct Endings {
    crash: Crash,
    samples: Samples,
}

#[derive(Default)]
pub(super) struct Ended {
    stuck: Stuck,
    /// Each file's ending, with the ranks that it has.
    endings: Vec<(Vec<Member>, Gravest)>,
    dropped: Gravest,
}

impl Analysis for Endings {
    type Summary = Ended;
    const CATEGORIES: &[&str] = &[category::RECORDER, category::PYTHON];

    fn event(&mut self, event: &Event) {
        match event.category() {
            category::PYTHON => self.samples.event(event),
            _ => self.crash.event(event),
        }
    }

    fn summarise(self, file: &Examined) -> Ended {
        let python = Whereabouts::of_workers(self.samples, file);
        let sampled = python.iter().map(|process| &process.member);
        let members = file.ranks.iter().map(|rank| &rank.member).chain(sampled).cloned().collect();
        let only_process =
            python.first().filter(|only| python.len() == 1 && only.explains_the_end());
        let ending = self.crash.ending(&file.timeline, only_process);
        Ended {
            stuck: Stuck::of(file, python),
            endings: Vec::from_iter(ending.map(|one| (members, Gravest::of(file, [one])))),
            dropped: Gravest::of(file, dropped(file.timeline.catalog.dropped())),
        }
    }
}

impl Summary for Ended {
    fn combine(&mut self, other: Self) {
        self.stuck.combine(other.stuck);
        self.endings.extend(other.endings);
        self.dropped.combine(other.dropped);
    }

    fn conclude(self, cycles: &Cycles) -> Vec<Finding> {
        let (stuck, odd_one) = self.stuck.conclude(cycles).unzip();
        let mut gravest = Gravest::default();
        for (members, ending) in self.endings {
            let is_odd = odd_one.as_ref().is_some_and(|odd| members.contains(odd));
            gravest.combine(ending.with_precedence([i64::from(!is_odd), 0, 0]));
        }
        let mut endings = gravest.conclude(cycles);
        // Where ranks are grouped by their stacks, each thread's own stack is a detail.
        for ending in endings.iter_mut().filter(|_| stuck.is_some()) {
            ending.blocks = vec![Block::More(std::mem::take(&mut ending.blocks))];
        }
        stuck.into_iter().chain(endings).chain(self.dropped.conclude(cycles)).collect()
    }
}

fn dropped(count: u64) -> Option<Finding> {
    let advice = "Counts and totals are too low. Raise DEBUGCAPS_MAX_SIZE, or record less.";
    (count > 0).then(|| Finding {
        kind: "dropped",
        tone: Tone::Warning,
        headline: format!("The recorder dropped {}", counted(count, "event")),
        blocks: vec![Block::Text(advice.to_owned())],
        data: serde_json::json!({ "count": count }),
    })
}
