//! Many files in one text, each after a line `-- path --`.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};

pub type Files = BTreeMap<String, String>;

/// The path that a line starts, if it is a marker.
pub fn marker(line: &str) -> Option<&str> {
    line.trim_end().strip_prefix("-- ")?.strip_suffix(" --")
}

/// The text before the first marker, and the files.
pub fn split(text: &str) -> (String, Files) {
    let (mut head, mut files) = (String::new(), Files::new());
    let mut current = &mut head;
    for line in text.split_inclusive('\n') {
        match marker(line) {
            Some(path) => current = files.entry(path.to_owned()).or_default(),
            None => *current += line,
        }
    }
    (head, files)
}

pub fn write(folder: &Path, files: &Files) -> Result<()> {
    for (name, text) in files {
        let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
        ensure!(
            Path::new(name).components().all(is_plain),
            "`{name}` must be a plain path, such as `prod/main.tf`"
        );
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| std::fs::write(&path, text))
            .with_context(|| format!("Cannot write {}", path.display()))?;
    }
    Ok(())
}
