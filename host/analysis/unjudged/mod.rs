//! Reports `terraform/unjudged-change`: a change whose effect on the state cannot be determined.
//!
//! For example, a changed file that cannot be parsed might have lost a resource. The host reports
//! this rule itself, because it concerns code that no component received.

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

/// The suggested next step for causes whose message already explains what to fix.
const READ_THE_PLAN: &str = "Until that is done, read the plan yourself.";

impl Analysis {
    /// Finds the changes in one directory whose effect is unknown. Returns nothing without a base.
    pub(super) fn find_unjudged_changes(&self, run: &Run, path: &str) -> Vec<Finding> {
        let Some(base) = run.view.base.as_deref() else {
            return Vec::new();
        };
        let head = &*run.view.model;

        let mut findings = unreadable::report_unreadable_manifests(run, base, path);
        findings.extend(redeployed::report_changes(head, base, path));

        let Some(directory) = head.get(path) else {
            return findings;
        };
        if !is_deployed(directory) || !head.differs_from_base(directory, base) {
            return findings;
        }

        let in_base = head.counterpart_in_base(directory, base);
        if let Some(in_base) = in_base
            && let Some(finding) = report_hidden_callers(head, directory, in_base)
        {
            findings.push(finding);
        }
        if let Some(finding) = self.report_unread_code(run, base, directory, in_base) {
            findings.push(finding);
        }
        findings
    }

    /// Reports a changed directory whose code could not be fully read, in the head or in the base.
    fn report_unread_code(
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
            // Skip this if a new syntax error is reported. That already fails the check, with a
            // more specific message.
            if self.reports_new_syntax_error(run, directory, in_base) {
                return None;
            }
            let cause = format!("{} was not read: {error}", source.path);
            return Some(build_unjudged_finding(
                folder,
                &source.path,
                &cause,
                READ_THE_PLAN,
            ));
        }

        // All files of this directory were read, so what remains is the limit on call paths.
        if directory.kind != DirectoryKind::Child && !head.is_fully_read(directory) {
            let source = directory.module.code().next()?;
            let cause = "it has too many call paths to follow; split it";
            return Some(build_unjudged_finding(
                folder,
                &source.path,
                cause,
                READ_THE_PLAN,
            ));
        }

        unreadable::report_unreadable_base_files(head, base, directory, in_base?)
    }

    /// Returns whether the report has a syntax error in a directory that the base could parse.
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

/// Returns whether a directory is the repository's own code, and may have a state.
fn is_deployed(directory: &Directory) -> bool {
    let is_never_applied = matches!(
        directory.kind,
        DirectoryKind::Example | DirectoryKind::Fragment
    );
    !directory.is_installed() && !is_never_applied
}

/// Reports a renamed resource in a child module that may have callers which could not be read.
///
/// A child module is normally checked through the roots that call it. If the `moved` block is in
/// those roots and not in the module, an unknown caller would destroy the resource.
fn report_hidden_callers(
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

    // A hidden caller of any module above this one also reaches it.
    let dependents = head.with_callers(directory);
    let UnreadPath {
        path: caller,
        cause: why,
    } = dependents
        .iter()
        .find_map(|dependent| dependent.hidden_callers.first())?;

    // A rename shows as one address that is gone with no `moved` block, and one that is new.
    let gone = stateful_addresses(&in_base.module)
        .find(|address| module.get(address).is_none() && !is_moved(module, address))?;
    let added = stateful_addresses(module).find(|address| in_base.module.get(address).is_none())?;
    let file = &module.get(&added)?.source.path;

    let cause = format!("`{gone}` is gone and {caller} may use the module, but {why}");
    Some(build_unjudged_finding(
        directory.path(),
        file,
        &cause,
        READ_THE_PLAN,
    ))
}

/// Returns whether the module has a `moved` block from this address, or a stub at it.
///
/// A stub is a `count = 0` block that regraft leaves at an old address.
fn is_moved(module: &Module, address: &str) -> bool {
    let refactoring = module.refactoring();
    refactoring
        .moves
        .iter()
        .chain(&refactoring.stubs)
        .any(|moved| moved.from.keyless() == address)
}

/// Lists the addresses of a module's resources, and then those of its module calls.
fn stateful_addresses(module: &Module) -> impl Iterator<Item = String> {
    module
        .declared("resource")
        .chain(module.declared("module"))
        .map(|block| block.address())
}

/// Creates the finding. It points at the start of `file`, where an ignore comment can silence it.
fn build_unjudged_finding(folder: &str, file: &str, cause: &str, next_step: &str) -> Finding {
    Finding {
        rule: UNJUDGED_CHANGE.to_owned(),
        severity: Severity::Error,
        // For example: "This change touches envs/prod, and what it destroys there is unknown, since
        // the stack's component `db` is gone".
        message: format!(
            "This change touches {}, and what it destroys there is unknown, since {cause}",
            path::display_name(folder)
        ),
        location: Location {
            path: file.to_owned(),
            // The span is not empty, because no ignore comment applies to an empty span at offset
            // 0.
            span: Span::new(0, 1).into(),
        },
        address: None,
        related: Vec::new(),
        fix: Fix::Manual(next_step.to_owned()),
    }
}
