//! Reaching the API server, and what its errors prove.

use std::time::Duration;

use crudline::Error;
use http::{HeaderMap, StatusCode, Uri};
use kube::core::Status;
use kube::{Client, Config};

/// A client for the API server at `server`, whose certificate must come from the authority
/// `ca_der`. Neither a kubeconfig nor in-cluster settings are ever consulted.
pub fn connect(server: Uri, ca_der: Vec<u8>, token: &str) -> Result<Client, kube::Error> {
    let mut config = Config::new(server);
    config.root_cert = Some(vec![ca_der]);
    config.auth_info.token = Some(token.trim().into());
    // kube would resend a create after a 503 or 504, and then trip over its own object.
    config.default_retry = false;
    Client::try_from(config)
}

pub(crate) fn classify(error: kube::Error) -> Error {
    match error {
        kube::Error::Api(status) => classify_status(&status),
        kube::Error::Service(cause) if failed_to_connect(&*cause) => Error::from_connect(cause),
        kube::Error::BuildRequest(_) | kube::Error::HttpError(_) | kube::Error::Auth(_) => {
            Error::fatal(error)
        }
        _ => Error::ambiguous(error),
    }
}

/// kube makes a `Status` of any error body, a gateway's too, and drops the headers.
fn classify_status(status: &Status) -> Error {
    let Ok(code) = StatusCode::from_u16(status.code) else {
        return Error::ambiguous("an error reply that is not from Kubernetes");
    };
    let details = status.details.as_ref();
    // Only a reply that names the object shows that the object, and not the route, is missing.
    let names_object = details.is_some_and(|details| !details.name.is_empty());
    let error = match code {
        StatusCode::NOT_FOUND | StatusCode::GONE if !names_object => {
            Error::from_gateway(code, &HeaderMap::new())
        }
        _ => Error::from_api(code, &HeaderMap::new(), status.message.clone()),
    };
    match details.map(|details| details.retry_after_seconds) {
        Some(seconds @ 1..) => error.retry_after(Duration::from_secs(seconds.into())),
        _ => error,
    }
}

fn failed_to_connect(error: &(dyn std::error::Error + 'static)) -> bool {
    (error.downcast_ref()).is_some_and(hyper_util::client::legacy::Error::is_connect)
}

#[cfg(test)]
mod tests {
    use crudline::Class;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_404_that_names_the_object_means_absence() {
        for (body, class) in [
            (
                json!({ "code": 404, "details": { "name": "widgets.example.com" } }),
                Class::NotFound,
            ),
            (
                json!({ "code": 404, "reason": "NotFound", "details": {} }),
                Class::Transient,
            ),
            (
                json!({ "code": 404, "message": "<html>" }),
                Class::Transient,
            ),
            (json!({ "message": "no route" }), Class::Ambiguous),
        ] {
            let status = serde_json::from_value(body.clone()).unwrap();
            assert_eq!(classify_status(&status).class(), class, "{body}");
        }
    }
}
