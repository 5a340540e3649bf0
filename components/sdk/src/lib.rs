//! Write regraft rules in Rust: implement [`Component`], and name the type in [`export!`].
//!
//! A rule sees only what [`Directory`] offers. It returns findings and edits, and the host does the writing.

mod address;
mod block;
mod expr;
mod finding;
mod schema;
mod version;
#[cfg(feature = "vocabulary")]
pub mod vocabulary;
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

pub use bindings::regraft::rule::catalog::*;
pub use bindings::regraft::rule::host::{
    Directory, definition, edit_yaml, log, pinned_releases, setting, successors, tables, target,
};
pub use bindings::regraft::rule::model::*;
pub use bindings::regraft::rule::results::*;
pub use bindings::regraft::rule::syntax::{
    Attribute, ExpressionKind, Label, Location, Span, YamlChange, YamlEdit, YamlKind, YamlNode,
    YamlStep,
};
pub use block::Block;
pub use expr::Expr;
pub use yaml::Yaml;

pub trait Component {
    fn describe() -> Description;

    /// Runs once for each directory of interest, in a fresh instance.
    fn check(directory: &Directory, outcome: &mut Outcome);
}

/// Ends the call. The user sees the reason, and the run exits 2.
pub fn stop(reason: &str) -> ! {
    bindings::regraft::rule::host::stop(reason);
    unreachable!()
}

/// A trap carries no text of its own.
#[doc(hidden)]
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| stop(&format!("it {panic}"))));
}

/// Makes a [`Component`] the crate's export. A component does not link natively, so this does nothing there.
#[macro_export]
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
                    $crate::report_panics();
                    let mut outcome = $crate::Outcome {
                        findings: Vec::new(),
                        import_notes: Vec::new(),
                        not_inspected: Vec::new(),
                    };
                    <$component as $crate::Component>::check(directory, &mut outcome);
                    outcome
                }
            }

    $crate::bindings::export_world!(Exported with_types_in $crate::bindings);
        };
    };
}

impl Description {
    pub fn new(name: &str, interests: Vec<Interest>, rules: Vec<RuleInfo>) -> Self {
        let name = name.to_owned();
        Self {
            name,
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
    /// The page's first line is the summary.
    pub fn new(id: &str, page: &str) -> Self {
        Self {
            id: id.to_owned(),
            summary: page.lines().next().unwrap_or_default().to_owned(),
            page: page.to_owned(),
        }
    }
}
