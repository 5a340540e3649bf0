//! Detects resources that an import would damage, or whose import id cannot be derived from the
//! code.
//!
//! Each check covers a quirk of one resource type. The parent module turns the results into a
//! *refusal*, which prevents the import, or a *concern*, which marks its patch unsafe.

use regraft_sdk::{Block, Expr};

use super::first_plan::UPDATE_STRATEGY;
use super::hidden_keys::JOB_LABELS;
use super::{OR_TAKE_STATE_ROUTE, Resource, TAKE_STATE_ROUTE, secret};

/// The middle of `ACCOUNT-token-XXXXX`, the name of the token secret that clusters before 1.24
/// created for each service account.
const TOKEN_INFIX: &str = "-token-";

/// Returns why a resource must not be imported, and the next step.
pub(super) fn find_refusal(resource: &Resource) -> Option<String> {
    let cause = match resource.family {
        "certificate_signing_request" => {
            return Some(
                "The provider deletes a signing request once it is issued, so there is nothing to \
                 import, and `_v1` needs a `signer_name`. Change the type by hand when you next \
                 want a new certificate."
                    .to_owned(),
            );
        }
        "secret" => return secret::find_refusal(resource),
        "job" if may_be_deleted_when_finished(resource) => {
            "It has `ttl_seconds_after_finished`, so the job may be gone, and importing a missing \
             object fails the plan."
        }
        "job" if loses_selector_labels(resource) => {
            "An import hides `job-name` and `controller-uid` in its selector, so the job would be \
             replaced."
        }
        "stateful_set" if ignores_part_of_update_strategy(resource) => {
            "It ignores changes to a part of `update_strategy`. An import leaves that block out, \
             so the apply would write the code's values over the live ones."
        }
        _ => return None,
    };
    Some(format!("{cause} {TAKE_STATE_ROUTE}"))
}

/// Returns the reason why a resource's import needs review, if any.
pub(super) fn find_concern(resource: &Resource) -> Option<String> {
    match resource.family {
        "pod_disruption_budget" if has_empty_selector(resource) => Some(
            "Its empty selector matches no pod in the old API, and every pod in the new one."
                .to_owned(),
        ),
        "secret" => secret::find_concern(resource),
        _ if lists_default_token(resource) && !resource.ignored.covers("secret") => Some(format!(
            "An import takes a token named `ACCOUNT-token-...` for the cluster's own, and hides \
             it. Every apply would then list that `secret` twice. Check that it is no token of \
             this account. {OR_TAKE_STATE_ROUTE}"
        )),
        _ => None,
    }
}

/// Returns the reason why a resource's name is not statically known, if that is the case.
///
/// The import id must then be taken from the state.
pub(super) fn explain_unknown_name(resource: &Resource) -> Option<String> {
    let reason = match resource.block.child("metadata") {
        None => {
            "Its `metadata` is dynamic, or otherwise not a plain block, so its name cannot be read."
        }
        Some(metadata) if resource.may_set_in(metadata, "generate_name") => {
            "It uses `generate_name`, so only the state knows its name."
        }
        Some(_) => return None,
    };
    Some(reason.to_owned())
}

/// Returns whether a service account may list a `secret` that is named like its default token.
pub(super) fn lists_default_token(resource: &Resource) -> bool {
    if !resource.family.ends_with("service_account") {
        return false;
    }

    let directory = resource.directory;
    let mut account_names = Vec::new();
    for metadata in resource.block.nested("metadata") {
        account_names.extend(directory.values(metadata, "name"));
    }

    for secret in resource.block.written("secret") {
        // A `dynamic` block may take its names from its `for_each`.
        let mut names = directory.values(secret.content(), "name");
        names.extend(directory.values(secret, "for_each"));
        if names
            .iter()
            .any(|name| may_name_token(name, &account_names))
        {
            return true;
        }
    }
    false
}

/// Returns whether `name` may be the default token of an account with one of `account_names`.
fn may_name_token(name: &Expr, account_names: &[Expr]) -> bool {
    // The name is not a literal, so look for the infix in any of its literal parts.
    let Some(name) = name.text() else {
        return contains_text(name, |text| text.contains(TOKEN_INFIX));
    };

    for account in account_names {
        let is_match = match account.text() {
            Some(account) => name.starts_with(&format!("{account}{TOKEN_INFIX}")),
            None => name.contains(TOKEN_INFIX),
        };
        if is_match {
            return true;
        }
    }
    false
}

/// Returns whether a job may have a TTL, after which Kubernetes deletes it.
fn may_be_deleted_when_finished(job: &Resource) -> bool {
    let specs = job.block.nested("spec");
    specs
        .iter()
        .any(|spec| job.may_set_in(spec, "ttl_seconds_after_finished"))
}

/// Returns whether a job selects by a label that an import hides, and does not ignore the change.
fn loses_selector_labels(job: &Resource) -> bool {
    for selector in job.block.nested("spec.selector") {
        for labels in job.directory.values(selector, "match_labels") {
            if contains_text(&labels, |text| JOB_LABELS.contains(&text)) {
                return !job.ignored.covers("spec.selector.match_labels");
            }
        }
    }
    false
}

/// Returns whether `ignore_changes` covers some, but not all, of an `update_strategy` block.
fn ignores_part_of_update_strategy(stateful_set: &Resource) -> bool {
    let ignored = &stateful_set.ignored;
    ignored.overlaps(UPDATE_STRATEGY)
        && !ignored.covers(UPDATE_STRATEGY)
        && stateful_set.has_block(UPDATE_STRATEGY)
}

fn has_empty_selector(budget: &Resource) -> bool {
    budget
        .block
        .nested("spec.selector")
        .into_iter()
        .any(is_empty)
}

fn is_empty(block: &Block) -> bool {
    block.attributes.is_empty() && block.children.is_empty()
}

/// Returns whether any string literal in `expr` satisfies `is_wanted`.
fn contains_text(expr: &Expr, is_wanted: fn(&str) -> bool) -> bool {
    if expr.text().is_some_and(is_wanted) {
        return true;
    }
    expr.children
        .iter()
        .any(|child| contains_text(child, is_wanted))
}
