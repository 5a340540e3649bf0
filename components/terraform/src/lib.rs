//! Rules about the language itself, for any provider.

mod ambiguous_move;
mod arguments;
mod base;
mod duplicate_import;
mod engine;
mod engine_too_old;
mod faulty_release;
mod import_id_mismatch;
mod import_key_mismatch;
mod import_without_target;
mod invalid_address;
mod legacy;
mod lost_state;
mod missing_import;
mod move_cycle;
mod move_to_nowhere;
mod object_imported_twice;
mod refactoring;
mod release;
mod removed_conflict;
mod removed_without_destroy;
mod stale_migration;
mod still_declared;
mod successors;
mod syntax_error;
mod unguarded_import;
mod unpaired_import;
mod unsupported_move;

use regraft_sdk::{Component, Description, Directory, Interest, Outcome, RuleInfo, SettingInfo};

use base::Base;
use engine::Engines;
use refactoring::{Import, Tree};

pub struct Terraform;

regraft_sdk::export!(Terraform);

impl Component for Terraform {
    fn describe() -> Description {
        let mut rules = vec![
            RuleInfo::new(
                ambiguous_move::ID,
                include_str!("../pages/ambiguous-move.md"),
            ),
            RuleInfo::new(
                duplicate_import::ID,
                include_str!("../pages/duplicate-import.md"),
            ),
            RuleInfo::new(
                engine_too_old::ID,
                include_str!("../pages/engine-too-old.md"),
            ),
            RuleInfo::new(
                faulty_release::ID,
                include_str!("../pages/faulty-release.md"),
            ),
            RuleInfo::new(
                import_id_mismatch::ID,
                include_str!("../pages/import-id-mismatch.md"),
            ),
            RuleInfo::new(
                import_key_mismatch::ID,
                include_str!("../pages/import-key-mismatch.md"),
            ),
            RuleInfo::new(
                import_without_target::ID,
                include_str!("../pages/import-without-target.md"),
            ),
            RuleInfo::new(
                invalid_address::ID,
                include_str!("../pages/invalid-address.md"),
            ),
            RuleInfo::new(lost_state::ID, include_str!("../pages/lost-state.md")),
            RuleInfo::new(move_cycle::ID, include_str!("../pages/move-cycle.md")),
            RuleInfo::new(
                move_to_nowhere::ID,
                include_str!("../pages/move-to-nowhere.md"),
            ),
            RuleInfo::new(
                object_imported_twice::ID,
                include_str!("../pages/object-imported-twice.md"),
            ),
            RuleInfo::new(
                removed_conflict::ID,
                include_str!("../pages/removed-conflict.md"),
            ),
            RuleInfo::new(
                removed_without_destroy::ID,
                include_str!("../pages/removed-without-destroy.md"),
            ),
            RuleInfo::new(
                still_declared::ID,
                include_str!("../pages/still-declared.md"),
            ),
            RuleInfo::new(
                missing_import::ID,
                include_str!("../pages/missing-import.md"),
            ),
            RuleInfo::new(
                stale_migration::ID,
                include_str!("../pages/stale-migration.md"),
            ),
            RuleInfo::new(syntax_error::ID, include_str!("../pages/syntax-error.md")),
            RuleInfo::new(
                unguarded_import::ID,
                include_str!("../pages/unguarded-import.md"),
            ),
            RuleInfo::new(
                unpaired_import::ID,
                include_str!("../pages/unpaired-import.md"),
            ),
            RuleInfo::new(
                unsupported_move::ID,
                include_str!("../pages/unsupported-move.md"),
            ),
        ];
        rules.extend(legacy::rules());
        let settings = vec![
            SettingInfo {
                key: "terraform.import-switch".to_owned(),
                summary: "Wrap generated imports in one variable, so that a new environment can turn them off"
                    .to_owned(),
                values: vec!["true".to_owned(), "false".to_owned()],
            },
            SettingInfo {
                key: "terraform.route".to_owned(),
                summary: "Carry state across a retype with `removed` and `import`, or by rewriting the state"
                    .to_owned(),
                values: vec!["import".to_owned(), "state".to_owned()],
            },
        ];
        let commands = [
            "data.external",
            "ephemeral.external",
            "provider.*.exec",
            "provider.*.*.exec",
        ];
        let commands = commands.map(str::to_owned).into();
        Description {
            settings,
            commands,
            ..Description::new("terraform", vec![Interest::Terraform], rules)
        }
    }

    fn check(directory: &Directory, outcome: &mut Outcome) {
        legacy::check(directory, outcome);
        // What an unreadable file declares is unknown, so nothing can be said to be missing.
        if syntax_error::check(directory, outcome) {
            return;
        }
        let (tree, engines, base) = (
            Tree::new(directory),
            Engines::of(directory),
            Base::of(directory),
        );
        engine_too_old::check(&tree, &engines, &base, outcome);
        lost_state::check(&tree, &base, outcome);
        invalid_address::check(&tree, outcome);
        still_declared::check(&tree, outcome);
        ambiguous_move::check(&tree, outcome);
        move_cycle::check(&tree, outcome);
        move_to_nowhere::check(&tree, outcome);
        unsupported_move::check(&tree, &base, outcome);
        removed_without_destroy::check(&tree, &engines, outcome);
        removed_conflict::check(&tree, &engines, outcome);
        let imports = Import::all(&tree);
        import_without_target::check(&tree, &imports, outcome);
        import_key_mismatch::check(&tree, &imports, outcome);
        import_id_mismatch::check(&tree, &imports, outcome);
        duplicate_import::check(&tree, &imports, &engines, outcome);
        object_imported_twice::check(&tree, &imports, outcome);
        unguarded_import::check(&tree, &imports, outcome);
        faulty_release::check(&tree, &imports, &engines, outcome);
        missing_import::check(&tree, &base, outcome);
        stale_migration::check(directory, outcome);
        unpaired_import::check(&tree, &base, outcome);
    }
}
