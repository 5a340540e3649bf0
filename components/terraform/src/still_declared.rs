//! A `moved` or `removed` block for something that the code still has.

use regraft_sdk::{Finding, Fix, Location, Outcome, Severity};

use crate::refactoring::{Fit, Key, Target, Tree};

pub const ID: &str = "terraform/still-declared";

pub fn check(tree: &Tree, outcome: &mut Outcome) {
    let mut report = |from: &Target, at: Location, verb: &str, step: &str| {
        let (Fit::Exists, Ok(declared)) = (tree.fit(from), tree.declared(from)) else {
            return;
        };
        // Each engine may see its own half of a pair of twin files.
        if at.path.ends_with(".tofu") != declared.location.path.ends_with(".tofu")
            && has_twin(tree, &at.path)
        {
            return;
        }
        let message = format!("`{from}` is {verb} but still declared, so the plan fails");
        let finding = Finding::new(
            ID,
            Severity::Error,
            at,
            message,
            Fix::Manual(step.to_owned()),
        );
        outcome.findings.push(
            finding
                .about(from.to_string())
                .related(declared.location.clone(), "declared here"),
        );
    };
    for moved in tree
        .blocks()
        .moves
        .iter()
        .filter(|moved| moved.from != moved.to)
    {
        let step = "Finish the rename, or delete the block. A new object needs a name that no `moved` block starts from.";
        report(
            &moved.end(&moved.from),
            moved.location(),
            "moved away",
            step,
        );
    }
    for removal in tree
        .blocks()
        .removals
        .iter()
        .filter(|it| it.from.0.iter().all(|step| step.key == Key::None))
    {
        let every = (0..removal.from.len()).fold(removal.from.clone(), |from, index| {
            from.keyed(index, Key::Any)
        });
        report(
            &every,
            removal.location(),
            "removed",
            "Delete the declaration, or the `removed` block.",
        );
    }
}

fn has_twin(tree: &Tree, path: &str) -> bool {
    let twin = path.strip_suffix(".tf").map(|stem| format!("{stem}.tofu"));
    tree.directory
        .files()
        .iter()
        .any(|file| Some(&file.path) == twin.as_ref())
}
