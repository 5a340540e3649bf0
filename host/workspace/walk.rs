//! Lists the files of a checkout.

use std::collections::{BTreeSet, HashSet};
use std::fs::FileType;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::ignores::Ignores;
use super::index::Index;
use super::{File, Tree, git, ignores, installed, path, submodules};

/// Caches and copies, which hold no code of the user's.
const SKIPPED: [&str; 5] = [
    ".git",
    ".terraform",
    ".terragrunt-cache",
    ".terragrunt-stack",
    "node_modules",
];

/// How deep an ignored folder is searched for code. Most hold a build's output, which can be huge.
const IGNORED_LEVELS: usize = 3;

pub(super) const STRAY_LINK: &str =
    "it links to nothing inside the repository; replace the link with the file";
const BAD_NAME: &str = "its name is not UTF-8; rename it";

/// Anything but a folder.
struct Entry {
    path: String,
    /// Nothing if its name is not UTF-8.
    kind: Option<FileType>,
    ignored: bool,
}

impl Entry {
    /// Its path, if it is no link and may call a module.
    fn plain_code(&self) -> Option<String> {
        (self.kind?.is_file() && may_call_modules(&self.path)).then(|| self.path.clone())
    }
}

#[derive(Default)]
struct Listing {
    entries: Vec<Entry>,
    nested_repositories: Vec<String>,
    ignored_folders: Vec<String>,
    unlisted: Vec<(String, String)>,
}

pub(super) fn read(top: &Path, scope: &[String]) -> Tree {
    let (mut listing, index) = rayon::join(
        || Listing::of(top, ".", Ignores::default()),
        || Index::read(top),
    );
    let git_failure = index.as_ref().err().map(first_line);
    let index = index.unwrap_or_default();
    // A folder that is asked for by name is read even if git ignores it.
    for folder in scope {
        let seen = listing
            .entries
            .iter()
            .filter(|it| !it.ignored)
            .map(|it| &it.path);
        if folder != "."
            && !seen
                .chain(&index.ignored)
                .any(|path| path::is_within(path, folder))
        {
            listing
                .entries
                .retain(|it| !path::is_within(&it.path, folder));
            listing = listing.and(Listing::of(top, folder, Ignores::default()));
        }
    }
    listing.add_tracked(top, &index.ignored);
    let folders = listing.folders_with_code();
    if let Some(failure) = &git_failure {
        listing.doubt_what_git_would_tell(top, &folders, failure);
    }
    let mut ignored_code = if git_failure.is_none() {
        listing.ignored_code(top)
    } else {
        Vec::new()
    };
    // The engine reads override, lock and variable files whatever git says.
    listing
        .entries
        .retain(|entry| !entry.ignored || folders.contains(path::parent(&entry.path)));
    let mut tree = listing.into_tree(top);
    ignored_code.retain(|file| tree.get(&file.path).is_none());
    tree.ignored_code = ignored_code;
    tree.unlisted.extend(submodules::calling_superproject(top));
    index.add_left_out(top, &mut tree);
    index.add_absent_submodules(top, &mut tree);
    tree.git_failure = git_failure.map(|failure| format!("git failed ({failure}); mend that"));
    if !top.join(".git").exists() {
        tree.folders_above = Some(
            top.iter()
                .map(|name| name.to_string_lossy().into_owned())
                .collect(),
        );
    }
    tree.with_several_states = with_several_states(top, &tree, &folders);
    let initialised: Vec<_> = folders
        .par_iter()
        .filter(|folder| installed::has_manifest(top, folder))
        .collect();
    initialised
        .into_iter()
        .for_each(|folder| installed::add(top, folder, &mut tree));
    tree
}

/// What git said, fit for the middle of a sentence.
fn first_line(error: &anyhow::Error) -> String {
    let line = error
        .to_string()
        .lines()
        .next()
        .unwrap_or_default()
        .replace("; ", ", ");
    line.replace(char::is_control, " ")
}

/// Whether it is Terraform code, or a file of Terragrunt's or of a stack.
pub(super) fn may_call_modules(path: &str) -> bool {
    let name = path::name(path).trim_end_matches(".json");
    !name.starts_with('.')
        && [".tf", ".tofu", ".hcl", ".tfcomponent", ".tfstack"]
            .iter()
            .any(|ending| name.ends_with(ending))
}

fn with_several_states(top: &Path, tree: &Tree, folders: &BTreeSet<String>) -> HashSet<String> {
    let backend_files = tree
        .iter()
        .map(|(path, _)| path)
        .filter(|path| path.ends_with(".tfbackend"));
    let owners = backend_files
        .filter_map(|file| path::ancestors(file).find(|folder| folders.contains(*folder)));
    let mut seen = HashSet::new();
    let has_workspaces = |folder: &&String| {
        // The engine notes the selected workspace there, once one has been selected.
        top.join(folder).join(".terraform/environment").exists()
            || top
                .join(folder)
                .join("terraform.tfstate.d")
                .read_dir()
                .is_ok_and(|mut all| all.next().is_some())
    };
    owners
        .filter(|owner| !seen.insert(*owner))
        .map(str::to_owned)
        .chain(
            folders
                .par_iter()
                .filter(has_workspaces)
                .cloned()
                .collect::<Vec<_>>(),
        )
        .collect()
}

/// Such a folder is another checkout of the same repository, and no part of this one.
fn is_worktree_of(top: &Path, folder: &Path) -> bool {
    let common = |checkout| dunce::canonicalize(ignores::git_folders(checkout).1).ok();
    common(folder).is_some_and(|theirs| Some(theirs) == common(top))
}

pub fn is_skipped(path: &str) -> bool {
    path.split('/').any(|part| SKIPPED.contains(&part))
}

/// The file at a path, unless a link leads elsewhere or it is a pipe or a device.
pub(super) fn file_inside(top: &Path, path: &str) -> Option<File> {
    let real = dunce::canonicalize(top.join(path))
        .ok()
        .filter(|real| real.starts_with(top) && real.is_file())?;
    Some(File::on_disk(path, real))
}

impl Listing {
    fn of(top: &Path, folder: &str, ignores: Ignores) -> Self {
        let (listing, folders, ignores) = Self::of_folder(top, folder, ignores);
        let below: Vec<Self> = folders
            .par_iter()
            .map(|inner| Self::of(top, inner, ignores.clone()))
            .collect();
        below.into_iter().fold(listing, Self::and)
    }

    /// What lies directly in a folder, the folders to go on with, and the patterns that hold for them.
    fn of_folder(top: &Path, folder: &str, mut ignores: Ignores) -> (Self, Vec<String>, Ignores) {
        let (mut listing, mut folders) = (Self::default(), Vec::new());
        let disk = if folder == "." {
            top.to_owned()
        } else {
            top.join(folder)
        };
        let read = disk.read_dir().and_then(|all| {
            all.map(|entry| entry.and_then(|it| Ok((it.file_name(), it.file_type()?))))
                .collect::<Result<Vec<_>, _>>()
        });
        let entries = read.unwrap_or_else(|error| {
            let cause = format!(
                "it cannot be listed ({}); check its permissions",
                error.kind()
            );
            listing.unlisted.push((folder.to_owned(), cause));
            Vec::new()
        });
        let holds = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if folder != "." && holds(".git") && is_worktree_of(top, &disk) {
            return (listing, folders, ignores);
        }
        if holds(".git") {
            ignores = Ignores::of_repository(&disk);
            listing
                .nested_repositories
                .extend((folder != ".").then(|| folder.to_owned()));
        }
        if holds(".gitignore") {
            ignores = ignores.and(&disk, &disk.join(".gitignore"));
        }
        for (name, kind) in entries
            .iter()
            .filter(|(name, _)| !SKIPPED.iter().any(|it| name == it))
        {
            let (path, is_text) = (
                path::child(folder, &name.to_string_lossy()),
                name.to_str().is_some(),
            );
            match (kind.is_dir(), ignores.hide(&disk.join(name), kind.is_dir())) {
                (true, true) => listing.ignored_folders.push(path),
                (true, false) if is_text => folders.push(path),
                (true, false) => listing.unlisted.push((path, BAD_NAME.to_owned())),
                (false, ignored) => listing.entries.push(Entry {
                    path,
                    kind: is_text.then_some(*kind),
                    ignored,
                }),
            }
        }
        (listing, folders, ignores)
    }

    fn and(mut self, other: Self) -> Self {
        self.entries.extend(other.entries);
        self.nested_repositories.extend(other.nested_repositories);
        self.ignored_folders.extend(other.ignored_folders);
        self.unlisted.extend(other.unlisted);
        self
    }

    /// Adds files that git tracks although a pattern matches them, and their neighbours as ignored.
    fn add_tracked(&mut self, top: &Path, tracked: &[String]) {
        let tracked: HashSet<&String> = tracked.iter().filter(|it| !is_skipped(it)).collect();
        let mut unvisited: BTreeSet<&str> = tracked.iter().map(|file| path::parent(file)).collect();
        if unvisited.is_empty() {
            return;
        }
        for entry in &self.entries {
            unvisited.remove(path::parent(&entry.path));
        }
        // One that cannot be reached goes on, to be listed with its cause.
        let is_real = |folder: &&str| match dunce::canonicalize(top.join(folder)) {
            Ok(real) => real == top.join(folder),
            Err(error) => error.kind() == ErrorKind::PermissionDenied,
        };
        for folder in unvisited.into_iter().filter(is_real) {
            let (listing, ..) = Self::of_folder(top, folder, Ignores::default());
            self.unlisted.extend(listing.unlisted);
            self.entries
                .extend(listing.entries.into_iter().map(|entry| Entry {
                    ignored: true,
                    ..entry
                }));
        }
        self.entries
            .iter_mut()
            .for_each(|entry| entry.ignored &= !tracked.contains(&entry.path));
    }

    /// Only git knows whether ignored code is tracked, and what a sparse checkout leaves out. The folders in `read` count anyway.
    fn doubt_what_git_would_tell(&mut self, top: &Path, read: &BTreeSet<String>, failure: &str) {
        let inside = self
            .ignored_folders
            .par_iter()
            .map(|folder| Self::of(top, folder, Ignores::default()));
        let inside = inside.reduce(Self::default, Self::and);
        let ignored = self
            .entries
            .iter()
            .filter(|entry| entry.ignored)
            .chain(&inside.entries);
        let folders: BTreeSet<&str> = ignored
            .filter(|entry| may_call_modules(&entry.path))
            .map(|entry| path::parent(&entry.path))
            .collect();
        let why = format!("git failed ({failure}), so this ignored code may be tracked; mend that");
        let unread = folders.into_iter().filter(|folder| !read.contains(*folder));
        let mut unread: Vec<_> = unread
            .map(|folder| (folder.to_owned(), why.clone()))
            .collect();
        if git::seems_sparse(top) {
            let why = format!(
                "git failed ({failure}), so what this sparse checkout leaves out is unknown; mend that"
            );
            unread.push((".git".to_owned(), why));
        }
        self.unlisted.extend(unread);
    }

    /// The ignored files that may call a module.
    fn ignored_code(&self, top: &Path) -> Vec<Arc<File>> {
        let beside = self.entries.iter().filter(|entry| entry.ignored);
        let mut found: Vec<String> = beside.filter_map(Entry::plain_code).collect();
        let mut folders = self.ignored_folders.clone();
        for _ in 0..IGNORED_LEVELS {
            let level: Vec<_> = folders
                .par_iter()
                .map(|folder| Self::of_folder(top, folder, Ignores::default()))
                .collect();
            folders.clear();
            for (listing, inner, _) in level {
                found.extend(listing.entries.iter().filter_map(Entry::plain_code));
                folders.extend(inner);
            }
        }
        found
            .iter()
            .map(|file| Arc::new(File::on_disk(file, top.join(file))))
            .collect()
    }

    fn folders_with_code(&self) -> BTreeSet<String> {
        let is_code = |path: &&String| {
            [".tf", ".tofu", ".tf.json"]
                .iter()
                .any(|ending| path.ends_with(ending))
        };
        let code = self
            .entries
            .iter()
            .filter(|entry| !entry.ignored)
            .map(|entry| &entry.path)
            .filter(is_code);
        code.map(|path| path::parent(path).to_owned()).collect()
    }

    fn into_tree(self, top: &Path) -> Tree {
        let plain = |path: &str, ignored: bool| {
            let mut file = File::on_disk(path, top.join(path));
            file.ignored = ignored;
            file.foreign = self
                .nested_repositories
                .iter()
                .any(|folder| path::is_within(path, folder));
            Arc::new(file)
        };
        let (links, others): (Vec<_>, Vec<_>) = self
            .entries
            .iter()
            .partition(|entry| entry.kind.is_some_and(|kind| kind.is_symlink()));
        let files = others.into_iter().map(
            |Entry {
                 path,
                 kind,
                 ignored,
             }| {
                let file = match kind {
                    Some(kind) if kind.is_file() => plain(path, *ignored),
                    Some(_) => Arc::new(File::void(
                        path,
                        "it is a pipe, a socket or a device; remove it",
                    )),
                    None => Arc::new(File::unreadable(path, BAD_NAME)),
                };
                (path.as_str().into(), file)
            },
        );
        let mut tree = Tree {
            files: files.collect(),
            unlisted: self.unlisted,
            ..Tree::default()
        };
        for Entry {
            path: link,
            ignored,
            ..
        } in links
        {
            let target = dunce::canonicalize(top.join(link)).ok();
            let real = target
                .as_ref()
                .and_then(|target| path::relative(top, target));
            let file = match (target, real) {
                (Some(target), Some(real)) if target.is_dir() => {
                    tree.folder_links.insert(link.clone(), real);
                    continue;
                }
                (Some(target), Some(real)) if target.is_file() && !is_skipped(&real) => tree
                    .files
                    .entry(real.as_str().into())
                    .or_insert_with(|| plain(&real, true))
                    .clone(),
                (target, _) => {
                    let why = "it links to a folder outside the repository; run regraft there";
                    let stray = if target.as_ref().is_some_and(|it| it.is_file()) {
                        File::unreadable
                    } else {
                        File::void
                    };
                    let leads_out = !ignored && target.is_some_and(|target| target.is_dir());
                    tree.unlisted
                        .extend(leads_out.then(|| (link.clone(), why.to_owned())));
                    Arc::new(stray(link, STRAY_LINK))
                }
            };
            tree.files.insert(link.as_str().into(), file);
        }
        tree
    }
}
