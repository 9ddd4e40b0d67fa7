//! Whose a part of a trace is, in a report's words.

use crate::units::grouped;
use serde::Serialize;
use serde_json::{Value, json};
use std::fmt;

/// How many runs of ranks a sentence names.
const NAMED: usize = 6;

/// A rank. One that has no number goes by its file or its process.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Member {
    /// Its number.
    pub rank: Option<u64>,
    /// Its file, if it has no number and the job has several files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Its pid, if it has no number and its file has several ranks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<u64>,
}

impl Member {
    /// Adds its keys to a JSON object.
    pub(crate) fn add_to(&self, object: &mut Value) {
        if let (Value::Object(object), Value::Object(own)) = (object, json!(self)) {
            object.extend(own);
        }
    }
}

impl fmt::Display for Member {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.rank, &self.file, self.process) {
            (Some(rank), ..) => write!(out, "rank {rank}"),
            (_, Some(file), Some(pid)) => write!(out, "process {pid} of {file}"),
            (_, None, Some(pid)) => write!(out, "process {pid}"),
            (_, file, None) => out.write_str(file.as_deref().unwrap_or_default()),
        }
    }
}

/// Sorted members in a few words, such as `rank 3` or `ranks 0-36, 38-47`.
pub(crate) fn named(members: &[Member]) -> String {
    if let [only] = members {
        return only.to_string();
    }
    let runs = members
        .chunk_by(|a, b| a.rank.is_some() && a.rank.and_then(|rank| rank.checked_add(1)) == b.rank);
    let mut words = Vec::new();
    let mut listed = 0;
    for run in runs.take(NAMED) {
        listed += run.len();
        words.push(match (run[0].rank, run[run.len() - 1].rank) {
            (Some(first), Some(last)) if first < last => format!("{first}-{last}"),
            (Some(only), _) => only.to_string(),
            _ => run[0].to_string(),
        });
    }
    let more = (members.len() > listed)
        .then(|| format!(" and {} more", grouped((members.len() - listed) as u64)));
    let noun = if members.iter().all(|member| member.rank.is_some()) { "ranks " } else { "" };
    format!("{noun}{}{}", words.join(", "), more.unwrap_or_default())
}
