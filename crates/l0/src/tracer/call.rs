//! The callbacks before and after each call.
#![allow(unsafe_code)]

use super::api::Status;
use super::decode::Arguments;
use super::loader::{Callback, Traceable, Tracer};
use super::traced::{Function, TRACING};
use super::{leaks, log};
use debugcaps_core::backend::{self, warn};
use debugcaps_core::{Range, Value};
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::time::Instant;

/// More than any function has.
const MAX_PARAMS: usize = 16;

/// A callback is not told which function it serves, so each function gets one of these.
macro_rules! prologues {
    ($($high:literal)*) => { [$(prologues!($high: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
    ($high:literal: $($low:literal)*) => { [$(prologue::<{ 16 * $high + $low }>),*] };
}
static PROLOGUES: [[Callback; 16]; 32] = prologues!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
);

thread_local! {
    /// The layer traces no call inside another, so a thread has at most one. This has no
    /// destructor, since programs release handles in the destructors of other thread-locals.
    static CURRENT: Cell<ManuallyDrop<Option<Call>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

/// Has the layer call us for the function at `place` of `Tracing::functions`.
pub(super) fn register(tracer: Tracer, traceable: &Traceable, place: usize) {
    let registered = match PROLOGUES.as_flattened().get(place) {
        // SAFETY: that prologue takes its parameters from the same place.
        Some(&prologue) => unsafe { traceable.register(tracer, prologue, epilogue) },
        None => Err("the loader has more functions than debugcaps has callbacks".into()),
    };
    if let Err(reason) = registered {
        warn(format_args!("{} is not traced: {reason}", traceable.name));
    }
}

unsafe extern "C" fn prologue<const PLACE: usize>(
    arguments: *const c_void,
    _: usize,
    _: *mut c_void,
    _: *mut c_void,
) {
    // SAFETY: the layer calls this for the function at that place.
    unsafe { enter(arguments, PLACE) }
}

#[inline(never)]
unsafe extern "C" fn enter(arguments: *const c_void, place: usize) {
    let Some(tracing) = TRACING.get() else { return };
    let function = &tracing.functions[place];
    // SAFETY: these are that function's arguments, and `begin` does not keep them.
    let arguments = unsafe { Arguments::new(function.params, arguments) };
    let modes = tracing.stand_in.modes();
    let is_traced = modes.trace && function.is_selected;
    let is_logged = modes.log && function.is_selected;
    let mut call = Call { function, range: Range::default(), logged: None, room: 0, tracked: None };
    if is_traced {
        call.range = begin_slice(function, arguments);
    }
    if is_traced || is_logged {
        call.show_inputs(arguments, is_logged);
    }
    if modes.leaks {
        call.tracked = leaks::before(function, arguments);
    }
    CURRENT.set(ManuallyDrop::new(Some(call)));
}

unsafe extern "C" fn epilogue(
    arguments: *const c_void,
    result: usize,
    _: *mut c_void,
    _: *mut c_void,
) {
    if let Some(call) = ManuallyDrop::into_inner(CURRENT.take()) {
        // SAFETY: callbacks come in pairs on one thread, so these are that call's arguments.
        let arguments = unsafe { Arguments::new(call.function.params, arguments) };
        call.end(arguments, result);
    }
}

/// Follows no pointer, so that the call is in the journal even if one of them is bad.
#[inline]
fn begin_slice(function: &'static Function, arguments: Arguments) -> Range {
    let mut values = [Value::Absent; MAX_PARAMS];
    let count = function.params.len().min(MAX_PARAMS);
    for (index, value) in values[..count].iter_mut().enumerate() {
        *value = arguments.value(index);
    }
    backend::range(&function.site, None, &values[..count])
}

struct Call {
    function: &'static Function,
    range: Range,
    /// When its entry was logged.
    logged: Option<Instant>,
    room: u64,
    tracked: Option<leaks::Pending>,
}

impl Call {
    #[inline]
    fn show_inputs(&mut self, arguments: Arguments, is_logged: bool) {
        let mut line = is_logged.then(|| log::Entry::new(self.function, arguments));
        let mut show = |key, value: Value<'_>| {
            self.range.record(key, value);
            line.iter_mut().for_each(|line| line.add(key, value));
        };
        if let Some((index, room)) = arguments.room() {
            self.room = room;
            show(self.function.params[index].pointee, Value::Unsigned(room));
        }
        arguments.inputs(show);
        if let Some(line) = line {
            line.print();
            self.logged = Some(Instant::now());
        }
    }

    #[inline]
    fn end(self, arguments: Arguments, result: usize) {
        let mut line = self.logged.map(|start| log::Exit::new(self.function, start.elapsed()));
        let status =
            if self.function.returns_status { Status(result as u32) } else { Status::SUCCESS };
        if self.range.is_on() || line.is_some() {
            let name = status.name();
            let result = match self.function.name() {
                _ if self.function.returns_status => Value::Text(&name),
                "zerTranslateDeviceHandleToIdentifier" => Value::Unsigned((result as u32).into()),
                _ => Value::Address(result as u64),
            };
            self.range.record("result", result);
            if status == Status::SUCCESS {
                arguments.outputs(self.room, |key, value| {
                    self.range.record(key, value);
                    line.iter_mut().for_each(|line| line.add(key, value));
                });
            }
            if let Some(line) = line {
                line.print(result, status.is_error());
            }
        }
        if let Some(pending) = self.tracked {
            leaks::after(pending, self.function, arguments, status);
        }
    }
}
