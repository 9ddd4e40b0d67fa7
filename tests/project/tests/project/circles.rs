//! No file imports itself by way of another folder. The files of one folder may need each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use syn::visit::Visit;

type Module = Vec<String>;

/// Every path that a file names, in imports and in code, outside its tests.
struct Paths {
    /// The module that the visit is in.
    inside: Module,
    found: Vec<Module>,
}

impl Paths {
    fn add(&mut self, names: &[String]) {
        let mut path = self.inside.clone();
        for name in names {
            match name.as_str() {
                "crate" => path.clear(),
                "super" => _ = path.pop(),
                "self" => {}
                _ => path.push(name.clone()),
            }
        }
        self.found.push(path);
    }

    fn add_tree(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let longer = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(path) => self.add_tree(&longer(&path.ident), &path.tree),
            syn::UseTree::Name(leaf) => self.add(&longer(&leaf.ident)),
            syn::UseTree::Rename(leaf) => self.add(&longer(&leaf.ident)),
            syn::UseTree::Glob(_) => self.add(prefix),
            syn::UseTree::Group(group) => {
                group.items.iter().for_each(|it| self.add_tree(prefix, it))
            }
        }
    }

    /// A macro's arguments are not parsed, so any `a::b::c` among them counts, outside strings and docs.
    fn add_tokens(&mut self, tokens: &str) {
        let code =
            Vec::from_iter(tokens.replace("\\\"", "").split('"').step_by(2).map(String::from));
        let joined = code.join(" ").replace(" :: ", "::").replace("$ crate", "$crate");
        // That is a visibility, and no import.
        let joined = joined.replace("(in crate::", "(in $crate::");
        for word in joined.split(|it: char| !(it.is_alphanumeric() || "_:$".contains(it))) {
            if word.contains("::") && !word.starts_with('$') {
                self.add(&Vec::from_iter(word.split("::").map(String::from)));
            }
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            self.inside.push(item.ident.to_string());
            syn::visit::visit_item_mod(self, item);
            self.inside.pop();
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(&Vec::from_iter(path.segments.iter().map(|it| it.ident.to_string())));
        syn::visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        match syn::parse2::<syn::File>(call.tokens.clone()) {
            Ok(items) => self.visit_file(&items),
            Err(_) => self.add_tokens(&call.tokens.to_string()),
        }
    }

    fn visit_attribute(&mut self, _: &syn::Attribute) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn read_modules(folder: &Path, module: &Module, into: &mut BTreeMap<Module, String>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut inner = module.clone();
        inner.extend((!["lib", "main", "mod"].contains(&name)).then(|| name.to_owned()));
        match path.is_dir() {
            true => read_modules(&path, &inner, into),
            false if path.extension().is_some_and(|it| it == "rs") => {
                into.insert(inner, std::fs::read_to_string(path).unwrap());
            }
            false => {}
        }
    }
}

/// The files whose import from another folder leads back to them.
fn in_circles(files: &BTreeMap<Module, String>) -> Vec<String> {
    // An exported macro has a path in the root, wherever it is defined.
    let definer = |path: &Module| {
        let [name] = &path[..] else { return None };
        let definition = format!("macro_rules! {name} ");
        files.iter().find_map(|(file, text)| text.contains(&definition).then_some(file))
    };
    let file_of = |path: &Module| {
        let mut lengths = (0..=path.len()).rev();
        definer(path).or_else(|| lengths.find_map(|it| Some(files.get_key_value(&path[..it])?.0)))
    };
    let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
    for (module, text) in files {
        let mut paths = Paths { inside: module.clone(), found: Vec::new() };
        paths.visit_file(&syn::parse_file(text).unwrap());
        let others = paths.found.iter().filter_map(file_of).filter(|other| *other != module);
        imports.insert(module, others.collect());
    }
    let folder = |module: &Module| {
        let has_children =
            files.keys().any(|file| file.len() > module.len() && file.starts_with(module));
        module[..module.len() - usize::from(!has_children && !module.is_empty())].to_vec()
    };
    let leads_to = |from: &Module, to: &Module| {
        let mut seen = BTreeSet::new();
        let mut pending = vec![from];
        while let Some(file) = pending.pop() {
            pending.extend(imports[file].iter().filter(|other| seen.insert(**other)));
        }
        seen.contains(to)
    };
    let is_on_a_circle = |file: &&&Module| {
        imports[**file].iter().any(|other| folder(other) != folder(file) && leads_to(other, file))
    };
    imports.keys().filter(is_on_a_circle).map(|module| module.join("::")).collect()
}

fn modules_of(folder: &Path) -> BTreeMap<Module, String> {
    let mut files = BTreeMap::new();
    read_modules(&folder.join("src"), &Vec::new(), &mut files);
    files
}

#[test]
fn no_crate_has_an_import_circle() {
    let manifests =
        crate::published().into_iter().map(|it| it["manifest_path"].as_str().unwrap().to_owned());
    let folders = manifests.map(|it| Path::new(&it).with_file_name(""));
    let circles: Vec<_> = folders
        .chain([test_support::root().join("xtask")])
        .map(|folder| (in_circles(&modules_of(&folder)), folder))
        .filter(|(files, _)| !files.is_empty())
        .collect();
    assert!(circles.is_empty(), "{circles:?}");
}

#[test]
fn a_planted_circle_is_found() {
    let mut files = modules_of(&test_support::root().join("crates/core"));
    let leaf = files.get_mut(&["os", "lineage"].map(String::from)[..]).unwrap();
    *leaf += "fn circle() { assert!(\"\\\"\" == crate::recorder::run::program()); }";
    assert!(in_circles(&files).contains(&"os::lineage".to_owned()));
}
