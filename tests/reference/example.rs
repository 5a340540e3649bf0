//! Reads the section `## Example` of a rule's page.
//!
//! The section has up to three parts. Each starts with a line such as one of these:
//!
//! ```text
//! **On the base branch:**
//! **Before:**
//! **Before**, as `regraft check --to aws@6` finds it:
//! **After** `regraft fix --to aws@6`:
//! **After** an edit by hand:
//! ```
//!
//! Each fenced block is a whole file. A line such as `` `sizes.tf`: `` above it gives its path,
//! which is otherwise `main.tf` for HCL and `example.yaml` for YAML. A part shows only the files
//! that differ from the part above, and may say `` `sizes.tf` is deleted. ``

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

/// The text of each file, by its path.
pub type Files = BTreeMap<String, String>;

/// The new text of each file that changes, by its path. A deleted file has `None`.
pub type Changes = BTreeMap<String, Option<String>>;

#[derive(Default)]
pub struct Example {
    pub base: Changes,
    pub before: Changes,
    pub after: Changes,
    pub remedy: Remedy,
    /// The flags with which the before is checked.
    pub flags_before: String,
    /// The flags with which the after is checked: the same, unless its line has a `regraft check`.
    pub flags_after: String,
}

/// What turns the before into the after.
#[derive(Default)]
pub enum Remedy {
    #[default]
    ByHand,
    /// The rule's patch. It holds all the arguments of regraft, `fix` included.
    Fix(String),
    /// Another command of regraft, such as `cleanup`.
    Command(String),
}

#[derive(Clone, Copy)]
enum Part {
    Base,
    Before,
    After,
}

impl Example {
    pub fn parse(page: &str) -> Result<Self> {
        let (_, section) = page
            .split_once("\n## Example\n")
            .context("the page has no `## Example`")?;

        let mut example = Self::default();
        let mut part = None;
        let mut next_path = None;
        let mut lines = section.lines();
        while let Some(line) = lines.next() {
            if line.starts_with("## ") {
                break;
            }

            if line.starts_with("**") {
                part = Some(example.start_part(line)?);
            } else if let Some(language) = line.strip_prefix("```") {
                let path = match next_path.take() {
                    Some(path) => path,
                    None => default_path(language)?,
                };
                let text = read_fenced_block(&mut lines);
                example.changes(part)?.insert(path.to_owned(), Some(text));
            } else if let Some(path) = between(line, "`", "`:") {
                next_path = Some(path);
            } else if let Some(path) = between(line, "`", "` is deleted.") {
                example.changes(part)?.insert(path.to_owned(), None);
            }
        }

        ensure!(!example.before.is_empty(), "the example has no before");
        ensure!(!example.after.is_empty(), "the example has no after");
        Ok(example)
    }

    /// Returns the files as they are once all three parts are applied.
    pub fn final_files(&self) -> Files {
        let mut files = Files::new();
        for (path, text) in self.base.iter().chain(&self.before).chain(&self.after) {
            match text {
                Some(text) => files.insert(path.clone(), text.clone()),
                None => files.remove(path),
            };
        }
        files
    }

    /// Returns the part that a line starts, and records the line's command.
    fn start_part(&mut self, line: &str) -> Result<Part> {
        if line.starts_with("**On the base branch") {
            return Ok(Part::Base);
        }

        let arguments = find_arguments(line).unwrap_or_default();
        let check_flags = arguments.strip_prefix("check");
        if line.starts_with("**Before") {
            self.flags_before = check_flags.unwrap_or_default().to_owned();
            return Ok(Part::Before);
        }

        ensure!(line.starts_with("**After"), "`{line}` starts no known part");
        self.flags_after = check_flags.unwrap_or(&self.flags_before).to_owned();
        self.remedy = match arguments.split_whitespace().next() {
            None | Some("check") => Remedy::ByHand,
            Some("fix") => Remedy::Fix(arguments.to_owned()),
            Some(_) => Remedy::Command(arguments.to_owned()),
        };
        Ok(Part::After)
    }

    fn changes(&mut self, part: Option<Part>) -> Result<&mut Changes> {
        match part {
            Some(Part::Base) => Ok(&mut self.base),
            Some(Part::Before) => Ok(&mut self.before),
            Some(Part::After) => Ok(&mut self.after),
            None => bail!("a file stands above the first part of the example"),
        }
    }
}

/// Returns the arguments of the `regraft` command that a line quotes.
fn find_arguments(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("`regraft ")?;
    let (arguments, _) = rest.split_once('`')?;
    Some(arguments)
}

fn default_path(language: &str) -> Result<&'static str> {
    match language {
        "hcl" => Ok("main.tf"),
        "yaml" => Ok("example.yaml"),
        _ => bail!("a block of `{language}` needs a line with its path above it"),
    }
}

/// Reads up to the closing fence, and consumes that too.
fn read_fenced_block<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut text = String::new();
    for line in lines.take_while(|line| *line != "```") {
        text += line;
        text += "\n";
    }
    text
}

fn between<'a>(line: &'a str, prefix: &str, suffix: &str) -> Option<&'a str> {
    line.strip_prefix(prefix)?.strip_suffix(suffix)
}
