//! GitLab's OpenTofu component, and Azure Pipelines' installer task.

use super::yaml::Node;
use super::{Found, Notation, Pin, Reach, shell};
use crate::model::Engine;
use crate::workspace::File;

const INSTALLER: &str = "TerraformInstaller";
const AZURE_TOPS: [&str; 3] = [
    "$(System.DefaultWorkingDirectory)",
    "$(Build.SourcesDirectory)",
    "$(Build.Repository.LocalPath)",
];
/// Stages hold jobs, and a deployment job holds its steps three keys down.
const DEEPEST: usize = 10;

pub fn gitlab(top: Node, found: &mut Found) {
    for include in top
        .items_at("include")
        .into_iter()
        .chain(top.get("include"))
    {
        let is_opentofu = include
            .text_at("component")
            .is_some_and(|it| it.contains("/opentofu/"));
        // `inputs.version` is the component's own.
        let Some(version) = include
            .get("inputs.opentofu_version")
            .filter(|_| is_opentofu)
        else {
            continue;
        };
        let named = version
            .text()
            .and_then(|it| it.strip_prefix('$'))
            .map(|it| it.trim_matches(['{', '}']));
        let version = named
            .and_then(|name| top.get("variables")?.get(name))
            .unwrap_or(version);
        let folder = shell::enter(Some("."), include.text_at("inputs.root_dir").unwrap_or("."));
        found.push((
            version.pin(Some(Engine::OpenTofu), Notation::Constraint),
            folder.map_or(Reach::Unstated, Reach::Directory),
        ));
    }
}

/// A pipeline may have any name, so this goes by the folder or the name, and then by the task.
pub fn may_be_azure(path: &str, file: &File) -> bool {
    let path = path.to_lowercase();
    let likely = !path.contains('/')
        || ["pipeline", "azure", "devops", "ado/", "ci/"]
            .iter()
            .any(|it| path.contains(it));
    likely && file.text().is_ok_and(|text| text.contains(INSTALLER))
}

pub fn azure(top: Node, found: &mut Found) {
    // Aliases can make a small file a large tree.
    let mut budget = 10_000;
    walk(top, &[], &mut budget, found);
}

fn walk<'d>(node: Node<'d>, above: &[Node<'d>], budget: &mut usize, found: &mut Found) {
    if above.len() > DEEPEST || *budget == 0 {
        return;
    }
    *budget -= 1;
    let scopes = [&[node], above].concat();
    match node.get("steps") {
        Some(steps) => azure_steps(steps, &scopes, found),
        None => {
            let inner = node
                .items()
                .into_iter()
                .chain(node.entries().into_iter().map(|(_, value)| value));
            inner
                .filter(|it| it.text().is_none())
                .for_each(|it| walk(it, &scopes, budget, found));
        }
    }
}

fn azure_steps(steps: Node, scopes: &[Node], found: &mut Found) {
    let expand = |text: &str| {
        let text = AZURE_TOPS.iter().fold(text.to_owned(), |text, top| {
            text.replace(top, "$CI_PROJECT_DIR")
        });
        let mut pieces = text.split("$(");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces
            .map(|piece| piece.split_once(')').unwrap_or(("", piece)))
            .fold(first, |text, (name, after)| {
                text + variable(scopes, name)
                    .and_then(Node::text)
                    .unwrap_or("$unknown")
                    + after
            })
    };
    let mut installed: Option<(Pin, bool)> = None;
    for step in steps.items() {
        let task = step.text_at("task").unwrap_or_default();
        if task.contains(INSTALLER) {
            let named = |it: &Node| {
                it.text()?
                    .strip_prefix("$(")?
                    .strip_suffix(')')
                    .map(str::to_owned)
            };
            let version = step.get("inputs.terraformVersion");
            let version = version.map(|it| {
                named(&it)
                    .and_then(|name| variable(scopes, &name))
                    .unwrap_or(it)
            });
            installed = version.map(|version| {
                (
                    version.pin(Some(Engine::Terraform), Notation::Constraint),
                    false,
                )
            });
            continue;
        }
        let Some((pin, used)) = &mut installed else {
            continue;
        };
        let folder = step
            .text_at("workingDirectory")
            .or_else(|| step.text_at("inputs.workingDirectory"));
        let folder = shell::enter(Some("."), &expand(folder.unwrap_or(".")));
        let script = match task.contains("Terraform") {
            true => Some(format!(
                "terraform {}",
                step.text_at("inputs.command").unwrap_or("init")
            )),
            false => ["script", "bash", "pwsh", "inputs.script"]
                .iter()
                .find_map(|key| step.text_at(key))
                .map(&expand),
        };
        for command in shell::commands(&script.unwrap_or_default(), folder) {
            *used = true;
            found.extend(command.reach.map(|reach| (pin.clone(), reach)));
        }
    }
    found.extend(
        installed
            .filter(|(_, used)| !used)
            .map(|(pin, _)| (pin, Reach::Unstated)),
    );
}

/// `variables` is a mapping, or a list of names and values.
fn variable<'d>(scopes: &[Node<'d>], name: &str) -> Option<Node<'d>> {
    scopes
        .iter()
        .filter_map(|scope| scope.get("variables"))
        .find_map(|variables| {
            let listed = || {
                variables
                    .items()
                    .into_iter()
                    .find(|it| it.text_at("name") == Some(name))?
                    .get("value")
            };
            variables.get(name).or_else(listed)
        })
}
