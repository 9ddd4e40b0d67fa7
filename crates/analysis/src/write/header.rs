//! What the output says about its inputs, processes and tracks.

use crate::catalog::{Catalog, Kept, LaidProcess, ProducerId, Source};
use crate::merged::Merged;
use crate::units::Nanos;
use debugcaps_trace::chrome::Field;
use debugcaps_trace::model::{
    Args, Description, Event, Id, Label, Origin, Sink, Track, TrackFacts, What, push_text,
};
use debugcaps_trace::schema::export;
use rustc_hash::FxHashMap;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

/// `kept` is how much the selection leaves.
pub(super) fn describe(merged: &Merged, kept: Kept, sink: &mut impl Sink) -> io::Result<()> {
    let Merged { inputs, layout, .. } = merged;
    for (process, label) in layout.processes.iter().zip(labels(merged)) {
        // An id that had to change lives on in the name.
        let own = process.name.clone().or(match &process.id {
            Id::Text(text) => Some(text.to_string()).filter(|text| !text.is_empty()),
            Id::Number(number) => (*number != process.pid).then(|| format!("pid {number}")),
        });
        let track = Track::new(process.pid, 0);
        if let Some(name) =
            [label, own].into_iter().flatten().reduce(|label, own| format!("{label}: {own}"))
        {
            sink.describe(&track, Description::Process(name))?;
        }
        if inputs.len() > 1 || inputs[0].processes[&process.id].origin.is_some() {
            let origin =
                Origin { rank: layout.rank_number(process.rank), group: process.rank.0.into() };
            sink.describe(&track, Description::Origin(origin))?;
        }
        let kept = kept.max(inputs[process.input].processes[&process.id].source.kept);
        if kept != Kept::All || process.producer != ProducerId::default() {
            let source = Source { producer: Some(process.producer.rules().name().into()), kept };
            let label = Label::new("", export::SOURCE, &[]);
            let event = Event::new(&track, 0, What::Metadata, &label);
            sink.event(&Event { args: Args::Json(&serde_json::to_vec(&source)?), ..event })?;
        }
    }
    for slot in &layout.slots {
        if let Some(name) = &slot.name {
            sink.describe(&slot.ids, Description::Thread(name.clone()))?;
        }
        // Said outright, since the names and ids that they were known by may have changed.
        let facts = &inputs[slot.input][slot.track].facts;
        if *facts != TrackFacts::default() {
            sink.describe(&slot.ids, Description::Track(facts.clone()))?;
        }
    }
    for (input, catalog) in inputs.iter().enumerate() {
        for (id, run) in &catalog.runs {
            let pid = layout.processes[layout.process_of[&(input, id.clone())]].pid;
            sink.describe(&Track::new(pid, pid), Description::Run(run.description.clone()))?;
        }
    }
    Ok(())
}

/// What goes before each process's name: the rank, and the file where that is unknown or shared.
/// One input needs only its ranks, and only if it has several.
fn labels(Merged { inputs, layout, .. }: &Merged) -> Vec<Option<String>> {
    let mut first_input = vec![usize::MAX; layout.rank_numbers.len()];
    let mut owners = BTreeMap::<u64, BTreeSet<usize>>::new();
    for process in &layout.processes {
        let input = &mut first_input[process.rank.0 as usize];
        *input = process.input.min(*input);
        if let Some(rank) = layout.rank_number(process.rank) {
            owners.entry(rank).or_default().insert(*input);
        }
    }
    let is_merge = first_input.iter().any(|input| *input > 0);
    let files = short_names(inputs);
    let label = |process: &LaidProcess| {
        let file = &files[process.input];
        let label = match layout.rank_number(process.rank) {
            _ if !is_merge && owners.len() < 2 => return None,
            Some(rank) if owners[&rank].len() > 1 => format!("rank {rank} of {file}"),
            Some(rank) => format!("rank {rank}"),
            None if is_merge => file.clone(),
            None => return None,
        };
        // The recorder or an earlier export may have put it there.
        let name = process.name.as_deref().unwrap_or_default();
        let has_it = name == label
            || name.starts_with(&format!("{label}:"))
            || name.ends_with(&format!("({label})"));
        (!has_it).then_some(label)
    };
    layout.processes.iter().map(label).collect()
}

/// Each file's name, or its whole path if another input has that name.
fn short_names(inputs: &[Catalog]) -> Vec<String> {
    let mut counts = FxHashMap::<_, usize>::default();
    for input in inputs {
        *counts.entry(input.path.file_name()).or_default() += 1;
    }
    let name = |input: &Catalog| match input.path.file_name() {
        Some(name) if counts[&Some(name)] == 1 => name.to_string_lossy().into(),
        _ => input.path.to_string_lossy().into(),
    };
    inputs.iter().map(name).collect()
}

/// The members of the outer object besides the events.
pub(super) fn fields(Merged { inputs, clock, .. }: &Merged) -> Vec<Field> {
    let mut fields = BTreeMap::new();
    if let [input] = &inputs[..] {
        fields.clone_from(&input.document.fields);
        // It can only be something other than a list, which would hide ours.
        fields.remove("traceEvents");
    }
    if let Some(anchor) = clock.new_anchor {
        fields.remove("beginningOfTime");
        fields.insert("baseTimeNanoseconds".into(), anchor.to_string().into());
    }
    fields.extend(described_inputs(inputs, &clock.shifts));
    fields.into_iter().collect()
}

/// The member that records a merge, a shift or damage, if there was any.
pub(super) fn described_inputs(inputs: &[Catalog], shifts: &[Nanos]) -> Option<Field> {
    let is_merge = inputs.len() > 1;
    if !is_merge && shifts == [0] && !inputs[0].document.damage.is_lossy() {
        return None;
    }
    let describe = |(input, shift): (&Catalog, &Nanos)| {
        let about = json!({
            "file": input.path.to_string_lossy(),
            "anchor_ns": input.anchor(),
            "shift_ns": shift,
            "damage": input.document.damage,
        });
        let mut text = about.to_string().into_bytes();
        if is_merge {
            // As text, since parsing would round long numbers and take many times the memory.
            let member = |(key, value): (&String, &Vec<u8>)| {
                let mut member = Vec::new();
                push_text(&mut member, key);
                [&member, &b":"[..], value].concat()
            };
            let members: Vec<_> = input.document.fields.iter().map(member).collect();
            text.pop();
            text.extend([br#","fields":{"#, &members.join(&b',')[..], b"}}"].concat());
        }
        text
    };
    let described: Vec<_> = inputs.iter().zip(shifts).map(describe).collect();
    Some(("debugcapsInputs".into(), [b"[", &described.join(&b',')[..], b"]"].concat()))
}
