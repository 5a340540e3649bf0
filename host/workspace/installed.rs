//! The remote modules that `init` has put in a root's `.terraform/modules`. They are read, and never edited.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{Tree, path, walk};

const MANIFEST: &str = ".terraform/modules/modules.json";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Installed>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Installed {
    pub source: String,
    pub version: Option<String>,
    /// Relative to the repository, once it is read.
    pub dir: String,
}

pub fn is_installed(path: &str) -> bool {
    path.split('/').any(|part| part == ".terraform")
}

impl Tree {
    /// A commit has no installed modules and no submodule's files, so it borrows the checkout's.
    /// An installed copy counts only for a call that asks for its release.
    pub fn with_installed_of(mut self, checkout: &Tree) -> Self {
        let in_submodule = |path: &str| {
            self.unlisted
                .iter()
                .any(|(submodule, _)| path::is_within(path, submodule))
        };
        let is_borrowed = |path: &str| is_installed(path) || in_submodule(path);
        let files = checkout
            .files
            .iter()
            .filter(|(path, file)| file.foreign && is_borrowed(path));
        let files: Vec<_> = files
            .map(|(path, file)| (path.clone(), file.clone()))
            .collect();
        // What is still unread is what the checkout lacks too.
        let mut unlisted: Vec<_> = checkout
            .unlisted
            .iter()
            .filter(|(folder, _)| in_submodule(folder))
            .cloned()
            .collect();
        self.files.extend(files);
        unlisted.extend(
            self.unlisted
                .iter()
                .filter(|(submodule, _)| self.below(submodule).next().is_none())
                .cloned(),
        );
        unlisted.sort();
        unlisted.dedup();
        Self {
            installed: checkout.installed.clone(),
            unlisted,
            ..self
        }
    }
}

/// Adds the modules that are installed in one folder.
pub(super) fn add(top: &Path, root: &str, tree: &mut Tree) {
    let manifest = walk::file_inside(top, &path::child(root, MANIFEST));
    let manifest =
        manifest.and_then(|file| serde_json::from_str::<Manifest>(file.text().ok()?).ok());
    for module in manifest.into_iter().flat_map(|it| it.modules) {
        let Some(dir) = path::join(root, &module.dir).filter(|dir| is_installed(dir)) else {
            continue;
        };
        let inside = dunce::canonicalize(top.join(&dir)).is_ok_and(|real| real.starts_with(top));
        for entry in top
            .join(&dir)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter(|_| inside)
        {
            let is_code = |name: &&str| {
                [".tf", ".tofu"]
                    .iter()
                    .any(|ending| name.trim_end_matches(".json").ends_with(ending))
            };
            let open = |name: &str| walk::file_inside(top, &path::child(&dir, name));
            if let Some(mut file) = entry.file_name().to_str().filter(is_code).and_then(open) {
                file.foreign = true;
                tree.files.insert(file.path.as_str().into(), Arc::new(file));
            }
        }
        tree.installed.push(Installed { dir, ..module });
    }
}

pub(super) fn has_manifest(top: &Path, root: &str) -> bool {
    top.join(root).join(MANIFEST).exists()
}
