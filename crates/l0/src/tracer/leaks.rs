//! Which handles and allocations are live.
//!
//! Each change is an instant in the journal, so that `debugcaps report` can tell what was live
//! after a crash too. The names and keys of these events are in docs/level-zero.md.

use super::api::{Param, Status};
use super::decode::Arguments;
use super::{CATEGORY, Function};
use debugcaps_core::Value;
use debugcaps_core::backend::{self, Site, say};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::UNIX_EPOCH;

static CREATED: Site = Site::new(CATEGORY, "L0 created", &["id", "kind", "handle", "call", "size"]);
static RELEASED: Site = Site::new(CATEGORY, "L0 released", &["id", "handle"]);
static DOUBLE_FREE: Site =
    Site::new(CATEGORY, "L0 double free", &["id", "kind", "handle", "call", "first_call"]);
static UNTRACKED: Site = Site::new(CATEGORY, "L0 untracked", &["call"]);
static ALLOCATED: Site = Site::new(CATEGORY, "L0 allocated bytes", &["value"]);

/// Released handles are remembered to notice a second release, up to about this many.
const MAX_RELEASED: usize = 1 << 20;

/// The functions that make and release one family of handles.
#[derive(PartialEq)]
pub(super) struct Family {
    /// The function, the parameter that gets the handle, and the kind of object.
    makers: &'static [(&'static str, usize, &'static str)],
    /// The function, and the parameter that has the handle.
    releasers: &'static [(&'static str, usize)],
    /// A function that we cannot decode, with this and a verb in its name, makes these too.
    noun: &'static str,
}

macro_rules! families {
    ($($noun:literal: $($maker:ident $made:literal $kind:literal),+ => $($releaser:ident $released:literal),+;)+) => {
        [$(Family {
            makers: &[$((stringify!($maker), $made, $kind)),+],
            releasers: &[$((stringify!($releaser), $released)),+],
            noun: $noun,
        }),+]
    };
}

/// A name belongs to the first family whose noun it has.
static FAMILIES: [Family; 19] = families! {
    "CommandList": zeCommandListCreate 3 "command list", zeCommandListCreateImmediate 3 "command list",
        zeCommandListCreateCloneExp 1 "command list"        => zeCommandListDestroy 0;
    "CommandQueue": zeCommandQueueCreate 3 "command queue" => zeCommandQueueDestroy 0;
    "Context": zeContextCreate 2 "context", zeContextCreateEx 4 "context" => zeContextDestroy 0;
    "EventPool": zeEventPoolCreate 4 "event pool", zeEventPoolOpenIpcHandle 2 "event pool"
        => zeEventPoolDestroy 0, zeEventPoolCloseIpcHandle 0;
    "Event": zeEventCreate 2 "event", zeEventCounterBasedCreate 3 "event",
        zeEventCounterBasedOpenIpcHandle 2 "event" => zeEventDestroy 0, zeEventCounterBasedCloseIpcHandle 0;
    "Fence": zeFenceCreate 2 "fence" => zeFenceDestroy 0;
    "Image": zeImageCreate 3 "image", zeImageViewCreateExp 4 "image", zeImageViewCreateExt 4 "image"
        => zeImageDestroy 0;
    "Kernel": zeKernelCreate 2 "kernel" => zeKernelDestroy 0;
    "Module": zeModuleCreate 3 "module" => zeModuleDestroy 0;
    "Sampler": zeSamplerCreate 3 "sampler" => zeSamplerDestroy 0;
    "PhysicalMem": zePhysicalMemCreate 3 "physical memory" => zePhysicalMemDestroy 1;
    "VirtualMem": zeVirtualMemReserve 3 "address range" => zeVirtualMemFree 1;
    "MemOpenIpc": zeMemOpenIpcHandle 4 "IPC memory" => zeMemCloseIpcHandle 1;
    "Mem": zeMemAllocDevice 5 "device memory", zeMemAllocHost 4 "host memory",
        zeMemAllocShared 6 "shared memory" => zeMemFree 1, zeMemFreeExt 2;
    "BuildLog": zeModuleCreate 4 "build log", zeModuleDynamicLink 2 "build log",
        zeModuleInspectLinkageExt 3 "build log" => zeModuleBuildLogDestroy 0;
    "ExecutableGraph": zeGraphInstantiateExt 2 "executable graph" => zeExecutableGraphDestroyExt 0;
    "Graph": zeGraphCreateExt 2 "graph" => zeGraphDestroyExt 0;
    "RTASBuilder": zeRTASBuilderCreateExp 2 "RTAS builder", zeRTASBuilderCreateExt 2 "RTAS builder"
        => zeRTASBuilderDestroyExp 0, zeRTASBuilderDestroyExt 0;
    "RTASParallel": zeRTASParallelOperationCreateExp 1 "RTAS operation", zeRTASParallelOperationCreateExt 1 "RTAS operation"
        => zeRTASParallelOperationDestroyExp 0, zeRTASParallelOperationDestroyExt 0;
};
/// Places in [`FAMILIES`].
const MEMORY: usize = 13;
const BUILD_LOGS: usize = 14;

/// What a function does to the ledger. A number first is a place in [`FAMILIES`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    None,
    Makes,
    Releases(usize, usize),
    /// Makes handles that we cannot see.
    MakesUnseen,
    /// Hands out a function that the layer does not trace.
    FindsExtension,
}

impl Role {
    pub(super) fn of(name: &str, params: &[Param]) -> Self {
        let releases = FAMILIES.iter().enumerate().find_map(|(family, it)| {
            it.releasers.iter().find(|it| it.0 == name).map(|it| Self::Releases(family, it.1))
        });
        match name {
            "zeDriverGetExtensionFunctionAddress" => Self::FindsExtension,
            // It gives a new graph, or the one that the capture was begun into.
            "zeCommandListEndGraphCaptureExt" => Self::MakesUnseen,
            _ if params.is_empty() && is_a_maker(name) => Self::MakesUnseen,
            _ if products(name).next().is_some() => Self::Makes,
            _ => releases.unwrap_or(Self::None),
        }
    }
}

/// The family, parameter and kind of each thing that a function makes.
fn products(name: &str) -> impl Iterator<Item = (usize, usize, &'static str)> {
    FAMILIES.iter().enumerate().flat_map(move |(family, it)| {
        it.makers.iter().filter(move |it| it.0 == name).map(move |it| (family, it.1, it.2))
    })
}

fn is_a_maker(name: &str) -> bool {
    ["Create", "Open", "MemAlloc", "Instantiate"].iter().any(|verb| name.contains(verb))
}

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
