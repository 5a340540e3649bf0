//! Describes the CI systems and runners that are configured in YAML.
//!
//! A runner is a product that runs Terraform or OpenTofu. The readers in `pins` take file names,
//! action names and input keys from these tables.

use super::VersionKey;

/// A product whose YAML configuration specifies which engine runs in which directory.
#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    GitHub,
    Atlantis,
    Spacelift,
    GitLab,
    Azure,
}

impl Runner {
    /// Returns the keywords that indicate a pin. A file that contains none of them has no pin.
    pub fn keywords(self) -> &'static [&'static str] {
        match self {
            Self::GitHub => &[
                "terraform_version",
                "tofu_version",
                "tf_version",
                "TFENV_",
                "TOFUENV_",
            ],
            Self::Atlantis | Self::Spacelift => &["terraform_version"],
            Self::GitLab => &["opentofu_version"],
            Self::Azure => &["terraformVersion"],
        }
    }

    /// Returns whether the runner's files may have any name, so that detecting one is only a guess.
    pub fn has_free_file_names(self) -> bool {
        matches!(self, Self::GitLab | Self::Azure)
    }
}

pub const GITHUB_WORKFLOWS: &str = ".github/workflows";
pub const ATLANTIS_FILES: [&str; 2] = ["atlantis.yaml", "atlantis.yml"];
pub const SPACELIFT_FILES: [&str; 2] = [".spacelift/config.yml", ".spacelift/config.yaml"];

/// The shell variables that contain the folder in which a job starts.
pub const WORKSPACE_VARIABLES: [&str; 4] = [
    "$GITHUB_WORKSPACE",
    "${GITHUB_WORKSPACE}",
    "$CI_PROJECT_DIR",
    "${CI_PROJECT_DIR}",
];

/// A GitHub action that installs an engine for the later steps of its job.
pub struct SetupAction {
    pub name: &'static str,
    pub version: VersionKey,
    /// The input that names a version file. It takes precedence over the version input.
    pub version_file: Option<&'static str>,
}

pub static SETUP_ACTIONS: [SetupAction; 2] = [
    SetupAction {
        name: "hashicorp/setup-terraform",
        version: VersionKey::terraform("with.terraform_version"),
        version_file: None,
    },
    SetupAction {
        name: "opentofu/setup-opentofu",
        version: VersionKey::opentofu("with.tofu_version"),
        version_file: Some("with.tofu_version_file"),
    },
];

/// The environment variables with which tfenv, tofuenv and tenv choose a release.
pub const VERSION_MANAGER_VARIABLES: [VersionKey; 2] = [
    VersionKey::terraform("TFENV_TERRAFORM_VERSION"),
    VersionKey::opentofu("TOFUENV_TOFU_VERSION"),
];

/// A GitHub action that installs an engine and runs Terragrunt, in one step.
pub struct TerragruntAction {
    pub name: &'static str,
    pub versions: &'static [VersionKey],
    pub command: &'static str,
    pub directory: &'static str,
}

pub const TERRAGRUNT_ACTION: TerragruntAction = TerragruntAction {
    name: "gruntwork-io/terragrunt-action",
    versions: &[
        VersionKey::terraform("with.tf_version"),
        VersionKey::opentofu("with.tofu_version"),
    ],
    command: "with.tg_command",
    directory: "with.tg_dir",
};

/// A GitHub action that puts a repository in the runner's workspace.
pub struct CheckoutAction {
    pub name: &'static str,
    /// The input that names a repository other than the workflow's own.
    pub repository: &'static str,
    pub directory: &'static str,
}

pub const CHECKOUT_ACTION: CheckoutAction = CheckoutAction {
    name: "actions/checkout",
    repository: "with.repository",
    directory: "with.path",
};

/// A GitLab CI component that runs an engine.
pub struct GitLabComponent {
    /// A part of the component's address.
    pub address_part: &'static str,
    pub version: VersionKey,
    pub directory: &'static str,
}

pub const GITLAB_COMPONENT: GitLabComponent = GitLabComponent {
    address_part: "/opentofu/",
    // `inputs.version` is the version of the component itself.
    version: VersionKey::opentofu("inputs.opentofu_version"),
    directory: "inputs.root_dir",
};

/// The tasks and variables of Azure Pipelines.
pub struct AzurePipelines {
    /// Parts of the paths at which pipelines are usually kept, in lower case.
    pub path_parts: &'static [&'static str],
    /// A part of the name of each task that installs the engine.
    pub installer_task: &'static str,
    pub version: VersionKey,
    /// A part of the name of each task that runs the engine.
    pub engine_task: &'static str,
    /// The keys of a step that contain a script.
    pub script_keys: &'static [&'static str],
    /// The variables that contain the path of the repository root.
    pub checkout_variables: &'static [&'static str],
}

pub const AZURE: AzurePipelines = AzurePipelines {
    path_parts: &["pipeline", "azure", "devops", "ado/", "ci/"],
    installer_task: "TerraformInstaller",
    version: VersionKey::terraform("inputs.terraformVersion"),
    engine_task: "Terraform",
    script_keys: &["script", "bash", "pwsh", "inputs.script"],
    checkout_variables: &[
        "$(System.DefaultWorkingDirectory)",
        "$(Build.SourcesDirectory)",
        "$(Build.Repository.LocalPath)",
    ],
};
