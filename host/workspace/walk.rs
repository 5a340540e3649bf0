//! Lists the files of a checkout.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use ignore::WalkBuilder;

use super::{File, Tree, git, installed, path};

/// Caches and copies, which hold no code of the user's.
pub(super) const SKIPPED: [&str; 5] = [".git", ".terraform", ".terragrunt-cache", ".terragrunt-stack", "node_modules"];

pub(super) const STRAY_LINK: &str = "it links to nothing inside the repository; replace the link with the file";

#[derive(Default)]
struct Listing {
    /// Each path, and whether git ignores it.
    found: BTreeMap<String, bool>,
    nested_repositories: Vec<String>,
    unlisted: Vec<(String, String)>,
}

pub(super) fn read(top: &Path, scope: &[String]) -> Tree {
    let mut listing = Listing::default();
    listing.walk(top, ".", false);
    listing
        .found
        .extend(git::tracked_but_ignored(top).into_iter().filter(|it| !is_skipped(it)).map(|path| (path, false)));
    // A folder that is asked for by name is read even if git ignores it.
    for folder in scope {
        if !listing.found.keys().any(|path| path::is_within(path, folder)) {
            listing.walk(top, folder, true);
        }
    }
    let folders = listing.folders_with_code();
    listing.add_ignored_neighbours(top, &folders);
    let mut tree = listing.into_tree(top);
    tree.with_several_states = with_several_states(top, &tree, &folders);
    folders.iter().for_each(|folder| installed::add(top, folder, &mut tree));
    tree
}

fn with_several_states(top: &Path, tree: &Tree, folders: &BTreeSet<String>) -> HashSet<String> {
    let backend_files = tree.iter().map(|(path, _)| path).filter(|path| path.ends_with(".tfbackend"));
    let owners = backend_files.filter_map(|file| path::ancestors(file).find(|folder| folders.contains(*folder)));
    let mut seen = HashSet::new();
    let has_workspaces = |folder: &&String| {
        top.join(folder).join("terraform.tfstate.d").read_dir().is_ok_and(|mut all| all.next().is_some())
    };
    owners
        .filter(|owner| !seen.insert(*owner))
        .map(str::to_owned)
        .chain(folders.iter().filter(has_workspaces).cloned())
        .collect()
}

pub(super) fn is_skipped(path: &str) -> bool {
    path.split('/').any(|part| SKIPPED.contains(&part))
}

impl Listing {
    fn walk(&mut self, top: &Path, folder: &str, despite_git: bool) {
        let mut walk = WalkBuilder::new(top.join(folder));
        // Only the repository's own ignore files count, so that every machine sees the same tree.
        walk.standard_filters(false).git_ignore(!despite_git).git_exclude(!despite_git);
        walk.filter_entry(|entry| !SKIPPED.iter().any(|name| entry.file_name() == *name));
        for entry in walk.build() {
            match entry {
                Ok(entry) => match path::relative(top, entry.path()) {
                    Some(path) if entry.file_type().is_some_and(|kind| !kind.is_dir()) => {
                        self.found.insert(path, false);
                    }
                    Some(path) if path != "." && entry.path().join(".git").exists() => {
                        self.nested_repositories.push(path)
                    }
                    Some(_) => {}
                    None => {
                        let lossy =
                            entry.path().strip_prefix(top).unwrap_or(entry.path()).to_string_lossy().into_owned();
                        self.unlisted.push((lossy, "its name is not UTF-8; rename it".to_owned()));
                    }
                },
                Err(ignore::Error::WithPath { path, err }) => {
                    let cause = format!(
                        "it cannot be listed ({}); check its permissions",
                        err.io_error().map_or("unknown cause".to_owned(), |it| it.kind().to_string())
                    );
                    self.unlisted.extend(path::relative(top, &path).map(|path| (path, cause)));
                }
                Err(error) => self.unlisted.push((folder.to_owned(), error.to_string())),
            }
        }
    }

    fn folders_with_code(&self) -> BTreeSet<String> {
        let code =
            self.found.keys().filter(|path| [".tf", ".tofu", ".tf.json"].iter().any(|ending| path.ends_with(ending)));
        code.map(|path| path::parent(path).to_owned()).collect()
    }

    /// The engine reads override, lock and variable files whatever git says.
    fn add_ignored_neighbours(&mut self, top: &Path, folders: &BTreeSet<String>) {
        for folder in folders {
            for entry in top.join(folder).read_dir().into_iter().flatten().flatten() {
                if let (Some(name), Ok(false)) =
                    (entry.file_name().to_str(), entry.file_type().map(|kind| kind.is_dir()))
                {
                    self.found.entry(path::child(folder, name)).or_insert(true);
                }
            }
        }
    }

    fn into_tree(self, top: &Path) -> Tree {
        let mut tree = Tree { unlisted: self.unlisted, ..Tree::default() };
        let plain = |path: &str, ignored: bool| {
            let mut file = File::on_disk(path, top.join(path));
            file.ignored = ignored;
            file.foreign = self.nested_repositories.iter().any(|folder| path::is_within(path, folder));
            Arc::new(file)
        };
        let mut links = Vec::new();
        for (path, ignored) in &self.found {
            match top.join(path).symlink_metadata() {
                Ok(metadata) if metadata.is_file() => {
                    drop(tree.files.insert(path.as_str().into(), plain(path, *ignored)))
                }
                Ok(metadata) if metadata.is_symlink() => links.push(path),
                _ => {}
            }
        }
        for link in links {
            let target = dunce::canonicalize(top.join(link)).ok();
            let file = match target.as_ref().and_then(|target| Some((target, path::relative(top, target)?))) {
                Some((target, real)) if target.is_dir() => {
                    tree.folder_links.insert(link.clone(), real);
                    continue;
                }
                Some((target, real)) if target.is_file() && !is_skipped(&real) => {
                    tree.files.entry(real.as_str().into()).or_insert_with(|| plain(&real, true)).clone()
                }
                _ => Arc::new(File::unreadable(link, STRAY_LINK)),
            };
            tree.files.insert(link.as_str().into(), file);
        }
        tree
    }
}
