//! Detects files that may contain secrets, such as state, plans, variable files and git-ignored
//! files.
//!
//! The file access checks in `rules` use this to hide such files, even if a rule's glob matches
//! them.

use crate::syntax::without_bom;
use crate::workspace::{File, path};

/// The folders that contain credentials, state or caches.
const PRIVATE_FOLDERS: [&str; 4] = [
    ".git",
    ".terraform",
    ".terragrunt-cache",
    "terraform.tfstate.d",
];

/// The words that mark a file as private if they are any dot-separated part of its name.
const PRIVATE_WORDS: [&str; 5] = ["tfstate", "tfplan", "tfvars", "tofuvars", "tfbackend"];

/// Returns whether a file may contain secrets, based on its git status, name and content.
///
/// `seen_as` is the path by which the file was reached, which differs for a link.
pub fn may_contain_secrets(seen_as: &str, file: &File) -> bool {
    file.ignored
        || has_private_name(seen_as)
        || has_private_name(&file.path)
        || is_state_or_plan(file)
}

/// Returns whether a path looks private, like `prod.env`, `plan.out` or `a.tfstate.backup`.
fn has_private_name(file: &str) -> bool {
    let file = file.to_lowercase();
    for segment in file.split('/') {
        if PRIVATE_FOLDERS.contains(&segment) || segment.starts_with(".env") {
            return true;
        }
    }

    let words: Vec<&str> = path::name(&file).split('.').collect();
    match words.as_slice() {
        // Terraform code is not private, even with a name such as `tfstate.tf`.
        [.., "tf" | "tofu"] | [.., "tf" | "tofu", "json"] => false,
        [.., "env" | "plan"] | [.., "plan", "out" | "txt" | "json"] => true,
        _ => words.iter().any(|word| PRIVATE_WORDS.contains(word)),
    }
}

/// Recognises a state or a plan by its keys, since `state pull` and `show -json` write to any name.
fn is_state_or_plan(file: &File) -> bool {
    let Ok(text) = file.text() else {
        return false;
    };

    let is_json_object = without_bom(text).trim_start().starts_with('{');
    is_json_object
        && text.contains("\"terraform_version\"")
        // A state file has `lineage`. The output of `terraform show -json` has `format_version`.
        && (text.contains("\"lineage\"") || text.contains("\"format_version\""))
}

#[cfg(test)]
mod tests {
    use super::has_private_name;

    #[test]
    fn names_tell_secrets_from_code() {
        let private = [
            "a/.env",
            ".env.local",
            ".envrc",
            "prod.env",
            "a.tfvars",
            "a.auto.tfvars.json",
            "a.TFVARS.example",
            "terraform.tfstate",
            "a.tfstate.backup",
            "tfplan",
            "a.tfplan",
            "plan.out",
            "plan.json",
            "a.plan",
            "a.s3.tfbackend",
            ".terraform/modules/a/main.tf",
        ];
        for name in private {
            assert!(has_private_name(name), "{name}");
        }

        let public = [
            "plan.tf",
            "tfstate.tf",
            "env/prod.yaml",
            "env.yaml",
            "plan.md",
            ".terraform.lock.hcl",
        ];
        for name in public {
            assert!(!has_private_name(name), "{name}");
        }
    }
}
