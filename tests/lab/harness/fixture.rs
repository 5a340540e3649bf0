//! The files of a lab test, from an archive. `-- stage: path --` starts a later version of a file.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use regraft::commands::author::archive::{self, Files};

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
            fixture.add_all(&archive::split(&text).files);
        }
        Ok(fixture)
    }

    /// Takes the files as they are, and pins no provider.
    pub fn from_files(files: &Files) -> Fixture {
        let mut fixture = Fixture::default();
        fixture.add_all(files);
        fixture
    }

    fn add_all(&mut self, files: &Files) {
        for (marker, text) in files {
            let (stage, path) = match marker.split_once(": ") {
                Some((stage, path)) => (Some(stage), path),
                None => (None, marker.as_str()),
            };
            self.files.push(File {
                stage: stage.map(str::to_owned),
                path: path.to_owned(),
                text: text.clone(),
            });
        }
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
