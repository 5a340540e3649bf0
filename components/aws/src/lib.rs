//! Rules for the AWS provider. The TOML beside this folder has them all.

regraft_sdk::table_component!(Aws);
