//! Defines the scorecard, which summarises a check by directory and component.
//!
//! Each directory has a [`Row`], which contains one [`Category`] of counts for each component.
//! [`NotInspected`] records the code that the check could not cover.

use std::collections::BTreeMap;

use serde::Serialize;

/// The scorecard's row for one directory.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub path: String,
    pub kind: RowKind,
    /// How the directory was classified, and why.
    pub role: String,
    /// Whether the directory, or a module that it calls, differs from the base. True if there is no
    /// base.
    pub touched: bool,
    /// The counts for each component, by its name.
    pub categories: BTreeMap<String, Category>,
}

/// The kind of directory that a row describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RowKind {
    Root,
    Module,
    Crossplane,
}

/// The status and finding counts of one component in one row.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Category {
    pub status: Status,
    pub fixable: usize,
    pub blocked: usize,
    pub manual: usize,
    pub not_inspected: usize,
    /// How many findings the base lacks. It is 0 if there is no base.
    pub added: usize,
    /// How many findings only the base has.
    pub resolved: usize,
}

/// The overall result of one component in one row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Pass,
    /// There is a warning or an error.
    Fail,
    /// Nothing fails, but some code was not inspected.
    Unknown,
    /// The component had nothing to check.
    #[default]
    NotApplicable,
}

/// A file or a directory that was not inspected in full.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct NotInspected {
    pub path: String,
    pub reason: String,
    /// Whether a rule crashed there, which makes the run exit with 2.
    #[serde(skip)]
    pub crash: bool,
}

impl NotInspected {
    /// Makes an entry whose cause is not a crash.
    pub fn new(path: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            reason: reason.into(),
            crash: false,
        }
    }
}
