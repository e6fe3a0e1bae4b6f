//! Records that get in each other's way: one ID for two of them, a name that is freed and taken
//! again, a parent's rename, and a namesake in another account.
//!
//! The main simulation has the API's faults. Here the API is sound, but its replicas lag unevenly.

mod cases;
mod directory;
mod seeded;
