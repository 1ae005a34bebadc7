//! The layout of src/: no folder imports from a layer above it, and no two files import each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::Visit;
use syn::{Item, UseTree};

/// From the top down, as docs/architecture.md has them.
const LAYERS: &[&str] = &[
    "cli ffi",
    "driver",
    "explain region export ci",
    "text padding",
    "guard findings target",
    "schedule",
    "report",
    "order",
    "options",
    "pipeline",
    "ilp timing",
    "hazard wait",
    "pressure graph",
    "check",
    "binary",
    "error",
    "mir",
    "asm",
    "reading",
    "ir",
    "isa",
];

/// A module or an item, from the crate's root.
type ItemPath = Vec<String>;

/// The paths that one file names.
#[derive(Default)]
struct Paths {
    used: Vec<ItemPath>,
    /// What it takes in with `use`, by the name that it has here.
    imports: BTreeMap<String, ItemPath>,
}

impl Paths {
    fn add(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add(&with(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|item| self.add(prefix, item)),
            UseTree::Name(name) if name.ident == "self" => {
                self.imports.insert(prefix[prefix.len() - 1].clone(), prefix.into());
            }
            UseTree::Name(name) => _ = self.imports.insert(name.ident.to_string(), with(&name.ident)),
            UseTree::Rename(name) => _ = self.imports.insert(name.rename.to_string(), with(&name.ident)),
            UseTree::Glob(_) => {}
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Use(import) => self.add(&[], &import.tree),
            Item::Mod(module) if module.ident == "tests" => {}
            Item::Fn(function) if function.attrs.iter().any(|own| own.path().is_ident("test")) => {}
            _ => syn::visit::visit_item(self, item),
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.used.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }
}

fn read(folder: &Path, module: &[String], files: &mut BTreeMap<ItemPath, Paths>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let own = [module, &[name.into()]].concat();
        match name {
            "tests" | "main" => {}
            _ if path.is_dir() => read(&path, &own, files),
            _ => {
                let paths = files.entry(if ["mod", "lib"].contains(&name) { module.into() } else { own });
                paths.or_default().visit_file(&syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
            }
        }
    }
}

/// The file that defines what `path` names in the file `from`, through any re-exports. `None` for a module, since such
/// a name is a variable's.
fn definer(files: &BTreeMap<ItemPath, Paths>, from: &[String], path: &[String]) -> Option<ItemPath> {
    let (first, rest) = path.split_first()?;
    let child = [from, std::slice::from_ref(first)].concat();
    match (first.as_str(), files[from].imports.get(first)) {
        ("crate", _) => definer(files, &[], rest),
        ("super", _) => definer(files, &from[..from.len() - 1], rest),
        _ if files.contains_key(&child) => definer(files, &child, rest),
        (_, Some(import)) if import[0] != *first => definer(files, from, &[import, rest].concat()),
        _ => Some(from.into()),
    }
}

/// For each file and each other whose items it uses, their names. A re-export alone is no use.
fn uses() -> BTreeMap<[String; 2], BTreeSet<String>> {
    let (mut files, mut uses) = (BTreeMap::new(), BTreeMap::<_, BTreeSet<_>>::new());
    read(Path::new("src"), &[], &mut files);
    for (user, path) in files.iter().flat_map(|(file, paths)| paths.used.iter().map(move |path| (file, path)))
    {
        if let Some(used) = definer(&files, user, path).filter(|used| used != user && !used.is_empty()) {
            uses.entry([user.join("/"), used.join("/")]).or_default().insert(path.join("::"));
        }
    }
    assert!(uses.len() > 500);
    uses
}

#[test]
fn no_two_files_import_each_other() {
    let uses = uses();
    let mut mutual = uses.clone();
    mutual.retain(|[user, used], _| uses.contains_key(&[used.clone(), user.clone()]));
    assert!(mutual.is_empty(), "{mutual:?}");
}

#[test]
fn nothing_imports_from_above_it() {
    let layer = |file: &str| {
        let found =
            LAYERS.iter().position(|layer| layer.split(' ').any(|name| file.split('/').next() == Some(name)));
        found.unwrap_or_else(|| panic!("{file} is in no layer"))
    };
    let mut upwards = uses();
    upwards.retain(|[user, used], _| layer(used) < layer(user));
    assert!(upwards.is_empty(), "{upwards:?}");
}
