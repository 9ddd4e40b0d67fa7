//! What one dump has to say, with no other to compare it with.

use super::ranges::{self, Scanned};
use super::{bad_layer, find};
use crate::content::{Block, Cell, Finding, Table, Tone};
use crate::units::counted;
use crate::{Observer, parallel};
use anyhow::{Result, ensure};
use serde_json::json;
use std::path::Path;

/// The findings on the tensors at `path`, the gravest first. `is_listed` chooses the layers whose
/// ranges are shown.
pub fn report(
    path: &Path,
    is_listed: &dyn Fn(&str) -> bool,
    observer: &dyn Observer,
) -> Result<Vec<Finding>> {
    let listing = find::list(path, observer)?;
    let entries: Vec<_> = listing.entries.iter().collect();
    let length = entries.iter().map(|entry| entry.file_size()).sum();
    let progress = observer.progress("Reading", path, Some(length));
    let results = parallel::map(
        &entries,
        |_, &entry| Scanned::read(entry),
        |entry| progress(entry.file_size()),
    );
    drop(progress);

    let tensors: Vec<_> = results.iter().flatten().collect();
    let errors = results.iter().filter_map(|result| result.as_ref().err());
    let errors: Vec<_> = errors.map(|error| format!("{error:#}")).collect();
    ensure!(!tensors.is_empty(), "no tensor could be read: {}", errors[0]);

    let bad = bad_layer::finding(&tensors, listing.order);
    let mut verdict = bad.unwrap_or_else(|| no_bad_layer(&tensors));
    let unreadable = (!errors.is_empty()).then(|| unreadable(&errors));
    if let Some(unreadable) = &unreadable {
        verdict.headline += &format!(", but {}", unreadable.headline);
        verdict.tone = verdict.tone.min(Tone::Warning);
    }
    let mut findings = vec![verdict];
    findings.extend(unreadable);
    findings.push(ranges::finding(&tensors, is_listed));
    Ok(findings)
}

fn no_bad_layer(tensors: &[&Scanned]) -> Finding {
    let not_finite = tensors.iter().filter(|tensor| !tensor.summary.is_clean()).count();
    let count = counted(tensors.len() as u64, "tensor");
    let mut blocks = Vec::new();
    let headline = if not_finite == 0 {
        format!("No NaN or infinity in {count}")
    } else {
        blocks.push(Block::Text(format!(
            "The table lists {} whose values are not all finite: masks, or what a later layer made finite again.",
            counted(not_finite as u64, "tensor")
        )));
        format!("No layer is to blame for a NaN or an infinity, in {count}")
    };
    let data = json!({ "tensors": tensors.len(), "not_finite": not_finite });
    Finding { kind: "no_bad_layer", tone: Tone::Info, headline, blocks, data }
}

fn unreadable(errors: &[String]) -> Finding {
    let table = Table::new(&["cause"], errors.iter().map(|error| vec![Cell::text(error)]));
    Finding {
        kind: "unreadable",
        tone: Tone::Warning,
        headline: format!("{} could not be read", counted(errors.len() as u64, "tensor")),
        blocks: vec![Block::Table(table)],
        data: json!({ "causes": errors }),
    }
}
