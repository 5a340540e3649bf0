//! What a user can run. The commands use the stages of the engine, and no stage knows a command.

pub mod adopt;
pub mod author;
pub mod cli;
pub mod github;
pub mod rollout;
