//! Many operations on one API.

mod batches;
mod cloud;
mod credentials;
mod locks;
mod schedule;
mod throttle;
