//! Resources that an import would harm, or cannot find.

use regraft_sdk::{Block, Directory, Expr};

use crate::hidden_keys::JOB_LABELS;
use crate::ignored::Ignored;
use crate::secret;

pub const BY_STATE: &str =
    "Take the state route for it: `regraft fix --unsafe --set terraform.route=state`.";
pub const OR_BY_STATE: &str = "Or take the state route for it, with `--set terraform.route=state`.";

/// Why this resource must not be imported, and the next step.
pub fn refusal(
    directory: &Directory,
    block: &Block,
    family: &str,
    ignored: &Ignored,
) -> Option<String> {
    if family == "certificate_signing_request" {
        return Some(
            "The provider deletes a signing request once it is issued, so there is nothing to import, and `_v1` needs a \
             `signer_name`. Change the type by hand when you next want a new certificate."
                .to_owned(),
        );
    }
    match family {
        "secret" => secret::refusal(directory, block, ignored),
        "job" if block.nested("spec").iter().any(|spec| may_be_set(directory, spec, "ttl_seconds_after_finished")) => {
            Some(format!(
                "It has `ttl_seconds_after_finished`, so the job may be gone, and importing a missing object fails the plan. \
             {BY_STATE}"
            ))
        }
        "job" if selects_by_hidden_label(directory, block) && !ignored.covers("spec.selector.match_labels") => Some(format!(
            "An import hides `job-name` and `controller-uid` in its selector, so the job would be replaced. {BY_STATE}"
        )),
        "stateful_set" if ignored.touches("spec.update_strategy") && !ignored.covers("spec.update_strategy") => {
            (!block.nested("spec.update_strategy").is_empty()).then(|| {
                format!(
                    "It ignores changes to a part of `update_strategy`. An import leaves that block out, so the apply would \
                     write the code's values over the live ones. {BY_STATE}"
                )
            })
        }
        _ => None,
    }
}

/// Why a person must judge this resource's import.
pub fn doubt(
    directory: &Directory,
    block: &Block,
    family: &str,
    ignored: &Ignored,
) -> Option<String> {
    let is_empty =
        |selector: &&Block| selector.attributes.is_empty() && selector.children.is_empty();
    match family {
        "pod_disruption_budget" if block.nested("spec.selector").iter().any(is_empty) => Some(
            "Its empty selector matches no pod in the old API, and every pod in the new one."
                .to_owned(),
        ),
        "secret" => secret::doubt(directory, block, ignored),
        _ if lists_default_token(directory, block, family) && !ignored.covers("secret") => {
            Some(format!(
                "An import takes a token named `ACCOUNT-token-...` for the cluster's own, and hides it. Every apply would then \
             list that `secret` twice. Check that it is no token of this account. {OR_BY_STATE}"
            ))
        }
        _ => None,
    }
}

/// Whether a service account's `secret` has a name such as clusters before 1.24 gave its token.
pub fn lists_default_token(directory: &Directory, block: &Block, family: &str) -> bool {
    const INFIX: &str = "-token-";
    if !family.ends_with("service_account") {
        return false;
    }
    let accounts: Vec<Expr> = block
        .nested("metadata")
        .iter()
        .flat_map(|it| directory.values(it, "name"))
        .collect();
    let is_token = |name: &Expr| match name.text() {
        Some(name) => accounts.iter().any(|account| match account.text() {
            Some(account) => name.starts_with(&format!("{account}{INFIX}")),
            None => name.contains(INFIX),
        }),
        None => holds_text(name, &|text| text.contains(INFIX)),
    };
    block.written("secret").any(|secret| {
        directory
            .values(secret.content(), "name")
            .iter()
            .chain(&directory.values(secret, "for_each"))
            .any(is_token)
    })
}

fn selects_by_hidden_label(directory: &Directory, job: &Block) -> bool {
    let selectors = job.nested("spec.selector");
    let mut labels = selectors
        .iter()
        .flat_map(|selector| directory.values(selector, "match_labels"));
    labels.any(|labels| holds_text(&labels, &|text| JOB_LABELS.contains(&text)))
}

fn holds_text(value: &Expr, is_wanted: &dyn Fn(&str) -> bool) -> bool {
    value.text().is_some_and(is_wanted)
        || value
            .children
            .iter()
            .any(|child| holds_text(child, is_wanted))
}

/// Why the code does not give this resource's name.
pub fn id_in_state(directory: &Directory, block: &Block) -> Option<String> {
    match block.child("metadata") {
        None => {
            Some("Its `metadata` is dynamic, or otherwise not a plain block, so its name cannot be read.".to_owned())
        }
        Some(metadata) => may_be_set(directory, metadata, "generate_name")
            .then(|| "It uses `generate_name`, so only the state knows its name.".to_owned()),
    }
}

pub fn may_be_set(directory: &Directory, block: &Block, name: &str) -> bool {
    !directory.values(block, name).iter().all(Expr::is_empty)
}
