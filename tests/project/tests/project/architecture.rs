use crate::*;

/// A crate may depend only on crates of a lower layer, so no backend knows another.
fn layer(package: &str) -> u8 {
    match package.strip_prefix("debugcaps-").unwrap_or(package) {
        "trace" | "macros" | "derive" => 0,
        "core" => 1,
        "sparselt" | "gpu" | "snippets" | "tuning" | "l0" => 2,
        "debugcaps" => 3,
        "tract" | "ort" | "candle" | "cubecl" | "cranelift" | "opencl" | "wgpu" => 4,
        "collector" | "demo" => 4,
        "interfaces" | "passes" => 3,
        "analysis" => 5,
        "cli" => 6,
        _ => panic!("{package} needs a layer, here and in docs/architecture.md"),
    }
}

#[test]
fn dependencies_point_one_way_and_backends_use_only_the_core() {
    for package in published() {
        let name = package["name"].as_str().unwrap();
        let used =
            package["dependencies"].as_array().unwrap().iter().filter(|used| used["kind"] != "dev");
        for used in
            used.filter(|used| used["path"].is_string()).map(|used| used["name"].as_str().unwrap())
        {
            assert!(layer(used) < layer(name), "{name} depends on {used}");
            assert!(
                layer(name) != 2 || used != "debugcaps-trace",
                "the backend {name} goes around the core"
            );
        }
    }
}

#[test]
fn every_published_package_has_its_metadata_and_licences() {
    for package in published() {
        for key in ["description", "license", "rust_version", "readme", "documentation"] {
            assert!(package[key].is_string(), "{} has no {key}", package["name"]);
        }
        let manifest = std::path::Path::new(package["manifest_path"].as_str().unwrap());
        for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
            assert!(
                manifest.with_file_name(licence).is_file(),
                "{} has no {licence}",
                package["name"]
            );
        }
    }
}

#[test]
fn no_package_is_left_out_of_every_workspace_and_so_never_tested() {
    let metadata = cargo("metadata --no-deps --format-version 1").succeeds().stdout;
    let folders = ["crates", "crates/hosts", "tests"].map(|it| root().join(it).read_dir().unwrap());
    for folder in folders.into_iter().flatten() {
        let manifest = folder.unwrap().path().join("Cargo.toml");
        let Ok(text) = std::fs::read_to_string(&manifest) else { continue };
        let is_member = metadata.contains(&Value::from(manifest.to_str()).to_string());
        assert!(is_member || text.contains("[workspace]"), "{manifest:?}");
    }
}
