//! End-to-end tests of the binary. They need only git.

mod bad_input;
mod commands;
mod dist;
mod files;
mod fixtures;
mod guard;
mod pins;
mod repo;
mod rollout;
mod sandbox;
mod verify;
