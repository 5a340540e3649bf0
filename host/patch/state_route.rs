//! Leaves a stub at the old address, for a state that the user will rewrite.

use super::expand::Draft;
use super::import_route::Transfer;
use super::{Refusal, StateBlock};
use crate::model::{CallPath, DirectoryKind};

const SETTING: &str = "terraform.route";

impl<'a> Draft<'a> {
    pub fn prefers_state_route(&self) -> bool {
        self.run
            .view
            .settings
            .get(SETTING)
            .is_some_and(|route| route == "state")
    }

    pub fn through_state(&mut self, transfer: &Transfer<'a>) -> Result<(), Refusal> {
        let Some((old, new)) = transfer
            .from
            .resource
            .as_ref()
            .zip(transfer.to.resource.as_ref())
        else {
            return Ok(());
        };
        let home = self
            .model
            .descend(&CallPath::at(transfer.owner), transfer.to.calls())
            .map(|path| path.end());
        let Some(home) =
            home.filter(|_| transfer.from.with_type(&new.kind).keyless() == transfer.to.keyless())
        else {
            return Err(Refusal::new(format!(
                "A state rewrite changes only the type, and this changes the name or the module too. Leave out `{SETTING}=state` for it."
            )));
        };
        let Some((_, successor)) = self.run.view.catalog.schema_versions(&old.kind, &new.kind)
        else {
            return Err(Refusal::new(format!(
                "The state of `{}` has another shape than that of `{}`, so it cannot be rewritten. Leave out `{SETTING}=state` for it.",
                old.kind, new.kind
            )));
        };
        self.callers_are_known(home)?;
        let paths = self.paths_to(home)?;
        if let Some(path) = paths
            .iter()
            .find(|path| path.top.kind == DirectoryKind::Published)
        {
            let (module, role) = (path.top.display_name(), &path.top.role);
            return Err(Refusal::new(format!(
                "regraft takes {module} for a {role}, and a stub would fail the plan of every consumer. Leave out `{SETTING}=state` for it, or name it in `roots`."
            )));
        }
        for path in paths
            .iter()
            .filter(|path| path.top.kind == DirectoryKind::Root)
        {
            let (root, address) = (path.top, transfer.from.local().under(path.names()));
            self.unit.plan(root.path()).rewrites += 1;
            for import in root
                .module
                .refactoring()
                .imports
                .iter()
                .filter(|import| import.to.covers(&address))
            {
                let source = root.module.source(&import.place.path);
                source
                    .zip(import.to.resource.as_ref())
                    .map_or(Ok(()), |(source, step)| {
                        self.rename(source, step.kind_span, &new.kind)
                    })?;
            }
        }
        self.unit.mark_unsafe(
            "Every state must be rewritten before its next plan, and no older code may run on it afterwards. \
             `regraft state script` prints the commands.",
        );
        let provider = transfer
            .resource
            .value("provider")
            .map(|chosen| transfer.resource.source.excerpt(chosen.span).to_owned());
        let (kind, name, becomes) = (old.kind.clone(), old.name.clone(), new.kind.clone());
        self.generate(
            home,
            StateBlock::Stub {
                kind,
                name,
                becomes,
                provider,
                required: successor.required.clone(),
            },
        )
    }
}
