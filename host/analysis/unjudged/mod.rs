//! Reports `terraform/unjudged-change`: a change whose effect on the state regraft cannot see.
//!
//! The host raises this rule itself, since it is about code that no component was shown.

mod redeployed;
mod unreadable;

use super::Analysis;
use crate::model::{Directory, DirectoryKind, Model, Module, UnreadFile};
use crate::rules::wit::results::{Finding, Fix, Severity};
use crate::rules::wit::syntax::Location;
use crate::rules::{ComponentFinding, Run, UNJUDGED_CHANGE};
use crate::syntax::Span;
use crate::workspace::{UnreadPath, path};

const SYNTAX_ERROR: &str = "terraform/syntax-error";

/// The next step after a cause that says itself what to mend.
const READ_THE_PLAN: &str = "Until that is done, read the plan yourself.";

impl Analysis {
    /// Finds what the change does in one directory that cannot be judged. That needs a base.
    pub(super) fn find_unjudged_changes(&self, run: &Run, path: &str) -> Vec<Finding> {
        let Some(base) = run.view.base.as_deref() else {
            return Vec::new();
        };
        let head = &*run.view.model;

        let mut findings = unreadable::check_manifests(run, base, path);
        findings.extend(redeployed::check(head, base, path));

        let Some(directory) = head.get(path) else {
            return findings;
        };
        if !is_deployed(directory) || !head.differs_from_base(directory, base) {
            return findings;
        }

        let in_base = head.counterpart(directory, base);
        if let Some(in_base) = in_base
            && let Some(finding) = check_hidden_callers(head, directory, in_base)
        {
            findings.push(finding);
        }
        if let Some(finding) = self.check_code_was_read(run, base, directory, in_base) {
            findings.push(finding);
        }
        findings
    }

    /// Reports a changed directory whose code was not read whole, in the head or in the base.
    fn check_code_was_read(
        &self,
        run: &Run,
        base: &Model,
        directory: &Directory,
        in_base: Option<&Directory>,
    ) -> Option<Finding> {
        let head = &*run.view.model;
        let folder = directory.path();

        if let Some(UnreadFile {
            source,
            cause: error,
        }) = directory.module.first_error()
        {
            // A new syntax error already fails the change, and says more.
            if self.reports_new_syntax_error(run, directory, in_base) {
                return None;
            }
            let cause = format!("{} was not read: {error}", source.path);
            return Some(unjudged_change(folder, &source.path, &cause, READ_THE_PLAN));
        }

        if directory.kind != DirectoryKind::Child && !head.is_fully_read(directory) {
            let source = directory.module.code().next()?;
            let cause = "it has too many call paths to follow; split it";
            return Some(unjudged_change(folder, &source.path, cause, READ_THE_PLAN));
        }

        unreadable::check_base_files(head, base, directory, in_base?)
    }

    /// Tells whether the report has a syntax error in a directory that the base could parse.
    fn reports_new_syntax_error(
        &self,
        run: &Run,
        directory: &Directory,
        in_base: Option<&Directory>,
    ) -> bool {
        let was_broken = in_base.is_some_and(|in_base| in_base.module.first_error().is_some());
        if was_broken || !self.options.selects(SYNTAX_ERROR) {
            return false;
        }

        for ComponentFinding { finding, .. } in &run.results(directory.path()).findings {
            if finding.rule == SYNTAX_ERROR
                && finding.severity == Severity::Error
                && !self.options.excludes(&finding.location.path)
            {
                return true;
            }
        }
        false
    }
}

/// Tells whether a directory is the repository's own code, and may have a state.
fn is_deployed(directory: &Directory) -> bool {
    let is_never_applied = matches!(
        directory.kind,
        DirectoryKind::Example | DirectoryKind::Fragment
    );
    !directory.is_installed() && !is_never_applied
}

/// Reports a rename in a child module that code which was not read may call.
///
/// A child module is judged through its roots. If only they have the `moved` block, then any other
/// caller would lose the resource.
fn check_hidden_callers(
    head: &Model,
    directory: &Directory,
    in_base: &Directory,
) -> Option<Finding> {
    let module = &directory.module;
    if directory.kind != DirectoryKind::Child {
        return None;
    }
    if module.first_error().is_some() || in_base.module.first_error().is_some() {
        return None;
    }

    let above = head.with_callers(directory);
    let UnreadPath {
        path: caller,
        cause: why,
    } = above
        .iter()
        .find_map(|above| above.hidden_callers.first())?;

    let gone = stateful_addresses(&in_base.module)
        .find(|address| module.get(address).is_none() && !is_moved(module, address))?;
    let added = stateful_addresses(module).find(|address| in_base.module.get(address).is_none())?;
    let file = &module.get(&added)?.source.path;

    let cause = format!("`{gone}` is gone and {caller} may use the module, but {why}");
    Some(unjudged_change(
        directory.path(),
        file,
        &cause,
        READ_THE_PLAN,
    ))
}

/// Tells whether a `moved` block or a stub of the module starts at this address.
fn is_moved(module: &Module, address: &str) -> bool {
    let refactoring = module.refactoring();
    let mut moves = refactoring.moves.iter().chain(&refactoring.stubs);
    moves.any(|moved| moved.from.keyless() == address)
}

/// Lists the addresses of a module's resources, and then those of its module calls.
fn stateful_addresses(module: &Module) -> impl Iterator<Item = String> {
    let blocks = module.declared("resource").chain(module.declared("module"));
    blocks.map(|block| block.address())
}

/// Makes the finding. It lies at the start of the file, where a comment can silence it.
fn unjudged_change(folder: &str, file: &str, cause: &str, next_step: &str) -> Finding {
    Finding {
        rule: UNJUDGED_CHANGE.to_owned(),
        severity: Severity::Error,
        message: format!(
            "This change touches {}, and what it destroys there is unknown, since {cause}",
            path::display_name(folder)
        ),
        location: Location {
            path: file.to_owned(),
            span: Span::new(0, 1).into(),
        },
        address: None,
        related: Vec::new(),
        fix: Fix::Manual(next_step.to_owned()),
    }
}
