//! All ranks and devices on one time axis, as data for `overview.js`.

use crate::render::{plot, printable};
use debugcaps_analysis::overview::{Lane, Overview, PARTS};
use maud::{Markup, PreEscaped, html};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use std::path::PathBuf;

pub(super) fn section(overview: &Overview, files: &[PathBuf]) -> Markup {
    let has_steps = overview.lanes.iter().any(|lane| !lane.steps.is_empty());
    let clocks = if overview.file_starts.len() > 1 { ", by the machines' own clocks" } else { "" };
    let caption = format!("What each row did or waited for, in time since the first event{clocks}");
    html! {
        section #overview data-overview=(data(overview, files)) {
            style { (PreEscaped(include_str!("overview.css"))) }
            h2 { "Over time" }
            (figure("as-it-happened", &caption))
            @if has_steps { (figure("by-step", "The budget of each step, as a bar that is as long as the step")) }
            script { (PreEscaped(include_str!("lanes.js"))) (PreEscaped(include_str!("overview.js"))) }
        }
    }
}

fn figure(name: &str, caption: &str) -> Markup {
    let keys = "The arrow keys give values, plus and minus zoom, and zero shows all";
    html! {
        figure.overview.(name) id=(name) {
            figcaption { (caption) }
            p.claim {}
            div.controls {
                button.in aria-label="Zoom in" { "+" }
                button.out aria-label="Zoom out" { "−" }
                button.earlier aria-label="Earlier" { "←" }
                button.later aria-label="Later" { "→" }
                button.all { "All" }
                (plot::key(&PARTS))
            }
            div.ruler {}
            canvas tabindex="0" role="application" aria-label={ (caption) ". " (keys) } {}
            div.on-paper { (plot::key(&PARTS)) }
            p.readout.on-screen aria-live="polite" { "Point at a row for its values. Drag to move, and double-click to zoom." }
            div.controls { button.copy { "Copy" } code {} }
        }
    }
}

fn data(overview: &Overview, files: &[PathBuf]) -> String {
    let mut names = Vec::new();
    let mut places = FxHashMap::default();
    let mut lanes = Vec::new();
    for lane in &overview.lanes {
        let place_of = |name| {
            *places.entry(name).or_insert_with(|| {
                names.push(printable(name));
                names.len() - 1
            })
        };
        lanes.push(lane_data(lane, overview.file_starts[lane.file], place_of));
    }
    let paths = files.iter().map(|file| file.to_string_lossy());
    let words: Vec<_> =
        paths.map(|path| shlex::try_quote(&path).unwrap_or_default().into_owned()).collect();
    let command = format!("debugcaps view {}", words.join(" "));
    json!({ "parts": PARTS, "names": names, "lanes": lanes, "command": command }).to_string()
}

fn lane_data<'a>(lane: &'a Lane, zero: i64, mut place_of: impl FnMut(&'a str) -> usize) -> Value {
    let mut cells = Vec::new();
    for run in lane.cells.chunk_by(|a, b| a == b) {
        let percents = run[0].percents;
        let last = percents.iter().rposition(|percent| *percent > 0).unwrap_or(0);
        let head = [run.len(), place_of(&lane.names[run[0].name as usize])];
        let percents = percents[..=last].iter().map(|percent| usize::from(*percent));
        cells.push(Vec::from_iter(head.into_iter().chain(percents)));
    }
    let steps = lane
        .steps
        .iter()
        .map(|step| json!([zero + step.start, zero + step.end, step.name, step.times]));
    json!({
        "label": printable(&lane.label),
        "member": lane.member.to_string(),
        "start": zero + lane.start,
        "end": zero + lane.end,
        "cells": cells,
        "steps": Vec::from_iter(steps),
    })
}
