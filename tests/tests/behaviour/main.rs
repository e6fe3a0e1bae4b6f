//! The runtime's guarantees, through the macro and the public API, on tokio's paused clock.

mod absence;
mod changes;
mod classes;
mod coincidences;
mod converging;
mod deadlines;
mod duplicates;
mod durations;
mod explanations;
mod file_store;
mod format;
mod hosting;
mod hung_calls;
mod lookups;
mod many;
mod names;
mod other_apis;
mod outages;
mod progress;
mod resuming;
mod retries;
mod steps;
mod storing;
mod support;
mod ways_out;
