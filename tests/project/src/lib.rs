//! The manual's Rust examples, as documentation tests.

macro_rules! pages {
    ($($module:ident: $path:literal,)+) => {
        /// The pages whose examples are compiled and run.
        pub const PAGES: &[&str] = &[$($path),+];
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../", $path))]
            mod $module {}
        )+
    };
}

pages! {
    readme: "README.md",
    markers: "docs/markers.md",
    service: "docs/service.md",
    switches: "docs/switches.md",
    channels: "docs/channels.md",
    tuning: "docs/tuning.md",
    rocmlir: "docs/rocmlir.md",
    device_time: "docs/device-time.md",
    gpu: "docs/gpu.md",
    snippets: "docs/snippets.md",
    level_zero: "docs/level-zero.md",
    architecture: "docs/architecture.md",
}
