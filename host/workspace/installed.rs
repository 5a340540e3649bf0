//! Adds the remote modules that `init` has put in a root's `.terraform/modules` to a tree.
//!
//! Their files are read, but never edited. An installed copy counts only for a call that asks for
//! its release.

use std::path::Path;

use serde::Deserialize;

use super::{Tree, path, walk};

/// The file in which `init` lists what it has installed, relative to the root.
const MANIFEST: &str = ".terraform/modules/modules.json";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<InstalledModule>,
}

/// One module that `init` has installed.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct InstalledModule {
    pub source: String,
    pub version: Option<String>,
    /// The folder with its code. In a tree this is relative to the repository, and in the manifest
    /// to the root.
    pub dir: String,
}

/// Returns whether a path lies in a `.terraform` folder.
pub fn is_installed(path: &str) -> bool {
    path.split('/').any(|part| part == ".terraform")
}

impl Tree {
    /// Lends the tree of a commit what only a checkout has: the installed modules, and the files of
    /// submodules.
    pub fn with_installed_of(mut self, checkout: &Tree) -> Self {
        // In the tree of a commit, the folders that were not read are its submodules.
        let submodules = std::mem::take(&mut self.unlisted);
        let folders: Vec<&str> = submodules
            .iter()
            .map(|folder| folder.path.as_str())
            .collect();

        for (path, file) in &checkout.files {
            if file.foreign && (is_installed(path) || is_within_any(path, &folders)) {
                self.files.insert(path.clone(), file.clone());
            }
        }

        // What stays unread is what the checkout lacks too.
        for unlisted in &checkout.unlisted {
            if is_within_any(&unlisted.path, &folders) {
                self.add_unlisted(&unlisted.path, &unlisted.cause);
            }
        }
        for folder in &submodules {
            if !self.has_files_below(&folder.path) {
                self.add_unlisted(&folder.path, &folder.cause);
            }
        }
        self.unlisted.sort();
        self.unlisted.dedup();

        self.installed = checkout.installed.clone();
        self
    }
}

/// Returns whether `init` has listed any modules for a root.
pub(super) fn has_manifest(top: &Path, root: &str) -> bool {
    top.join(root).join(MANIFEST).exists()
}

/// Adds the modules that are installed for one root.
pub(super) fn add_modules(top: &Path, root: &str, tree: &mut Tree) {
    let Some(manifest) = read_manifest(top, root) else {
        return;
    };

    for module in manifest.modules {
        // The manifest lists local modules too, which the tree has already.
        if let Some(dir) = path::join(root, &module.dir)
            && is_installed(&dir)
        {
            add_code_files(top, &dir, tree);
            tree.installed.push(InstalledModule { dir, ..module });
        }
    }
}

fn read_manifest(top: &Path, root: &str) -> Option<Manifest> {
    let file = walk::open_inside(top, &path::child(root, MANIFEST))?;
    serde_json::from_str(file.text().ok()?).ok()
}

/// Adds the code in one folder, unless a link takes the folder outside the repository.
fn add_code_files(top: &Path, folder: &str, tree: &mut Tree) {
    let disk_path = top.join(folder);
    if !dunce::canonicalize(&disk_path).is_ok_and(|real| real.starts_with(top)) {
        return;
    }
    let Ok(entries) = disk_path.read_dir() else {
        return;
    };

    for entry in entries.flatten() {
        if let Some(name) = entry.file_name().to_str()
            && path::is_code(name)
            && let Some(file) = walk::open_inside(top, &path::child(folder, name))
        {
            tree.insert_foreign(file);
        }
    }
}

fn is_within_any(path: &str, folders: &[&str]) -> bool {
    folders.iter().any(|folder| path::is_within(path, folder))
}
