use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::{request, send};

const PROGRAM: &str = env!("CARGO_BIN_EXE_nimbus-sim");

#[tokio::test]
async fn faults_are_switched_by_flag_and_over_http() {
    let mut program = Command::new(PROGRAM)
        .args(["--port", "0", "--fault"])
        .arg(r#"{"route": "list_volumes", "fault": {"reject": {"status": 503}}}"#)
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(program.stdout.take().unwrap()).lines();
    let endpoint = lines.next_line().await.unwrap().unwrap();
    assert!(endpoint.starts_with("http://127.0.0.1:"));
    let call = |line, body| send(request(&endpoint, line, body));

    assert_eq!(call("GET /volumes", Value::Null).await.0, 503);
    assert_eq!(call("DELETE /_sim/faults", Value::Null).await.0, 204);
    assert_eq!(call("GET /volumes", Value::Null).await.0, 200);

    assert_eq!(
        call("POST /_sim/faults", json!({ "fault": { "lag": -1 } }))
            .await
            .0,
        400
    );
    assert_eq!(
        call("POST /_sim/faults", json!({ "fault": { "lag": 3600 } }))
            .await
            .0,
        204
    );
    call("POST /tokens", json!({ "description": "ci" })).await;
    assert_eq!(call("GET /tokens/token-1", Value::Null).await.0, 404);
    assert_eq!(
        call("GET /_sim/objects", Value::Null).await.1[0]["id"],
        "token-1"
    );
    assert_eq!(
        call("GET /_sim/calls", Value::Null).await.1[2]["route"],
        "create_token"
    );

    assert_eq!(
        call("POST /_sim/objects/token-1", json!("delete")).await.0,
        204
    );
    assert_eq!(
        call("POST /_sim/objects/token-1", json!("delete")).await.0,
        404
    );
    assert_eq!(call("GET /_sim/objects", Value::Null).await.1, json!([]));
}

#[tokio::test]
async fn a_misspelt_fault_is_refused_with_the_choices() {
    let mut program = Command::new(PROGRAM);
    program.args(["--port", "0", "--fault", r#"{"fault": "lose_repy"}"#]);
    let output = program.output().await.unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("`lose_reply`"));
}
