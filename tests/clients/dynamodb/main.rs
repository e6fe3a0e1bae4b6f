//! crudline's `aws` feature and the table resource, through the real SDK.

mod errors;
mod moto;
mod server;
mod signatures;
mod tables;

use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, Region, SharedCredentialsProvider};
use aws_types::SdkConfig;
use aws_types::sdk_config::RetryConfig;

const SESSION_TOKEN: &str = "not-a-real-session-token";

/// With the SDK's retries on, as `aws-config` leaves them. It is built by hand because that crate
/// would look for credentials beyond this machine.
fn config(endpoint: &str) -> aws_types::sdk_config::Builder {
    let credentials = Credentials::new("test", "test", Some(SESSION_TOKEN.into()), None, "tests");
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new("us-east-1"))
        .endpoint_url(endpoint)
        .credentials_provider(SharedCredentialsProvider::new(credentials))
        .http_client(aws_smithy_http_client::Builder::new().build_http())
        .retry_config(RetryConfig::standard())
}
