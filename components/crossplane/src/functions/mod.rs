//! Makes sure that the function which a new pipeline step calls is installed.
//!
//! A function that the repository has already is used again, and raised if it is too old. Any other
//! is declared once, however many compositions need it.

mod declare;
mod reuse;

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::settings::wants_namespaced;
use crate::manifests::{PatchDraft, Refusable, path};
use regraft_sdk::{Version, setting};

use crate::composition;
use crate::in_place::native_composition::selects_environment;
use crate::package::{self, PackageReference};
use crate::step_kind::StepKind;

const DEFAULT_REGISTRY: &str = "xpkg.crossplane.io";
const PUBLISHER: &str = "crossplane-contrib";

/// The minimum version for a step that every release of its function can run.
pub const ANY_VERSION: Version = Version::new(0, 0, 0);

/// A composition function that regraft writes steps for.
#[derive(PartialEq)]
pub struct Function {
    name: &'static str,
    kind: StepKind,
    /// The release that a new declaration gets. It runs on Crossplane 1.20 and on 2.
    version: Version,
}

pub const PATCH_AND_TRANSFORM: Function = Function {
    name: "function-patch-and-transform",
    kind: StepKind::PatchAndTransform,
    version: Version::new(0, 10, 8),
};

pub const ENVIRONMENT_CONFIGS: Function = Function {
    name: "function-environment-configs",
    kind: StepKind::EnvironmentConfigs,
    version: Version::new(0, 4, 0),
};

pub const GO_TEMPLATING: Function = Function {
    name: "function-go-templating",
    kind: StepKind::GoTemplating,
    version: Version::new(0, 10, 0),
};

/// A function that a step can call.
#[derive(Clone)]
pub struct ProvidedFunction {
    /// What goes into the step's `functionRef`.
    pub name: String,
    /// The edits that install or raise it.
    pub draft: PatchDraft,
}

/// Provides functions, and remembers its answers.
pub struct Functions<'r> {
    repository: &'r Repository<'r>,
    /// The manifests of the packages that the repository builds.
    packages: Vec<&'r Object>,
    answers: RefCell<BTreeMap<RequestKey, Refusable<ProvidedFunction>>>,
}

/// All that the answer to a request for a function depends on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RequestKey {
    function: &'static str,
    package_path: Option<String>,
    minimum_version: String,
}

impl<'r> Functions<'r> {
    pub fn new(repository: &'r Repository<'r>) -> Self {
        Self {
            repository,
            packages: package::built_here(repository).collect(),
            answers: RefCell::default(),
        }
    }

    /// Makes `function` available to a composition, in release `minimum` or later.
    pub fn provide(
        &self,
        function: &Function,
        minimum: Version,
        composition: &Object,
    ) -> Refusable<ProvidedFunction> {
        let package = self.package_around(composition);
        let key = RequestKey {
            function: function.name,
            package_path: package.map(|package| package.file.path.clone()),
            minimum_version: minimum.to_string(),
        };

        let mut answers = self.answers.borrow_mut();
        let answer = answers
            .entry(key)
            .or_insert_with(|| self.reuse_or_declare(function, minimum, package));
        answer.clone()
    }

    fn reuse_or_declare(
        &self,
        function: &Function,
        minimum: Version,
        package: Option<&Object>,
    ) -> Refusable<ProvidedFunction> {
        if let Some(existing) = reuse::find(self, function, minimum, package)? {
            return Ok(existing);
        }

        match package {
            Some(package) => declare::as_dependency(self, function, package),
            None => declare::in_new_file(self, function),
        }
    }

    /// Returns the innermost package whose folder holds the composition.
    fn package_around(&self, composition: &Object) -> Option<&'r Object> {
        let packages = self.packages.iter().copied();
        packages
            .filter(|package| path::is_within(&composition.file.path, package.file.folder()))
            .max_by_key(|package| package.file.folder().len())
    }

    /// Returns the compositions of a package, or with `None` those that are in no package.
    fn compositions_in(&self, package: Option<&Object>) -> Vec<&'r Object> {
        let mut members = Vec::new();
        for composition in composition::all(self.repository) {
            let is_member = match (self.package_around(composition), package) {
                (Some(own), Some(wanted)) => own.shares_file_with(wanted),
                (None, None) => true,
                _ => false,
            };
            if is_member {
                members.push(composition);
            }
        }
        members
    }
}

impl Function {
    /// Returns the reference to its package, without a tag.
    fn source(&self) -> String {
        let registry = setting("crossplane.registry");
        let host = registry.as_deref().unwrap_or(DEFAULT_REGISTRY);
        format!("{}/{PUBLISHER}/{}", host.trim_end_matches('/'), self.name)
    }

    /// Returns whether a package reference names this function, from any publisher.
    fn is_named_by(&self, reference: &str) -> bool {
        PackageReference::parse(reference)
            .short_name()
            .ends_with(self.name)
    }

    /// Returns whether migrating a composition adds a step that calls this function.
    fn is_needed_by(&self, composition: &Object) -> bool {
        match self.kind {
            StepKind::PatchAndTransform => composition::is_native(composition),
            StepKind::EnvironmentConfigs => selects_environment(composition),
            _ => wants_namespaced() && !composition::code_steps(composition).is_empty(),
        }
    }
}
