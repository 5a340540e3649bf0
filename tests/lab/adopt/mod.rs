//! `regraft crossplane adopt` on the real API server. No controller runs, so the tests make the
//! resources and their status.

mod api;
mod chart;
mod connection;
mod good_path;
mod interruptions;
mod proxy;
mod refusals;
mod world;
