//! Classifies each directory as a root, child module, published module, example or fragment.
//!
//! The kind (see [`DirectoryKind`]) determines where a migration's `import` blocks are written.
//! Explicit evidence, such as a backend or the `roots` setting, takes priority over heuristics
//! based on callers and folder names. Each classification includes a phrase that explains it to the
//! user.

use rayon::prelude::*;

use super::traversal::{direct_callees, direct_callers};
use crate::model::{Directory, DirectoryKind, Model, Role};
use crate::workspace::path;

const EXAMPLE_FOLDERS: [&str; 9] = [
    "example",
    "examples",
    "_example",
    "_examples",
    "sample",
    "samples",
    "test",
    "tests",
    "fixtures",
];

/// Outside a git repository, how many parent folders of the given paths count as part of the
/// project.
const MAX_FOLDERS_ABOVE: usize = 3;

/// The kind chosen for a directory, with the explanation shown to the user.
struct Classification {
    kind: DirectoryKind,
    description: &'static str,
    /// Whether the directory is classified as a root although it may be a module.
    is_uncertain: bool,
}

impl Classification {
    fn new(kind: DirectoryKind, description: &'static str) -> Self {
        Self {
            kind,
            description,
            is_uncertain: false,
        }
    }

    fn uncertain_root(description: &'static str) -> Self {
        Self {
            kind: DirectoryKind::Root,
            description,
            is_uncertain: true,
        }
    }

    fn apply_to(self, directory: &mut Directory) {
        directory.kind = self.kind;
        directory.role = self.description.to_owned();
        directory.may_be_module = self.is_uncertain;
    }
}

/// Sets the kind of every directory. Must run after calls, units and tests are linked.
pub(super) fn classify_directories(model: &mut Model) {
    let classifications: Vec<Classification> = model
        .directories
        .par_iter()
        .map(|(_, directory)| classify(model, directory))
        .collect();
    for (directory, classification) in model.directories.values_mut().zip(classifications) {
        classification.apply_to(directory);
    }

    // Run a second pass, because recognising an example requires the kinds of the modules that it
    // calls.
    let has_certain_root = model
        .directories
        .values()
        .any(|directory| is_certain_root(model, directory));
    let corrections: Vec<Option<Classification>> = model
        .directories
        .par_iter()
        .map(|(_, directory)| reclassify(model, directory, has_certain_root))
        .collect();
    for (directory, correction) in model.directories.values_mut().zip(corrections) {
        if let Some(classification) = correction {
            classification.apply_to(directory);
        }
    }
}

/// Classifies a directory in the first pass, from its own contents and its callers.
fn classify(model: &Model, directory: &Directory) -> Classification {
    use DirectoryKind::{Child, Fragment, Published, Root};

    if directory.is_installed() {
        return if directory.callers.is_empty() {
            Classification::new(Fragment, "unused copy of a remote module")
        } else {
            Classification::new(Child, "installed copy of a remote module")
        };
    }
    // The `roots` setting wins over the fragment heuristic.
    if !model.facts.roots.is_match(directory.path()) && is_fragment(model, directory) {
        return Classification::new(Fragment, "files that other directories link to");
    }
    if let Some(description) = describe_declared_root(model, directory) {
        return Classification::new(Root, description);
    }
    if directory.is_called_by_url {
        let description = "published module, called by this repository's own URL";
        return Classification::new(Published, description);
    }

    // A Terragrunt unit's own files count as a root if they call modules. Those calls must be
    // checked, and no other root would reach them.
    let is_laid_over = directory.laid_over.is_some();
    if is_laid_over && !directory.calls.is_empty() {
        return Classification::new(Root, "root, whose files Terragrunt lays over its source");
    }
    if is_laid_over || directory.is_called_by_unparsed_code || has_real_caller(model, directory) {
        return Classification::new(Child, "child module, called by other code here");
    }

    classify_without_real_caller(model, directory)
}

/// Classifies a directory that nothing uses, apart from examples and tests.
fn classify_without_real_caller(model: &Model, directory: &Directory) -> Classification {
    use DirectoryKind::{Example, Published, Root};

    if model.facts.modules.is_match(directory.path()) {
        return Classification::new(Published, "published module, named in `modules`");
    }

    let has_callers = !directory.callers.is_empty();
    let is_tested = is_run_by_tests_elsewhere(directory);
    if is_tested && !has_callers && is_in_example_folder(directory.path()) {
        return Classification::new(Example, "used only by tests, taken to be undeployed");
    }
    if is_tested || has_callers {
        let description = "published module, called only by examples or tests";
        return Classification::new(Published, description);
    }

    if is_under_modules_folder(model, directory)
        && find_demonstrated_modules(model, directory).is_empty()
    {
        return Classification::new(Published, "published module, uncalled under modules/");
    }
    Classification::new(Root, "root, since nothing calls it")
}

/// Corrects the first-pass kind of an inferred root or published module. Returns `None` if no
/// correction is needed.
fn reclassify(
    model: &Model,
    directory: &Directory,
    has_certain_root: bool,
) -> Option<Classification> {
    use DirectoryKind::{Example, Published, Root};

    // Keep every kind that the user or the files declare, and every child, example and fragment.
    if !matches!(directory.kind, Root | Published)
        || describe_declared_root(model, directory).is_some()
        || model.facts.modules.is_match(directory.path())
    {
        return None;
    }

    let demonstrated_modules = find_demonstrated_modules(model, directory);
    if demonstrated_modules
        .iter()
        .any(|module| module.kind == Published)
    {
        let description = "example of a published module, taken to be undeployed";
        return Some(Classification::new(Example, description));
    }

    if directory.kind != Root {
        return None;
    }
    if has_required_variable(directory) && !is_set_up_to_run(directory) {
        return Some(Classification::uncertain_root(
            "root, since nothing calls it, though it has required variables and no provider \
             block, lock file or tfvars",
        ));
    }
    if may_be_called_from_outside(model, directory, has_certain_root) {
        return Some(Classification::uncertain_root(
            "root, since nothing here calls it, though outside git its callers may lie above the \
             paths given",
        ));
    }
    None
}

/// Returns a description if the configuration or the files explicitly make a directory a root.
fn describe_declared_root(model: &Model, directory: &Directory) -> Option<&'static str> {
    if model.facts.roots.is_match(directory.path()) {
        Some("root, named in `roots`")
    // The `modules` setting overrules the evidence below, such as a backend.
    } else if model.facts.modules.is_match(directory.path()) {
        None
    } else if directory.backend().is_some() {
        Some("root, with a backend")
    } else if directory.is_stack_component {
        Some("root, deployed as a stack's component")
    } else if !directory.units.is_empty() {
        Some("root, deployed by Terragrunt")
    } else {
        None
    }
}

fn is_certain_root(model: &Model, directory: &Directory) -> bool {
    describe_declared_root(model, directory).is_some() || is_set_up_to_run(directory)
}

/// Returns whether a directory has a `provider` block, a lock file or a tfvars file.
fn is_set_up_to_run(directory: &Directory) -> bool {
    let module = &directory.module;
    module.blocks("provider").next().is_some()
        || module.with_role(Role::Lock).next().is_some()
        || module.with_role(Role::Values).next().is_some()
}

fn has_required_variable(directory: &Directory) -> bool {
    directory
        .module
        .declared("variable")
        .any(|variable| variable.value("default").is_none())
}

/// Returns whether a directory may have callers outside the paths that were scanned.
///
/// Without git, the top of the project is unknown. However, finding a definite root suggests that
/// the scan started high enough to include the callers of the directories next to it.
fn may_be_called_from_outside(
    model: &Model,
    directory: &Directory,
    has_certain_root: bool,
) -> bool {
    let is_outside_git = model.tree.folders_above.is_some();
    is_outside_git
        && !is_certain_root(model, directory)
        // The callers of the topmost directory could only lie above it, whatever else was found.
        && (directory.path() == "." || !has_certain_root)
}

/// Returns whether something other than an example calls the directory.
fn has_real_caller(model: &Model, directory: &Directory) -> bool {
    direct_callers(model, directory)
        .into_iter()
        .any(|caller| !is_example_of(model, caller, directory))
}

/// Returns whether the test file of another directory runs this one.
fn is_run_by_tests_elsewhere(directory: &Directory) -> bool {
    directory
        .tests
        .iter()
        .any(|test| directory.module.file(&test.path).is_none())
}

/// Returns the modules for which `directory` is an example or a test fixture.
fn find_demonstrated_modules<'m>(model: &'m Model, directory: &Directory) -> Vec<&'m Directory> {
    let mut modules = direct_callees(model, directory);
    modules.retain(|module| is_example_of(model, directory, module));
    modules
}

/// Returns whether `caller` is an example or a test fixture of `module`.
///
/// Only the relative path from the module to the caller is checked, so that a project located in a
/// folder named `test` is not misclassified. For a module at the repository root:
///
/// ```text
/// examples/basic   true
/// test/setup       true
/// envs/test        false
/// ```
fn is_example_of(model: &Model, caller: &Directory, module: &Directory) -> bool {
    let relative_path = path::relative_between(module.path(), caller.path());
    if describe_declared_root(model, caller).is_some() || !is_in_example_folder(&relative_path) {
        return false;
    }

    let mut example_folders = relative_path
        .split('/')
        .filter(|name| EXAMPLE_FOLDERS.contains(name));
    if example_folders.any(|name| name.contains("example")) {
        return true;
    }

    // Names such as `test` are also used for environments, as in `envs/test`, so they count only
    // directly inside the module or next to it.
    let first_folder = relative_path.split('/').find(|name| *name != "..");
    first_folder.is_none_or(|name| EXAMPLE_FOLDERS.contains(&name))
}

fn is_in_example_folder(path: &str) -> bool {
    path.split('/').any(|name| EXAMPLE_FOLDERS.contains(&name))
}

/// Returns whether a directory contains only pieces of other modules: every file is the target of a
/// symlink, and the files refer to something that they do not declare.
fn is_fragment(model: &Model, directory: &Directory) -> bool {
    let module = &directory.module;
    for source in module.code() {
        if source.is_link() || !model.sharers.contains_key(&source.path) {
            return false;
        }
    }

    for reference in &module.references().all {
        let target = &reference.target;
        let needs_declaration = matches!(
            target.split_once('.'),
            Some(("var" | "local" | "module", _))
        );
        if needs_declaration && module.get(target).is_none() {
            return true;
        }
    }
    false
}

/// Returns whether a directory is below a folder named `modules`. Without git, that folder may be
/// above the scanned paths.
fn is_under_modules_folder(model: &Model, directory: &Directory) -> bool {
    let folders_above = model.tree.folders_above.as_deref().unwrap_or_default();
    // `folders_above` holds the parts of the absolute path, outermost first. Keep only the last
    // few.
    let first_in_project = folders_above.len().saturating_sub(MAX_FOLDERS_ABOVE);
    let prefix = folders_above[first_in_project..].join("/");

    let full_path = path::clean(&format!("{prefix}/{}", directory.path()));
    path::parent(&full_path)
        .split('/')
        .any(|name| name == "modules")
}
