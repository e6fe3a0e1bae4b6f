//! The README's resource.

#[rustfmt::skip]
#[path = "../../examples/quickstart/src/clusters.rs"]
mod clusters;

use std::process::Command;
use std::time::Duration;

use crudline::rest::Client;
use crudline_test::Check;
use nimbus_sim::{Phase, Simulator};

use crate::clusters::{Clusters, Spec};

#[test]
fn it_rides_out_both_faults_and_makes_one_cluster() {
    let output = Command::new(env!("CARGO_BIN_EXE_quickstart"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    for line in [
        "`create` failed",
        "`read` failed",
        "status: pending",
        "succeeded",
        "clusters in the cloud: 1",
    ] {
        assert!(text.contains(line), "{line:?} is missing from:\n{text}");
    }
}

#[tokio::test]
async fn it_passes_the_check() {
    let millis = Duration::from_millis;
    let cloud = Simulator::for_test().await;
    cloud.set_work_time(millis(5));
    let api_error = |body: &serde_json::Value| Some(body["error"].as_str()?.to_owned());
    let api = Client::new(&cloud.endpoint(), api_error).unwrap();
    let spec = |name: &str, size| Spec {
        name: name.into(),
        size,
    };

    let report = Check::from_fn(|| Clusters { api: api.clone() })
        .specs([spec("web", 3), spec("web", 5)])
        .strangers([spec("db", 1)])
        .census(async || cloud.objects().into_iter().map(|object| object.id))
        .inspect(async |id, spec| {
            let object = cloud.object(id);
            object.is_some_and(|it| it.phase == Phase::Ready && it.size == i64::from(spec.size))
        })
        .settings(|settings| {
            // The simulator doesn't lag, and a busy machine is no hung call.
            settings
                .with_consistency(millis(20))
                .with_attempt(Duration::from_secs(60))
                .with_poll_max(millis(2))
                .with_backoff_max(millis(2))
        })
        .run()
        .await
        .unwrap();
    assert_eq!(report.notes(), [""; 0]);
}
