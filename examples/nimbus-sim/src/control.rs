//! The routes under `/_sim`, which switch faults from outside the process.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::de::DeserializeOwned;

use crate::world::Shared;
use crate::{Call, Counts, Object};

type Outcome = Result<StatusCode, (StatusCode, String)>;

pub(crate) fn routes() -> Router<Shared> {
    Router::new()
        .route("/faults", post(inject).delete(heal))
        .route("/release", post(release))
        .route("/objects", get(objects))
        .route("/objects/{id}", post(change))
        .route("/calls", get(calls))
        .route("/counts", get(counts))
}

async fn inject(State(world): State<Shared>, body: String) -> Outcome {
    let rule = parse(&body)?;
    world.lock().rules.push(rule);
    Ok(StatusCode::NO_CONTENT)
}

async fn heal(State(world): State<Shared>) -> StatusCode {
    world.lock().heal();
    StatusCode::NO_CONTENT
}

async fn release(State(world): State<Shared>) -> StatusCode {
    world.lock().release();
    StatusCode::NO_CONTENT
}

async fn objects(State(world): State<Shared>) -> Json<Vec<Object>> {
    Json(world.lock().objects())
}

async fn change(State(world): State<Shared>, Path(id): Path<String>, body: String) -> Outcome {
    let change = parse(&body)?;
    match world.lock().change(&id, change) {
        Ok(()) => Ok(StatusCode::NO_CONTENT),
        Err(error) => Err((StatusCode::NOT_FOUND, format!("{error}\n"))),
    }
}

async fn calls(State(world): State<Shared>) -> Json<Vec<Call>> {
    Json(world.lock().calls.borrow().clone())
}

async fn counts(State(world): State<Shared>) -> Json<Counts> {
    Json(world.lock().counts())
}

/// Unlike the `Json` extractor, this takes what `curl -d` sends, whatever its content type.
fn parse<T: DeserializeOwned>(body: &str) -> Result<T, (StatusCode, String)> {
    serde_json::from_str(body).map_err(|error| (StatusCode::BAD_REQUEST, format!("{error}\n")))
}
