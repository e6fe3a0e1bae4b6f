//! HTTP: routing, authentication, and the faults of the connection.

use std::collections::HashMap;
use std::future::pending;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, Html, IntoResponse, Response};
use axum::{Extension, Json, Router, routing};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::api::{self, Answer};
use crate::world::Shared;
use crate::{Call, Fault, Refusal, Rejection, Route, control};

/// Marks a response that is never sent: the connection is closed instead.
#[derive(Clone, Copy)]
struct HangUp;

/// Serves until the future is dropped, which also closes every connection.
///
/// `axum::serve` would do, but for giving a handler no way to hang up.
pub(crate) async fn run(listener: TcpListener, world: Shared) {
    let mut router = Router::new().nest("/_sim", control::routes());
    for (route, method, path) in Route::TABLE {
        router = router.route(path, routing::on(method, serve).layer(Extension(route)));
    }
    let router = TowerToHyperService::new(router.with_state(world));

    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely, until some connection ends.
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        let router = router.clone();
        let service = service_fn(move |request| {
            let response = router.call(request);
            async move {
                let Ok(response) = response.await;
                match response.extensions().get::<HangUp>() {
                    Some(HangUp) => Err("hanging up"),
                    None => Ok(response),
                }
            }
        });
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn serve(
    State(world): State<Shared>,
    Extension(route): Extension<Route>,
    id: Option<Path<String>>,
    Query(mut query): Query<HashMap<String, String>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let bearer = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
    let mut released = world.releases();
    let (route, ids) = match (route, query.get("ids")) {
        (Route::ListVolumes, Some(ids)) => {
            (Route::GetVolumes, ids.split(',').map(Into::into).collect())
        }
        _ => (route, Vec::new()),
    };

    // One lock covers the log and the effect, so whoever waits for a call also sees what it did.
    let (call, faults, fault, answer) = {
        let mut world = world.lock();
        let call = Call {
            route,
            id: id.map(|Path(id)| id),
            label: query.remove("label"),
            ids,
            idempotency_key: header("idempotency-key").map(str::to_owned),
            body: serde_json::from_slice(&body).unwrap_or_default(),
            at: world.cloud.now(),
            refusal: world.admit(bearer).err(),
        };
        world.log(call.clone());
        if let Some(refusal) = call.refusal {
            return refuse(refusal);
        }
        let (fault, faults) = world.rules.strike(route);
        let is_stopped = matches!(
            fault,
            Some(
                Fault::HangBefore
                    | Fault::Delay(_)
                    | Fault::LoseRequest
                    | Fault::LateCommit(_)
                    | Fault::Reject(_)
            )
        );
        let answer = (!is_stopped).then(|| api::answer(&mut world.cloud, &call, &faults));
        (call, faults, fault, answer)
    };

    // A task of its own, since hyper drops this future when the client leaves.
    let answer_in = |delay| {
        tokio::spawn(async move {
            sleep(delay).await;
            api::answer(&mut world.lock().cloud, &call, &faults)
        })
    };
    let answer = match fault {
        Some(Fault::HangBefore) => pending().await,
        Some(Fault::HangAfter) => released.changed().await.ok().and(answer),
        Some(Fault::Delay(delay)) => answer_in(delay).await.ok(),
        Some(Fault::DelayReply(delay)) => {
            sleep(delay).await;
            answer
        }
        Some(Fault::LoseRequest | Fault::LoseReply) => None,
        Some(Fault::LateCommit(delay)) => {
            answer_in(delay);
            None
        }
        Some(Fault::GarbleReply) => match answer {
            Some(Ok((status, body))) if !body.is_null() => return garble(status, &body),
            other => other,
        },
        Some(Fault::Reject(rejection) | Fault::RejectAfter(rejection)) => {
            let mut request = String::from_utf8_lossy(&body).into_owned();
            request.extend(bearer.map(|token| format!(" from bearer {token}")));
            return reject(&rejection, &request);
        }
        _ => answer,
    };
    answer.map_or_else(|| Extension(HangUp).into_response(), reply)
}

fn reply(answer: Answer) -> Response {
    match answer {
        Ok((status, Value::Null)) => status.into_response(),
        Ok((status, body)) => (status, Json(body)).into_response(),
        Err(rejection) => reject(&rejection, ""),
    }
}

fn garble(status: StatusCode, body: &Value) -> Response {
    let mut bytes = body.to_string().into_bytes();
    bytes.truncate(bytes.len() / 2);
    (status, [(header::CONTENT_TYPE, "application/json")], bytes).into_response()
}

fn refuse(refusal: Refusal) -> Response {
    let (status, code, message) = match refusal {
        Refusal::Unauthorized => (401, "unauthorized", "the bearer token is missing or wrong"),
        Refusal::RateLimited => (429, "rate_limited", "too many calls"),
    };
    reject(&Rejection::api(status, code, message), "")
}

fn reject(rejection: &Rejection, request: &str) -> Response {
    let status = rejection.status.0;
    let mut message = (rejection.message.clone()).unwrap_or_else(|| status.to_string());
    if rejection.echo {
        message = format!("{message}; the request was {request}");
    }
    let retry_after = (rejection.retry_after).map(|wait| (header::RETRY_AFTER, wait.to_string()));
    let location = (rejection.location.clone()).map(|path| (header::LOCATION, path));
    let headers = AppendHeaders(retry_after.into_iter().chain(location));
    let body = match &rejection.code {
        Some(code) => Json(json!({ "error": message, "code": code })).into_response(),
        None => Html(format!("<html><body><h1>{message}</h1></body></html>")).into_response(),
    };
    (status, headers, body).into_response()
}
