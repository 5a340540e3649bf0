//! Rules for the Azure provider. The TOML beside this folder has them all.

regraft_sdk::table_component!(AzureRm);
