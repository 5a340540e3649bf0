//! Lists the resource types that configure a hosted runner, such as an HCP Terraform workspace.
//!
//! `pins::resources` uses this table to read the version and directory from each such resource.

use super::VersionKey;
use crate::pins::Notation;

/// The arguments in which a resource type specifies its engine, version and directory.
///
/// Each argument is a dotted path through blocks and objects, such as `vcs_repo.identifier`.
pub struct RunnerResource {
    pub resource_type: &'static str,
    /// The arguments that contain a version. `engine_selectors` can override the engine of each.
    pub versions: &'static [VersionKey],
    pub notation: Notation,
    /// The arguments that select the engine. The first with a statically known value is used.
    pub engine_selectors: &'static [&'static str],
    /// The argument that names the directory, relative to the repository.
    pub directory: &'static str,
    /// The argument that names the repository.
    pub repository: &'static str,
}

pub const SPACELIFT_STACK: &str = "spacelift_stack";

/// The value of a selector for a tool that is neither engine.
pub const CUSTOM_TOOL: &str = "custom";

pub static RUNNER_RESOURCES: [RunnerResource; 5] = [
    RunnerResource {
        resource_type: "tfe_workspace",
        versions: &[VersionKey::terraform("terraform_version")],
        notation: Notation::Constraint,
        engine_selectors: &[],
        directory: "working_directory",
        repository: "vcs_repo.identifier",
    },
    RunnerResource {
        resource_type: SPACELIFT_STACK,
        versions: &[
            VersionKey::opentofu("opentofu.version"),
            VersionKey::terraform("terragrunt.terraform_version"),
            VersionKey::terraform("terraform_version"),
        ],
        notation: Notation::Npm,
        engine_selectors: &["terragrunt.tool", "terraform_workflow_tool"],
        directory: "project_root",
        repository: "repository",
    },
    RunnerResource {
        resource_type: "env0_template",
        versions: &[
            VersionKey::terraform("terraform_version"),
            VersionKey::opentofu("opentofu_version"),
        ],
        notation: Notation::Constraint,
        engine_selectors: &["terragrunt_tf_binary", "type"],
        directory: "path",
        repository: "repository",
    },
    RunnerResource {
        resource_type: "scalr_workspace",
        versions: &[VersionKey::terraform("terraform_version")],
        notation: Notation::Constraint,
        engine_selectors: &["iac_platform"],
        directory: "working_directory",
        repository: "vcs_repo.identifier",
    },
    RunnerResource {
        resource_type: "meshstack_building_block_definition",
        // The key says Terraform, but meshStack's runner is OpenTofu.
        versions: &[VersionKey::opentofu(
            "version_spec.implementation.terraform.terraform_version",
        )],
        notation: Notation::Constraint,
        engine_selectors: &[],
        directory: "version_spec.implementation.terraform.repository_path",
        repository: "version_spec.implementation.terraform.repository_url",
    },
];
