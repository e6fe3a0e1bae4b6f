//! A throwaway `etcd` and `kube-apiserver` on loopback. Both must be on `PATH`, where
//! `scripts/test-external` puts them. Anything that goes wrong is a panic.

mod program;
mod server;

pub use server::Server;
