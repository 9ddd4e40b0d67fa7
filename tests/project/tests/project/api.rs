//! The public API is promised for good. A line that leaves a file of `api/` is a break.

/// It needs the release of Rust whose rustdoc writes the JSON that `public-api` reads.
mod interop {
    use crate::*;
    use std::collections::{BTreeMap, BTreeSet};
    use test_support::{Sandbox, assert_snapshot};

    /// Parts of the tool, whose APIs are not promised.
    const INSIDES: [&str; 4] =
        ["debugcaps-analysis", "debugcaps-collector", "debugcaps-interfaces", "debugcaps-passes"];

    /// The API of each of `packages`, when Cargo documents them with `arguments`.
    fn public_apis<'a>(packages: &[&'a str], arguments: &str) -> BTreeMap<&'a str, String> {
        let json = Sandbox::new();
        // Cargo would think that it had written these pages already, were it not for the changing flag.
        let fresh = format!("--cfg run_{}", std::process::id());
        cargo(&format!("doc --no-deps --lib {arguments}"))
            .env("RUSTDOC", root().join("tests/project/rustdoc-json.sh"))
            .env("RUSTDOCFLAGS", fresh)
            .env("JSON_FOLDER", json.dir())
            .succeeds();
        let api = |name: &str| {
            let file = json.path(name.replace('-', "_")).with_extension("json");
            let api = public_api::Builder::from_rustdoc_json(file).omit_blanket_impls(true);
            api.build().unwrap().to_string()
        };
        packages.iter().map(|&name| (name, api(name))).collect()
    }

    #[test]
    fn the_public_api_is_the_one_in_the_snapshots_with_features_or_without() {
        let published = published();
        let is_library = |package: &&Value| {
            package["targets"].as_array().unwrap().iter().any(|it| it["kind"][0] == "lib")
        };
        let names = published.iter().filter(is_library).map(|it| it["name"].as_str().unwrap());
        // Each host alone, as the lint documents it, which spares checking its dependencies again.
        let is_host = |name: &&str| {
            root().join("crates/hosts").join(name.trim_start_matches("debugcaps-")).exists()
        };
        let (hosts, libraries): (Vec<_>, Vec<_>) =
            names.filter(|name| !INSIDES.contains(name)).partition(is_host);
        let together = format!("--all-features -p {}", libraries.join(" -p "));
        let mut with_all = public_apis(&libraries, &together);
        for name in hosts {
            with_all.extend(public_apis(&[name], &format!("--package {name} --all-features")));
        }
        for (name, api) in &with_all {
            assert_snapshot(
                &root().join("tests/project/api").join(name).with_extension("txt"),
                api,
            );
        }

        // Auto traits included, so that turning a feature on or off cannot break a caller's bounds.
        let parts = ["core", "gpu", "l0", "snippets", "sparselt", "tuning"];
        let parts = parts.map(|part| format!("debugcaps-{part}"));
        let parts = parts.each_ref().map(String::as_str);
        for (name, api) in public_apis(&parts, &format!("-p {}", parts.join(" -p "))) {
            let comparable = |api: &str| -> BTreeSet<_> {
                let lines = api.lines().filter(|line| !line.contains("debugcaps_core::layer<"));
                lines.map(|line| line.replace("{ false }", "{ true }")).collect()
            };
            let (off, on) = (comparable(&api), comparable(&with_all[name]));
            let differences: Vec<_> = off.symmetric_difference(&on).collect();
            assert!(differences.is_empty(), "features change {name}: {differences:#?}");
        }
    }
}
