//! Reads pins (engine version settings) and deployments from resources that configure a hosted
//! runner.
//!
//! The supported types are listed in `products::resources`. This one pins `envs/prod` to Terraform
//! 1.5.7:
//!
//! ```hcl
//! resource "tfe_workspace" "prod" {
//!   terraform_version = "1.5.7"
//!   working_directory = "envs/prod"
//! }
//! ```

use super::products::resources::{CUSTOM_TOOL, RUNNER_RESOURCES, RunnerResource};
use super::resource_instance::{LocatedExpr, ResourceInstance};
use super::{Deployment, Pin, PinScope, ScopedPin, UnreadVersion, unread};
use crate::model::{Engine, Model, Module, Place};
use crate::syntax::Span;
use crate::workspace::path;

/// Adds the pins of all runner resources to `found`.
pub(super) fn read_pins(model: &Model, found: &mut Vec<ScopedPin>) {
    let mut resource_types = Vec::new();
    for product in &RUNNER_RESOURCES {
        resource_types.push(product.resource_type);
    }

    for directory in model.directories.values() {
        for runner in find_runners(&directory.module) {
            if let Some(pin) = runner.scoped_pin(model) {
                found.push(pin);
            }
        }

        // Add placeholder pins for files that do not parse, since they may contain a runner
        // resource. Unreadable files are skipped: they only block the directories that they may
        // call.
        for source in directory.module.code() {
            if let Some(cause) = source.first_error()
                && source.file.text().is_ok()
            {
                let file = &source.file;
                let pins =
                    unread::placeholder_pins(model, &source.path, file, &cause, &resource_types);
                found.extend(pins);
            }
        }
    }
}

/// Lists the deployments that runner resources declare for this repository.
pub(super) fn find_deployments(model: &Model) -> Vec<Deployment> {
    let mut deployments = Vec::new();
    for directory in model.directories.values() {
        for runner in find_runners(&directory.module) {
            if let Some(deployment) = runner.deployment(model) {
                deployments.push(deployment);
            }
        }
    }
    deployments
}

/// One instance of a runner resource, with the table entry for its type.
struct RunnerInstance<'m> {
    product: &'static RunnerResource,
    instance: ResourceInstance<'m>,
}

/// The repository that a runner resource deploys from.
#[derive(PartialEq)]
enum Repository {
    This,
    Other,
    Unknown,
}

fn find_runners(module: &Module) -> Vec<RunnerInstance<'_>> {
    let mut runners = Vec::new();
    for resource in module.blocks("resource") {
        let resource_type = resource.block.resource_type();
        let Some(product) = RUNNER_RESOURCES
            .iter()
            .find(|product| product.resource_type == resource_type)
        else {
            continue;
        };

        for instance in ResourceInstance::expand(module, resource) {
            runners.push(RunnerInstance { product, instance });
        }
    }
    runners
}

impl RunnerInstance<'_> {
    fn deployment(&self, model: &Model) -> Option<Deployment> {
        if self.repository(model) == Repository::Other {
            return None;
        }

        Some(Deployment {
            directory: self.declared_directory()?,
            file: self.instance.resource.source.path.clone(),
            runner: self.product.resource_type,
            is_repeated: self.instance.may_have_several_instances(),
        })
    }

    /// Reads the pin and the directory that it applies to. Returns `None` if the resource does not
    /// appear to deploy this repository.
    fn scoped_pin(&self, model: &Model) -> Option<ScopedPin> {
        let mut pin = self.pin()?;

        // A runner works at the top of the repository unless the resource names a directory.
        let folder = if self.instance.is_set(self.product.directory) {
            self.declared_directory()
        } else {
            Some(".".to_owned())
        };

        let scope = match (self.repository(model), folder) {
            (Repository::Other, _) | (Repository::Unknown, None) => return None,
            (Repository::This, Some(folder)) => PinScope::Directory(folder),
            (Repository::This, None) => PinScope::Unstated,
            // Every repository has a root directory, so `.` is no evidence that this one is meant.
            (Repository::Unknown, Some(folder)) if folder == "." => return None,
            (Repository::Unknown, Some(folder)) => {
                // A computed repository, such as `var.repo`, may be another one with the same
                // folder.
                pin.is_binding &= !self.instance.is_computed(self.product.repository);
                PinScope::Directory(folder)
            }
        };
        Some(pin.with_scope(scope))
    }

    /// Reads the engine and version that the resource selects.
    fn pin(&self) -> Option<Pin> {
        let tool = self.selected_tool();
        let selected_engine = tool.as_deref().and_then(parse_engine);
        let version = self.find_version(selected_engine)?;

        // A selector that is set but has no known value, as in
        // `terraform_workflow_tool = var.tool`, may choose either engine.
        let is_engine_unknown = match tool {
            Some(tool) => tool == CUSTOM_TOOL,
            None => self.has_selector(),
        };
        let engine = if is_engine_unknown {
            None
        } else {
            Some(selected_engine.unwrap_or(version.engine))
        };

        let expr = version.value.expr;
        let text = expr.as_str().unwrap_or_default();
        let place = version_place(version.value, text);

        let mut pin = Pin::parse(engine, self.product.notation, text, place);
        pin.is_binding = version.value.is_binding;
        // `terraform_version = null` is the same as leaving it out, and allows any release.
        if expr.as_str().is_none() && !expr.is_null() {
            pin.unread = Some(UnreadVersion::Computed);
        }
        Some(pin)
    }

    /// Finds the version argument of the selected engine, or else the first one that is set.
    fn find_version(&self, selected_engine: Option<Engine>) -> Option<VersionArgument<'_>> {
        let mut first = None;
        for argument in self.product.versions {
            let Some(value) = self.instance.value(argument.key) else {
                continue;
            };
            let version = VersionArgument {
                value,
                engine: argument.engine,
            };

            if selected_engine == Some(argument.engine) {
                return Some(version);
            }
            first.get_or_insert(version);
        }
        first
    }

    /// Returns the value of the first selector that is known, in lower case.
    fn selected_tool(&self) -> Option<String> {
        let tool = self
            .product
            .engine_selectors
            .iter()
            .find_map(|selector| self.instance.text(selector))?;
        Some(tool.to_lowercase())
    }

    fn has_selector(&self) -> bool {
        self.product
            .engine_selectors
            .iter()
            .any(|selector| self.instance.is_set(selector))
    }

    fn declared_directory(&self) -> Option<String> {
        path::join(".", &self.instance.text(self.product.directory)?)
    }

    /// Compares the resource's repository with this repository's git remotes.
    ///
    /// Only the repository name is compared, so that a fork matches too.
    fn repository(&self, model: &Model) -> Repository {
        let Some(url) = self.instance.text(self.product.repository) else {
            return Repository::Unknown;
        };

        // Skip remotes that are local paths, since they do not reveal the repository's name.
        let mut repository = Repository::Unknown;
        for remote in &model.facts.remotes {
            if !remote.contains(':') || remote.starts_with("file:") {
                continue;
            }
            if repository_name(remote) == repository_name(&url) {
                return Repository::This;
            }
            repository = Repository::Other;
        }
        repository
    }
}

/// The value of a version argument, and the engine that the argument is for.
struct VersionArgument<'m> {
    value: LocatedExpr<'m>,
    engine: Engine,
}

/// Reads the name of an engine, also in Spacelift's spellings `open_tofu` and `terraform_foss`.
fn parse_engine(tool: &str) -> Option<Engine> {
    Engine::from_name(tool.replace('_', "").trim_end_matches("foss"))
}

/// Returns the place of `text` inside the quotes of a version, or of the whole expression if the
/// text is empty.
fn version_place(version: LocatedExpr, text: &str) -> Place {
    let span = version.expr.span;
    if text.is_empty() {
        return version.source.place(span);
    }

    let start = span.start + version.source.excerpt(span).find(text).unwrap_or(0);
    version.source.place(Span::new(start, start + text.len()))
}

fn repository_name(url: &str) -> String {
    path::name(url.trim_end_matches('/').trim_end_matches(".git")).to_lowercase()
}
