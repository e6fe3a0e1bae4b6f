//! The simulator as an HTTP client sees it.

mod api;
mod faults;
mod many;
mod program;

use std::time::Duration;

use nimbus_sim::Simulator;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

/// A cloud whose work takes no time unless a fault holds it.
async fn cloud() -> Simulator {
    let cloud = Simulator::for_test().await;
    cloud.set_work_time(Duration::ZERO);
    cloud
}

/// `line` is a method and a path, such as `GET /tokens/token-1`.
fn request(endpoint: &str, line: &str, body: Value) -> RequestBuilder {
    let (method, path) = line.split_once(' ').unwrap();
    let method: Method = method.parse().unwrap();
    let client = Client::builder().no_proxy().build().unwrap();
    client
        .request(method, format!("{endpoint}{path}"))
        .json(&body)
}

async fn send(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    (status, response.json().await.unwrap_or_default())
}

async fn call(cloud: &Simulator, line: &str, body: Value) -> (u16, Value) {
    send(request(&cloud.endpoint(), line, body)).await
}

async fn get(cloud: &Simulator, path: &str) -> (u16, Value) {
    call(cloud, &format!("GET {path}"), Value::Null).await
}

async fn create_cluster(cloud: &Simulator, key: &str) -> (u16, Value) {
    let body = json!({ "name": "main", "size": 3, "group": "blue", "password": "hunter2" });
    send(request(&cloud.endpoint(), "POST /clusters", body).header("Idempotency-Key", key)).await
}

/// The status and the error's code.
fn refusal((status, body): (u16, Value)) -> String {
    format!("{status} {}", body["code"].as_str().unwrap_or("-"))
}
