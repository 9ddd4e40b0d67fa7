use crate::*;
use std::path::PathBuf;
use test_support::{Sandbox, assert_snapshot};

/// Each page's path, with its text.
pub(crate) fn pages() -> Vec<(PathBuf, String)> {
    let folders = ["docs", "docs/reference"].map(|folder| root().join(folder).read_dir().unwrap());
    let pages = (folders.into_iter().flatten())
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([root().join("README.md")]);
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn help() -> String {
    Sandbox::new()
        .command(env!("CARGO_BIN_EXE_test-project"))
        .env("DEBUGCAPS_HELP", "all")
        .succeeds()
        .stderr
}

#[test]
fn the_switch_reference_is_what_the_registry_lists() {
    let mut table =
        String::from("| Variable | Meaning | Type | Default | Feature |\n|---|---|---|---|---|\n");
    let escaped = |text: &str| text.trim().replace('|', "\\|").replace('<', "\\<");
    let help = help();
    let lines: Vec<_> = help.lines().collect();
    for entry in lines.windows(3).filter(|entry| entry[2].starts_with("    default: ")) {
        let (variable, kind) = entry[0].strip_suffix('>').unwrap().split_once("=<").unwrap();
        let kind = escaped(kind).replace(": 1, yes, true or on; 0, no, false or off", "");
        let facts = || entry[2].trim().split("; ");
        let fact = |name| facts().find_map(|fact| fact.strip_prefix(name)).unwrap();
        let feature = fact("feature: ").split(',').next().unwrap();
        let feature =
            feature.strip_prefix("debugcaps/").map_or(feature.into(), |name| format!("`{name}`"));
        let meaning = escaped(entry[1]);
        let default = fact("default: ");
        table += &format!("| `{variable}` | {meaning} | {kind} | {default} | {feature} |\n");
    }
    let path = root().join("docs/reference/switches.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let written_by_hand = page.split("| Variable | Meaning | Type |").next().unwrap();
    assert_snapshot(&path, &format!("{written_by_hand}{table}"));
}

#[test]
fn every_variable_of_ours_that_the_manual_names_exists() {
    let help = help();
    for (path, text) in pages() {
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        for variable in words.filter(|word| word.starts_with("DEBUGCAPS_") && !word.ends_with('_'))
        {
            assert!(help.contains(&format!("\n{variable}=<")), "{path:?} names {variable}");
        }
    }
}

/// The names by which GitHub links to a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let headings = prose.filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let changelog = root().join("CHANGELOG.md");
    let changes = std::fs::read_to_string(&changelog).unwrap();
    let mut broken = Vec::new();
    for (path, text) in pages().into_iter().chain([(changelog, changes)]) {
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let headings = || anchors(&std::fs::read_to_string(&target).unwrap());
            if !target.exists() || !(anchor.is_empty() || headings().contains(&anchor.into())) {
                broken.push(format!("{} links to {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = std::fs::read_to_string(root().join("README.md")).unwrap();
    for (path, _) in pages() {
        let name = path.strip_prefix(root()).unwrap().to_str().unwrap();
        assert!(
            name == "README.md" || readme.contains(&format!("]({name})")),
            "the README does not list {name}"
        );
    }
}

#[test]
fn every_page_with_rust_in_it_is_a_documentation_test() {
    let hosts = root()
        .join("crates/hosts")
        .read_dir()
        .unwrap()
        .map(|host| host.unwrap().path().join("src/lib.rs"));
    let tested_by_hosts: String =
        hosts.map(|source| std::fs::read_to_string(source).unwrap()).collect();
    for (path, text) in pages().into_iter().filter(|(_, text)| text.contains("```rust")) {
        let name = path.strip_prefix(root()).unwrap().to_str().unwrap();
        assert!(
            test_project::PAGES.contains(&name) || tested_by_hosts.contains(name),
            "{name} is not tested"
        );
        assert!(!text.contains("rust,ignore"), "{name} has an example that is not tested");
    }
}
