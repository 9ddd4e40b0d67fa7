//! Which events a command looks at. `report`, `export` and `view` all select here.

mod condition;
mod explain;
mod filter;
mod key;

pub use condition::Condition;
pub(crate) use explain::NoMatch;
pub(crate) use filter::Filter;
pub(crate) use key::{Key, OwnKey, Value, own_keys};

use crate::catalog::Kept;
use crate::units::Nanos;
use regex::Regex;

/// The default keeps everything.
#[derive(Clone, Default)]
pub struct Selection {
    /// Drops what ends before this time, counted from the first event.
    pub from: Option<Nanos>,
    /// Drops what starts after this time.
    pub to: Option<Nanos>,
    /// Keeps only this much of the end.
    pub last: Option<Nanos>,
    /// Drops instants, and finished slices shorter than this.
    pub min_duration: Option<Nanos>,
    /// Keeps only what has a match in its name.
    pub name: Option<Regex>,
    /// An event must meet one of the conditions on each key.
    pub conditions: Vec<Condition>,
}

impl Selection {
    /// Whether it may drop anything.
    pub fn is_active(&self) -> bool {
        self.kept() != Kept::All || !self.conditions.is_empty()
    }

    /// How much it leaves of each rank that it does not drop whole.
    pub(crate) fn kept(&self) -> Kept {
        let by_key = self.keys().map(|key| match key.own {
            Some(OwnKey::Rank) => Kept::All,
            Some(OwnKey::Step) => Kept::Window,
            _ => Kept::Some,
        });
        let by_time = self.from.or(self.to).or(self.last).map(|_| Kept::Window);
        let by_slice = (self.min_duration.is_some() || self.name.is_some()).then_some(Kept::Some);
        by_key.chain(by_time).chain(by_slice).max().unwrap_or_default()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &Key> + Clone {
        self.conditions.iter().map(|condition| &condition.key)
    }
}

/// Those of `keys` that a kernel inherits from its op.
pub(crate) fn inherited<'a>(keys: impl Iterator<Item = &'a Key>) -> Vec<String> {
    keys.filter(|key| key.own.is_none()).map(|key| key.name.clone()).collect()
}
