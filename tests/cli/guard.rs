//! The host withholds a harmful patch, whichever rule offers it. No built-in rule does, so these
//! are made by hand.

use std::sync::Arc;

use regraft::model::Model;
use regraft::patch::{Expander, FindingId, LOST_STATE, OfferedPatch, StateIntents, propose};
use regraft::rules::wit::results::{Edit, NewFile, Patch, Replacement, Retype, Route, Safety};
use regraft::rules::wit::syntax::{Location, Span};
use regraft::rules::{Run, Sandbox, View};
use regraft::workspace::Workspace;

use crate::repo::{NAMESPACE, Repo};

fn at(path: &str, part: &str) -> Location {
    let start = NAMESPACE.find(part).unwrap();
    Location {
        path: path.to_owned(),
        span: Span {
            start: start as u32,
            end: (start + part.len()) as u32,
        },
    }
}

fn replace(part: &str, text: &str) -> Edit {
    Edit::Replace(Replacement {
        at: at("a/main.tf", part),
        text: text.to_owned(),
    })
}

fn create(path: &str, text: &str) -> Edit {
    Edit::Create(NewFile {
        path: path.to_owned(),
        text: text.to_owned(),
    })
}

#[test]
fn each_harmful_unit_drops_out_alone() {
    let retype = |route| {
        Edit::Retype(Retype {
            resource: "kubernetes_namespace.apps".into(),
            new_type: "kubernetes_namespace_v1".into(),
            route,
        })
    };
    let cases = [
        (create("a/sound.tf", "locals {}\n"), ""),
        (
            replace("kubernetes_namespace", "kubernetes_namespace_v1"),
            "terraform/lost-state",
        ),
        (
            Edit::Remove(at("a/main.tf", NAMESPACE.trim_end())),
            "will be destroyed",
        ),
        (replace("metadata {", "metadata {{"), "would not parse"),
        (
            create("a/gone.tf", "removed {\n  from = terraform_data.other\n}\n"),
            "`removed` block that destroys",
        ),
        (
            create(
                "a/move.tf",
                "moved {\n  from = kubernetes_role.a\n  to = kubernetes_role_v1.a\n}\n",
            ),
            "would report",
        ),
        (retype(Route::Undeployed), "not `unsafe`"),
        (Edit::Remove(at("b/main.tf", "metadata")), "not shown"),
        (create("a/../escape.tf", ""), "may create only"),
        (create("a/run.sh", ""), "may create only"),
        (create("a/also_sound.tf", "locals {}\n"), ""),
    ];

    let repo = Repo::new(&format!(
        "-- a/main.tf --\n{NAMESPACE}-- b/main.tf --\n{NAMESPACE}"
    ));
    let workspace = Workspace::open(&[repo.path(".")]).unwrap();
    let run = start_run(&workspace);

    let mut reasons = vec![String::new(); cases.len()];
    let mut edit_sets = Vec::new();
    for (index, (edit, _)) in cases.iter().enumerate() {
        let patch = Patch {
            safety: Safety::Safe,
            edits: vec![edit.clone()],
            notes: Vec::new(),
        };
        let offer = OfferedPatch {
            finding: FindingId(index),
            rule: "terraform/probe",
            component: run.view.catalog.component_of(LOST_STATE).unwrap(),
            directory: "a",
            patch: &patch,
            intents: &StateIntents::parse(&patch.edits),
        };
        match Expander::new(&run, &workspace).expand(&offer).0 {
            Ok(edit_set) => edit_sets.push(edit_set),
            Err(blocked) => reasons[index] = blocked.to_string(),
        }
    }

    let (proposals, withheld) = propose(&run, edit_sets, &[]);
    for (FindingId(index), blocked) in withheld {
        reasons[index] = blocked.to_string();
    }

    for (reason, (_, expected)) in reasons.iter().zip(&cases) {
        assert!(
            reason.contains(expected) && reason.is_empty() == expected.is_empty(),
            "`{reason}` should say `{expected}`"
        );
    }

    assert_eq!(proposals[0].edit_sets.len(), 2);
}

/// Prepares a run of the built-in rules, with no base.
fn start_run(workspace: &Workspace) -> Run {
    // With the whole disk for a checkout, nothing is cached.
    let sandbox = Arc::new(Sandbox::load(&[], workspace.top.ancestors().last()).unwrap());
    let model = Arc::new(Model::build(workspace.tree.clone(), Arc::default(), None));
    Run::new(
        sandbox.clone(),
        View {
            model,
            base: None,
            origin: None,
            catalog: sandbox.catalog.clone(),
            settings: Default::default(),
        },
    )
}
