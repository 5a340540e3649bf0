//! Asks git about the checkout, and reads a revision as a tree.

use std::collections::{HashMap, HashSet};
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, bail};

use super::index::ABSENT_SUBMODULE;
use super::tree::{LARGEST_FILE, too_large};
use super::{File, Tree, ignores, path, submodules, walk};

pub(super) const LINK_MODE: &str = "120000";
pub(super) const SUBMODULE_MODE: &str = "160000";
const LACKS_CONTENT: &str = "this partial clone lacks its content; name the base with `--base`, or check the file out, so that git fetches it";

static MAY_FETCH: AtomicBool = AtomicBool::new(false);

/// Lets git fetch what a partial clone lacks, for the rest of this process. Without it, git opens no socket.
pub fn allow_fetching() {
    MAY_FETCH.store(true, Ordering::Relaxed);
}

/// Runs git in `top` and gives its output. The error holds what git said.
pub fn run(top: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    run_with_input(top, arguments, Stdio::null())
}

fn run_with_input(top: &Path, arguments: &[&str], input: Stdio) -> Result<Vec<u8>> {
    let mut git = Command::new("git");
    // A monitor is a program that the repository's configuration names.
    git.arg("-C")
        .arg(top)
        .args(["-c", "core.fsmonitor=false"])
        .args(arguments)
        .env("GIT_OPTIONAL_LOCKS", "0");
    if !MAY_FETCH.load(Ordering::Relaxed) {
        // A git that is too old for the first is stopped by the second, an empty list.
        git.env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "");
    }
    let output = git
        .stdin(input)
        .output()
        .context("Cannot run git. Install it, and put it on the PATH")?;
    if !output.status.success() {
        bail!(
            "git {}: {}",
            arguments.first().unwrap_or(&""),
            String::from_utf8_lossy(&output.stderr).trim()
        );
    }
    Ok(output.stdout)
}

pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &str> {
    output
        .split(|byte| *byte == 0)
        .filter(|record| !record.is_empty())
        .filter_map(|record| std::str::from_utf8(record).ok())
}

/// An empty `.git` marks the top, and holds nothing to ask about.
pub(super) fn is_repository(top: &Path) -> bool {
    let git = top.join(".git");
    git.exists()
        && !git
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none())
}

/// For questions whose answer no patch rests on.
fn run_in_repository(top: &Path, arguments: &[&str]) -> Vec<u8> {
    if is_repository(top) {
        run(top, arguments).unwrap_or_default()
    } else {
        Vec::new()
    }
}

/// The values of a key, in any section of a text in the format of git's configuration.
pub(super) fn settings<'t>(text: &'t str, key: &'t str) -> impl Iterator<Item = &'t str> {
    let entries = text.lines().filter_map(|line| line.split_once('='));
    entries
        .filter(move |(name, _)| name.trim().eq_ignore_ascii_case(key))
        .map(|(_, value)| value.trim().trim_matches('"'))
}

/// Whether the checkout is sparse, told without running git.
pub(super) fn seems_sparse(top: &Path) -> bool {
    let (own, common) = ignores::git_folders(top);
    let texts =
        [own.join("config.worktree"), common.join("config")].map(|file| ignores::plain_text(&file));
    let setting = texts
        .iter()
        .flatten()
        .find_map(|text| settings(text, "sparseCheckout").last());
    setting.map_or_else(
        || own.join("info/sparse-checkout").exists(),
        |value| value != "false",
    )
}

/// Those of these files that git ignores.
pub fn ignored<'a>(top: &Path, files: impl Iterator<Item = &'a String>) -> Vec<String> {
    let list: String = files.flat_map(|file| [file, "\0"]).collect();
    let output = input_of(&list)
        .and_then(|input| run_with_input(top, &["check-ignore", "-z", "--stdin"], input));
    records(&output.unwrap_or_default())
        .map(str::to_owned)
        .collect()
}

/// A file, since a pipe would fill while git waits for us to read.
fn input_of(text: &str) -> Result<Stdio> {
    let mut file = tempfile::tempfile().context("Cannot make a temporary file. Check TMPDIR")?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file.into())
}

/// The URLs of the repository's remotes.
pub fn remotes(top: &Path) -> Vec<String> {
    let output = run_in_repository(top, &["config", "-z", "--get-regexp", r"^remote\..*\.url$"]);
    if output.is_empty() {
        // Git may have failed, and a unit that fetches this repository by URL is still a caller.
        let config =
            ignores::plain_text(&ignores::git_folders(top).1.join("config")).unwrap_or_default();
        let remotes = config
            .split("[remote ")
            .skip(1)
            .filter_map(|section| section.split("\n[").next());
        return remotes
            .flat_map(|remote| settings(remote, "url"))
            .map(str::to_owned)
            .collect();
    }
    records(&output)
        .filter_map(|record| Some(record.split_once('\n')?.1.to_owned()))
        .collect()
}

/// For each tracked file of this name, the days since its last commit, up to `most`.
pub fn ages(top: &Path, name: &str, most: u32) -> HashMap<String, u32> {
    let pattern = format!(":(glob)**/{name}");
    let mut ages: HashMap<String, u32> = records(&run_in_repository(
        top,
        &["ls-tree", "-r", "-z", "--name-only", "HEAD"],
    ))
    .filter(|path| path::name(path) == name)
    .map(|path| (path.to_owned(), most))
    .collect();
    let since = format!("--since={most}.days.ago");
    let log = run_in_repository(
        top,
        &[
            "log",
            "-z",
            "--no-show-signature",
            "--format=%ct",
            "--name-only",
            &since,
            "--",
            &pattern,
        ],
    );
    let mut age = most;
    for record in records(&log).map(|record| record.trim_start_matches('\n')) {
        match record.parse() {
            Ok(seconds) => age = super::days_since(UNIX_EPOCH + Duration::from_secs(seconds)),
            Err(_) => ages
                .get_mut(record)
                .into_iter()
                .for_each(|known| *known = age.min(*known)),
        }
    }
    ages
}

/// A file's text in the commit that last added it.
pub fn first_version(top: &Path, file: &str) -> Option<String> {
    let log = [
        "--literal-pathspecs",
        "log",
        "-1",
        "--no-show-signature",
        "--no-renames",
        "--diff-filter=A",
    ];
    let commit = run_in_repository(top, &[&log[..], &["--format=%H", "--", file]].concat());
    let commit = String::from_utf8(commit)
        .ok()
        .filter(|commit| !commit.is_empty())?;
    text_at(top, commit.trim(), file)
}

/// The commit that a fetch of a tag or a branch of `origin` would give, as far as this clone knows. `HEAD` is the default branch.
pub fn published_commit(top: &Path, name: &str) -> Option<String> {
    let is_object_id = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let names = [
        format!("refs/tags/{name}"),
        format!("refs/remotes/origin/{name}"),
    ];
    names
        .into_iter()
        .chain(is_object_id.then(|| name.to_owned()))
        .find_map(|name| {
            let commit = run(
                top,
                &[
                    "rev-parse",
                    "--verify",
                    "--end-of-options",
                    &format!("{name}^{{commit}}"),
                ],
            )
            .ok()?;
            Some(String::from_utf8_lossy(&commit).trim().to_owned())
        })
}

/// A file's text in a commit, if this clone has both.
pub fn text_at(top: &Path, commit: &str, file: &str) -> Option<String> {
    String::from_utf8(run(top, &["cat-file", "blob", &format!("{commit}:{file}")]).ok()?).ok()
}

/// The commit where the checkout parted from `reference`.
pub fn merge_base(top: &Path, reference: &str) -> Result<String> {
    if !top.join(".git").exists() {
        bail!(
            "--base needs a git repository, and {} is not in one. Leave the flag out.",
            top.display()
        );
    }
    let line = |output: Vec<u8>| String::from_utf8_lossy(&output).trim().to_owned();
    let commit = run(
        top,
        &[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{reference}^{{commit}}"),
        ],
    )
    .with_context(|| {
        format!("The base `{reference}` is not a commit here. Check its name, or fetch it")
    })?;
    run(top, &["merge-base", &line(commit), "HEAD"]).map(line).map_err(|_| {
        anyhow!(
            "`{reference}` shares no history with the checkout. If the clone is shallow, run `git fetch --unshallow`."
        )
    })
}

pub(super) struct Entry<'a> {
    pub path: &'a str,
    pub object: &'a str,
    pub link: bool,
    pub size: u64,
}

/// The files of a commit. Those that the checkout has unchanged are shared with it.
pub fn tree_at(top: &Path, commit: &str, checkout: &Tree) -> Result<Tree> {
    let differences = differences(top, commit).with_context(|| {
        format!("Cannot read the base. If the clone is partial, `git diff {commit}` fetches it")
    })?;
    let listing = listing(top, commit)?;
    let mut tree = read_tree(top, &listing, checkout, &differences)?;
    submodules::rewind(
        top,
        &records(&listing)
            .filter_map(parse_submodule)
            .collect::<Vec<_>>(),
        &mut tree,
    );
    Ok(tree)
}

/// The paths at which the checkout may differ from a commit.
pub(super) fn differences(top: &Path, commit: &str) -> Result<Vec<u8>> {
    // Plumbing trusts the index and runs no filter. It may name a file that did not change, and never misses one.
    run(
        top,
        &[
            "diff-index",
            "--name-only",
            "-z",
            "--ignore-submodules",
            commit,
            "--",
        ],
    )
}

/// The same, beside a tree that was read from the commit `known`.
pub fn tree_beside(top: &Path, commit: &str, known: &str, tree: &Tree) -> Result<Tree> {
    let differences = run(
        top,
        &["diff-tree", "-r", "--name-only", "-z", commit, known, "--"],
    )?;
    read_tree(top, &listing(top, commit)?, tree, &differences)
}

/// The files of a commit, to be checked in the place of the checkout's.
pub fn tree_of(top: &Path, commit: &str) -> Result<Tree> {
    let listing = listing(top, commit)?;
    let mut tree = read_tree(top, &listing, &Tree::default(), &[])?;
    let links = records(&listing)
        .filter_map(parse_entry)
        .filter(|entry| entry.link && !walk::is_skipped(entry.path));
    for link in links.filter(|link| !tree.folder_links.contains_key(link.path)) {
        tree.files
            .entry(link.path.into())
            .or_insert_with(|| Arc::new(File::void(link.path, walk::STRAY_LINK)));
    }
    Ok(tree)
}

pub(super) fn listing(top: &Path, commit: &str) -> Result<Vec<u8>> {
    run(
        top,
        &["ls-tree", "-r", "-z", "-l", "--end-of-options", commit],
    )
}

fn read_tree(top: &Path, listing: &[u8], checkout: &Tree, differences: &[u8]) -> Result<Tree> {
    let differing: HashSet<&str> = records(differences).collect();
    let mut tree = Tree {
        installed: checkout.installed.clone(),
        ignored_code: checkout.ignored_code.clone(),
        ..Tree::default()
    };
    tree.files.extend(
        checkout
            .files
            .iter()
            .filter(|(_, file)| file.ignored || file.foreign)
            .map(|(path, file)| (path.clone(), file.clone())),
    );
    let mut to_read = Vec::new();
    for entry in records(listing)
        .filter_map(parse_entry)
        .filter(|entry| !walk::is_skipped(entry.path))
    {
        match checkout
            .get(entry.path)
            .filter(|_| !entry.link && !differing.contains(entry.path))
        {
            Some(file) => drop(tree.files.insert(entry.path.into(), file.clone())),
            None if entry.size > LARGEST_FILE => drop(tree.files.insert(
                entry.path.into(),
                Arc::new(File::unreadable(entry.path, &too_large())),
            )),
            None => to_read.push(entry),
        }
    }
    let mut links = Vec::new();
    for (entry, bytes) in to_read.iter().zip(read_objects(top, &to_read)?) {
        let same = checkout
            .get(entry.path)
            .filter(|file| file.text().ok().map(str::as_bytes) == bytes.as_deref());
        let file = match (bytes, same) {
            (Some(target), _) if entry.link => {
                links.extend(
                    path::join(path::parent(entry.path), &String::from_utf8_lossy(&target))
                        .map(|target| (entry.path, target)),
                );
                continue;
            }
            (_, Some(file)) => file.clone(),
            (Some(bytes), None) => Arc::new(File::from_bytes(entry.path, bytes)),
            (None, None) => Arc::new(File::unreadable(entry.path, LACKS_CONTENT)),
        };
        tree.files.insert(entry.path.into(), file);
    }
    add_links(&mut tree, links);
    tree.unlisted = checkout.unlisted.clone();
    for (submodule, _) in records(listing)
        .filter_map(parse_submodule)
        .filter(|(path, _)| !walk::is_skipped(path))
    {
        if tree.below(submodule).next().is_none()
            && tree.unlisted.iter().all(|(folder, _)| folder != submodule)
        {
            tree.unlisted
                .push((submodule.to_owned(), ABSENT_SUBMODULE.to_owned()));
        }
    }
    Ok(tree)
}

pub(super) fn parse_entry(record: &str) -> Option<Entry<'_>> {
    let (details, path) = record.split_once('\t')?;
    let [mode, "blob", object, size] = details.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(Entry {
        path,
        object,
        link: mode == LINK_MODE,
        size: size.parse().unwrap_or(0),
    })
}

/// Its folder and its commit.
pub(super) fn parse_submodule(record: &str) -> Option<(&str, &str)> {
    let (details, folder) = record.strip_prefix(SUBMODULE_MODE)?.split_once('\t')?;
    Some((folder, details.split_whitespace().nth(1)?))
}

fn ask_about(top: &Path, entries: &[Entry], question: &str) -> Result<Vec<u8>> {
    let input = input_of(
        &entries
            .iter()
            .flat_map(|entry| [entry.object, "\n"])
            .collect::<String>(),
    )?;
    run_with_input(top, &["cat-file", question], input)
}

/// The size of each, or 0 where the clone lacks it.
pub(super) fn object_sizes(top: &Path, entries: &[Entry]) -> Result<Vec<u64>> {
    let output = ask_about(top, entries, "--batch-check=%(objectsize)")?;
    Ok(String::from_utf8_lossy(&output)
        .lines()
        .map(|line| line.parse().unwrap_or(0))
        .collect())
}

/// The content of each, or nothing where the clone lacks it.
pub(super) fn read_objects(top: &Path, entries: &[Entry]) -> Result<Vec<Option<Vec<u8>>>> {
    let output = ask_about(top, entries, "--batch")?;
    let mut rest = &output[..];
    let mut next = || {
        let header_end = rest.iter().position(|byte| *byte == b'\n')?;
        let size = std::str::from_utf8(&rest[..header_end])
            .ok()
            .and_then(|header| header.rsplit(' ').next()?.parse::<usize>().ok());
        rest = &rest[header_end + 1..];
        let content = rest.get(..size?)?.to_vec();
        rest = rest.get(size? + 1..)?;
        Some(content)
    };
    Ok(entries.iter().map(|_| next()).collect())
}

/// A link may lead through other links, so this goes round until nothing more resolves.
pub(super) fn add_links(tree: &mut Tree, mut links: Vec<(&str, String)>) {
    loop {
        let before = links.len();
        links.retain(|(link, target)| {
            let Some(real) = tree.resolve(".", target) else {
                return false;
            };
            if let Some(file) = tree.get(&real).cloned() {
                tree.files.insert((*link).into(), file);
            } else if tree.below(&real).next().is_some() {
                tree.folder_links.insert((*link).to_owned(), real);
            } else {
                return true;
            }
            false
        });
        if links.len() == before {
            return;
        }
    }
}
