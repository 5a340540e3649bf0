//! Starts a rule as a copy of the example in its language.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Language;
use super::archive::{self, Files};
use crate::rules::{Sandbox, WIT};

/// What the examples call themselves.
const EXAMPLE_NAME: &str = "my-rules";
const SDK: &str = include_str!("../../../components/dist/sdk.txt");
const WORKFLOW: &str = include_str!("../../../examples/rules/release.yml");

macro_rules! example {
    ($folder:literal: $($path:literal),+) => {
        &[$(($path, include_str!(concat!("../../../examples/rules/", $folder, "/", $path)))),+]
    };
}

struct Template {
    /// A name that ends in `.in` loses that. `cargo package` would leave out a folder with a real `Cargo.toml`.
    files: &'static [(&'static str, &'static str)],
    ignored: &'static str,
    /// What a release workflow runs before it builds.
    setup: &'static str,
}

fn template(language: Language) -> Template {
    match language {
        Language::Rust => Template {
            files: example!("rust": "Cargo.toml.in", "src/lib.rs", "pages/old-bucket.md", "tests/old-bucket.txt"),
            ignored: "/target\n",
            setup: "rustup target add wasm32-unknown-unknown",
        },
        Language::Toml => Template {
            files: example!("toml": "my-rules.toml", "tests/upgrade.txt"),
            ignored: "",
            setup: "regraft --version",
        },
        Language::Python => Template {
            files: example!("python": "app.py", "requirements.txt", "tests/old-queue.txt"),
            ignored: "/.venv\n/bindings\n__pycache__\n",
            setup: "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
        },
        Language::Js => Template {
            files: example!("js": "rule.js", "package.json", "package-lock.json", "tests/old-argument.txt"),
            ignored: "/node_modules\n",
            setup: "npm ci",
        },
    }
}

/// The rule takes the folder's name.
pub fn scaffold(folder: &Path, language: Language) -> Result<()> {
    let name = folder
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    let is_plain = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || "-_".contains(it);
    ensure!(
        name.starts_with(|it: char| it.is_ascii_lowercase()) && name.chars().all(is_plain),
        "`{}` cannot name a rule. Start with a lower-case letter, and go on with those, digits, `-` and `_`.",
        folder.display()
    );
    ensure!(
        Sandbox::load(&[], None)?
            .catalog
            .components
            .iter()
            .all(|it| it.description.name != name),
        "`{name}` is a built-in component. Choose another name, such as `{name}-extra`."
    );
    ensure!(
        !folder.exists()
            || folder
                .read_dir()
                .is_ok_and(|mut entries| entries.next().is_none()),
        "{} exists already. Choose another name, or remove it.",
        folder.display()
    );
    archive::write(folder, &files(name, language))
        .with_context(|| format!("Cannot start the rule `{name}`"))
}

fn files(name: &str, language: Language) -> Files {
    let template = template(language);
    let ending = if language == Language::Toml {
        "toml"
    } else {
        "wasm"
    };
    let workflow = WORKFLOW
        .replace("{setup}", template.setup)
        .replace("{file}", &format!("{name}.{ending}"))
        .replace("{version}", env!("CARGO_PKG_VERSION"));
    let named = |text: &str| text.replace(EXAMPLE_NAME, name);
    let mut files: Files = template
        .files
        .iter()
        .map(|(path, text)| (named(path.trim_end_matches(".in")), named(text)))
        .collect();
    files.insert(".github/workflows/release.yml".to_owned(), workflow);
    if language != Language::Toml {
        files.insert(
            ".gitignore".to_owned(),
            format!("/*.wasm\n{}", template.ignored),
        );
        files.insert("wit/rule.wit".to_owned(), WIT.to_owned());
    }
    if language == Language::Rust {
        // The SDK finds the world two folders above its own.
        files.extend(
            archive::split(SDK)
                .1
                .into_iter()
                .map(|(path, text)| (format!("vendor/regraft-sdk/{path}"), text)),
        );
    }
    files
}
