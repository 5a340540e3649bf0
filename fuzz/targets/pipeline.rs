//! Runs `fix` on a whole repository, in memory and with the built-in rules.
//!
//! The input has the form of a fixture: a command line, and an archive of files.

use std::sync::LazyLock;

use regraft::analysis::{Analysis, Fixed};
use regraft::commands::author::archive;
use regraft::model::Role;
use regraft::report::{markdown, sarif, text};
use regraft::syntax::yaml;
use regraft::workspace::{Config, Tree, Workspace, path};
use tempfile::TempDir;

/// A workspace needs a folder, though all its files are in memory.
static EMPTY_FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// Checks that no rule crashes, every format renders, no file stops parsing, and a second run
/// changes nothing.
pub fn check_fixing(data: &[u8]) {
    let Ok(fixture) = str::from_utf8(data) else {
        return;
    };
    let mut files = archive::split(fixture).files;
    files.retain(|name, _| is_head_file(name));
    let config = read_flags(fixture);

    let original = Tree::default().with_texts(&files);
    let Some(first_run) = run_fix(&original, &config) else {
        return;
    };
    let changed_files = &first_run.change.files;
    if changed_files.is_empty() {
        return;
    }

    let fixed = original.with_texts(changed_files);
    for name in changed_files.keys() {
        assert!(
            parses(&fixed, name) || !parses(&original, name),
            "{name} no longer parses"
        );
    }

    let second_run = run_fix(&fixed, &config).unwrap();
    assert_eq!(
        second_run.change.diff(),
        "",
        "a second run must change nothing"
    );
}

/// Returns whether a name in the archive is a normalized path, and not that of a file in the base.
fn is_head_file(name: &str) -> bool {
    path::join(".", name).as_deref() == Some(name) && !name.starts_with("base:")
}

/// Reads `--to` and `--set` from the fixture's first command line, which starts with `$ `.
fn read_flags(fixture: &str) -> Config {
    let command = fixture.lines().find(|line| line.starts_with("$ "));
    let words: Vec<&str> = command.unwrap_or_default().split(' ').collect();

    let mut targets = Vec::new();
    let mut settings = Vec::new();
    for pair in words.windows(2) {
        match *pair {
            ["--to", target] => targets.push(target.to_owned()),
            ["--set", setting] if let Some((key, value)) = setting.split_once('=') => {
                settings.push((key.to_owned(), value.to_owned()));
            }
            _ => {}
        }
    }

    Config {
        to: targets,
        set: settings.into_iter().collect(),
        ..Config::default()
    }
}

/// Checks a tree, renders the report and applies all patches. Returns `None` if a flag is refused.
fn run_fix(tree: &Tree, config: &Config) -> Option<Fixed> {
    let workspace = Workspace {
        top: EMPTY_FOLDER.path().to_owned(),
        tree: tree.clone(),
        scope: vec![".".to_owned()],
    };
    let analysis = Analysis::with_base_commit(workspace, config.clone(), None).ok()?;

    let checked = analysis.check();
    let report = &checked.report;
    assert!(!report.crashed(), "{:?}", report.not_inspected);

    // The text does not matter here, only that no renderer panics.
    let secrets = analysis.secrets();
    let masked = report.masked(&secrets);
    text::render(report, tree, &secrets);
    markdown::render(&masked);
    sarif::render(&masked);

    Some(analysis.fix(&checked, true))
}

/// Returns whether a file parses. One that is missing, or is neither HCL nor YAML, counts as sound.
fn parses(tree: &Tree, name: &str) -> bool {
    match tree.get(name) {
        Some(file) if Role::from_path(name).is_some() => file.body().is_some(),
        Some(file) if name.ends_with(".yaml") => {
            file.text().is_ok_and(|text| yaml::parse(text).is_ok())
        }
        _ => true,
    }
}
