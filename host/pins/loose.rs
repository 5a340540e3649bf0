//! Versions in Dockerfiles, Makefiles and pipelines that name no directory: image tags and conventional variables.

use super::version_files::span_in;
use super::{Notation, Pin};
use crate::model::{Engine, Place};
use crate::workspace::path;

const VARIABLES: [(&str, Engine); 6] = [
    ("TERRAFORM_VERSION", Engine::Terraform),
    ("TF_VERSION", Engine::Terraform),
    ("TFENV_TERRAFORM_VERSION", Engine::Terraform),
    ("TOFU_VERSION", Engine::OpenTofu),
    ("OPENTOFU_VERSION", Engine::OpenTofu),
    ("TOFUENV_TOFU_VERSION", Engine::OpenTofu),
];
const IMAGES: [(&str, Engine); 2] = [
    ("hashicorp/terraform:", Engine::Terraform),
    ("opentofu/opentofu:", Engine::OpenTofu),
];
const ATLANTIS_VERSION: [&str; 3] = [
    "default-tf-version",
    "ATLANTIS_DEFAULT_TF_VERSION",
    "defaultTFVersion",
];
const ATLANTIS_TOOL: [&str; 3] = [
    "default-tf-distribution",
    "ATLANTIS_DEFAULT_TF_DISTRIBUTION",
    "defaultTFDistribution",
];
/// Parts of the paths of pipeline definitions.
const PIPELINES: [&str; 10] = [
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

pub struct Loose {
    pub pin: Pin,
    /// It is the Atlantis server's default, which holds for projects with no pin.
    pub atlantis_default: bool,
}

pub fn may_hold_pins(path: &str) -> bool {
    let name = path::name(path);
    let by_name = [
        "Dockerfile",
        "Containerfile",
        "Makefile",
        "makefile",
        "GNUmakefile",
        ".envrc",
    ];
    by_name
        .iter()
        .any(|it| name.starts_with(it) || name.ends_with(it))
        || name.ends_with(".mk")
        || (path::is_yaml(path) && PIPELINES.iter().any(|part| path.contains(part)))
}

pub fn read(path: &str, text: &str) -> Vec<Loose> {
    let lines = || {
        text.lines()
            .filter(|line| !line.trim_start().starts_with('#'))
    };
    let tool = || {
        lines().find_map(|line| {
            ATLANTIS_TOOL
                .iter()
                .find_map(|name| Engine::named(assigned(line, name)?))
        })
    };
    let mut found = Vec::new();
    let mut add = |engine: Engine, word: Option<&str>, atlantis_default: bool| {
        // A tag may go on with a variant, as in `1.9.0-minimal`.
        let Some(version) = word.and_then(|word| word.split('-').next()) else {
            return;
        };
        let pin = Pin::new(
            Some(engine),
            Notation::Constraint,
            version,
            Place {
                path: path.to_owned(),
                span: span_in(text, version),
            },
        );
        found.extend(pin.range.below.is_some().then_some(Loose {
            pin,
            atlantis_default,
        }));
    };
    for line in lines() {
        VARIABLES
            .iter()
            .for_each(|(name, engine)| add(*engine, assigned(line, name), false));
        IMAGES.iter().for_each(|(image, engine)| {
            add(
                *engine,
                line.split_once(image).map(|(_, tag)| word(tag)),
                false,
            )
        });
        if let Some(version) = ATLANTIS_VERSION
            .iter()
            .find_map(|name| assigned(line, name))
        {
            add(tool().unwrap_or(Engine::Terraform), Some(version), true);
        }
    }
    found
}

/// The word after `NAME=`, `NAME ?= `, `NAME: ` or `NAME `.
fn assigned<'t>(line: &'t str, name: &str) -> Option<&'t str> {
    line.match_indices(name).find_map(|(start, _)| {
        let rest = &line[start + name.len()..];
        let value = rest.trim_start_matches([' ', '\t', '=', ':', '?', '"', '\'']);
        let stands_alone =
            !line[..start].ends_with(|it: char| it.is_alphanumeric() || "_${(".contains(it));
        (stands_alone && value.len() < rest.len()).then(|| word(value))
    })
}

fn word(text: &str) -> &str {
    text.split(|it: char| !it.is_ascii_alphanumeric() && !".-".contains(it))
        .next()
        .unwrap_or(text)
}
