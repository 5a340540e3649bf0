//! Builds the scorecard, which has a row for each directory and a category for each component.
//!
//! A *category* contains one component's status and finding counts for that directory. A finding in
//! a module is counted in the module's row, and in the row of every entry point (root or published
//! module) that calls it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::analysis::Analysis;
use crate::analysis::directories::has_same_file;
use crate::analysis::findings::SelectedFinding;
use crate::model::{DirectoryKind, Model};
use crate::report::{Category, Finding, FixStatus, Report, Row, RowKind, Severity, Status};
use crate::rules::{ComponentId, Run};
use crate::trust::Trust;

/// The rows of a scorecard, by path.
type Rows = BTreeMap<String, Row>;

impl Analysis {
    /// Adds a row for each directory that a component ran on, and counts the findings in the rows.
    pub(super) fn add_scorecard(
        &self,
        run: &Run,
        directories: &[String],
        base_findings: &[SelectedFinding],
        report: &mut Report,
    ) {
        let mut rows = Rows::new();
        for path in directories {
            if !self.options.excludes(path) && !run.results(path).ran.is_empty() {
                rows.insert(path.clone(), self.empty_row(run, path));
            }
        }

        for finding in &report.findings {
            self.add_finding_to_rows(finding, &mut rows);
        }
        self.add_resolved_to_rows(&run.view.model, base_findings, report, &mut rows);

        report.scorecard = rows.into_values().collect();
    }

    /// Lists the rows that count a directory's findings: its own, and those of its entry points.
    pub(super) fn scorecard_rows_for(&self, model: &Model, path: &str) -> Vec<String> {
        let mut rows = BTreeSet::from([path]);
        if let Some(directory) = model.get(path) {
            for entry_point in model.entry_points(directory) {
                rows.insert(entry_point.path());
            }
        }

        rows.retain(|row| self.workspace.covers(row));
        rows.into_iter().map(str::to_owned).collect()
    }

    /// Adds a finding to the counts of each row that it belongs to.
    fn add_finding_to_rows(&self, finding: &Finding, rows: &mut Rows) {
        for path in &finding.rows {
            let Some(category) = find_category(rows, path, finding.category()) else {
                continue;
            };

            match finding.fix.status {
                FixStatus::Available => category.fixable += 1,
                FixStatus::Blocked => category.blocked += 1,
                FixStatus::Manual => category.manual += 1,
            }
            // With no base, every finding is new, so none counts as added.
            if finding.new && self.base_run.is_some() {
                category.added += 1;
            }
            if finding.severity >= Severity::Warning {
                category.status = Status::Fail;
            }
        }
    }

    /// Counts the base's findings that no longer occur. A silenced finding does not count as
    /// resolved.
    fn add_resolved_to_rows(
        &self,
        model: &Model,
        base_findings: &[SelectedFinding],
        report: &Report,
        rows: &mut Rows,
    ) {
        let mut head_fingerprints: HashSet<&str> = HashSet::new();
        for finding in &report.findings {
            head_fingerprints.insert(&finding.fingerprint);
        }
        for silenced in &report.silenced {
            if let Some(fingerprint) = &silenced.fingerprint {
                head_fingerprints.insert(fingerprint);
            }
        }

        for selected in base_findings {
            if selected.silenced_by.is_some()
                || head_fingerprints.contains(selected.fingerprint.as_str())
            {
                continue;
            }
            let component = self.component_name(selected.component);
            for path in self.scorecard_rows_for(model, &selected.directory) {
                if let Some(category) = find_category(rows, &path, component) {
                    category.resolved += 1;
                }
            }
        }
    }

    /// Makes a directory's row, with no findings counted yet.
    fn empty_row(&self, run: &Run, path: &str) -> Row {
        let model = &*run.view.model;
        let (kind, role) = match model.get(path) {
            Some(root) if root.kind == DirectoryKind::Root => (RowKind::Root, root.role.as_str()),
            Some(module) => (RowKind::Module, module.role.as_str()),
            // The model has only directories with Terraform code, so this folder has none.
            None if self.crossplane_ran_on(run, path) => {
                (RowKind::Crossplane, "Crossplane objects")
            }
            None => (RowKind::Module, "files that a rule asked for"),
        };

        Row {
            path: path.to_owned(),
            kind,
            role: role.to_owned(),
            categories: self.empty_categories(run, path),
            touched: self.is_touched(model, path),
        }
    }

    /// Makes a row's category for each component that has a selected rule.
    fn empty_categories(&self, run: &Run, path: &str) -> BTreeMap<String, Category> {
        let row_directories = directories_in_row(&run.view.model, path);
        let mut gaps = Vec::new();
        for path in &row_directories {
            gaps.extend(self.gaps_in_directory(run, path));
        }

        let mut categories = BTreeMap::new();
        for (index, component) in self.catalog().iter() {
            let rules = &component.description.rules;
            if !rules.iter().any(|rule| self.options.selects(&rule.id)) {
                continue;
            }

            let not_inspected = gaps.iter().filter(|gap| gap.affects(index)).count();
            let status = if not_inspected > 0 {
                Status::Unknown
            } else if ran_on_any(run, index, &row_directories) {
                // `Pass` is provisional: counting a warning or an error later turns it into `Fail`.
                Status::Pass
            } else {
                Status::NotApplicable
            };

            let category = Category {
                status,
                not_inspected,
                ..Category::default()
            };
            categories.insert(component.description.name.clone(), category);
        }
        categories
    }

    /// Returns whether a built-in whole-repository component ran on a folder.
    ///
    /// The built-in ones read only Crossplane objects. A third-party component may read any files.
    fn crossplane_ran_on(&self, run: &Run, path: &str) -> bool {
        for id in &run.results(path).ran {
            let component = &self.catalog()[*id];
            if component.trust == Trust::BuiltIn && component.interests.repository_files().is_some()
            {
                return true;
            }
        }
        false
    }

    /// Returns whether a directory differs from the base. With no base, every directory does.
    fn is_touched(&self, model: &Model, path: &str) -> bool {
        let Some(base) = self.base_model() else {
            return true;
        };
        if let Some(directory) = model.get(path) {
            return model.differs_from_base(directory, base);
        }

        // The folder has no Terraform code, so compare its files.
        let mut head_files = model.tree.files_directly_in(path);
        let mut base_files = base.tree.files_directly_in(path);
        // Look for a file that was added or edited, and then for one that was deleted.
        head_files.any(|(path, file)| !has_same_file(base, path, file))
            || base_files.any(|(path, _)| model.tree.get(path).is_none())
    }
}

/// Lists the directories whose results a row summarises.
///
/// A child module's row covers only that module. Other rows also cover every module that they call.
fn directories_in_row<'a>(model: &'a Model, path: &'a str) -> Vec<&'a str> {
    match model.get(path) {
        Some(directory) if directory.kind != DirectoryKind::Child => {
            let modules = model.with_callees(directory);
            modules.iter().map(|module| module.path()).collect()
        }
        // A child module, or a folder with no Terraform code.
        _ => vec![path],
    }
}

fn ran_on_any(run: &Run, component: ComponentId, directories: &[&str]) -> bool {
    directories
        .iter()
        .any(|path| run.results(path).ran.contains(&component))
}

fn find_category<'a>(rows: &'a mut Rows, path: &str, name: &str) -> Option<&'a mut Category> {
    rows.get_mut(path)?.categories.get_mut(name)
}
