//! Write regraft rules in Rust: implement [`Component`], and name the type in [`export!`].
//!
//! A *component* is a WebAssembly module of rules, and the *host* is the regraft program that runs
//! it. A rule can only read what [`Directory`] exposes. It returns findings and edits, and the host
//! writes the files. The host also parses all HCL and YAML, so this crate has no parser for either.

pub mod address;
mod block;
mod expr;
mod finding;
mod functions;
mod hcl;
mod rule;
mod schema;
#[cfg(feature = "vocabulary")]
mod tables;
mod version;
mod yaml;

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "rule",
        pub_export_macro: true,
        export_macro_name: "export_world",
        additional_derives: [PartialEq],
    });
}

/// Runs a table of a provider's changes. `docs/reference/tables.md` gives the format.
#[cfg(feature = "vocabulary")]
pub mod vocabulary {
    pub use crate::tables::Table;
    #[cfg(feature = "toml")]
    pub use crate::tables::{Mistake, build};
}

pub use bindings::regraft::rule::catalog::*;
pub use bindings::regraft::rule::estate::{Deployment, InstanceList, ModuleCall};
pub use bindings::regraft::rule::hcl::{
    Binding, BlockShape, EditedHcl, HclChange, HclEdit, HclShape, HclStep, IndirectRead,
    MemberForm, Read, ReadContext, ReadStep, ReadStepKind, Refusal, RefusalKind, Repetition,
    Reshaping, Splice,
};
pub use bindings::regraft::rule::host::{
    Directory, compiled, data_files, declare_constraint_rule, declare_replacements,
    declare_upgrade, definition, edit_hcl, edit_yaml, keep_compiled, log, pinned_releases,
    replacement, setting, successors, tables, target,
};
pub use bindings::regraft::rule::knowledge::{
    DataFile, ReplacementInfo, ReplacementTrigger, ReplacingArgument, UpgradeInfo, UpgradeStep,
    UpgradeSubject, Worth,
};
pub use bindings::regraft::rule::model::*;
pub use bindings::regraft::rule::results::*;
pub use bindings::regraft::rule::syntax::{
    Attribute, ExpressionKind, Label, Location, Span, YamlChange, YamlEdit, YamlKind, YamlNode,
    YamlStep,
};
pub use block::Block;
pub use expr::{Expr, ParsedExpr};
pub use functions::ResultType;
pub use hcl::{Hcl, HclBody, HclMember, quote};
pub use rule::Rule;
pub use yaml::Yaml;

/// The prefix of a comment that blocks an upgrade until `regraft cleanup` removes the comment.
pub const PENDING_MARK: &str = "# regraft:pending";

/// A set of rules that the host can load.
pub trait Component {
    fn describe() -> Description;

    /// Runs once for each directory of interest. Nothing may be kept from one call for the next.
    fn check(directory: &Directory, outcome: &mut Outcome);
}

/// Aborts the current call from the host. The user sees `reason`, and regraft exits with code 2.
pub fn stop(reason: &str) -> ! {
    bindings::regraft::rule::host::stop(reason);
    unreachable!()
}

/// Turns a panic into a [`stop`], since a trap carries no text.
#[doc(hidden)]
pub fn report_panics() {
    // A panic displays as "panicked at FILE:LINE: ...", so the reason reads "it panicked at ...".
    std::panic::set_hook(Box::new(|panic| stop(&format!("it {panic}"))));
}

/// Runs a component's `check` for the host.
#[doc(hidden)]
pub fn run_check<C: Component>(directory: &Directory) -> Outcome {
    report_panics();
    let mut outcome = Outcome {
        findings: Vec::new(),
        import_notes: Vec::new(),
        not_inspected: Vec::new(),
    };
    C::check(directory, &mut outcome);
    outcome
}

/// Makes a [`Component`] the crate's export. In a native build, as for tests, it does nothing.
#[macro_export]
#[rustfmt::skip]
macro_rules! export {
    ($component:ty) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            struct Exported;

            impl $crate::bindings::Guest for Exported {
                fn describe() -> $crate::Description {
                    $crate::report_panics();
                    <$component as $crate::Component>::describe()
                }

                fn check(directory: &$crate::Directory) -> $crate::Outcome {
                    $crate::run_check::<$component>(directory)
                }
            }

            $crate::bindings::export_world!(Exported with_types_in $crate::bindings);
        };
    };
}

impl Description {
    pub fn new(name: &str, interests: Vec<Interest>, rules: Vec<RuleInfo>) -> Self {
        Self {
            name: name.to_owned(),
            rules,
            interests,
            settings: Vec::new(),
            successors: Vec::new(),
            first_updates: Vec::new(),
            sensitive_arguments: Vec::new(),
            schemas: Vec::new(),
            commands: Vec::new(),
            tables: Vec::new(),
        }
    }
}

impl RuleInfo {
    /// Creates a rule's description. The first line of its Markdown `page` becomes the summary.
    pub fn new(id: &str, page: &str) -> Self {
        Self {
            id: id.to_owned(),
            summary: page.lines().next().unwrap_or_default().to_owned(),
            page: page.to_owned(),
        }
    }
}
