//! Programs that never become a provider.

use std::env;
use std::path::Path;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::Instant;

use super::fake::{Front, diagnostics, named, packed};
use crate::forward::fields::Fields;
use crate::forward::handshake::START_LIMIT;
use crate::forward::process::{Log, Process};

/// One of the scripts beside this file.
fn script(name: &str) -> Front {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/forward/tests/programs");
    Front::running(&folder.join(name))
}

async fn assert_fails(front: &Front, words: &[&str]) {
    let error = diagnostics(&front.call("GetProviderSchema", Fields::default()).await, 4);
    let has_all = words.iter().all(|words| error.contains(words));
    assert!(
        error.starts_with("The Go provider did not start") && has_all,
        "{error}"
    );
    assert!(
        !error.trim_end().ends_with('.'),
        "Terraform adds one: {error}"
    );
}

#[tokio::test]
async fn a_relative_path_starts_beside_our_binary_and_is_never_looked_up() {
    let beside = env::current_exe()
        .unwrap()
        .canonicalize()
        .unwrap()
        .with_file_name("sh");
    let front = Front::running(Path::new("sh"));
    assert_fails(
        &front,
        &[beside.to_str().unwrap(), "No such file", "`init` again"],
    )
    .await;
}

#[tokio::test]
async fn a_provider_never_forwards_to_itself() {
    let front = Front::running(&env::current_exe().unwrap());
    assert_fails(&front, &["That is this program"]).await;
}

#[tokio::test]
async fn a_failed_start_is_explained_in_the_programs_own_words() {
    assert_fails(
        &script("panics"),
        &["exit status: 2", "It said: panic: no plugins"],
    )
    .await;
    assert_fails(
        &script("serves-plaintext"),
        &["5 or 6 with TLS", "It said: 1|5|unix"],
    )
    .await;
}

#[tokio::test]
async fn its_socket_goes_in_a_private_folder() {
    assert_fails(&script("shows-its-folder"), &["It said: drwx------"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_start_that_hangs_is_given_up_once() {
    let (front, began) = (script("hangs"), Instant::now());
    for _ in 0..2 {
        assert_fails(&front, &["not ready after 60 seconds"]).await;
    }
    assert_eq!(began.elapsed().as_secs(), START_LIMIT.as_secs());
}

#[tokio::test(start_paused = true)]
async fn stop_ends_the_wait_for_a_start() {
    let front = script("hangs");
    let stop = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        front.call("StopProvider", Fields::default()).await
    };
    tokio::join!(assert_fails(&front, &["interrupted"]), stop);
}

#[tokio::test(start_paused = true)]
async fn a_call_about_a_ported_type_does_not_start_it() {
    let call = named("acme_user").with(2, packed(serde_json::json!({ "name": "ann" })));
    let reply = script("hangs").call("ValidateResourceConfig", call).await;
    assert_eq!(reply, Fields::default());
}

#[tokio::test]
async fn a_process_that_is_dropped_is_killed() {
    let mut command = Command::new("sleep");
    command.arg("600");
    let (process, first_line) = Process::spawn(command, Log::Copied).unwrap();
    drop(process);
    assert_eq!(first_line.await.unwrap(), "", "its stdout has closed");
}
