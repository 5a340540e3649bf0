//! Rules for the Helm provider. The TOML beside this folder has them all.

regraft_sdk::table_component!(Helm);
