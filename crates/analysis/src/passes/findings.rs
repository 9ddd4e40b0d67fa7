//! The findings about passes, whether they come from a log or from a trace.

use crate::content::Finding;
use crate::content::{Block, Cell, Table, Tone, shortened};
use crate::sorting::Arrange;
use crate::units::{Nanos, counted, duration, grouped, share};
use debugcaps_passes::find::{Finder, Match};
use debugcaps_passes::summary::{Change, PassTotal, SubgraphTotal, Summary};
use debugcaps_passes::{Failure, MODULE};
use serde_json::{Value, json};
use std::cmp::Reverse;

/// More diffs than this make the page too large to attach. `--json` has more.
pub(crate) const DIFF_BYTES_SHOWN: usize = 8 << 20;
/// More names than this are counted, in a sentence.
const PASSES_NAMED: usize = 3;

const NOT_ALL_SHOWN: &str = "The log cannot tell what a pass did unless it has the whole function on both \
    sides of it. For LLVM's loop passes, add -print-module-scope.";

/// `passes`: what each pass did in all.
pub fn totals(summary: &Summary) -> Finding {
    let mut passes: Vec<_> = summary.passes.iter().collect();
    passes.arrange_by_key(|pass| (Reverse(pass.time_ns), Reverse(pass.changed), &pass.name));
    let time = passes.iter().filter_map(|pass| pass.time_ns).reduce(i64::saturating_add);
    let has_unknown = time.is_none() && passes.iter().any(|pass| pass.unknown > 0);
    let row = |pass: &&PassTotal| {
        let mut cells = vec![Cell::text(&pass.name), Cell::Count(pass.runs)];
        if let Some((own, time)) = pass.time_ns.zip(time) {
            cells.extend([Cell::Time(own), Cell::Share(share(own, time))]);
        }
        cells.push(pass.changed.map_or(Cell::text(""), Cell::Count));
        cells.extend(has_unknown.then_some(Cell::Count(pass.unknown)));
        cells.push(pass.size_change.map_or(Cell::text(""), |change| Cell::Number(change as f64)));
        cells
    };
    let timed: &[_] = if time.is_some() { &["Time", "Share"] } else { &[] };
    let unknown: &[_] = if has_unknown { &["Cannot tell"] } else { &[] };
    let columns = [&["Pass", "Runs"], timed, &["Changed"], unknown, &["Size change"]].concat();
    let mut blocks = vec![Block::Table(Table::new(&columns, passes.iter().map(row)))];
    let in_json = |pass: &&PassTotal| {
        json!({
            "name": pass.name, "runs": pass.runs, "time_ns": pass.time_ns,
            "changed": pass.changed, "size_change": pass.size_change,
        })
    };
    let subgraphs = summary.subgraphs.iter().filter(|total| total.name != MODULE).count() as u64;
    let mut data = json!({
        "passes": Vec::from_iter(passes.iter().map(in_json)),
        "subgraphs": subgraphs, "dump_ns": 0, "skipped": 0,
    });
    let runs = passes.iter().map(|pass| pass.runs).sum();
    let headline = match time {
        None if runs > 0 => {
            let (table, functions) = functions(&summary.subgraphs);
            blocks.push(Block::Table(table));
            data["functions"] = functions;
            for (row, pass) in data["passes"].as_array_mut().into_iter().flatten().zip(&passes) {
                row["unknown"] = pass.unknown.into();
            }
            if has_unknown {
                blocks.push(Block::Text(NOT_ALL_SHOWN.into()));
            }
            format!(
                "Compiler passes ran {} on {}",
                counted(runs, "time"),
                counted(subgraphs, "function")
            )
        }
        _ => format!(
            "Compiler passes took {} on {}",
            duration(time.unwrap_or(0)),
            counted(subgraphs, "subgraph")
        ),
    };
    Finding { kind: "passes", tone: Tone::Info, headline, blocks, data }
}

/// [`totals`], with what only a trace knows: the time spent on dumps, the passes skipped, and
/// perhaps the prefix of the program's variables.
pub(crate) fn totals_of_trace(
    summary: &Summary,
    dump_time: Nanos,
    skipped: u64,
    prefix: Option<&str>,
) -> Finding {
    let mut finding = totals(summary);
    finding.data["dump_ns"] = dump_time.into();
    finding.data["skipped"] = skipped.into();
    let hint = |prefix| {
        format!("For each pass's diff, also set {prefix}DUMP_LIR=\"passes=all changed_only\"")
    };
    finding.blocks.push(Block::Text(match prefix {
        _ if dump_time > 0 => {
            format!(
                "Dumping the IR took {}, which is left out of these times.",
                duration(dump_time)
            )
        }
        Some(prefix) => hint(prefix) + ".",
        None => hint("OV_SNIPPETS_") + ", under the library's own prefix if it has one.",
    }));
    if skipped > 0 {
        finding
            .blocks
            .push(Block::Text(format!("DEBUGCAPS_PASS_LIMIT skipped {} more.", grouped(skipped))));
    }
    finding
}

fn functions(totals: &[SubgraphTotal]) -> (Table, Value) {
    let mut totals: Vec<_> = totals.iter().collect();
    totals.arrange_by_key(|total| {
        (total.name.starts_with(MODULE), Reverse(total.changed), &total.name)
    });
    let sizes = |total: &SubgraphTotal| {
        total.sizes.map_or([None; 3], |sizes| [sizes.first, sizes.largest, sizes.last].map(Some))
    };
    let row = |total: &&SubgraphTotal| {
        let sizes =
            sizes(total).map(|size| size.map_or(Cell::text(""), |size| Cell::Count(size.into())));
        [Cell::text(&total.name), Cell::Count(total.runs), Cell::Count(total.changed)]
            .into_iter()
            .chain(sizes)
            .collect()
    };
    let in_json = |total: &&SubgraphTotal| {
        let [first, largest, last] = sizes(total);
        json!({
            "name": total.name, "runs": total.runs, "changed": total.changed,
            "first_size": first, "largest_size": largest, "last_size": last,
        })
    };
    let columns = ["Function", "Runs", "Changed", "First size", "Largest", "Last size"];
    (Table::new(&columns, totals.iter().map(row)), totals.iter().map(in_json).collect())
}

/// `pass_changes`: each change, with its diff.
pub fn changes(summary: &Summary) -> Option<Finding> {
    let count = summary.changes.len() as u64 + summary.more_changes;
    let mut bytes = 0;
    let shown = summary.changes.iter().take_while(|change| {
        bytes += change.diff.len();
        bytes <= DIFF_BYTES_SHOWN
    });
    let body = |change: &Change| change.diff.splitn(3, '\n').last().unwrap_or_default().to_owned();
    let folded: Vec<_> = shown.map(|change| (caption(change), body(change))).collect();
    let left_out = (summary.changes.len() - folded.len()) as u64;
    let mut blocks = vec![Block::Folded(folded)];
    if left_out > 0 {
        blocks.push(Block::Text(format!(
            "{} did not fit. The JSON report has all.",
            counted(left_out, "more diff")
        )));
    }
    let in_json = |change: &Change| {
        json!({
            "pass": change.pass, "or_passes": change.or_passes, "subgraph": change.subgraph,
            "time_ns": change.time_ns, "size_before": change.size_before, "size_after": change.size_after,
            "diff": change.diff, "diff_is_cut": change.diff_is_cut, "diff_file": change.diff_file,
        })
    };
    (count > 0).then(|| Finding {
        kind: "pass_changes",
        tone: Tone::Info,
        headline: format!("Passes made {} to the IR", counted(count, "change")),
        blocks,
        data: json!({"changes": Vec::from_iter(summary.changes.iter().map(in_json))}),
    })
}

/// A change in one line.
pub fn caption(change: &Change) -> String {
    let mut caption = format!("{} on {}", either(&change.pass, &change.or_passes), change.subgraph);
    if let (Some(before), Some(after)) = (change.size_before, change.size_after) {
        caption += &format!(": size {} → {}", grouped(before.into()), grouped(after.into()));
    }
    if change.diff_is_cut && !change.diff.is_empty() {
        let whole = change.diff_file.as_deref().unwrap_or("the file that `changed_only` writes");
        caption += &format!(" (cut short; all of it is in {whole})");
    }
    caption
}

/// A pass, with the earlier ones that the log cannot tell it from.
pub(super) fn either(pass: &str, earlier: &[impl AsRef<str>]) -> String {
    let earlier: Vec<_> = earlier.iter().map(AsRef::as_ref).collect();
    match earlier.len() {
        0 => pass.into(),
        1..=PASSES_NAMED => format!("{pass} (or {})", earlier.join(", ")),
        count => format!("{pass} (or one of the {count} before it, from {})", earlier[0]),
    }
}

/// `pass_matches`: what `--find` found.
pub fn matches(finder: &Finder, pattern: &str) -> Finding {
    let first_rise = finder.changes.iter().find(|change| change.after > change.before);
    let brought = |change: &Match| {
        format!(
            "{} brought `{pattern}` into {}",
            either(&change.pass, &change.or_passes),
            shortened(&change.subgraph)
        )
    };
    let headline = match (finder.present.first(), first_rise) {
        (Some(present), _) => {
            let name = shortened(&present.subgraph);
            match &present.after_pass {
                None => format!("`{pattern}` is in {name} from the start"),
                Some(pass) => {
                    format!("`{pattern}` is in the first dump of {name}, which follows {pass}")
                }
            }
        }
        (None, Some(change)) => brought(change),
        (None, None) if finder.changes.is_empty() => {
            format!("No pass brought `{pattern}` in, or took it out")
        }
        (None, None) => format!("Passes took `{pattern}` out"),
    };
    let row = |change: &Match| {
        let effect = match (change.before, change.after) {
            (0, _) => "brought in",
            (_, 0) => "took out",
            (before, after) if after > before => "added",
            _ => "removed some",
        };
        vec![
            Cell::text(effect),
            Cell::Count(change.before),
            Cell::Count(change.after),
            Cell::text(&change.subgraph),
            Cell::text(either(&change.pass, &change.or_passes)),
        ]
    };
    let mut blocks = Vec::new();
    if !finder.changes.is_empty() {
        let columns = ["Effect", "Before", "After", "Function", "Pass"];
        blocks.push(Block::Table(Table::new(&columns, finder.changes.iter().map(row))));
    } else if finder.present.is_empty() {
        blocks.push(Block::Text(
            "It is a regular expression, in which case matters and ( [ . * ? + need a \\.".into(),
        ));
    } else {
        blocks.push(Block::Text("No later pass changed the number of matches.".into()));
    }
    if let Some((change, line)) =
        first_rise.and_then(|change| Some((change, change.example.clone()?)))
    {
        blocks.push(Block::Lines {
            caption: format!("The first match after {}", change.pass),
            text: line,
        });
    }
    let in_json = |change: &Match| {
        json!({
            "pass": *change.pass, "or_passes": Vec::from_iter(change.or_passes.iter().map(|pass| &**pass)),
            "subgraph": *change.subgraph, "before": change.before, "after": change.after,
        })
    };
    let present = finder.present.iter().map(|present| {
        json!({"subgraph": *present.subgraph, "count": present.count, "after_pass": present.after_pass.as_deref()})
    });
    let data = json!({"changes": Vec::from_iter(finder.changes.iter().map(in_json)), "present": Vec::from_iter(present)});
    Finding { kind: "pass_matches", tone: Tone::Info, headline, blocks, data }
}

/// `pass_failure`: the pass in which the compile failed.
pub fn failure(failure: &Failure) -> Finding {
    let on =
        failure.function.as_ref().map_or(String::new(), |name| format!(" on {}", shortened(name)));
    let mut blocks = vec![Block::Text(failure.message.clone())];
    let headline = match (&failure.pass, &failure.last_pass) {
        (Some(pass), _) => format!("The compile failed in {pass}{on}"),
        (None, last) => {
            blocks.push(Block::Text(
                "To name the pass, add -print-before-all and -verify-each for LLVM, or \
                 --mlir-print-ir-before-all and --mlir-disable-threading for MLIR."
                    .into(),
            ));
            last.as_ref().map_or("The compile failed".into(), |last| {
                format!("The compile failed; the last dump is of {last}")
            })
        }
    };
    if failure.may_be_another_thread {
        blocks.push(Block::Text(
            "That is the last pass to have begun. Unless the compiler had one thread, as with \
             --mlir-disable-threading, a pass on another function may be to blame."
                .into(),
        ));
    }
    let data = json!({
        "pass": failure.pass.as_deref(), "subgraph": failure.function.as_deref(),
        "last_pass": failure.last_pass.as_deref(), "message": failure.message,
    });
    Finding { kind: "pass_failure", tone: Tone::Error, headline, blocks, data }
}
