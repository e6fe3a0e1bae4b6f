//! The program with no host, as a user runs it.

use std::process::Stdio;

use nimbus_sim::{Fault, Rejection, Route, Simulator};
use tempfile::TempDir;
use tokio::process::Command;

fn standalone(cloud: &Simulator, folder: &TempDir, size: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_standalone"));
    command.arg(cloud.endpoint()).arg(folder.path()).arg(size);
    command.stderr(Stdio::null()).kill_on_drop(true);
    command
}

/// What it did, or else its errors.
async fn run(cloud: &Simulator, folder: &TempDir, size: &str) -> Result<String, String> {
    let output = standalone(cloud, folder, size).output().await.unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    match output.status.success() {
        true => Ok(text(&output.stdout)),
        false => Err(text(&output.stderr)),
    }
}

#[tokio::test]
async fn a_create_that_is_killed_is_picked_up_and_each_run_says_what_it_did() {
    let (cloud, folder) = (Simulator::for_test().await, TempDir::new().unwrap());
    cloud.inject(Fault::HangAfter.on(Route::CreateVolume).once());
    let mut killed = standalone(&cloud, &folder, "10").spawn().unwrap();
    cloud.wait_for_calls(Route::CreateVolume, 1).await;
    killed.kill().await.unwrap();

    for (size, done) in [("10", "created"), ("10", "unchanged"), ("20", "updated")] {
        assert_eq!(run(&cloud, &folder, size).await.unwrap(), done);
        let sizes: Vec<_> = cloud.objects().iter().map(|it| it.size).collect();
        assert_eq!(sizes, [size.parse::<i64>().unwrap()]);
    }
    assert_eq!(run(&cloud, &folder, "delete").await.unwrap(), "deleted");
    assert!(cloud.objects().is_empty());
    assert!(!folder.path().join("record.json").exists());
}

#[tokio::test]
async fn it_stops_at_a_failure_that_no_retry_helps() {
    let (cloud, folder) = (Simulator::for_test().await, TempDir::new().unwrap());
    let refusal = Rejection::api(400, "invalid", "too large");
    cloud.inject(Fault::Reject(refusal).on(Route::CreateVolume).once());
    let said = run(&cloud, &folder, "10").await.unwrap_err();
    assert!(said.contains("too large"), "{said}");

    run(&cloud, &folder, "10").await.unwrap();
    let other_cloud = Simulator::for_test().await;
    let said = run(&other_cloud, &folder, "10").await.unwrap_err();
    assert!(said.contains("Elsewhere"), "{said}");
    assert!(other_cloud.objects().is_empty());
}

#[tokio::test]
async fn a_second_process_is_shut_out() {
    let (cloud, folder) = (Simulator::for_test().await, TempDir::new().unwrap());
    cloud.inject(Fault::StayPending.on(Route::CreateVolume).once());
    let _first = standalone(&cloud, &folder, "10").spawn().unwrap();
    cloud.wait_for_calls(Route::CreateVolume, 1).await;
    let said = run(&cloud, &folder, "10").await.unwrap_err();
    assert!(said.contains("can't lock"), "{said}");
}
