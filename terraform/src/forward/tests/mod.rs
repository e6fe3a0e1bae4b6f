//! What no real provider shows on demand. The lab and the PostgreSQL example run real ones.

mod calls;
mod fake;
mod schemas;
mod starts;
