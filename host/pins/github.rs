//! GitHub workflows: a setup step governs the directories that the later steps of its job run the engine in.

use std::collections::HashSet;

use super::version_files::span_in;
use super::yaml::Node;
use super::{Found, Notation, Pin, Reach, shell};
use crate::model::{Engine, Model, Place, Range};
use crate::workspace::path;

/// GitHub runs no more jobs than this from one matrix.
const MOST_ROWS: usize = 256;
/// Bounds how far one variable is followed to another.
const DEEPEST: usize = 4;
/// Stands in a script for what only the runner knows.
const UNKNOWN: &str = "$unknown";

const SETUP_ACTIONS: [(&str, Engine, &str); 2] = [
    (
        "hashicorp/setup-terraform",
        Engine::Terraform,
        "with.terraform_version",
    ),
    (
        "opentofu/setup-opentofu",
        Engine::OpenTofu,
        "with.tofu_version",
    ),
];
const TERRAGRUNT_KEYS: [(Engine, &str); 2] = [
    (Engine::Terraform, "with.tf_version"),
    (Engine::OpenTofu, "with.tofu_version"),
];
const MANAGER_VARIABLES: [(Engine, &str); 2] = [
    (Engine::Terraform, "TFENV_TERRAFORM_VERSION"),
    (Engine::OpenTofu, "TOFUENV_TOFU_VERSION"),
];

type Row<'d> = Vec<(&'d str, Node<'d>)>;

/// One run of a job.
struct Job<'d> {
    workflow: Node<'d>,
    job: Node<'d>,
    matrix: Row<'d>,
}

pub fn read(model: &Model, workflow: Node, found: &mut Found, claimed: &mut HashSet<Place>) {
    for (_, job) in workflow.get("jobs").map(Node::entries).unwrap_or_default() {
        for matrix in rows(job.get("strategy.matrix")) {
            Job {
                workflow,
                job,
                matrix,
            }
            .read(model, found, claimed);
        }
    }
}

fn rows(matrix: Option<Node<'_>>) -> Vec<Row<'_>> {
    let mut rows = vec![Row::new()];
    let Some(matrix) = matrix else { return rows };
    let axes = matrix
        .entries()
        .into_iter()
        .filter(|(name, _)| !["include", "exclude"].contains(name));
    for (name, values) in axes
        .map(|(name, axis)| (name, axis.items()))
        .filter(|(_, values)| !values.is_empty())
    {
        let longer = rows.iter().flat_map(|row| {
            values
                .iter()
                .map(|value| [&row[..], &[(name, *value)]].concat())
        });
        rows = longer.take(MOST_ROWS).collect();
    }
    let value = |row: &Row, key: &str| {
        row.iter()
            .find(|(name, _)| *name == key)
            .map(|(_, it)| it.text().map(str::to_owned))
    };
    for excluded in matrix.items_at("exclude").into_iter().map(Node::entries) {
        rows.retain(|row| {
            !excluded
                .iter()
                .all(|(key, _)| value(row, key) == value(&excluded, key))
        });
    }
    let original = rows.clone();
    for extra in matrix
        .items_at("include")
        .into_iter()
        .map(Node::entries)
        .take(MOST_ROWS)
    {
        let fits = |row: &Row| {
            !row.is_empty()
                && extra
                    .iter()
                    .all(|(key, _)| value(row, key).is_none_or(|it| Some(it) == value(&extra, key)))
        };
        let fitting: Vec<usize> = (0..original.len())
            .filter(|index| fits(&original[*index]))
            .collect();
        fitting.iter().for_each(|index| rows[*index].extend(&extra));
        rows.extend(fitting.is_empty().then_some(extra));
    }
    if rows.len() > 1 {
        rows.retain(|row| !row.is_empty());
    }
    rows
}

impl<'d> Job<'d> {
    fn read(&self, model: &Model, found: &mut Found, claimed: &mut HashSet<Place>) {
        let from_manager = |(engine, name): &(Engine, &str)| {
            Some(self.pin(self.variable(None, name)?, None, *engine, Notation::Tfenv))
        };
        // Each engine that is installed so far, and whether a step was seen to use it.
        let mut installed: Vec<(Pin, bool)> = MANAGER_VARIABLES
            .iter()
            .filter_map(from_manager)
            .map(|pin| (pin, false))
            .collect();
        let mut checkout = Some(".".to_owned());
        for step in self.job.items_at("steps") {
            let action = step
                .text_at("uses")
                .and_then(|it| it.split('@').next())
                .unwrap_or_default()
                .to_lowercase();
            if action == "actions/checkout" {
                let into = step.text_at("with.path").unwrap_or(".");
                match step.get("with.repository") {
                    None => checkout = shell::enter(Some("."), into),
                    Some(_) if into == "." => checkout = None,
                    Some(_) => {}
                }
            }
            let locate = |reach: Reach| in_repository(model, reach, checkout.as_deref());
            if let Some(pin) = self.setup(model, step, &action) {
                // A step that may be skipped leaves the earlier one in force.
                installed.retain(|(earlier, _)| {
                    earlier.engine != pin.engine || step.get("if").is_some()
                });
                installed.push((pin, false));
            }
            if action == "gruntwork-io/terragrunt-action" {
                let command = step.text_at("with.tg_command").unwrap_or("plan");
                let folder = shell::enter(
                    Some("."),
                    &self.expand(step.text_at("with.tg_dir").unwrap_or("."), step),
                );
                let commands = shell::commands(
                    &format!("terragrunt {}", self.expand(command, step)),
                    folder,
                );
                for (engine, key) in TERRAGRUNT_KEYS {
                    let Some(pin) = step
                        .get(key)
                        .map(|version| self.pin(version, Some(step), engine, Notation::Mise))
                    else {
                        continue;
                    };
                    claimed.insert(pin.place.clone());
                    found.extend(
                        commands
                            .iter()
                            .filter_map(|it| Some((pin.clone(), locate(it.reach.clone()?)))),
                    );
                }
            }
            let Some(script) = step.text_at("run") else {
                continue;
            };
            let default = |node: Node<'d>| node.text_at("defaults.run.working-directory");
            let folder = step
                .text_at("working-directory")
                .or_else(|| default(self.job))
                .or_else(|| default(self.workflow));
            let folder = shell::enter(Some("."), &self.expand(folder.unwrap_or("."), step));
            for command in shell::commands(&self.expand(script, step), folder) {
                for (pin, used) in installed
                    .iter_mut()
                    .filter(|(pin, _)| command.engine.is_none_or(|it| pin.engine == Some(it)))
                {
                    *used = true;
                    claimed.insert(pin.place.clone());
                    found.extend(
                        command
                            .reach
                            .clone()
                            .map(|reach| (pin.clone(), locate(reach))),
                    );
                }
            }
        }
        // A script or a Makefile runs it, somewhere.
        found.extend(
            installed
                .into_iter()
                .filter(|(_, used)| !used)
                .map(|(pin, _)| (pin, Reach::Unstated)),
        );
    }

    fn setup(&self, model: &Model, step: Node<'d>, action: &str) -> Option<Pin> {
        let (_, engine, key) = SETUP_ACTIONS.iter().find(|(name, ..)| *name == action)?;
        let in_file = step.text_at("with.tofu_version_file").and_then(|name| {
            let path = shell::enter(Some("."), &self.expand(name, step))?;
            let version = match model.tree.get(&path).filter(|file| !file.is_void())?.text() {
                Ok(text) => span_in(text, text.trim_start_matches('\u{feff}').trim()),
                Err(cause) => return Some(Pin::in_unread_file(Some(*engine), &path, cause)),
            };
            let text = model.tree.text(&path)?.get(version.range())?;
            Some(Pin::new(
                Some(*engine),
                Notation::Npm,
                text,
                Place {
                    path,
                    span: version,
                },
            ))
        });
        let pin = match (in_file, step.get(key)) {
            (Some(pin), _) => pin,
            (None, Some(version)) => self.pin(version, Some(step), *engine, Notation::Npm),
            (None, None) => Pin::open(Some(*engine), step.get("uses")?.place()),
        };
        Some(Pin {
            firm: pin.firm && step.get("if").is_none(),
            ..pin
        })
    }

    /// Follows a value that is one `${{ }}` to where the version is written.
    fn pin(
        &self,
        mut node: Node<'d>,
        step: Option<Node<'d>>,
        engine: Engine,
        notation: Notation,
    ) -> Pin {
        let mut firm = true;
        for _ in 0..DEEPEST {
            let name = node
                .text()
                .and_then(|text| text.trim().strip_prefix("${{")?.strip_suffix("}}"))
                .map(str::trim);
            let Some((name, value)) = name.and_then(|name| Some((name, self.context(name, step)?)))
            else {
                break;
            };
            firm &= !name.contains("inputs.");
            node = value;
        }
        let pin = node.pin(Some(engine), notation);
        Pin {
            firm: firm || pin.range == Range::default(),
            ..pin
        }
    }

    fn variable(&self, step: Option<Node<'d>>, name: &str) -> Option<Node<'d>> {
        step.into_iter()
            .chain([self.job, self.workflow])
            .find_map(|scope| scope.get("env")?.get(name))
    }

    fn context(&self, name: &str, step: Option<Node<'d>>) -> Option<Node<'d>> {
        match name.trim_start_matches("github.event.").split_once('.')? {
            ("env", name) => self.variable(step, name),
            ("matrix", path) => {
                let (key, rest) = path
                    .split_once('.')
                    .map_or((path, None), |(key, rest)| (key, Some(rest)));
                let (_, value) = self.matrix.iter().rev().find(|(name, _)| *name == key)?;
                rest.map_or(Some(*value), |rest| value.get(rest))
            }
            ("inputs", name) => ["workflow_call", "workflow_dispatch"]
                .iter()
                .find_map(|event| {
                    self.workflow
                        .get(&format!("on.{event}.inputs.{name}.default"))
                }),
            _ => None,
        }
    }

    /// Text with the workflow's own values put in. An input's default says nothing sure about a directory.
    fn expand(&self, text: &str, step: Node<'d>) -> String {
        let mut text = text.to_owned();
        for _ in 0..DEEPEST {
            let mut pieces = text.split("${{");
            let mut result = pieces.next().unwrap_or_default().to_owned();
            for (name, after) in pieces.map(|piece| piece.split_once("}}").unwrap_or(("", piece))) {
                result += match name.trim() {
                    "github.workspace" => "$GITHUB_WORKSPACE",
                    name if name.contains("inputs.") => UNKNOWN,
                    name => self
                        .context(name, Some(step))
                        .and_then(Node::text)
                        .filter(|it| it.len() < 500)
                        .unwrap_or(UNKNOWN),
                };
                result += after;
            }
            text = result;
        }
        text
    }
}

/// From a folder of the runner's workspace to one of the repository. One with no code is made while the job runs.
fn in_repository(model: &Model, reach: Reach, checkout: Option<&str>) -> Reach {
    let inside = |folder: &str| {
        checkout
            .filter(|top| path::is_within(folder, top))
            .map(|top| path::between(top, folder))
    };
    let has_code = |folder: &String| {
        let real = model.tree.resolve(".", folder).unwrap_or_default();
        model.get(&real).is_some()
            || model
                .tree
                .get(&path::child(&real, "terragrunt.hcl"))
                .is_some()
    };
    match reach {
        Reach::Directory(folder) => inside(&folder)
            .filter(has_code)
            .map_or(Reach::Unstated, Reach::Directory),
        Reach::Units(folder) => inside(&folder).map_or(Reach::Unstated, Reach::Units),
        Reach::Unstated => Reach::Unstated,
    }
}
