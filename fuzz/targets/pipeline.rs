//! `fix` on a whole repository, in memory and through the built-in rules. The input has the form of a fixture.

use std::sync::LazyLock;

use regraft::analysis::{Analysis, Fixed};
use regraft::commands::author::archive;
use regraft::model::Role;
use regraft::report::{markdown, sarif, text};
use regraft::syntax::yaml;
use regraft::workspace::{Config, Tree, Workspace, path};
use tempfile::TempDir;

static EMPTY_FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// No rule crashes, every format renders, no file stops parsing, and a second run changes nothing.
pub fn run(data: &[u8]) {
    let Ok(input) = str::from_utf8(data) else {
        return;
    };
    let (_, mut files) = archive::split(input);
    files.retain(|name, _| {
        path::join(".", name).as_ref() == Some(name) && !name.starts_with("base:")
    });
    let flags: Vec<&str> = input
        .lines()
        .find(|line| line.starts_with("$ "))
        .unwrap_or_default()
        .split(' ')
        .collect();
    let values = |flag: &'static str| {
        flags
            .windows(2)
            .filter(move |pair| pair[0] == flag)
            .map(|pair| pair[1])
    };
    let settings = values("--set").filter_map(|it| it.split_once('='));
    let config = Config {
        to: values("--to").map(str::to_owned).collect(),
        set: settings
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect(),
        ..Config::default()
    };
    let before = Tree::default().with(&files);
    let Some(first) = fixed(&before, &config).filter(|it| !it.change.files.is_empty()) else {
        return;
    };
    let after = before.with(&first.change.files);
    for name in first.change.files.keys() {
        let parses = |tree: &Tree| match tree.get(name) {
            Some(file) if Role::of(name).is_some() => file.body().is_some(),
            Some(file) if name.ends_with(".yaml") => {
                file.text().is_ok_and(|text| yaml::parse(text).is_ok())
            }
            _ => true,
        };
        assert!(
            parses(&after) || !parses(&before),
            "{name} no longer parses"
        );
    }
    assert_eq!(
        fixed(&after, &config).unwrap().change.diff(),
        "",
        "a second run must change nothing"
    );
}

/// Nothing if the flags are refused.
fn fixed(tree: &Tree, config: &Config) -> Option<Fixed> {
    let workspace = Workspace {
        top: EMPTY_FOLDER.path().to_owned(),
        tree: tree.clone(),
        scope: vec![".".to_owned()],
    };
    let analysis = Analysis::against(workspace, config.clone(), None).ok()?;
    let checked = analysis.check();
    assert!(
        !checked.report.crashed(),
        "{:?}",
        checked.report.not_inspected
    );
    let secrets = analysis.secrets();
    let masked = checked.report.masked(&secrets);
    drop((
        text::render(&checked.report, tree, &secrets),
        markdown::render(&masked),
        sarif::render(&masked),
    ));
    Some(analysis.fix(&checked, true))
}
