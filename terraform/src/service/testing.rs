//! What tests need to call a [`Service`] as core does.

use serde_json::json;

use super::Service;
use crate::Provider;
use crate::plugin::messages::{self, Configure, Encoded};
use crate::value::{json, msgpack};

/// Whether tokio's clock stands still while the system's moves on. Only then do handlers run on the
/// test's own thread, so pause the clock only in a test that has a wait to skip.
pub(crate) fn clock_is_paused() -> bool {
    let (tokios, systems) = (tokio::time::Instant::now(), std::time::Instant::now());
    while systems.elapsed().is_zero() {
        std::hint::spin_loop();
    }
    tokios.elapsed().is_zero()
}

/// It keeps no journal.
pub(crate) async fn configured<Client: Clone + Send + 'static>(
    provider: Provider<Client>,
) -> Service {
    let service = provider.into_service().for_attaching();
    assert_eq!(said(&service.schema().diagnostics), "");
    let config = Some(encoded(&json!({})));
    let configured = service.configure(Configure { config }).await;
    assert_eq!(said(&configured.diagnostics), "");
    service
}

pub(crate) fn encoded(value: &serde_json::Value) -> Encoded {
    Encoded {
        msgpack: Vec::new(),
        json: value.to_string().into_bytes(),
    }
}

pub(crate) fn decoded(encoded: Option<&Encoded>) -> serde_json::Value {
    let value = encoded.map(|encoded| msgpack::decode(&encoded.msgpack).unwrap());
    json::to_json(&value.unwrap_or_default())
}

/// Every summary and detail, as one text.
pub(crate) fn said(diagnostics: &[messages::Diagnostic]) -> String {
    let texts = diagnostics.iter();
    String::from_iter(texts.map(|said| format!("{}\n{}\n", said.summary, said.detail)))
}
