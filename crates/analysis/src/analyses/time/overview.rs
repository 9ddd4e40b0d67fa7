//! Puts the lanes of all files on one clock, as an export of them would.

use super::account::Account;
use super::devices::{in_order, label};
use crate::content::{Block, Finding, Tone};
use crate::examined::Examined;
use crate::overview::Overview;
use crate::sorting::Arrange;
use crate::units::Nanos;

/// The kind of the finding that carries the overview to the report.
pub(crate) const OVERVIEW: &str = "overview";

/// The first event of a file.
pub(super) struct FileStart {
    file: usize,
    on_its_clock: Nanos,
    anchor: Option<Nanos>,
}

impl FileStart {
    pub(super) fn of(file: &Examined) -> Self {
        let catalog = &file.timeline.catalog;
        Self { file: file.input, on_its_clock: catalog.span().0, anchor: catalog.anchor() }
    }
}

/// Takes the lanes out of the accounts, which are in order.
pub(super) fn finding(accounts: &mut [Account], starts: &[FileStart]) -> Option<Finding> {
    let is_job = accounts.first()?.member != accounts.last()?.member;
    let mut lanes = Vec::new();
    for Account { member, lanes: own, .. } in accounts {
        own.arrange_by(|a, b| in_order(&a.label).cmp(&in_order(&b.label)));
        let has_one = own.len() == 1;
        for mut lane in own.drain(..) {
            lane.member = member.clone();
            lane.label = match &*lane.label {
                _ if is_job && has_one => member.to_string(),
                "" => "host".into(),
                device => label(member, device, is_job),
            };
            lanes.push(lane);
        }
    }
    let overview = Overview { lanes, file_starts: on_one_clock(starts)? };
    Some(Finding {
        kind: OVERVIEW,
        tone: Tone::Info,
        headline: String::new(),
        blocks: vec![Block::Overview(overview)],
        data: serde_json::Value::Null,
    })
}

/// Beside files that have an anchor, one that has none is placed at the start.
fn on_one_clock(starts: &[FileStart]) -> Option<Vec<Nanos>> {
    let have_anchors = starts.iter().any(|start| start.anchor.is_some());
    let time = |start: &FileStart| {
        let anchor = if have_anchors { start.anchor? } else { 0 };
        Some(anchor.saturating_add(start.on_its_clock))
    };
    let zero = starts.iter().filter_map(time).min()?;
    let mut all = vec![0; starts.iter().map(|start| start.file).max()? + 1];
    for start in starts {
        all[start.file] = time(start).map_or(0, |time| time.saturating_sub(zero));
    }
    Some(all)
}
