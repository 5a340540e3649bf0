//! Checks lifting against evaluation.
//!
//! An `import` block in a root must name each instance of a resource in a child module, so lifting
//! rewrites the child's expressions in the root's terms. The addresses and ids that it gives must
//! be those that running the modules gives.

mod evaluate;
mod generate;
mod program;

use std::sync::Arc;

use hcl::Value;
use hcl::eval::Context;
use regraft::lift::{Identities, ImportOptions, lift_import};
use regraft::model::Model;
use regraft::syntax::{Expr, parse_expr, print};
use regraft::workspace::Tree;

use super::Choices;
use evaluate::evaluate;
use program::{Program, ResourceInstance, expand_for_each};

/// Generates a program, and checks that its lifted import finds just the instances that it deploys.
pub fn check_lifting(data: &[u8]) {
    let program = Program::generate(Choices::new(data));
    let files = program.files();

    let model = Model::build(Tree::default().with_texts(&files), Arc::default(), None);
    let child = model.get("child").unwrap();
    let call_path = model.paths_to(child).unwrap().remove(0);
    let resource = child.module.get("thing.it").unwrap();

    let id = parse_expr("self.name", 0).unwrap();
    let options = ImportOptions {
        id: Some(&id),
        ..ImportOptions::default()
    };
    let import = match lift_import(&model, &Identities::new(), &call_path, resource, &options) {
        Ok(import) => import,
        Err(refusal) => {
            let reason = &refusal.reason;
            assert!(reason.cause().contains("too large"), "{reason}\n{files:#?}");
            return;
        }
    };

    let root_scope = program.root_scope();
    let scopes = match &import.for_each {
        Some(for_each) => expand_for_each(evaluate_lifted(for_each, &root_scope), &root_scope),
        None => vec![root_scope.clone()],
    };

    let mut imported = Vec::new();
    for scope in &scopes {
        let mut keys = Vec::new();
        for key in import.to.keys() {
            keys.push(evaluate_lifted(key.unwrap(), scope).to_string());
        }
        let id = evaluate_lifted(&import.id, scope).to_string();
        imported.push(ResourceInstance { keys, id });
    }
    imported.sort();

    let code: String = files.values().map(String::as_str).collect();
    assert_eq!(imported, program.deploy(&root_scope), "{code}");
}

/// Evaluates an expression as it would be written into a file, so the printer is checked too.
fn evaluate_lifted(expr: &Expr, scope: &Context) -> Value {
    evaluate(&print::wrapped(expr, 0, 0), scope)
}
