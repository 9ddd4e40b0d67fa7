//! Says why nothing meets a selection's conditions, and what there is.

use super::filter::Filter;
use super::{Condition, Key, own_keys};
use crate::content::shortened;
use crate::json::{key_text, members};
use crate::lineage::{Source, Traced, Tracer};
use crate::sorting::Arrange;
use anyhow::Result;
use debugcaps_trace::model::What;
use std::collections::BTreeSet;

/// How many of the values or keys that there are, a message names.
const NAMED: usize = 12;
/// How many are gathered to choose those from.
const GATHERED: usize = 4096;

/// The error of a selection that keeps nothing. Another file of the job may have a match.
#[derive(Debug)]
pub(crate) struct NoMatch(pub(super) String);

impl std::fmt::Display for NoMatch {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

/// What the events have for one key.
#[derive(Clone, Default)]
struct Found {
    values: BTreeSet<String>,
    has_a_match: bool,
}

pub(super) fn explain(
    filter: &Filter,
    source: &impl Source,
    tracer: Option<&Tracer>,
) -> Result<String> {
    let mut of_keys = vec![Found::default(); filter.conditions.len()];
    let mut argument_keys = BTreeSet::new();
    let mut look_at = |traced: &Traced| {
        if matches!(traced.event.what, What::Link(_) | What::Metadata) {
            return;
        }
        for ((key, wanted), found) in filter.conditions.iter().zip(&mut of_keys) {
            let Some(value) = key.value(traced, source.layout()) else { continue };
            found.has_a_match |= wanted.iter().any(|condition| condition.accepts(&value));
            if found.values.len() < GATHERED {
                found.values.insert(value.text().into());
            }
        }
        members(&traced.event.args.json(), |key, _| {
            if argument_keys.len() < GATHERED {
                argument_keys.insert(key_text(key).into());
            }
        });
    };
    let mut pass = tracer.map(|tracer| tracer.start(source.layout())).transpose()?;
    source.replay(|entry| {
        match &mut pass {
            Some(pass) => look_at(&pass.follow(entry)?),
            None => look_at(&Traced::untraced(entry)),
        }
        Ok(())
    })?;
    let mut all = filter.conditions.iter().zip(&of_keys);
    Ok(match all.find(|(_, found)| !found.has_a_match) {
        Some(((key, wanted), found)) => of_key(key, wanted, &found.values, &argument_keys),
        None => "each part of the selection matches something, but nothing matches them all".into(),
    })
}

fn of_key(
    key: &Key,
    wanted: &[&Condition],
    values: &BTreeSet<String>,
    argument_keys: &BTreeSet<String>,
) -> String {
    let name = &key.name;
    let asked = wanted.iter().map(|condition| format!("{name}={}", condition.value));
    let asked = Vec::from_iter(asked).join(" or ");
    if !values.is_empty() {
        let values = listed(values, wanted[0].value.trim());
        format!("nothing has {asked}; the values of {name} are {values}")
    } else if key.own.is_some() {
        format!("nothing has {asked}, as nothing in the trace has any {name}")
    } else {
        format!(
            "nothing has the key {name}; the keys are {}, and of arguments {}. \
             `report --slowest NAME` shows all of a slice's",
            own_keys(),
            listed(argument_keys, name)
        )
    }
}

/// Some of `all`: first those that hold `hint`, and numbers in their order.
fn listed(all: &BTreeSet<String>, hint: &str) -> String {
    let hint = hint.to_lowercase();
    let mut sorted: Vec<_> = all.iter().collect();
    sorted.arrange_by_key(|value| match value.parse::<i64>() {
        Ok(number) => (true, Some(number)),
        Err(_) => (!value.to_lowercase().contains(&hint), None),
    });
    let named = Vec::from_iter(sorted.iter().take(NAMED).map(|value| shortened(value))).join(", ");
    match sorted.len() {
        0 => "none".into(),
        1..=NAMED => named,
        _ => format!("{named} and more"),
    }
}
