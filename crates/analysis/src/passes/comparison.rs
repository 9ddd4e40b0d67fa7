//! Where two compiles part, in words and as JSON.

use super::findings::either;
use super::source::read;
use crate::content::{Block, Cell, Section, Table, Tone, shortened};
use crate::observer::Observer;
use crate::sorting::Arrange;
use crate::units::counted;
use anyhow::Result;
use debugcaps_passes::compare::{self, Cause, Compile, Culprit, Effect, Lookup, Parting};
use debugcaps_passes::diff;
use debugcaps_passes::summary::Filter;
use serde_json::{Value, json};
use std::path::Path;

/// The outcome of comparing two logs.
pub struct Difference {
    /// The two files, as they were given.
    names: [String; 2],
    functions: usize,
    /// Those that end differently come first, and among both sorts the earliest.
    partings: Vec<Parting>,
    /// Of the first of those.
    diff: String,
    notes: Vec<String>,
}

/// Reads each of `paths` for its fingerprints, and again for the one text that is shown.
pub fn compare(paths: [&Path; 2], filter: &Filter, observer: &dyn Observer) -> Result<Difference> {
    let names = paths.map(|path| path.display().to_string());
    let mut compiles = paths.map(|_| Compile::new(filter.clone()));
    let mut notes = Vec::new();
    for side in 0..2 {
        let ending = read(paths[side], observer, &mut compiles[side])?;
        let failure =
            ending.failure.as_ref().map(|failure| super::findings::failure(failure).headline + ".");
        notes.extend(
            failure.into_iter().chain(ending.notes).map(|note| format!("{}: {note}", names[side])),
        );
    }
    notes.iter().for_each(|note| observer.warn(note));
    let compare::Comparison { functions, mut partings } = compare::compare(compiles.each_ref());
    // A difference that later passes undo is not why the two programs differ.
    partings.arrange_by_key(|parting| parting.ends_the_same);
    let mut diff = String::new();
    if let Some(first) = partings.first() {
        let mut lookups = [0, 1].map(|side| Lookup::new(first, side));
        for side in 0..2 {
            read(paths[side], observer, &mut lookups[side])?;
        }
        diff =
            diff::unified(lookups.each_ref().map(|lookup| &*lookup.found), [&names[0], &names[1]]);
    }
    Ok(Difference { names, functions, partings, diff, notes })
}

impl Difference {
    /// Whether any function differs after any pass.
    pub fn is_found(&self) -> bool {
        !self.partings.is_empty()
    }

    /// How many functions were compared.
    pub fn functions(&self) -> usize {
        self.functions
    }

    /// What `diff --json` prints.
    pub fn json(&self) -> Value {
        let in_json = |parting: &Parting| {
            let (cause, earlier) = match &parting.cause {
                Cause::Inputs => ("inputs", &[][..]),
                Cause::OnlyIn(0) => ("only_before", &[][..]),
                Cause::OnlyIn(_) => ("only_after", &[][..]),
                Cause::FirstDump(_) => ("first_dump", &[][..]),
                Cause::Pass(culprit) => ("pass", &culprit.or_passes[..]),
            };
            json!({
                "pass": parting.pass().map(|pass| &**pass), "subgraph": *parting.subgraph, "cause": cause,
                "or_passes": Vec::from_iter(earlier.iter().map(|pass| &**pass)),
                "meets_after": parting.meets_after.as_deref(), "parts_again_at": parting.parts_again_at.as_deref(),
                "ends_the_same": parting.ends_the_same,
            })
        };
        let mut first = self.partings.first().map(in_json);
        if let Some(first) = &mut first {
            first["diff"] = self.diff.as_str().into();
        }
        json!({
            "format": 1, "kind": "passes", "before": self.names[0], "after": self.names[1],
            "functions": self.functions, "first": first,
            "differing": Vec::from_iter(self.partings.iter().map(in_json)), "notes": self.notes,
        })
    }

    /// With about `diff_lines` lines of the diff.
    pub fn sections(&self, diff_lines: usize) -> Vec<Section> {
        let functions = counted(self.functions as u64, "function");
        let Some(first) = self.partings.first() else {
            let text = format!("In {functions}, no pass left a different result.");
            return vec![Section::plain("The two compiles never part", vec![Block::Text(text)])];
        };
        let (mut title, reason) = self.verdict(first);
        if first.meets_after.is_some() && !first.ends_the_same {
            title += ", which ends differently";
        }
        let (text, is_whole) = diff::excerpt(&self.diff, diff_lines);
        let [before, after] = &self.names;
        let rest = if is_whole { "" } else { ". --top 0 shows all of it" };
        let blocks = vec![
            Block::Text(format!("{reason} {}", fate(first))),
            Block::Lines { caption: format!("- is {before}, and + is {after}{rest}"), text },
        ];
        let row = |parting: &Parting| {
            let first = match &parting.cause {
                Cause::Inputs => "the input".into(),
                Cause::OnlyIn(side) => format!("only in {}", self.names[*side]),
                Cause::FirstDump(pass) => format!("{pass}, or the input"),
                Cause::Pass(culprit) => either(&culprit.pass, &culprit.or_passes),
            };
            let meeting = parting.meets_after.as_deref().unwrap_or_default();
            let ending = if parting.ends_the_same { "same" } else { "different" };
            [&*parting.subgraph, &first, meeting, ending].map(Cell::text).into()
        };
        let columns = ["Function", "First differs after", "Meets again after", "At the end"];
        let mut all = vec![Block::Table(Table::new(&columns, self.partings.iter().map(row)))];
        if self.partings.len() > 1 {
            all.push(Block::Hint("--function NAME shows the diff of another.".into()));
        }
        vec![
            Section { title, tone: Tone::Warning, blocks },
            Section::plain(format!("What differs, of {functions}"), all),
        ]
    }

    /// The headline, and a sentence that explains it.
    fn verdict(&self, parting: &Parting) -> (String, String) {
        let name = shortened(&parting.subgraph);
        match &parting.cause {
            Cause::Inputs => (
                format!("The inputs differ already, in {name}"),
                "No pass had run on it yet.".into(),
            ),
            Cause::OnlyIn(side) => (
                format!("The inputs differ already: only {} has {name}", self.names[*side]),
                "Functions are paired by name.".into(),
            ),
            Cause::FirstDump(pass) => (
                format!("The compiles differ from the first dump of {name}, after {pass}"),
                "The logs do not both show what came before it, so the inputs may differ already."
                    .into(),
            ),
            Cause::Pass(culprit) => (
                format!(
                    "The compiles part at {} on {name}",
                    either(&culprit.pass, &culprit.or_passes)
                ),
                self.effects(culprit),
            ),
        }
    }

    fn effects(&self, culprit: &Culprit) -> String {
        if culprit.effects == [Effect::Changed, Effect::Changed] {
            return "It was given the same IR in both, and changed it differently.".into();
        }
        let [first, second] = [0, 1].map(|side| {
            let name = &self.names[side];
            match &culprit.effects[side] {
                Effect::Changed => format!("it changed the IR in {name}"),
                Effect::Unchanged => format!("it left it alone in {name}"),
                Effect::Missing => format!("{name} does not show it there"),
                Effect::Instead(other) => format!("{other} changed it instead in {name}"),
            }
        });
        let (first, second) =
            if culprit.effects[0] == Effect::Changed { (first, second) } else { (second, first) };
        format!("Both were the same before it; {first}, and {second}.")
    }
}

fn fate(parting: &Parting) -> String {
    match (&parting.meets_after, &parting.parts_again_at) {
        (None, _) => "They never meet again.".into(),
        (Some(meeting), None) => format!("They meet again after {meeting}, and end the same."),
        (Some(meeting), Some(last)) => {
            format!("They meet again after {meeting}, and part for good at {last}.")
        }
    }
}
