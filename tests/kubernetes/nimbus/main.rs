//! The operator's binary against a real API server, holding only the RBAC that it prints.
//!
//! Each test has a namespace and a simulated cloud of its own. It ends with
//! [`World::finish`](harness::World::finish), which judges it by what the cloud holds.

mod bad_input;
mod commands;
mod conditions;
mod doubts;
mod edits;
mod elsewhere;
mod gone;
mod harness;
mod installing;
mod kills;
mod life_cycle;
mod namespaces;
mod outages;
mod policies;
mod rbac;
mod references;
mod replicas;
mod restores;
mod secrets;
mod throttling;
