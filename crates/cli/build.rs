//! Links the program `debugcaps-collector` as a shared library, since Cargo installs only programs.

use debugcaps_interfaces::{ALL, COMMON_EXPORTS};
use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(has_collector)");
    let target = |key| var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let is_supported = target("OS") == "linux"
        && target("ENV") == "gnu"
        && ["x86_64", "aarch64"].contains(&target("ARCH").as_str())
        && !target("FEATURE").contains("crt-static");
    if is_supported {
        println!("cargo::rustc-cfg=has_collector");
        let exports = format!("--version-script={}", version_script());
        let entry = "-Wl,--entry=debugcaps_collector_entry";
        // Our functions must find each other and not a program's, and ITT's stub closes us at exit.
        for argument in ["-shared", "-Wl,-Bsymbolic,-z,nodelete", entry, "-Xlinker", &exports] {
            println!("cargo::rustc-link-arg-bin=debugcaps-collector={argument}");
        }
    }
}

/// The path of a script that keeps all else private, so that it never meets a program's own copy of
/// debugcaps.
fn version_script() -> String {
    let exports = ALL.iter().flat_map(|it| it.row().exports).chain(&COMMON_EXPORTS);
    let exports: String = exports.map(|symbol| format!("{symbol}; ")).collect();
    let path = var("OUT_DIR").expect("Cargo sets it") + "/collector.map";
    std::fs::write(&path, format!("{{ global: {exports}local: *; }};")).expect("it can be written");
    path
}
