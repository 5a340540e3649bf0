//! Loads the remote modules that `terraform init` has downloaded into `.terraform/modules`.
//!
//! Their files are added to the tree for analysis, but are never edited. An installed copy is only
//! used for a module call that requests that release. In this file, `root` is the folder of a
//! Terraform root module.

use std::path::Path;

use serde::Deserialize;

use super::{Tree, path, walk};

/// The file in which `init` records the installed modules, relative to the root module.
const MANIFEST: &str = ".terraform/modules/modules.json";

/// The contents of the [`MANIFEST`] file.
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
    /// The folder that contains the module's code. The path is relative to the root module in the
    /// manifest, and is made relative to the repository when it is added to a tree.
    pub dir: String,
}

/// Returns whether a path is inside a `.terraform` folder.
pub fn is_installed(path: &str) -> bool {
    path.split('/').any(|part| part == ".terraform")
}

impl Tree {
    /// Copies the installed modules and the files of submodules from `checkout` into this tree.
    ///
    /// This completes a tree that was read from a commit, which contains neither.
    pub fn with_installed_modules_from(mut self, checkout: &Tree) -> Self {
        // In the tree of a commit, the folders that were not read are its submodules.
        let submodules = std::mem::take(&mut self.unlisted);
        let folders: Vec<&str> = submodules
            .iter()
            .map(|folder| folder.path.as_str())
            .collect();

        for (path, file) in &checkout.files {
            // `foreign` marks the files of installed modules and of nested repositories.
            if file.foreign && (is_installed(path) || is_within_any(path, &folders)) {
                self.files.insert(path.clone(), file.clone());
            }
        }

        // Mark as unread whatever the checkout could not provide either.
        for unlisted in &checkout.unlisted {
            if is_within_any(&unlisted.path, &folders) {
                self.mark_folder_unread(&unlisted.path, &unlisted.cause);
            }
        }
        for folder in &submodules {
            if !self.has_files_below(&folder.path) {
                self.mark_folder_unread(&folder.path, &folder.cause);
            }
        }
        self.unlisted.sort();
        self.unlisted.dedup();

        self.installed = checkout.installed.clone();
        self
    }
}

/// Returns whether a root module has a manifest of installed modules.
pub(super) fn has_manifest(repo_root: &Path, root: &str) -> bool {
    repo_root.join(root).join(MANIFEST).exists()
}

/// Adds the modules that are installed for one root.
pub(super) fn add_modules(repo_root: &Path, root: &str, tree: &mut Tree) {
    let Some(manifest) = read_manifest(repo_root, root) else {
        return;
    };

    for module in manifest.modules {
        // Skip local modules, which the manifest also lists but the tree already contains.
        if let Some(dir) = path::join(root, &module.dir)
            && is_installed(&dir)
        {
            add_code_files(repo_root, &dir, tree);
            tree.installed.push(InstalledModule { dir, ..module });
        }
    }
}

fn read_manifest(repo_root: &Path, root: &str) -> Option<Manifest> {
    let file = walk::open_inside(repo_root, &path::child(root, MANIFEST))?;
    serde_json::from_str(file.text().ok()?).ok()
}

/// Adds the Terraform files in `folder`, unless a symlink places the folder outside the repository.
fn add_code_files(repo_root: &Path, folder: &str, tree: &mut Tree) {
    let disk_path = repo_root.join(folder);
    if !dunce::canonicalize(&disk_path).is_ok_and(|real| real.starts_with(repo_root)) {
        return;
    }
    let Ok(entries) = disk_path.read_dir() else {
        return;
    };

    for entry in entries.flatten() {
        if let Some(name) = entry.file_name().to_str()
            && path::is_code(name)
            && let Some(file) = walk::open_inside(repo_root, &path::child(folder, name))
        {
            tree.insert_read_only(file);
        }
    }
}

fn is_within_any(path: &str, folders: &[&str]) -> bool {
    folders.iter().any(|folder| path::is_within(path, folder))
}
