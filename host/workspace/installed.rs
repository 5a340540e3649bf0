//! The remote modules that `init` has put in a root's `.terraform/modules`. They are read, and never edited.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::{File, Tree, path};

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
    /// A commit has no installed modules, so it borrows the checkout's. A copy counts only for a call that asks for its release.
    pub fn with_installed_of(mut self, checkout: &Tree) -> Self {
        self.files.extend(
            checkout
                .files
                .iter()
                .filter(|(path, _)| is_installed(path))
                .map(|(path, file)| (path.clone(), file.clone())),
        );
        Self { installed: checkout.installed.clone(), ..self }
    }
}

/// Adds the modules that are installed in one folder.
pub(super) fn add(top: &Path, root: &str, tree: &mut Tree) {
    let manifest = std::fs::read(top.join(root).join(MANIFEST)).ok();
    for module in
        manifest.and_then(|bytes| serde_json::from_slice::<Manifest>(&bytes).ok()).into_iter().flat_map(|it| it.modules)
    {
        let Some(dir) = path::join(root, &module.dir).filter(|dir| is_installed(dir)) else { continue };
        let inside = dunce::canonicalize(top.join(&dir)).is_ok_and(|real| real.starts_with(top));
        for entry in top.join(&dir).read_dir().into_iter().flatten().flatten().filter(|_| inside) {
            let is_code =
                |name: &&str| [".tf", ".tofu"].iter().any(|ending| name.trim_end_matches(".json").ends_with(ending));
            let real = dunce::canonicalize(entry.path()).ok().filter(|real| real.starts_with(top) && real.is_file());
            if let Some((name, real)) = entry.file_name().to_str().filter(is_code).zip(real) {
                let mut file = File::on_disk(&path::child(&dir, name), real);
                file.foreign = true;
                tree.files.insert(file.path.as_str().into(), Arc::new(file));
            }
        }
        tree.installed.push(Installed { dir, ..module });
    }
}
