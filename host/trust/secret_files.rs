//! The files in which secrets live. No pattern opens them to a rule.

use crate::workspace::{File, path};

/// `seen_as` is the path by which the file was reached, which differs for a link.
pub fn may_hold_secrets(seen_as: &str, file: &File) -> bool {
    file.ignored
        || has_private_name(seen_as)
        || has_private_name(&file.path)
        || is_state_or_plan(file)
}

fn has_private_name(file: &str) -> bool {
    let file = file.to_lowercase();
    let in_private_folder = file.split('/').any(|part| {
        [
            ".git",
            ".terraform",
            ".terragrunt-cache",
            "terraform.tfstate.d",
        ]
        .contains(&part)
            || part.starts_with(".env")
    });
    let words: Vec<&str> = path::name(&file).split('.').collect();
    let is_code = matches!(words[..], [.., "tf" | "tofu"] | [.., "tf" | "tofu", "json"]);
    let has_private_word = words
        .iter()
        .any(|word| ["tfstate", "tfplan", "tfvars", "tofuvars", "tfbackend"].contains(word))
        || matches!(
            words[..],
            [.., "env" | "plan"] | [.., "plan", "out" | "txt" | "json"]
        );
    in_private_folder || (has_private_word && !is_code)
}

/// `state pull` and `show -json` write to any name.
fn is_state_or_plan(file: &File) -> bool {
    file.text().is_ok_and(|text| {
        text.trim_start_matches('\u{feff}')
            .trim_start()
            .starts_with('{')
            && text.contains("\"terraform_version\"")
            && ["\"lineage\"", "\"format_version\""]
                .iter()
                .any(|key| text.contains(key))
    })
}

#[cfg(test)]
mod tests {
    use super::has_private_name;

    #[test]
    fn names_tell_secrets_from_code() {
        let private = "a/.env .env.local .envrc prod.env a.tfvars a.auto.tfvars.json a.TFVARS.example terraform.tfstate \
            a.tfstate.backup tfplan a.tfplan plan.out plan.json a.plan a.s3.tfbackend .terraform/modules/a/main.tf";
        private
            .split_whitespace()
            .for_each(|name| assert!(has_private_name(name), "{name}"));
        for name in [
            "plan.tf",
            "tfstate.tf",
            "env/prod.yaml",
            "env.yaml",
            "plan.md",
            ".terraform.lock.hcl",
        ] {
            assert!(!has_private_name(name), "{name}");
        }
    }
}
