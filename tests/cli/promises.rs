//! What `docs/reference/compatibility.md` promises. A line of a list in `tests/promises` goes
//! only with a new major version.

use std::collections::BTreeSet;
use std::path::Path;

use regraft::syntax::yaml::{self, NodeKind};

use crate::repo::{NAMESPACE, Repo, split, text};

fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// With `UPDATE_EXPECT=1`, what is new joins the list. Nothing ever leaves it that way.
fn assert_kept(list: &str, present: BTreeSet<String>) {
    let path = format!("tests/promises/{list}");
    let promised: BTreeSet<String> = read(&path).lines().map(str::to_owned).collect();
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        let all: String = promised
            .union(&present)
            .map(|line| format!("{line}\n"))
            .collect();
        return std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(path), all).unwrap();
    }
    let gone: Vec<_> = promised.difference(&present).collect();
    assert!(
        !promised.is_empty() && gone.is_empty(),
        "{path} promises these, and they are gone: {gone:#?}"
    );
}

#[test]
fn commands_flags_and_their_values_stay() {
    let mut all = BTreeSet::new();
    collect_usages("", &regraft::commands::cli::command(), &mut all);
    assert_kept("commands.txt", all);
}

/// Adds a line for a command and each command below it, and for each of their flags and values.
fn collect_usages(above: &str, command: &clap::Command, all: &mut BTreeSet<String>) {
    let name = format!("{above}{} ", command.get_name());
    all.insert(name.trim_end().to_owned());

    for argument in command.get_arguments() {
        let long = match argument.get_long() {
            Some(long) => format!("--{long}"),
            None => "ARGUMENT".to_owned(),
        };
        all.insert(format!("{name}{long}"));

        if let Some(short) = argument.get_short() {
            all.insert(format!("{name}-{short}"));
        }
        if argument.get_action().takes_values() {
            for value in argument.get_possible_values() {
                all.insert(format!("{name}{long} {}", value.get_name()));
            }
        }
    }

    for inner in command.get_subcommands() {
        collect_usages(&name, inner, all);
    }
}

#[test]
fn rule_ids_and_options_stay() {
    let catalog = regraft::rules::Sandbox::load(&[], None).unwrap().catalog;
    let mut all: BTreeSet<String> = catalog.rules().map(|rule| rule.id.clone()).collect();
    all.extend(catalog.upgraders().map(|component| component.upgrade_id()));
    for setting in catalog
        .components
        .iter()
        .flat_map(|component| &component.description.settings)
    {
        all.insert(setting.key.clone());
        all.extend(
            setting
                .values
                .iter()
                .map(|value| format!("{}={value}", setting.key)),
        );
    }

    assert_kept("rules.txt", all);
}

#[test]
fn the_actions_inputs_defaults_and_outputs_stay() {
    let nodes = yaml::parse(&read("action.yml")).unwrap().remove(0);
    let children = yaml::children(&nodes);
    let entries = |mapping: usize| {
        children[mapping]
            .chunks(2)
            .map(|pair| (pair[0], pair[1]))
            .collect::<Vec<_>>()
    };
    let word = |index: usize| {
        if let NodeKind::Scalar(text) = &nodes[index].kind {
            text.as_str()
        } else {
            ""
        }
    };
    let mut all = BTreeSet::new();
    for (section, items) in entries(0)
        .into_iter()
        .filter(|(key, _)| ["inputs", "outputs"].contains(&word(*key)))
    {
        for (name, details) in entries(items) {
            let default = entries(details)
                .into_iter()
                .find(|(key, _)| word(*key) == "default");
            let default = default
                .map(|(_, value)| format!(" = {}", word(value)))
                .unwrap_or_default();
            all.insert(format!("{}.{}{default}", word(section), word(name)));
        }
    }

    assert_kept("action.txt", all);
}

#[test]
fn the_published_schemas_only_grow() {
    for name in ["report", "config"] {
        assert_kept(&format!("{name}.txt"), crate::schemas::statements(name));
    }
}

#[test]
fn exit_statuses_stay() {
    let repo = Repo::new(&format!("-- main.tf --\n{NAMESPACE}"));
    let plan = |action| {
        format!(
            r#"{{"format_version": "1.2", "resource_changes": [{{"address": "a.b", "type": "a", "change": {{"actions": ["{action}"]}}}}]}}"#
        )
    };
    for action in ["no-op", "delete"] {
        repo.write(&format!("{action}.json"), plan(action));
    }

    for (arguments, status) in [
        ("check", 0),
        ("check --fail-on warning", 1),
        ("check --no-such-flag", 2),
        ("check nowhere", 2),
        ("verify no-op.json", 0),
        ("verify delete.json", 1),
        ("verify main.tf", 2),
        ("fix --diff --fail-on warning", 1),
        ("fix --fail-on warning", 0),
    ] {
        assert_eq!(repo.regraft(arguments).status, status, "{arguments}");
    }
}

/// Code scanning and review threads know a finding by it.
#[test]
fn fingerprints_stay() {
    let report = Repo::new(&format!("-- prod/main.tf --\n{NAMESPACE}")).report("");
    assert_eq!(
        text(&report["findings"][0]["fingerprint"]),
        "3f254f0092c0f0bc574d93ba39b1aa93"
    );
}

#[test]
fn what_the_first_release_generated_is_still_understood() {
    let files = split(&read("tests/promises/generated.txt")).files;
    let repo = Repo::with(&files);
    assert_eq!(repo.regraft("fix --diff --fail-on warning").stdout, "");
    assert!(repo.regraft("state script").stdout.contains("by-state"));
    assert_eq!(repo.regraft("cleanup --applied").status, 0);
    assert_eq!(
        Vec::from_iter(repo.files().into_keys()),
        ["by-import/main.tf", "by-state/main.tf"]
    );
}

#[test]
fn each_shell_gets_completions() {
    let repo = Repo::new("");
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = repo.regraft(&format!("completions {shell}")).stdout;
        assert!(
            script.contains("cleanup") && script.contains("fail-on"),
            "{shell}"
        );
    }
}
