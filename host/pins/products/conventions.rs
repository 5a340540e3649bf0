//! Lists the conventional files, variables and images that specify a Terraform or OpenTofu version.
//!
//! The `version_files` and `plain_text` readers search for these names.

use super::VersionKey;
use crate::model::Engine;

/// A file that tells a version manager which release to use in a folder and its subfolders.
pub struct VersionFile {
    /// The path, relative to that folder.
    pub name: &'static str,
    pub format: VersionFileFormat,
}

#[derive(Clone, Copy)]
pub enum VersionFileFormat {
    /// The whole file is the version of one engine.
    Bare(Engine),
    /// The TOML of mise.
    Mise,
    /// One `tool version` line per tool, as used by asdf.
    ToolVersions,
}

/// The supported version files. If two in one folder pin the same engine, the first takes
/// precedence.
pub static VERSION_FILES: [VersionFile; 10] = [
    VersionFile::bare(".terraform-version", Engine::Terraform),
    VersionFile::bare(".tfswitchrc", Engine::Terraform),
    VersionFile::bare(".opentofu-version", Engine::OpenTofu),
    VersionFile::mise("mise.toml"),
    VersionFile::mise(".mise.toml"),
    VersionFile::mise("mise/config.toml"),
    VersionFile::mise(".mise/config.toml"),
    VersionFile::mise(".config/mise.toml"),
    VersionFile::mise(".config/mise/config.toml"),
    VersionFile {
        name: ".tool-versions",
        format: VersionFileFormat::ToolVersions,
    },
];

impl VersionFile {
    const fn bare(name: &'static str, engine: Engine) -> Self {
        Self {
            name,
            format: VersionFileFormat::Bare(engine),
        }
    }

    const fn mise(name: &'static str) -> Self {
        Self {
            name,
            format: VersionFileFormat::Mise,
        }
    }
}

/// The variables that scripts and pipelines usually keep a version in.
pub const VERSION_VARIABLES: [VersionKey; 6] = [
    VersionKey::terraform("TERRAFORM_VERSION"),
    VersionKey::terraform("TF_VERSION"),
    VersionKey::terraform("TFENV_TERRAFORM_VERSION"),
    VersionKey::opentofu("TOFU_VERSION"),
    VersionKey::opentofu("OPENTOFU_VERSION"),
    VersionKey::opentofu("TOFUENV_TOFU_VERSION"),
];

/// The container image names of the engines, each ending in the `:` before the tag.
pub const IMAGES: [VersionKey; 2] = [
    VersionKey::terraform("hashicorp/terraform:"),
    VersionKey::opentofu("opentofu/opentofu:"),
];

/// The settings of an Atlantis server. Each is a flag, an environment variable or a Helm value.
pub struct AtlantisServer {
    pub default_version: &'static [&'static str],
    pub default_engine: &'static [&'static str],
}

pub const ATLANTIS_SERVER: AtlantisServer = AtlantisServer {
    default_version: &[
        "default-tf-version",
        "ATLANTIS_DEFAULT_TF_VERSION",
        "defaultTFVersion",
    ],
    default_engine: &[
        "default-tf-distribution",
        "ATLANTIS_DEFAULT_TF_DISTRIBUTION",
        "defaultTFDistribution",
    ],
};

/// The prefixes and suffixes that identify a build file's name.
pub const BUILD_FILE_NAMES: [&str; 6] = [
    "Dockerfile",
    "Containerfile",
    "Makefile",
    "makefile",
    "GNUmakefile",
    ".envrc",
];

/// Parts of the paths of the YAML files that define pipelines.
pub const PIPELINE_PATH_PARTS: [&str; 10] = [
    ".github/",
    "gitlab",
    ".circleci/",
    ".buildkite/",
    "pipeline",
    "buildspec",
    "cloudbuild",
    "compose",
    ".travis",
    "atlantis",
];
