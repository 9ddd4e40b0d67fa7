//! What an event has for a key. `--where`, `--group-by` and a table's columns all ask here.

use crate::catalog::{Layout, thread_name};
use crate::json::{member, strict, text};
use crate::lineage::Traced;
use debugcaps_trace::model::Id;
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OwnKey {
    Name,
    Op,
    Category,
    Rank,
    Stream,
    Device,
    Step,
    Kind,
    Role,
    Track,
    Pid,
    Tid,
}

const OWN_KEYS: [(&str, OwnKey); 12] = [
    ("name", OwnKey::Name),
    ("op", OwnKey::Op),
    ("category", OwnKey::Category),
    ("rank", OwnKey::Rank),
    ("stream", OwnKey::Stream),
    ("device", OwnKey::Device),
    ("step", OwnKey::Step),
    ("kind", OwnKey::Kind),
    ("role", OwnKey::Role),
    ("track", OwnKey::Track),
    ("pid", OwnKey::Pid),
    ("tid", OwnKey::Tid),
];

/// The keys that are no arguments, for a message.
pub(crate) fn own_keys() -> String {
    OWN_KEYS.map(|(name, _)| name).join(", ")
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Key {
    pub(crate) name: String,
    pub(crate) own: Option<OwnKey>,
}

pub(crate) enum Value<'a> {
    Text(&'a str),
    Number(i64),
    /// Any argument, with no space between its parts.
    Json(Vec<u8>),
    /// A name that was made up, or an id, which may be a word or a number.
    Word(Cow<'a, str>),
}

impl Key {
    pub(crate) fn new(name: &str) -> Self {
        let own = OWN_KEYS.into_iter().find(|(known, _)| *known == name).map(|(_, own)| own);
        Self { name: name.into(), own }
    }

    /// Whether an argument of its name can give its value.
    pub(crate) fn reads_arguments(&self) -> bool {
        use OwnKey::{Device, Op, Rank, Step, Stream};
        matches!(self.own, None | Some(Device | Op | Rank | Step | Stream))
    }

    /// Whether its value may come from a step, a launch or an op.
    pub(crate) fn needs_lineage(&self) -> bool {
        matches!(self.own, None | Some(OwnKey::Op | OwnKey::Step))
    }

    /// An argument stands in for an own key that has no value. A kernel also has the arguments of its op.
    #[inline]
    pub(crate) fn value<'a>(&self, traced: &'a Traced, layout: &'a Layout) -> Option<Value<'a>> {
        let slot = &layout[traced.slot];
        let track = traced.track;
        let argument = || self.argument(&traced.event.args.json());
        let word = |word: &'a Option<String>| Some(Value::Word(word.as_deref()?.into()));
        let Some(own) = self.own else {
            return argument().or_else(|| self.argument(traced.lineage.op_args));
        };
        let value = match own {
            OwnKey::Name => Some(Value::Text(traced.event.name())),
            OwnKey::Category => Some(Value::Text(traced.event.category())),
            OwnKey::Kind => Some(Value::Text(traced.kind().label())),
            OwnKey::Role => Some(Value::Text(traced.role.label())),
            OwnKey::Op => traced.lineage.op.as_deref().map(Value::Text),
            OwnKey::Step => traced.lineage.step.map(|step| Value::Number(step.number)),
            OwnKey::Rank => layout.rank_number(slot.rank).map(|rank| Value::Number(rank as i64)),
            OwnKey::Stream => return argument().or_else(|| word(&track.facts.stream)),
            OwnKey::Device => return argument().or_else(|| word(&track.facts.device)),
            OwnKey::Pid => Some(id(&track.ids.pid)),
            OwnKey::Tid => Some(id(&track.ids.tid)),
            OwnKey::Track => {
                let made_up = || Value::Word(thread_name(&track.ids.tid).into());
                Some(slot.name.as_deref().map_or_else(made_up, Value::Text))
            }
        };
        value.or_else(argument)
    }

    fn argument(&self, object: &[u8]) -> Option<Value<'static>> {
        let mut json = Vec::new();
        strict::rewrite(member(object, &self.name).filter(|value| *value != b"null")?, &mut json);
        Some(Value::Json(json))
    }
}

fn id(id: &Id) -> Value<'_> {
    match id {
        Id::Number(number) => Value::Number(*number as i64),
        Id::Text(text) => Value::Text(text),
    }
}

impl Value<'_> {
    /// Values are the same if this is. So `7`, `7.0` and `"7"` are.
    pub(crate) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => (*text).into(),
            Self::Word(word) => (&**word).into(),
            Self::Number(number) => number.to_string().into(),
            Self::Json(json) if json.starts_with(b"\"") => text(json),
            Self::Json(json) => plain_number(text(json)),
        }
    }

    pub(crate) fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Text(text) => (*text).into(),
            Self::Number(number) => (*number).into(),
            Self::Word(word) => word.parse::<i64>().map_or_else(|_| (&**word).into(), Into::into),
            Self::Json(json) => serde_json::from_slice(json).unwrap_or_else(|_| text(json).into()),
        }
    }
}

/// One spelling for each number that has a point or an exponent. Other text stays as it is.
pub(super) fn plain_number(text: Cow<'_, str>) -> Cow<'_, str> {
    let is_float = text.contains(['.', 'e', 'E']);
    match text.parse::<f64>() {
        Ok(number) if is_float && number.is_finite() => number.to_string().into(),
        _ => text,
    }
}
