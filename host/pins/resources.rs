//! Resources that set up a runner for a directory.

use super::{Deployment, Found, Notation, Pin, Reach, Unread, unread};
use crate::model::{Engine, Item, Model, Module, Place, Source};
use crate::syntax::{Body, Expr, Kind, Span};
use crate::workspace::path;

/// Bounds how far one local is followed to another.
const DEEPEST: usize = 8;
const SPACELIFT_STACK: &str = "spacelift_stack";

/// Where one kind of resource says each thing, as dotted paths through blocks and objects.
struct Runner {
    resource: &'static str,
    /// Each version, and the tool that it stands for unless a selector says otherwise.
    versions: &'static [(&'static str, Engine)],
    selectors: &'static [&'static str],
    directory: &'static str,
    repository: &'static str,
}

const RUNNERS: [Runner; 5] = [
    Runner {
        resource: "tfe_workspace",
        versions: &[("terraform_version", Engine::Terraform)],
        selectors: &[],
        directory: "working_directory",
        repository: "vcs_repo.identifier",
    },
    Runner {
        resource: SPACELIFT_STACK,
        versions: &[
            ("opentofu.version", Engine::OpenTofu),
            ("terragrunt.terraform_version", Engine::Terraform),
            ("terraform_version", Engine::Terraform),
        ],
        selectors: &["terragrunt.tool", "terraform_workflow_tool"],
        directory: "project_root",
        repository: "repository",
    },
    Runner {
        resource: "env0_template",
        versions: &[
            ("terraform_version", Engine::Terraform),
            ("opentofu_version", Engine::OpenTofu),
        ],
        selectors: &["terragrunt_tf_binary", "type"],
        directory: "path",
        repository: "repository",
    },
    Runner {
        resource: "scalr_workspace",
        versions: &[("terraform_version", Engine::Terraform)],
        selectors: &["iac_platform"],
        directory: "working_directory",
        repository: "vcs_repo.identifier",
    },
    // The key says Terraform, but meshStack's runner is OpenTofu.
    Runner {
        resource: "meshstack_building_block_definition",
        versions: &[(
            "version_spec.implementation.terraform.terraform_version",
            Engine::OpenTofu,
        )],
        selectors: &[],
        directory: "version_spec.implementation.terraform.repository_path",
        repository: "version_spec.implementation.terraform.repository_url",
    },
];

/// An expression, with the file that it is written in.
#[derive(Clone, Copy)]
struct Value<'m> {
    source: &'m Source,
    expr: &'m Expr,
    /// False once it is a variable's default.
    firm: bool,
}

/// One instance of a runner resource.
struct Instance<'m> {
    module: &'m Module,
    item: Item<'m>,
    /// `each.key` and `each.value`.
    each: Option<(Value<'m>, Value<'m>)>,
}

pub fn read(model: &Model, found: &mut Found) {
    for module in model
        .directories
        .values()
        .map(|directory| &*directory.module)
    {
        found.extend(
            instances_in(module)
                .into_iter()
                .filter_map(|(runner, instance)| instance.pin(model, runner)),
        );
        for source in module.code() {
            // A file of which nothing is known holds the directories that it may call, and no others.
            let Some(cause) = source.fault().filter(|_| source.file.text().is_ok()) else {
                continue;
            };
            let resources = RUNNERS.map(|runner| runner.resource);
            found.extend(unread::suspects(
                model,
                &source.path,
                &source.file,
                &cause,
                &resources,
            ));
        }
    }
}

pub fn deployments(model: &Model) -> Vec<Deployment> {
    let instances = model
        .directories
        .values()
        .flat_map(|directory| instances_in(&directory.module));
    instances
        .filter_map(|(runner, instance)| instance.deployment(model, runner))
        .collect()
}

fn instances_in(module: &Module) -> Vec<(&'static Runner, Instance<'_>)> {
    let mut found = Vec::new();
    for item in module.blocks("resource") {
        let Some(runner) = RUNNERS
            .iter()
            .find(|runner| runner.resource == item.block.label(0))
        else {
            continue;
        };
        let whole = Instance {
            module,
            item,
            each: None,
        };
        found.extend(
            whole
                .entries()
                .into_iter()
                .map(|each| (runner, Instance { each, ..whole })),
        );
    }
    found
}

pub fn is_spacelift_stack(model: &Model, place: &Place) -> bool {
    let mut resources = model
        .get(path::parent(&place.path))
        .into_iter()
        .flat_map(|it| it.module.blocks("resource"));
    resources.any(|item| item.block.label(0) == SPACELIFT_STACK)
}

impl<'m> Instance<'m> {
    /// One for each element of a literal `for_each`, and else a single one with nothing bound.
    fn entries(&self) -> Vec<Option<(Value<'m>, Value<'m>)>> {
        let Some(collection) = self.get("for_each") else {
            return vec![None];
        };
        let part = |expr| Value { expr, ..collection };
        match collection.expr.kind() {
            Kind::Object(entries) => entries
                .iter()
                .map(|(key, value)| Some((part(key), part(value))))
                .collect(),
            Kind::Tuple(items) => items
                .iter()
                .map(|item| Some((part(item), part(item))))
                .collect(),
            _ => vec![None],
        }
    }

    fn deployment(&self, model: &Model, runner: &Runner) -> Option<Deployment> {
        let ours = self
            .text(runner.repository)
            .and_then(|url| is_this_repository(model, &url));
        let directory =
            path::join(".", &self.text(runner.directory)?).filter(|_| ours != Some(false))?;
        let is_expanded = ["count", "for_each"]
            .iter()
            .any(|name| self.item.value(name).is_some());
        let (file, is_repeated) = (
            self.item.source.path.clone(),
            is_expanded && self.each.is_none(),
        );
        Some(Deployment {
            directory,
            file,
            runner: runner.resource,
            is_repeated,
        })
    }

    fn pin(&self, model: &Model, runner: &Runner) -> Option<(Pin, Reach)> {
        let selected = runner
            .selectors
            .iter()
            .find_map(|key| self.text(key))
            .map(|it| it.to_lowercase());
        let tool = selected
            .as_deref()
            .and_then(|it| Engine::named(it.replace('_', "").trim_end_matches("foss")));
        let mut versions = runner
            .versions
            .iter()
            .filter_map(|(key, engine)| Some((self.get(key)?, *engine)));
        let (version, engine) = versions
            .clone()
            .find(|(_, it)| Some(*it) == tool)
            .or_else(|| versions.next())?;
        let unreadable = selected.is_none()
            && runner
                .selectors
                .iter()
                .any(|key| self.written(key).is_some());
        let engine =
            (!unreadable && selected.as_deref() != Some("custom")).then(|| tool.unwrap_or(engine));
        let text = version.expr.as_str().unwrap_or_default();
        let written = version.source.excerpt(version.expr.span);
        let start = version.expr.span.start + written.find(text).unwrap_or(0);
        let span = if text.is_empty() {
            version.expr.span
        } else {
            Span::new(start, start + text.len())
        };
        let notation = if runner.resource == SPACELIFT_STACK {
            Notation::Npm
        } else {
            Notation::Constraint
        };
        let mut pin = Pin {
            firm: version.firm,
            ..Pin::new(engine, notation, text, version.source.place(span))
        };
        if version.expr.as_str().is_none() && !version.expr.is_null() {
            pin.unread = Some(Unread::Computed);
        }
        let ours = self
            .text(runner.repository)
            .and_then(|url| is_this_repository(model, &url));
        let folder = match self.written(runner.directory) {
            Some(_) => self
                .text(runner.directory)
                .and_then(|it| path::join(".", &it)),
            None => Some(".".to_owned()),
        };
        match (ours, folder) {
            (Some(false), _) => None,
            (Some(true), Some(folder)) => Some((pin, Reach::Directory(folder))),
            // Every repository has a top, so that alone shows nothing.
            (None, Some(folder)) if folder == "." => None,
            (None, Some(folder)) => {
                pin.firm &=
                    self.get(runner.repository).is_none() || self.text(runner.repository).is_some();
                Some((pin, Reach::Directory(folder)))
            }
            (Some(true), None) => Some((pin, Reach::Unstated)),
            (None, None) => None,
        }
    }

    /// The argument at the start of a dotted path, and the keys that are left.
    fn written<'p>(&self, path: &'p str) -> Option<(Value<'m>, Vec<&'p str>)> {
        let mut keys = path.split('.');
        let mut body: &Body = &self.item.block.body;
        loop {
            let key = keys.next()?;
            match body.value(key) {
                Some(expr) => {
                    return Some((
                        Value {
                            source: self.item.source,
                            expr,
                            firm: true,
                        },
                        keys.collect(),
                    ));
                }
                None => body = &body.block(key)?.body,
            }
        }
    }

    fn get(&self, path: &str) -> Option<Value<'m>> {
        let (value, keys) = self.written(path)?;
        self.field(value, &keys, DEEPEST)
    }

    fn text(&self, path: &str) -> Option<String> {
        let value = self.get(path).filter(|value| value.firm)?;
        let part = |expr| {
            self.follow(Value { expr, ..value }, DEEPEST)
                .filter(|it| it.firm)?
                .expr
                .scalar_text()
        };
        match value.expr.kind() {
            Kind::Template(parts) => parts.iter().map(part).collect(),
            _ => value.expr.scalar_text(),
        }
    }

    fn field(&self, value: Value<'m>, keys: &[&str], depth: usize) -> Option<Value<'m>> {
        keys.iter()
            .try_fold(self.follow(value, depth)?, |value, key| {
                self.follow(
                    Value {
                        expr: value.expr.field(key)?,
                        ..value
                    },
                    depth,
                )
            })
    }

    /// Goes through locals, defaults and `each` to where a value is written.
    fn follow(&self, value: Value<'m>, depth: usize) -> Option<Value<'m>> {
        let depth = depth.checked_sub(1)?;
        if let Some([inner]) = value.expr.args_of("toset") {
            return self.follow(
                Value {
                    expr: inner,
                    ..value
                },
                depth,
            );
        }
        let Some((first, steps)) = value.expr.as_reference() else {
            return Some(value);
        };
        let keys = steps
            .iter()
            .map(|step| step.key())
            .collect::<Option<Vec<_>>>()?;
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
        let named = match (first, *keys.first()?) {
            ("local", name) => self.module.local(name).map(|(source, it)| Value {
                source,
                expr: &it.value,
                ..value
            }),
            ("var", name) => self
                .module
                .get(&format!("var.{name}"))
                .and_then(|variable| {
                    Some(Value {
                        source: variable.source,
                        expr: variable.value("default")?,
                        firm: false,
                    })
                }),
            ("each", "key") => self.each.map(|(key, _)| key),
            ("each", "value") => self.each.map(|(_, value)| value),
            _ => None,
        };
        named
            .and_then(|named| self.field(named, &keys[1..], depth))
            .or(Some(value))
    }
}

/// Goes by the repository's name, so that a fork counts. Nothing if no remote says what this one is called.
fn is_this_repository(model: &Model, url: &str) -> Option<bool> {
    let name =
        |url: &str| path::name(url.trim_end_matches('/').trim_end_matches(".git")).to_lowercase();
    let mut hosted = model
        .facts
        .remotes
        .iter()
        .filter(|it| it.contains(':') && !it.starts_with("file:"))
        .peekable();
    hosted.peek()?;
    Some(hosted.any(|remote| name(remote) == name(url)))
}
