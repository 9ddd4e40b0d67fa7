//! A report's figures, laid out for people.

use super::answers::{self, Answer};
use super::args::Args;
use super::tables;
use crate::render::{Block, Cell, Section, Table, Tone, printable};
use debugcaps_analysis::Kind;
use debugcaps_analysis::content::Finding;
use debugcaps_analysis::json::plain;
use debugcaps_analysis::report::tree::Tree;
use debugcaps_analysis::report::{Instance, Report};
use debugcaps_analysis::units::{counted, duration, grouped, share};
use serde_json::Value;

/// A job can have thousands of ranks. Those that did not finish are described first.
const RUNS_SHOWN: usize = 4;
/// A node with less of its tree's time is left out, unless everything is asked for.
const SMALLEST_SHARE: f64 = 0.005;

/// A report's findings and answers, by where they stand.
pub(super) struct Verdicts {
    /// Errors and warnings, which come before all else.
    pub(super) alarms: Vec<Section>,
    pub(super) answers: Vec<Answer>,
    /// These follow the tables.
    pub(super) remarks: Vec<Section>,
}

impl Verdicts {
    pub(super) fn take(report: &mut Report, args: &Args) -> Self {
        let is_calm_answer =
            |finding: &Finding| finding.tone == Tone::Info && answers::is_an_answer(finding);
        let (answers, mut others): (_, Vec<_>) =
            report.findings.drain(..).partition(is_calm_answer);
        if args.select.selection().is_active() {
            let note = || Block::Text("This is of the whole trace, whatever is selected.".into());
            others.iter_mut().for_each(|finding| finding.blocks.push(note()));
        }
        let sections = others.into_iter().map(Section::from);
        let (remarks, alarms) = sections.partition(|section| section.tone == Tone::Info);
        Self { alarms, answers: answers::arrange(answers), remarks }
    }
}

pub(super) fn for_terminal(mut report: Report, args: &Args, top: usize) -> Vec<Section> {
    let Verdicts { alarms: mut all, answers, remarks } = Verdicts::take(&mut report, args);
    let (times, everything) = (tables::sections(&report, args, top), args.top == Some(0));
    // Whoever asks one question gets that answer alone.
    if !report.slowest.is_empty() || !report.groups.is_empty() {
        all.extend(times.into_iter().filter(|_| !report.groups.is_empty()));
        all.extend(report.slowest.iter().map(instance));
        all.extend(args.tree.then(|| trees(&report.tree, everything)).into_iter().flatten());
        return all;
    }
    let sentences = answers.iter().flat_map(|answer| &answer.sentences);
    let sentences = sentences.map(|sentence| Block::Text(sentence.text.clone()));
    let summary = sentences.chain([Block::Text(size(&report))]).chain(description(&report));
    all.push(Section::plain(args.title(&report), summary.collect()));
    let details = answers.into_iter().map(|answer| Section::plain(answer.topic, answer.details));
    all.extend(
        details
            .map(|section| unfolded(section, everything))
            .filter(|section| !section.blocks.is_empty()),
    );
    all.extend(remarks);
    all.extend(times);
    all.extend(args.tree.then(|| trees(&report.tree, everything)).into_iter().flatten());
    all.into_iter().map(|section| unfolded(section, everything)).collect()
}

/// Without what a terminal does not show.
fn unfolded(section: Section, everything: bool) -> Section {
    let blocks = section.blocks.into_iter().flat_map(|block| match block {
        Block::More(blocks) if everything => blocks,
        block => vec![block],
    });
    Section {
        blocks: blocks
            .filter(|block| !matches!(block, Block::More(_) | Block::Plot(..) | Block::Moment(_)))
            .collect(),
        ..section
    }
}

fn size(report: &Report) -> String {
    let mut text = format!(
        "{} over {}: {} on {}",
        counted(report.events, "event"),
        duration(report.duration_ns),
        counted(report.slices, "slice"),
        counted(report.tracks, "track"),
    );
    if report.files.len() > 1 {
        text += &format!(", in {}", counted(report.files.len() as u64, "file"));
    }
    if !report.left_out.is_empty() {
        text += &format!("; {} left out", counted(report.left_out.len() as u64, "file"));
    }
    if report.damage.skipped_events > 0 {
        text += &format!("; {} skipped", counted(report.damage.skipped_events, "damaged event"));
    }
    text
}

/// One of `--slowest`.
pub(super) fn instance(slice: &Instance) -> Section {
    let mut place = vec![format!("{} into the trace", duration(slice.start_ns))];
    place.extend(slice.step.map(|step| format!("step {step}")));
    place.push(slice.member.to_string());
    place.push(format!(
        "{} pid {}, tid {}",
        slice.track.label(),
        plain(&slice.pid),
        plain(&slice.tid)
    ));
    place.retain(|part| !part.is_empty());
    let mut facts = vec![("start".to_owned(), place.join(", "))];
    facts.extend(
        (slice.self_ns < slice.duration_ns).then(|| ("self".into(), duration(slice.self_ns))),
    );
    facts.extend(slice.op.clone().map(|op| ("op".into(), op)));
    let args: Vec<_> = slice
        .args
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| format!("{key}={}", plain(value)))
        .collect();
    facts.extend((!args.is_empty()).then(|| ("arguments".into(), args.join(", "))));
    let mut blocks = vec![Block::Facts(facts)];
    let is_kernel = slice.track == Kind::Device;
    if !slice.stack.is_empty() {
        let caption = if is_kernel {
            "Launched by, from the inside out:"
        } else {
            "Inside, from the nearest out:"
        };
        let lines: Vec<_> = slice.stack.iter().rev().map(|name| printable(name)).collect();
        blocks.push(Block::Lines { caption: caption.into(), text: lines.join("\n") });
    } else if is_kernel {
        blocks.push(Block::Text(
            "Its launch is not in the trace. Record the host's calls too.".into(),
        ));
    }
    let parts = slice.parts.iter().map(|part| {
        vec![
            Cell::Count(part.count),
            Cell::Time(part.total_ns),
            Cell::text(part.track.label()),
            Cell::text(&part.name),
        ]
    });
    blocks.extend(
        (!slice.parts.is_empty())
            .then(|| Block::Table(Table::new(&["count", "total", "track", "part"], parts))),
    );
    Section::plain(format!("{}  {}", duration(slice.duration_ns), slice.name), blocks)
}

/// What ran, where, and with which switches.
pub(super) fn description(report: &Report) -> Vec<Block> {
    let (mut runs, is_one_file) = (Vec::from_iter(&report.runs), report.files.len() == 1);
    runs.sort_by_key(|run| run.mildness);
    let shown = if is_one_file { RUNS_SHOWN } else { 1 };
    let mut blocks: Vec<_> =
        runs.iter().take(shown).map(|run| run_facts(&run.description, run.fate)).collect();
    if runs.len() > shown {
        let more = counted((runs.len() - shown) as u64, "more recorder");
        blocks.push(Block::Hint(format!("--json describes {more}.")));
    }
    let field = |key: &str| report.metadata.get(key).unwrap_or(&Value::Null);
    let mut devices: Vec<_> = (field("deviceProperties").as_array().into_iter().flatten())
        .map(|device| plain(&device["name"]))
        .collect();
    devices.dedup();
    let rank = if is_one_file { plain(&field("distributedInfo")["rank"]) } else { String::new() };
    let facts = [("rank".to_owned(), rank), ("device".to_owned(), devices.join(", "))];
    let facts: Vec<_> = facts.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    blocks.extend((!facts.is_empty()).then_some(Block::Facts(facts)));
    blocks
}

fn run_facts(run: &Value, fate: &str) -> Block {
    let command = match &run["command"] {
        Value::Array(words) => words.iter().map(plain).collect::<Vec<_>>().join(" "),
        command => plain(command),
    };
    let process = format!("{} on {}, {fate}", run["pid"], plain(&run["host"]));
    let entries = |key| run[key].as_object().into_iter().flatten();
    let switches: Vec<_> = entries("switches").map(|(k, v)| format!("{k}={}", plain(v))).collect();
    let own = [
        ("command", command),
        ("process", process),
        ("rank", plain(&run["rank"])),
        ("switches", switches.join(" ")),
    ];
    let own = own.into_iter().filter(|(_, value)| !value.is_empty());
    let metadata = entries("metadata").map(|(key, value)| (key.clone(), plain(value)));
    Block::Facts(own.map(|(label, value)| (label.to_owned(), value)).chain(metadata).collect())
}

/// A call tree for each kind of track.
pub(super) fn trees(tree: &Tree, everything: bool) -> Vec<Section> {
    let section = |kind| {
        let (nodes, whole) = tree.of(kind);
        let mut lines =
            vec![format!("{:>9} {:>6} {:>9} {:>9}  name", "total", "%", "self", "count")];
        let mut small = 0;
        for node in nodes {
            let share = share(node.total_ns, whole);
            if share < SMALLEST_SHARE && !everything {
                small += 1;
                continue;
            }
            let (total, own) = (duration(node.total_ns), duration(node.self_ns));
            let (percent, count) = (share * 100.0, grouped(node.count));
            let (indent, name) = ("  ".repeat(node.depth as usize), printable(&node.name));
            lines.push(format!("{total:>9} {percent:>5.1}% {own:>9} {count:>9}  {indent}{name}"));
        }
        let mut caption = "Slices merged by the names that lead to them".to_owned();
        if small > 0 {
            caption += &format!(", less {} under 0.5%", counted(small, "node"));
        }
        if tree.omitted > 0 {
            caption += &format!("; {} did not fit the tree", counted(tree.omitted, "slice"));
        }
        let block = Block::Lines { caption: caption + ":", text: lines.join("\n") };
        (lines.len() > 1)
            .then(|| Section::plain(format!("{} call tree", tables::title(kind)), vec![block]))
    };
    Kind::ALL.into_iter().filter_map(section).collect()
}
