//! What Crossplane 2 removed, converted with the same live objects.

mod api_versions;
mod controller_config;
mod defaults;
mod differences;
mod flags;
mod go_format;
mod moved_paths;
mod native;
mod packages;
mod schema;
mod secret_store;
mod transforms;
mod unnamed;
mod unread;

use regraft_sdk::Outcome;

pub use defaults::of_early_pipeline;
pub use flags::CORE_FLAGS;
pub use moved_paths::Mentions;
pub use native::{convert, selects_environment};

use crate::Context;

pub fn check(context: &Context, outcome: &mut Outcome) {
    unread::check(context, outcome);
    let rules = [
        native::check,
        unnamed::check,
        controller_config::check,
        packages::check,
        flags::check,
        api_versions::check,
        secret_store::check,
    ];
    rules
        .iter()
        .for_each(|check| check(context, &mut outcome.findings));
}
