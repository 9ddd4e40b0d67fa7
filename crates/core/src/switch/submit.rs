//! Adds a switch or a channel to the registry, before `main`.

// Chosen here, so that the expansion holds no `cfg` of ours.
#[cfg(not(target_family = "wasm"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __submit {
    ($registration:expr) => {
        $crate::__private::submit!($registration);
    };
}

// There a constructor would be run again by each call into the module.
#[cfg(target_family = "wasm")]
#[doc(hidden)]
#[macro_export]
macro_rules! __submit {
    ($registration:expr) => {
        const _: fn() -> $crate::__private::Registration = || $registration;
    };
}
