//! The API's routes, and the record of a call to one.

use std::time::Duration;

use axum::routing::MethodFilter;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One of the API's calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// `POST /clusters`
    CreateCluster,
    /// `GET /operations/{operation}`
    GetOperation,
    /// `GET /clusters/{id}`
    GetCluster,
    /// `GET /clusters/{id}/config`
    GetClusterConfig,
    /// `PATCH /clusters/{id}`
    PatchCluster,
    /// `PUT /clusters/{id}/password`
    SetClusterPassword,
    /// `DELETE /clusters/{id}`
    DeleteCluster,
    /// `POST /volumes`
    CreateVolume,
    /// `GET /volumes/{id}`
    GetVolume,
    /// `GET /volumes?ids=<id>,<id>`
    GetVolumes,
    /// `GET /volumes?label=<key>:<value>`
    ListVolumes,
    /// `PATCH /volumes/{id}`
    PatchVolume,
    /// `DELETE /volumes/{id}`
    DeleteVolume,
    /// `POST /tokens`
    CreateToken,
    /// `GET /tokens/{id}`
    GetToken,
    /// `DELETE /tokens/{id}`
    DeleteToken,
}

impl Route {
    /// `GetVolumes` has the path of `ListVolumes`, and only its query tells it apart.
    #[rustfmt::skip]
    pub(crate) const TABLE: [(Self, MethodFilter, &str); 15] = [
        (Self::CreateCluster,      MethodFilter::POST,   "/clusters"),
        (Self::GetOperation,       MethodFilter::GET,    "/operations/{id}"),
        (Self::GetCluster,         MethodFilter::GET,    "/clusters/{id}"),
        (Self::GetClusterConfig,   MethodFilter::GET,    "/clusters/{id}/config"),
        (Self::PatchCluster,       MethodFilter::PATCH,  "/clusters/{id}"),
        (Self::SetClusterPassword, MethodFilter::PUT,    "/clusters/{id}/password"),
        (Self::DeleteCluster,      MethodFilter::DELETE, "/clusters/{id}"),
        (Self::CreateVolume,       MethodFilter::POST,   "/volumes"),
        (Self::GetVolume,          MethodFilter::GET,    "/volumes/{id}"),
        (Self::ListVolumes,        MethodFilter::GET,    "/volumes"),
        (Self::PatchVolume,        MethodFilter::PATCH,  "/volumes/{id}"),
        (Self::DeleteVolume,       MethodFilter::DELETE, "/volumes/{id}"),
        (Self::CreateToken,        MethodFilter::POST,   "/tokens"),
        (Self::GetToken,           MethodFilter::GET,    "/tokens/{id}"),
        (Self::DeleteToken,        MethodFilter::DELETE, "/tokens/{id}"),
    ];

    /// Whether the call asks for a change.
    pub fn is_write(self) -> bool {
        Self::TABLE
            .iter()
            .any(|(route, method, _)| *route == self && *method != MethodFilter::GET)
    }
}

/// A request that the simulator received, whether or not it took effect.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// Which call it was.
    pub route: Route,
    /// The ID in its path, decoded.
    pub id: Option<String>,
    /// Its `label` query parameter, decoded.
    pub label: Option<String>,
    /// The IDs in its `ids` query parameter, decoded.
    pub ids: Vec<String>,
    /// Its `Idempotency-Key` header.
    pub idempotency_key: Option<String>,
    /// Its JSON body, or null.
    pub body: Value,
    /// When it arrived, counted from the simulator's start.
    pub at: Duration,
    /// Why it was turned away before any fault could apply, if it was.
    pub refusal: Option<Refusal>,
}

/// Why a call never reached the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// It lacked [the token](crate::Simulator::require_token), and got 401.
    Unauthorized,
    /// It was over [the rate limit](crate::Simulator::limit_rate), and got 429.
    RateLimited,
}
