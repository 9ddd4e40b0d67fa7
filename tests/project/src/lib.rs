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
    time_guide: "docs/where-did-the-time-go.md",
    layer_guide: "docs/which-layer-is-wrong.md",
    pass_guide: "docs/which-pass-broke-it.md",
    driver_guide: "docs/what-was-asked-of-the-driver.md",
    config_guide: "docs/why-was-it-refused.md",
    markers: "docs/reference/markers.md",
    service: "docs/reference/service.md",
    switches: "docs/reference/switches.md",
    channels: "docs/reference/channels.md",
    tuning: "docs/reference/tuning.md",
    rocmlir: "docs/reference/rocmlir.md",
    device_time: "docs/reference/device-time.md",
    layers: "docs/reference/layers.md",
    architecture: "docs/architecture.md",
}
