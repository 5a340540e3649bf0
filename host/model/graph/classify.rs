//! Sorts the directories into roots, child modules, published modules, examples and fragments.
//!
//! The kind decides where a migration's `import` blocks go. Each decision comes with a phrase that
//! tells the user why it was taken.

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

/// Outside git, how many of the folders that lead to the paths given may belong to the project.
const MAX_FOLDERS_ABOVE: usize = 3;

/// What a directory is taken for, and why.
struct Classification {
    kind: DirectoryKind,
    description: &'static str,
    /// Whether it is taken for a root although it may be a module.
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

/// Gives each directory its kind. The calls, the units and the tests must be linked.
pub(super) fn classify_directories(model: &mut Model) {
    let classifications: Vec<Classification> = model
        .directories
        .par_iter()
        .map(|(_, directory)| classify(model, directory))
        .collect();
    for (directory, classification) in model.directories.values_mut().zip(classifications) {
        classification.apply_to(directory);
    }

    // An example is known by the kind of what it calls, so it takes a second pass to find one.
    let mut directories = model.directories.values();
    let has_certain_root = directories.any(|directory| is_certain_root(model, directory));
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

/// Classifies a directory by what it is, or else by what uses it.
fn classify(model: &Model, directory: &Directory) -> Classification {
    use DirectoryKind::{Child, Fragment, Published, Root};

    if directory.is_installed() {
        return if directory.callers.is_empty() {
            Classification::new(Fragment, "unused copy of a remote module")
        } else {
            Classification::new(Child, "installed copy of a remote module")
        };
    }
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

    // The calls in such files must be checked, and no directory above them would do that.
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

    if lies_under_modules(model, directory) && shown_modules(model, directory).is_empty() {
        return Classification::new(Published, "published module, uncalled under modules/");
    }
    Classification::new(Root, "root, since nothing calls it")
}

/// Takes a second look at a root or a published module that nobody has declared to be one. Returns
/// `None` if the first classification stands.
fn reclassify(
    model: &Model,
    directory: &Directory,
    has_certain_root: bool,
) -> Option<Classification> {
    use DirectoryKind::{Example, Published, Root};

    if !matches!(directory.kind, Root | Published)
        || describe_declared_root(model, directory).is_some()
        || model.facts.modules.is_match(directory.path())
    {
        return None;
    }

    let shown = shown_modules(model, directory);
    if shown.iter().any(|module| module.kind == Published) {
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

/// Returns why a directory is a root, if the configuration or the files say so outright.
fn describe_declared_root(model: &Model, directory: &Directory) -> Option<&'static str> {
    if model.facts.roots.is_match(directory.path()) {
        Some("root, named in `roots`")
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
    let mut variables = directory.module.declared("variable");
    variables.any(|variable| variable.value("default").is_none())
}

/// Returns whether the callers of a directory may lie outside what was read.
///
/// Without git, nothing marks the top of a project. But a certain root shows that what was read
/// starts high enough for the directories beside it.
fn may_be_called_from_outside(
    model: &Model,
    directory: &Directory,
    has_certain_root: bool,
) -> bool {
    let is_outside_git = model.tree.folders_above.is_some();
    is_outside_git
        && !is_certain_root(model, directory)
        && (directory.path() == "." || !has_certain_root)
}

/// Returns whether something other than an example calls the directory.
fn has_real_caller(model: &Model, directory: &Directory) -> bool {
    let mut callers = direct_callers(model, directory).into_iter();
    callers.any(|caller| !is_example_of(model, caller, directory))
}

/// Returns whether the test file of another directory runs this one.
fn is_run_by_tests_elsewhere(directory: &Directory) -> bool {
    let mut tests = directory.tests.iter();
    tests.any(|test| directory.module.file(&test.path).is_none())
}

/// Returns the modules that `directory` calls as an example of theirs.
fn shown_modules<'m>(model: &'m Model, directory: &Directory) -> Vec<&'m Directory> {
    let mut modules = direct_callees(model, directory);
    modules.retain(|module| is_example_of(model, directory, module));
    modules
}

/// Returns whether `caller` is an example or a test fixture of `module`.
///
/// Only the way from the module to the caller counts, so a whole project may lie in a folder named
/// `test`.
fn is_example_of(model: &Model, caller: &Directory, module: &Directory) -> bool {
    let way = path::between(module.path(), caller.path());
    if describe_declared_root(model, caller).is_some() || !is_in_example_folder(&way) {
        return false;
    }

    let mut example_folders = way.split('/').filter(|name| EXAMPLE_FOLDERS.contains(name));
    if example_folders.any(|name| name.contains("example")) {
        return true;
    }

    // `test` and its like also name environments, as in `envs/test`. So they count only directly
    // inside the module or beside it.
    let first_folder = way.split('/').find(|name| *name != "..");
    first_folder.is_none_or(|name| EXAMPLE_FOLDERS.contains(&name))
}

fn is_in_example_folder(path: &str) -> bool {
    path.split('/').any(|name| EXAMPLE_FOLDERS.contains(&name))
}

/// Returns whether a directory holds only pieces of other modules: links lead to each of its files,
/// and together they use something that they do not declare.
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

/// Returns whether a directory lies under a folder named `modules`. Without git, that folder may be
/// above the paths given.
fn lies_under_modules(model: &Model, directory: &Directory) -> bool {
    let folders_above = model.tree.folders_above.as_deref().unwrap_or_default();
    let first_in_project = folders_above.len().saturating_sub(MAX_FOLDERS_ABOVE);
    let prefix = folders_above[first_in_project..].join("/");

    let full_path = path::clean(&format!("{prefix}/{}", directory.path()));
    let mut parents = path::parent(&full_path).split('/');
    parents.any(|name| name == "modules")
}
