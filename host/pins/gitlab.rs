//! Reads the pins (OpenTofu version settings) in GitLab CI files, on behalf of `collect`.
//!
//! Only the inputs of GitLab's OpenTofu component are read. Here 1.9.0 applies to `envs/prod`:
//!
//! ```yaml
//! include:
//!   - component: gitlab.com/components/opentofu/full-pipeline@2.0.0
//!     inputs: { opentofu_version: 1.9.0, root_dir: envs/prod }
//! ```

use super::products::ci::GITLAB_COMPONENT;
use super::{Notation, Pin, PinScope, ScopedPin, shell};
use crate::syntax::yaml::Cursor;

/// Adds the pins of a pipeline to `found`.
pub(super) fn read_pins(pipeline: Cursor, found: &mut Vec<ScopedPin>) {
    let Some(includes) = pipeline.get("include") else {
        return;
    };

    // GitLab accepts a single entry under `include`, as well as a list.
    for include in includes.items_or_self() {
        let address = include.text_at("component").unwrap_or_default();
        if !address.contains(GITLAB_COMPONENT.address_part) {
            continue;
        }
        let Some(version) = include.get(GITLAB_COMPONENT.version.key) else {
            continue;
        };

        let version = follow_variable(pipeline, version).unwrap_or(version);
        let pin = Pin::from_yaml(
            version,
            Some(GITLAB_COMPONENT.version.engine),
            Notation::Constraint,
        );

        let folder = include.text_at(GITLAB_COMPONENT.directory).unwrap_or(".");
        let scope = match shell::resolve_from_top(folder) {
            Some(folder) => PinScope::Directory(folder),
            None => PinScope::Unstated,
        };
        found.push(pin.with_scope(scope));
    }
}

/// Finds the variable of the pipeline that a value such as `$NAME` or `${NAME}` names.
fn follow_variable<'d>(pipeline: Cursor<'d>, value: Cursor) -> Option<Cursor<'d>> {
    let name = value.text()?.strip_prefix('$')?.trim_matches(['{', '}']);
    pipeline.get("variables")?.get(name)
}
