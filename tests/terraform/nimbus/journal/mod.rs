//! Creates that outlive a kill.

mod adoption;
mod faults;
mod leftovers;
mod quiet;
mod recovery;
mod stops;

use std::fs;
use std::path::PathBuf;

use nimbus_sim::{Fault, Route};

use crate::harness::{APPLY, Outcome, Project, Running, Signal, Target, wait_until};

const FOLDER: &str = ".terraform/crudline/nimbus";
const LEFTOVER: &str = "left creates unfinished";
const STOPPED: &str = "may have made this already";

/// Kills the CLI and the provider at once, and ends every fault.
#[track_caller]
fn kill(tf: &Project, mut run: Running) {
    run.signal(Target::Group, Signal::Kill);
    run.wait().was_killed();
    wait_until("the provider is dead", || !run.provider_is_running());
    tf.cloud.heal();
}

/// Applies with a fault on each route, and kills the run once each has had one more call.
#[track_caller]
fn kill_at(tf: &Project, fault: Fault, routes: &[Route]) {
    let before: Vec<_> = routes.iter().map(|route| tf.count(*route)).collect();
    for route in routes {
        tf.cloud.inject(fault.clone().on(*route));
    }
    let apply = tf.start(APPLY);
    for (route, calls) in routes.iter().zip(before) {
        tf.wait_for(*route, calls + 1);
    }
    kill(tf, apply);
}

/// Kills an apply whose volume has an ID in the journal.
#[track_caller]
fn kill_at_first_poll(tf: &Project) {
    kill_at(tf, Fault::HangBefore, &[Route::GetVolume]);
}

/// Kills an apply whose creates have taken effect, with only their keys in the journal.
#[track_caller]
fn kill_in_flight(tf: &Project, routes: &[Route]) {
    hang_if_called(tf, Route::ListVolumes);
    kill_at(tf, Fault::HangAfter, routes);
}

/// Keeps a run from getting any further by this call, in case its kill is slow to come.
fn hang_if_called(tf: &Project, route: Route) {
    tf.cloud.inject(Fault::HangBefore.on(route).optional());
}

fn files(tf: &Project) -> Vec<PathBuf> {
    let files = fs::read_dir(tf.path(FOLDER)).into_iter().flatten();
    files.map(|file| file.unwrap().path()).collect()
}

fn logs(tf: &Project) -> Vec<PathBuf> {
    let mut files = files(tf);
    files.retain(|file| file.extension().is_some_and(|kind| kind == "jsonl"));
    files
}

/// The run's word, from an error or a warning.
#[track_caller]
fn word(outcome: &Outcome) -> String {
    let (_, rest) = outcome
        .text
        .split_once("CRUDLINE_DISMISS=")
        .expect(&outcome.text);
    rest.split_whitespace().next().unwrap().to_owned()
}

fn ids(tf: &Project) -> Vec<String> {
    let objects = tf.cloud.objects().into_iter();
    objects.map(|object| object.id).collect()
}

/// Asserts that one apply settles everything without stopping, and that the journal ends up empty.
#[track_caller]
fn recover(tf: &Project) {
    tf.apply().succeeded().never_says("not picked up");
    tf.assert_settled();
    assert_eq!(logs(tf), [] as [PathBuf; 0]);
}
