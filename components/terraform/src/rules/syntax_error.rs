//! Finds a Terraform file that does not parse. Neither Terraform nor OpenTofu can run its
//! directory, and regraft cannot determine what the file declares.
//!
//! ```hcl
//! resource "aws_instance" "web" {
//!   ami = "ami-1
//! }
//! ```

use regraft_sdk::{File, Finding, Fix, Location, Severity};

use crate::support::context::RuleContext;

pub const ID: &str = "terraform/syntax-error";
pub const PAGE: &str = include_str!("syntax_error.md");

/// The parts of a file name that mark a template.
const TEMPLATE_MARKERS: [&str; 6] = ["tmpl", "tpl", "template", "gotmpl", "j2", "jinja"];

/// The likely reason why a file does not parse.
#[derive(Clone, Copy)]
enum Cause {
    LegacySyntax,
    Template,
    Unknown,
}

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    for file in &context.files {
        let Some(error) = &file.error else { continue };
        let cause = find_cause(&file.path, findings);

        let severity = match cause {
            Cause::Template => Severity::Warning,
            Cause::LegacySyntax | Cause::Unknown => Severity::Error,
        };
        let location = Location {
            path: file.path.clone(),
            span: error.span,
        };
        let message = format!("This file does not parse: {}", error.message);
        let fix = Fix::Manual(advice(cause).to_owned());
        findings.push(Finding::new(ID, severity, location, message, fix));
    }
}

/// Returns whether `file` is a configuration file with a syntax error.
///
/// Test and variable files are excluded, because they contain no declarations that other rules
/// need.
pub(super) fn is_broken_code(file: &File) -> bool {
    // `main.tf.json` counts as `main.tf`.
    let path = file.path.trim_end_matches(".json");
    file.error.is_some() && (path.ends_with(".tf") || path.ends_with(".tofu"))
}

/// Infers why the file at `path` does not parse, from its name and the findings so far.
fn find_cause(path: &str, findings: &[Finding]) -> Cause {
    // Only the Terraform 0.11 upgrade rules run before this one. An error in this file therefore
    // indicates 0.11 syntax, and that finding already has the explanation and the patch.
    let has_upgrade_error = findings
        .iter()
        .any(|finding| finding.location.path == path && finding.severity == Severity::Error);

    if has_upgrade_error {
        Cause::LegacySyntax
    } else if is_template(path) {
        Cause::Template
    } else {
        Cause::Unknown
    }
}

/// Returns whether a file has a name such as `main.tmpl.tf`, which suggests that another tool
/// renders it before Terraform runs.
fn is_template(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('.')
        // Skip the stem, so that a file named `template.tf` does not match.
        .skip(1)
        .any(|extension| TEMPLATE_MARKERS.contains(&extension))
}

fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::LegacySyntax => {
            "It is in the syntax of Terraform 0.11. See the other findings in this file."
        }
        Cause::Template => {
            "It seems to be a template. Give it an ending that the engines do not read, or add it \
             to `exclude`."
        }
        Cause::Unknown => "Mend the file. Until then, no fix that it could affect is made.",
    }
}
