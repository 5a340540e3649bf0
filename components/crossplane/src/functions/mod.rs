//! Ensures that the composition functions called by newly generated pipeline steps are installed.
//!
//! Rules request a function with [`Functions::ensure_available`]. An existing installation is
//! reused, and upgraded if it is too old. Otherwise the function is declared once, regardless of
//! how many compositions need it.

mod declare;
mod reuse;

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::settings::wants_namespaced;
use crate::manifests::{FixDraft, Refusal, path};
use regraft_sdk::{Version, setting};

use crate::composition;
use crate::in_place::native_composition::selects_environment;
use crate::package::{self, PackageReference};
use crate::step_kind::StepKind;

const DEFAULT_REGISTRY: &str = "xpkg.crossplane.io";
const PUBLISHER: &str = "crossplane-contrib";

/// The minimum version to request when any release of the function will do.
pub const ANY_VERSION: Version = Version::new(0, 0, 0);

/// A composition function that regraft writes steps for.
#[derive(PartialEq)]
pub struct Function {
    name: &'static str,
    kind: StepKind,
    /// The version used for new declarations. It supports both Crossplane 1.20 and 2.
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
    /// The name to use in the step's `functionRef`.
    pub name: String,
    /// The edits that install or upgrade the function.
    pub draft: FixDraft,
}

/// Resolves requests for composition functions, and caches the results.
pub struct Functions<'r> {
    repository: &'r Repository<'r>,
    /// The manifests of the packages that the repository builds.
    packages: Vec<&'r Object>,
    cache: RefCell<BTreeMap<RequestKey, Result<ProvidedFunction, Refusal>>>,
}

/// The cache key for a request, consisting of every input that affects the result.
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
            packages: package::built_in_repository(repository).collect(),
            cache: RefCell::default(),
        }
    }

    /// Makes version `minimum` or later of `function` available to a composition.
    pub fn ensure_available(
        &self,
        function: &Function,
        minimum: Version,
        composition: &Object,
    ) -> Result<ProvidedFunction, Refusal> {
        let package = self.enclosing_package(composition);
        let key = RequestKey {
            function: function.name,
            package_path: package.map(|package| package.file.path.clone()),
            minimum_version: minimum.to_string(),
        };

        let mut cache = self.cache.borrow_mut();
        let result = cache
            .entry(key)
            .or_insert_with(|| self.reuse_or_declare(function, minimum, package));
        result.clone()
    }

    fn reuse_or_declare(
        &self,
        function: &Function,
        minimum: Version,
        package: Option<&Object>,
    ) -> Result<ProvidedFunction, Refusal> {
        if let Some(existing_function) = reuse::find(self, function, minimum, package)? {
            return Ok(existing_function);
        }

        match package {
            Some(package) => declare::as_dependency(self, function, package),
            None => declare::in_new_file(self, function),
        }
    }

    /// Returns the innermost package whose folder contains the composition.
    fn enclosing_package(&self, composition: &Object) -> Option<&'r Object> {
        self.packages
            .iter()
            .copied()
            .filter(|package| path::is_in_folder(&composition.file.path, package.file.folder()))
            .max_by_key(|package| package.file.folder().len())
    }

    /// Returns the compositions in `package`, or those outside any package if it is `None`.
    fn compositions_in(&self, package: Option<&Object>) -> Vec<&'r Object> {
        let mut members = Vec::new();
        for composition in composition::all(self.repository) {
            let is_member = match (self.enclosing_package(composition), package) {
                (Some(actual_package), Some(wanted_package)) => {
                    actual_package.shares_file_with(wanted_package)
                }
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
    /// Returns the function's package reference without a tag, such as
    /// `xpkg.crossplane.io/crossplane-contrib/function-go-templating`.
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
            // This is function-go-templating, which runs the step that the namespaced migration
            // appends to a pipeline with code steps.
            _ => wants_namespaced() && !composition::code_steps(composition).is_empty(),
        }
    }
}
