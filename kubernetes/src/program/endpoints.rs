//! Answers a kubelet's probes and Prometheus.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use crate::metrics::Metrics;

#[derive(Clone, Copy)]
pub(super) struct Routes {
    pub health: bool,
    pub metrics: bool,
}

/// Serves on a task of its own, until the process ends.
pub(super) async fn start(
    address: &str,
    routes: Routes,
    metrics: Arc<Metrics>,
) -> Result<(), String> {
    // Go programs, and so most manifests, write every address as `:8081`.
    let full = address
        .strip_prefix(':')
        .filter(|port| !port.starts_with(':'))
        .map(|port| format!("0.0.0.0:{port}"));
    let refused = |error| format!("Can't listen on {address:?}: {error}");
    let listener = TcpListener::bind(full.as_deref().unwrap_or(address))
        .await
        .map_err(refused)?;
    let bound = listener.local_addr().map_err(refused)?;
    for (_, what) in [(routes.health, "health"), (routes.metrics, "metrics")]
        .iter()
        .filter(|(is_on, _)| *is_on)
    {
        tracing::info!("serving {what} on http://{bound}");
    }
    tokio::spawn(async move {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // The process may be out of file descriptors.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let metrics = metrics.clone();
            let service = service_fn(move |request: http::Request<_>| {
                std::future::ready(Ok::<_, Infallible>(answer(
                    request.uri().path(),
                    routes,
                    &metrics,
                )))
            });
            tokio::spawn(
                http1::Builder::new()
                    .timer(TokioTimer::new())
                    .serve_connection(TokioIo::new(stream), service),
            );
        }
    });
    Ok(())
}

fn answer(path: &str, routes: Routes, metrics: &Metrics) -> Response<String> {
    let (status, body) = match path {
        "/healthz" if routes.health => (StatusCode::OK, "ok\n".into()),
        // A standby is ready too, or a rolling update would wait for it forever.
        "/readyz" if routes.health => match metrics.readiness() {
            Ok(()) => (StatusCode::OK, "ok\n".into()),
            Err(why) => (StatusCode::SERVICE_UNAVAILABLE, why + "\n"),
        },
        "/metrics" if routes.metrics => (StatusCode::OK, metrics.render()),
        _ => (StatusCode::NOT_FOUND, "not found\n".into()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let media_type = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, media_type);
    response
}
