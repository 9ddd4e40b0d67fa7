//! The first line of a comparison of times.

use debugcaps_analysis::compare::{
    Change, Comparison, Contribution, Outcome, PartChange, RankChange, Rules, Verdict,
};
use debugcaps_analysis::content::shortened;
use debugcaps_analysis::json::plain;
use debugcaps_analysis::units::{counted, duration};
use serde_json::json;

/// How many parts of the budget it names, and how many names for each.
const NAMED: usize = 2;

pub(super) fn headline(result: &Comparison, rules: &Rules, has_runs: bool) -> String {
    let mut sentences = Vec::from_iter(flaw(result));
    if result.pace.before.count > 0.0 && result.pace.after.count > 0.0 {
        sentences.push(pace(result, rules, has_runs));
    }
    let has_changed =
        result.pace.is_over(rules.threshold()) || result.pace.is_under(rules.threshold());
    if has_changed && !matches!(result.outcome, Outcome::Died | Outcome::Incomplete) {
        sentences.extend(result.rank.as_ref().map(rank));
        if let Some(cause) = cause(result) {
            sentences.push(cause);
            sentences.extend(function(result));
        }
    }
    sentences.extend(names(result, rules, has_changed));
    sentences.join(". ")
}

fn flaw(result: &Comparison) -> Option<String> {
    let [of_a, of_b] = result.flaws.each_ref().map(|flaws| flaws.first());
    let (side, flaw) = of_b.map(|flaw| ("B", flaw)).or(of_a.map(|flaw| ("A", flaw)))?;
    let verdict = match result.outcome {
        Outcome::Died => "B died, and does not pass".to_owned(),
        _ => format!("{side} is incomplete, so nothing passes"),
    };
    Some(format!("{verdict}: {} {}", flaw.file, flaw.text))
}

fn pace(result: &Comparison, rules: &Rules, has_runs: bool) -> String {
    let pace = &result.pace;
    let [old, new] = [pace.before, pace.after].map(|side| duration(side.value as i64));
    let subject = if pace.per_step { "A step" } else { "The work" };
    let percent = match pace.before.value > 0.0 {
        true => format!(" ({:+.0}%)", (pace.change * 100.0 / pace.before.value).round() + 0.0),
        false => String::new(),
    };
    let noise = if has_runs { "these runs" } else { "one run" };
    let verdict = match pace.verdict {
        _ if matches!(result.outcome, Outcome::Died | Outcome::Incomplete) => String::new(),
        Verdict::Slower if pace.per_step || pace.regression => ": it is slower".into(),
        Verdict::Faster => ": it is faster".into(),
        Verdict::Uncertain if pace.is_under(rules.threshold()) => {
            format!(": it measured faster, but {noise} cannot settle that")
        }
        Verdict::Uncertain if pace.is_over(rules.threshold()) => {
            format!(": it measured slower, but {noise} cannot settle that")
        }
        Verdict::Uncertain => ", but noise could hide a change".into(),
        _ => String::new(),
    };
    let more =
        pace.more_runs.map(|more| format!("; {} a side would", counted(more as u64, "more run")));
    let more = more.filter(|_| verdict.ends_with("settle that"));
    format!(
        "{subject} takes {old} in A and {new} in B{percent}{verdict}{}",
        more.unwrap_or_default()
    )
}

fn rank(change: &RankChange) -> String {
    let [old, new] = [change.before_ns, change.after_ns].map(duration);
    format!("The own work of rank {} went from {old} to {new}", change.rank)
}

fn function(result: &Comparison) -> Option<String> {
    let function = result.unmarked_function.as_ref()?;
    let verb = if result.pace.change > 0.0 { "grew" } else { "shrank" };
    Some(format!("By Python's samples, {function} {verb} the most"))
}

/// The parts of the budget that have changed as the step has, or else the names. Those parts are
/// means over the ranks, and so are mostly the waits of the others, if one rank has the change.
fn cause(result: &Comparison) -> Option<String> {
    let share = |part: &PartChange| part.change() as f64 / result.pace.change;
    let mut parts: Vec<_> =
        result.parts.iter().filter(|part| result.rank.is_none() && share(part) >= 0.2).collect();
    parts.sort_by(|a, b| share(b).total_cmp(&share(a)));
    parts.truncate(NAMED);
    let of_parts = |alike: &[&PartChange]| {
        let times = alike.iter().map(|part| format!("{} {}", part.part, signed(part.change())));
        let names = listed(&alike[0].names).map(|names| format!(", in {names}"));
        Vec::from_iter(times).join(" and ") + &names.unwrap_or_default()
    };
    let alike = parts.chunk_by(|a, b| listed(&a.names) == listed(&b.names));
    let parts: Vec<_> = alike.map(of_parts).collect();
    if !parts.is_empty() {
        return Some(format!("The change is {}", parts.join("; and ")));
    }
    let of_name =
        |one: &Contribution| format!("{} ({})", shortened(&one.name), signed(one.change_ns));
    let names: Vec<_> = result.leading_names.iter().take(NAMED).map(of_name).collect();
    (!names.is_empty()).then(|| format!("The change is in {}", names.join(" and ")))
}

fn listed(names: &[Contribution]) -> Option<String> {
    let names: Vec<_> = names.iter().take(NAMED).map(|one| shortened(&one.name)).collect();
    (!names.is_empty()).then(|| names.join(" and "))
}

fn signed(nanos: i64) -> String {
    format!("{}{}", if nanos > 0 { "+" } else { "" }, duration(nanos))
}

/// What the names say, unless the step has said it.
fn names(result: &Comparison, rules: &Rules, has_changed: bool) -> Option<String> {
    let limit = format!("by more than {}% ({})", rules.threshold(), plain(&json!(rules.measure)));
    let those = |test: &dyn Fn(&Change) -> bool| -> Vec<&Change> {
        result.names.iter().filter(|name| test(name)).collect()
    };
    let count = |names: &[&Change]| counted(names.len() as u64, "name");
    let slower = those(&|name| name.regression);
    let uncertain = those(&|name| name.verdict == Verdict::Uncertain && !name.is_slight);
    let slight = those(&|name| name.verdict == Verdict::Uncertain && name.is_slight);
    let is_explained = has_changed && rules.are_about_the_program();
    match (result.outcome, slower.first(), uncertain.first()) {
        (Outcome::Slower, Some(first), _)
            if !(result.pace.regression
                && first.per_step == result.pace.per_step
                && is_explained) =>
        {
            Some(format!(
                "{} got slower {limit}, led by {}",
                count(&slower),
                shortened(&first.name)
            ))
        }
        (Outcome::Uncertain, _, Some(first)) if !is_explained => {
            let name = shortened(&first.name);
            let more = first.more_runs.map(|more| counted(more as u64, "more run"));
            let cure = more.map(|more| format!(". For that, {more} a side would settle it"));
            Some(format!(
                "It is uncertain whether {} got slower {limit}, led by {name}{}",
                count(&uncertain),
                cure.unwrap_or_default()
            ))
        }
        (Outcome::Unchanged, ..) if slight.is_empty() => {
            Some(format!("Nothing got slower {limit}"))
        }
        (Outcome::Unchanged, ..) => Some(format!(
            "Nothing got slower {limit}, unless among {} under 1% of it",
            count(&slight)
        )),
        _ => None,
    }
}
