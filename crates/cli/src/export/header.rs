//! What the output says about its inputs.

use super::Input;
use crate::read::Id;
use crate::units::Nanos;
use serde_json::json;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// What goes before the name of each process of one input.
pub(super) type Labels = BTreeMap<Id, String>;

/// The rank, and the file where that is unknown or shared. One input needs only its ranks, and
/// only if it has several.
pub(super) fn labels(inputs: &[Input]) -> Vec<Labels> {
    let ranks: Vec<BTreeMap<&Id, Option<u64>>> = (inputs.iter().map(|input| &input.timeline))
        .map(|timeline| timeline.processes.keys().map(|id| (id, timeline.rank(id))).collect())
        .collect();
    let mut owners = BTreeMap::<u64, Vec<usize>>::new();
    for (place, ranks) in ranks.iter().enumerate() {
        for rank in ranks.values().flatten() {
            let owners = owners.entry(*rank).or_default();
            if owners.last() != Some(&place) {
                owners.push(place);
            }
        }
    }
    let is_labelled = inputs.len() > 1 || owners.len() > 1;
    let of_input = |(input, ranks): (&Input, &BTreeMap<&Id, Option<u64>>)| {
        let file = short_name(input, inputs);
        let label = |(&id, rank): (&&Id, &Option<u64>)| {
            let name = input.timeline.processes[id].name.as_deref().unwrap_or_default();
            let label = match rank {
                Some(rank) if owners[rank].len() > 1 => format!("rank {rank} of {file}"),
                Some(rank) => format!("rank {rank}"),
                None if inputs.len() > 1 => file.to_string(),
                None => return None,
            };
            // The recorder or an earlier export may have put it there.
            let has_it =
                name.starts_with(&format!("{label}:")) || name.ends_with(&format!("({label})"));
            (is_labelled && !has_it).then(|| (id.clone(), label))
        };
        ranks.iter().filter_map(label).collect()
    };
    inputs.iter().zip(&ranks).map(of_input).collect()
}

/// The file's name, or its whole path if another input has that name.
fn short_name<'a>(input: &'a Input, inputs: &[Input]) -> Cow<'a, str> {
    let path = &input.source.path;
    let namesakes = inputs.iter().filter(|other| other.source.path.file_name() == path.file_name());
    match path.file_name() {
        Some(name) if namesakes.count() == 1 => name.to_string_lossy(),
        _ => path.to_string_lossy(),
    }
}

/// The members of the outer object besides the events, as JSON text.
pub(super) fn fields(inputs: &[Input], anchor: Option<Nanos>) -> BTreeMap<&str, Cow<'_, [u8]>> {
    let mut fields = BTreeMap::new();
    if let [input] = inputs {
        let own = &input.timeline.document.fields;
        fields.extend(own.iter().map(|(key, value)| (key.as_str(), Cow::from(value))));
        // It can only be something other than a list, which would hide ours.
        fields.remove("traceEvents");
    }
    if let Some(anchor) = anchor {
        fields.remove("beginningOfTime");
        fields.insert("baseTimeNanoseconds", anchor.to_string().into_bytes().into());
    }
    let is_merge = inputs.len() > 1;
    if is_merge || inputs.iter().any(|input| input.shift != 0 || input.would_lose_data()) {
        let described: Vec<_> = inputs.iter().map(|input| describe(input, is_merge)).collect();
        fields.insert("debugcapsInputs", format!("[{}]", described.join(",")).into_bytes().into());
    }
    fields
}

fn describe(input: &Input, with_fields: bool) -> String {
    let document = &input.timeline.document;
    let mut text = json!({
        "file": input.source.path.to_string_lossy(),
        "anchor_ns": input.timeline.anchor(),
        "shift_ns": input.shift,
        "damage": document.damage,
    })
    .to_string();
    if with_fields {
        // As text, since parsing would round long numbers and take many times the memory.
        let members: Vec<_> = (document.fields.iter())
            .map(|(key, value)| format!("\"{key}\":{}", String::from_utf8_lossy(value)))
            .collect();
        text.pop();
        text += &format!(",\"fields\":{{{}}}}}", members.join(","));
    }
    text
}
