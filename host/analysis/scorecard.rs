//! The scorecard's rows, and the list of what was not inspected.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Analysis;
use super::findings::{Found, printable};
use crate::model::{DirectoryKind, Model, Target};
use crate::report::{Category, FixStatus, NotInspected, Report, Row, RowKind, Severity, Status};
use crate::rules::Run;

/// Something unseen in a directory, and the one component that it concerns, if not all.
type Gap = (Option<usize>, NotInspected);

impl Analysis {
    pub(super) fn score(
        &self,
        run: &Run,
        directories: &[String],
        in_base: &[Found],
        report: &mut Report,
    ) {
        let model = &*run.view.model;
        let listed = directories
            .iter()
            .filter(|path| !self.options.excludes(path) && !run.results(path).ran.is_empty());
        let mut rows: BTreeMap<String, Row> = listed
            .map(|path| (path.clone(), self.row(run, path)))
            .collect();
        let mut count = |paths: &[String], category: &str, change: &dyn Fn(&mut Category)| {
            for path in paths {
                rows.get_mut(path)
                    .and_then(|row| row.categories.get_mut(category))
                    .into_iter()
                    .for_each(change);
            }
        };
        for finding in &report.findings {
            count(&finding.rows, finding.category(), &|category| {
                *match finding.fix.status {
                    FixStatus::Available => &mut category.fixable,
                    FixStatus::Blocked => &mut category.blocked,
                    FixStatus::Manual => &mut category.manual,
                } += 1;
                category.added += usize::from(finding.new && self.base.is_some());
                if finding.severity >= Severity::Warning {
                    category.status = Status::Fail;
                }
            });
        }
        let mut present: HashSet<&str> = report
            .findings
            .iter()
            .map(|finding| finding.fingerprint.as_str())
            .collect();
        present.extend(
            report
                .silenced
                .iter()
                .filter_map(|silenced| silenced.fingerprint.as_deref()),
        );
        for gone in in_base
            .iter()
            .filter(|it| it.silenced.is_none() && !present.contains(it.fingerprint.as_str()))
        {
            count(
                &self.rows_of(model, &gone.directory),
                &self.catalog().components[gone.component].description.name,
                &|it| it.resolved += 1,
            );
        }
        report.scorecard = rows.into_values().collect();
        let elsewhere = model
            .tree
            .unlisted
            .iter()
            .chain(&model.unknown_units)
            .cloned()
            .chain(model.unread_pins());
        let elsewhere = elsewhere
            .chain(model.tangles())
            .map(|(path, reason)| NotInspected {
                path,
                reason,
                crash: false,
            });
        let unreadable = self
            .candidates(model)
            .into_iter()
            .filter_map(|(path, file)| {
                Some(NotInspected {
                    path: path.to_owned(),
                    reason: file.text().err()?.to_owned(),
                    crash: false,
                })
            });
        let all = directories
            .iter()
            .flat_map(|path| self.gaps(run, path))
            .map(|(_, gap)| gap)
            .chain(elsewhere)
            .chain(unreadable)
            .chain(git_failure(model));
        report.not_inspected = all
            .filter(|gap| {
                gap.crash || (self.workspace.covers(&gap.path) && !self.options.excludes(&gap.path))
            })
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
    }

    /// A row with no findings counted yet. A root answers for all that it calls.
    fn row(&self, run: &Run, path: &str) -> Row {
        let model = &*run.view.model;
        let directory = model.get(path);
        let reach: Vec<&str> = match directory.filter(|it| it.kind != DirectoryKind::Child) {
            Some(top) => model.closure(top).iter().map(|it| it.path()).collect(),
            None => vec![path],
        };
        let gaps: Vec<Gap> = reach.iter().flat_map(|path| self.gaps(run, path)).collect();
        let components = self.catalog().components.iter().enumerate();
        let categories = components
            .filter(|(_, it)| {
                it.description
                    .rules
                    .iter()
                    .any(|rule| self.options.selects(&rule.id))
            })
            .map(|(index, component)| {
                let not_inspected = gaps
                    .iter()
                    .filter(|(only, _)| only.is_none_or(|only| only == index))
                    .count();
                let status = match reach
                    .iter()
                    .any(|path| run.results(path).ran.contains(&index))
                {
                    _ if not_inspected > 0 => Status::Unknown,
                    true => Status::Pass,
                    false => Status::NotApplicable,
                };
                (
                    component.description.name.clone(),
                    Category {
                        status,
                        not_inspected,
                        ..Category::default()
                    },
                )
            });
        let files_differ = |base: &Model| {
            model.tree.directly_in(path).any(|(path, file)| {
                base.tree
                    .get(path)
                    .is_none_or(|old| !std::sync::Arc::ptr_eq(old, file))
            }) || base
                .tree
                .directly_in(path)
                .any(|(path, _)| model.tree.get(path).is_none())
        };
        let names = |index: &usize| self.catalog().components[*index].description.name.as_str();
        let is_crossplane = run
            .results(path)
            .ran
            .iter()
            .map(names)
            .any(|name| name.starts_with("crossplane"));
        let without_code = if is_crossplane {
            "Crossplane objects"
        } else {
            "files that a rule asked for"
        };
        Row {
            path: path.to_owned(),
            kind: match directory {
                Some(directory) if directory.kind == DirectoryKind::Root => RowKind::Root,
                None if is_crossplane => RowKind::Crossplane,
                _ => RowKind::Module,
            },
            role: directory.map_or(without_code, |it| &it.role).to_owned(),
            touched: self.base().is_none_or(|base| {
                directory.map_or_else(|| files_differ(base), |it| model.differs(it, base))
            }),
            categories: categories.collect(),
        }
    }

    fn gaps(&self, run: &Run, path: &str) -> Vec<Gap> {
        let gap = |path: &str, reason: String, crash: bool| NotInspected {
            path: path.to_owned(),
            reason: printable(&reason),
            crash,
        };
        let results = run.results(path);
        let crashes = results.crashes.iter().map(|(component, cause)| {
            let name = &self.catalog().components[*component].description.name;
            (
                Some(*component),
                gap(
                    path,
                    format!("the component `{name}` crashed: {cause}; tell its author"),
                    true,
                ),
            )
        });
        let unread = results
            .gaps
            .iter()
            .map(|(component, it)| (Some(*component), gap(&it.path, it.reason.clone(), false)));
        let mut gaps: Vec<Gap> = crashes.chain(unread).collect();
        let Some(directory) = run.view.model.get(path).filter(|it| !it.is_installed()) else {
            return gaps;
        };
        gaps.extend(
            directory
                .module
                .sources
                .iter()
                .filter_map(|source| Some((None, gap(&source.path, source.fault()?, false)))),
        );
        for (name, target) in &directory.calls {
            let why = match target {
                Target::Unseen(why) => why,
                Target::Local(path) if crate::workspace::is_installed(path) => {
                    "it is a remote module, whose installed copy was read only for what this code must do about it"
                }
                Target::Local(_) => continue,
            };
            if let Some(call) = directory.module.get(&format!("module.{name}")) {
                let file = run.view.model.visible(call.place()).path;
                gaps.push((None, gap(&file, format!("module.{name}: {why}"), false)));
            }
        }
        gaps
    }
}

fn git_failure(model: &Model) -> Option<NotInspected> {
    Some(NotInspected {
        path: ".git".to_owned(),
        reason: model.tree.git_failure.clone()?,
        crash: false,
    })
}
