//! Links the program `debugcaps-collector` as a shared library, since Cargo installs only programs.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=collector.map");
    println!("cargo::rustc-check-cfg=cfg(has_collector)");
    let target = |key| var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let is_supported = target("OS") == "linux"
        && target("ENV") == "gnu"
        && ["x86_64", "aarch64"].contains(&target("ARCH").as_str())
        && !target("FEATURE").contains("crt-static");
    if is_supported {
        println!("cargo::rustc-cfg=has_collector");
        let exports = format!("--version-script={}/collector.map", env!("CARGO_MANIFEST_DIR"));
        let entry = "-Wl,--entry=debugcaps_collector_entry";
        // Our functions must find each other and not a program's, and ITT's stub closes us at exit.
        for argument in ["-shared", "-Wl,-Bsymbolic,-z,nodelete", entry, "-Xlinker", &exports] {
            println!("cargo::rustc-link-arg-bin=debugcaps-collector={argument}");
        }
    }
}
