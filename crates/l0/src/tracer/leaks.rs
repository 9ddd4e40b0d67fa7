//! Which handles and allocations are live.
//!
//! Each change is an instant in the journal, so that `debugcaps report` can tell what was live
//! after a crash too. The names and keys of these events are in docs/reference/level-zero.md.

use super::api::Status;
use super::decode::Arguments;
use super::roles::{FAMILIES, Role, is_a_maker, products};
use super::traced::{CATEGORY, Function};
use debugcaps_core::Value;
use debugcaps_core::backend::schema::event;
use debugcaps_core::backend::{self, Site, say};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::UNIX_EPOCH;

static CREATED: Site =
    Site::new(CATEGORY, event::L0_CREATED, &["id", "kind", "handle", "call", "size"]);
static RELEASED: Site = Site::new(CATEGORY, event::L0_RELEASED, &["id", "handle"]);
static DOUBLE_FREE: Site =
    Site::new(CATEGORY, event::L0_DOUBLE_FREE, &["id", "kind", "handle", "call", "first_call"]);
static UNTRACKED: Site = Site::new(CATEGORY, event::L0_UNTRACKED, &["call"]);
static ALLOCATED: Site = Site::new(CATEGORY, "L0 allocated bytes", &["value"]);

/// Released handles are remembered to notice a second release, up to about this many.
const MAX_RELEASED: usize = 1 << 20;

/// Places in [`FAMILIES`].
const MEMORY: usize = 13;
const BUILD_LOGS: usize = 14;

struct Object {
    id: u64,
    kind: &'static str,
    size: u64,
    released_by: Option<&'static str>,
}

struct Ledger {
    objects: FxHashMap<(usize, u64), Object>,
    live: usize,
    bytes: u64,
    next_id: u64,
    /// The functions whose handles we cannot see. Those may reuse the address of a released one.
    unseen_makers: Vec<(String, Option<usize>)>,
}

static LEDGER: Mutex<Ledger> = Mutex::new(Ledger {
    objects: FxHashMap::with_hasher(FxBuildHasher),
    live: 0,
    bytes: 0,
    next_id: 0,
    unseen_makers: Vec::new(),
});

fn ledger() -> MutexGuard<'static, Ledger> {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What is left to do once a call's result is known.
pub(super) enum Pending {
    Look,
    Release {
        key: (usize, u64),
        id: u64,
        size: u64,
    },
    /// Either a double free, or the release of a handle that we did not see made.
    Suspect(DoubleFree),
}

pub(super) struct DoubleFree {
    id: u64,
    kind: &'static str,
    handle: u64,
    first_call: &'static str,
}

/// A release counts from before the call: another thread may be given the address before the call
/// returns, and a double free may never return.
pub(super) fn before(function: &Function, arguments: Arguments) -> Option<Pending> {
    let Role::Releases(family, param) = function.role else {
        return (function.role != Role::None).then_some(Pending::Look);
    };
    let key @ (_, handle) = (family, arguments.number(param));
    let mut ledger = ledger();
    let is_ambiguous = ledger.unseen_makers.iter().any(|maker| maker.1 == Some(family));
    let object = ledger.objects.get_mut(&key)?;
    let Object { id, kind, size, released_by } = *object;
    let Some(first_call) = released_by else {
        object.released_by = Some(function.name());
        ledger.live -= 1;
        return Some(Pending::Release { key, id, size });
    };
    drop(ledger);
    let double_free = DoubleFree { id, kind, handle, first_call };
    // A build that fails leaves a log too, though a failed call's outputs are not read.
    if is_ambiguous || family == BUILD_LOGS {
        return Some(Pending::Suspect(double_free));
    }
    double_free.report(function);
    None
}

pub(super) fn after(pending: Pending, function: &Function, arguments: Arguments, status: Status) {
    match (pending, status == Status::SUCCESS) {
        (Pending::Look, true) => match function.role {
            Role::MakesUnseen => note_unseen(function.name()),
            Role::FindsExtension => arguments.inputs(|_, name| match name {
                Value::Text(name) if is_a_maker(name) => note_unseen(name),
                _ => {}
            }),
            _ => products(function.name()).for_each(|it| created(function, arguments, it)),
        },
        (Pending::Release { key, id, size }, true) => released(key, id, size),
        (Pending::Release { key, id, .. }, false) => {
            let mut ledger = ledger();
            if let Some(object) = ledger.objects.get_mut(&key).filter(|object| object.id == id) {
                object.released_by = None;
                ledger.live += 1;
            }
        }
        (Pending::Suspect(double_free), false) => double_free.report(function),
        (Pending::Look, false) | (Pending::Suspect(_), true) => {}
    }
}

fn created(function: &Function, arguments: Arguments, product: (usize, usize, &'static str)) {
    let (family, param, kind) = product;
    let handle = arguments.pointee(param);
    if handle == 0 {
        return;
    }
    static WATCH_EXIT: Once = Once::new();
    WATCH_EXIT.call_once(|| backend::at_exit(summarise));
    let size = arguments.size();
    let (id, displaced) = ledger().add((family, handle), kind, size.unwrap_or(0));
    // An address is given out again only once what had it is gone, as with its context.
    if let Some(old) = displaced {
        released((family, handle), old.id, old.size);
    }
    let [kind, call] = [kind, function.name()].map(Value::Text);
    let shown_size = size.map_or(Value::Absent, Value::Unsigned);
    backend::mark(
        &CREATED,
        None,
        &[Value::Unsigned(id), kind, Value::Address(handle), call, shown_size],
    );
    count_bytes(family, size.unwrap_or(0));
}

fn released((family, handle): (usize, u64), id: u64, size: u64) {
    backend::mark(&RELEASED, None, &[Value::Unsigned(id), Value::Address(handle)]);
    count_bytes(family, size.wrapping_neg());
}

impl Ledger {
    /// Returns the new object's id, and the live one that had its handle.
    fn add(&mut self, key: (usize, u64), kind: &'static str, size: u64) -> (u64, Option<Object>) {
        if self.next_id == 0 {
            // A program that replaces itself keeps its pid, and must not repeat its ids.
            self.next_id = UNIX_EPOCH.elapsed().map_or(0, |time| time.as_micros() as u64);
        }
        if self.objects.len() > 2 * self.live + MAX_RELEASED {
            self.objects.retain(|_, object| object.released_by.is_none());
        }
        self.next_id += 1;
        let object = Object { id: self.next_id, kind, size, released_by: None };
        let displaced = self.objects.insert(key, object).filter(|old| old.released_by.is_none());
        self.live += usize::from(displaced.is_none());
        (self.next_id, displaced)
    }
}

/// The sample is taken under the lock, so that samples are in order.
fn count_bytes(family: usize, change: u64) {
    if family == MEMORY {
        let mut ledger = ledger();
        ledger.bytes = ledger.bytes.wrapping_add(change);
        backend::counter(&ALLOCATED, None, Value::Unsigned(ledger.bytes));
    }
}

fn note_unseen(name: &str) {
    let mut ledger = ledger();
    if !ledger.unseen_makers.iter().any(|maker| maker.0 == name) {
        let family = FAMILIES.iter().position(|family| name.contains(family.noun));
        ledger.unseen_makers.push((name.into(), family));
        drop(ledger);
        backend::mark(&UNTRACKED, None, &[Value::Text(name)]);
    }
}

impl DoubleFree {
    fn report(self, function: &Function) {
        let Self { id, kind, handle, first_call } = self;
        let call = function.name();
        let values = [
            Value::Unsigned(id),
            Value::Text(kind),
            Value::Address(handle),
            Value::Text(call),
            Value::Text(first_call),
        ];
        backend::mark(&DOUBLE_FREE, None, &values);
        say(format_args!(
            "double free: {call} of {kind} {handle:#x}, which {first_call} has released"
        ));
    }
}

fn summarise() {
    // `exit` may be called by a signal handler that interrupted the lock's holder.
    let Ok((live, bytes)) = LEDGER.try_lock().map(|it| (it.live, it.bytes)) else { return };
    if live > 0 {
        say(format_args!(
            "Level Zero objects never released: {live}, with {bytes} bytes of memory. \
             `debugcaps report` on the trace names them"
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tracer::api::{Access, Count, FUNCTIONS, Type};

    #[test]
    fn the_families_agree_with_the_header() {
        let param = |name: &str, index: usize| {
            &FUNCTIONS.iter().find(|function| function.0 == name).unwrap().1[index]
        };
        for family in &FAMILIES {
            for &(name, index, _) in family.makers {
                let param = param(name, index);
                assert!(
                    param.kind == Type::Address && param.access == Access::Out(Count::One),
                    "{name}"
                );
            }
            for &(name, index) in family.releasers {
                let param = param(name, index);
                let is_own_context = name == "zeContextDestroy";
                assert!(
                    param.kind == Type::Address && (param.name() == "hContext") == is_own_context,
                    "{name}"
                );
            }
        }
        assert_eq!([FAMILIES[MEMORY].noun, FAMILIES[BUILD_LOGS].noun], ["Mem", "BuildLog"]);
        for &(name, params) in FUNCTIONS {
            if is_a_maker(name) || name.ends_with("Destroy") || name.contains("Free") {
                assert!(Role::of(name, params) != Role::None, "{name} is in no family");
            }
        }
    }
}
