//! Rules for regraft. `cargo doc --open -p regraft-sdk` shows all that they can ask for and return.

use regraft_sdk::{
    Component, Description, Directory, Edit, Finding, Interest, Outcome, Patch, Route, RuleInfo, Safety, Severity,
};

const PROVIDER: &str = "acme/acme";
const RULE: &str = "my-rules/old-bucket";
const OLD_TYPE: &str = "acme_bucket";
const NEW_TYPE: &str = "acme_storage_bucket";
/// The provider release that first takes a `moved` block between the two.
const SINCE: &str = "2.1.0";

struct Rules;

regraft_sdk::export!(Rules);

impl Component for Rules {
    fn describe() -> Description {
        let rules = vec![RuleInfo::new(RULE, include_str!("../pages/old-bucket.md"))];
        Description::new("my-rules", vec![Interest::Provider(PROVIDER.to_owned())], rules)
    }

    fn check(directory: &Directory, outcome: &mut Outcome) {
        let blocks = directory.find(&["resource"], Some(PROVIDER));
        for block in blocks.iter().filter(|block| block.label(0) == OLD_TYPE) {
            // These are intents: regraft renames every reference, and writes the `moved` block.
            // If the provider takes none, give the import id: `Route::Import(Some("self.name".into()))`.
            let edits =
                vec![Edit::retype(block.address(), NEW_TYPE, Route::Moved), Edit::require_provider(PROVIDER, SINCE)];
            let fix = Patch::new(edits).safety(Safety::State).into();
            let message = format!("`{OLD_TYPE}` is deprecated; use `{NEW_TYPE}`");
            let finding = Finding::new(RULE, Severity::Warning, block.at(block.header), message, fix);
            outcome.findings.push(finding.about(block.address()));
        }
    }
}
