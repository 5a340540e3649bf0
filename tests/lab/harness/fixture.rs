//! A repository as one text: `-- path --` starts a file, and `-- stage: path --` a later version of one.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

const VERSIONS: &str = r#"terraform {
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes", version = "2.38.0" }
  }
}
"#;

#[derive(Default)]
pub struct Fixture {
    files: Vec<File>,
}

struct File {
    stage: Option<String>,
    path: String,
    text: String,
}

impl Fixture {
    /// Joins the texts `cases/NAME.txt` into one repository, whose top directory is a root.
    pub fn load(names: &[&str]) -> Result<Fixture> {
        let mut fixture = Fixture::default();
        fixture.pin_provider(".");
        for name in names {
            let path =
                Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/lab/cases/{name}.txt"));
            let text = fs::read_to_string(&path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            fixture.files.extend(parse(&text));
        }
        Ok(fixture)
    }

    /// One text as it is, with no provider pinned.
    pub fn parse(text: &str) -> Fixture {
        Fixture { files: parse(text) }
    }

    pub fn add(&mut self, path: String, text: String) {
        self.files.push(File {
            stage: None,
            path,
            text,
        });
    }

    /// Pins the last release in which the unversioned types are current.
    pub fn pin_provider(&mut self, root: &str) {
        self.add(format!("{root}/versions.tf"), VERSIONS.into());
    }

    /// The paths and texts of one stage; `None` is the starting tree.
    pub fn files(&self, stage: Option<&str>) -> impl Iterator<Item = (&str, &str)> {
        self.files
            .iter()
            .filter(move |file| file.stage.as_deref() == stage)
            .map(|file| (&*file.path, &*file.text))
    }
}

/// Text above the first marker is a comment.
fn parse(text: &str) -> Vec<File> {
    let mut files = Vec::new();
    for line in text.lines() {
        if let Some(marker) = line
            .strip_prefix("-- ")
            .and_then(|rest| rest.strip_suffix(" --"))
        {
            let (stage, path) = marker
                .split_once(": ")
                .map_or((None, marker), |(stage, path)| (Some(stage), path));
            files.push(File {
                stage: stage.map(Into::into),
                path: path.into(),
                text: String::new(),
            });
        } else if let Some(file) = files.last_mut() {
            file.text.extend([line, "\n"]);
        }
    }
    files
}
