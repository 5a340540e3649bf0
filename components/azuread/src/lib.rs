//! Rules for the Azure AD provider. The TOML beside this folder has them all.

regraft_sdk::table_component!(AzureAd);
