//! A Terraform file that does not parse.

use regraft_sdk::{Directory, Finding, Fix, Location, Outcome, Severity};

pub const ID: &str = "terraform/syntax-error";

/// Returns whether code has one. A broken test or variable file hides no declaration.
pub fn check(directory: &Directory, outcome: &mut Outcome) -> bool {
    let mut in_code = false;
    for file in directory.files() {
        let Some(error) = file.error else { continue };
        in_code |= [".tf", ".tofu"]
            .iter()
            .any(|ending| file.path.trim_end_matches(".json").ends_with(ending));
        // The upgrade's findings say what is wrong, and hold the patch.
        let explained = outcome
            .findings
            .iter()
            .any(|it| it.location.path == file.path && it.severity == Severity::Error);
        let template = !explained && is_template(&file.path);
        let fix = Fix::Manual(match explained {
            _ if template => {
                "It seems to be a template. Give it an ending that the engines do not read, or add it to `exclude`."
                    .to_owned()
            }
            true => "It is in the syntax of Terraform 0.11. See the other findings in this file.".to_owned(),
            false => "Mend the file. Until then, no fix that it could affect is made.".to_owned(),
        });
        let message = format!("This file does not parse: {}", error.message);
        outcome.findings.push(Finding::new(
            ID,
            if template {
                Severity::Warning
            } else {
                Severity::Error
            },
            Location {
                path: file.path,
                span: error.span,
            },
            message,
            fix,
        ));
    }
    in_code
}

/// Such as `main.tmpl.tf`, which something renders before any engine sees it.
fn is_template(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('.')
        .skip(1)
        .any(|part| ["tmpl", "tpl", "template", "gotmpl", "j2", "jinja"].contains(&part))
}
