//! AWS's error codes, in errors that are built as the SDK builds them.

use std::future::ready;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::date_time::{DateTime, Format};
use aws_smithy_types::error::ErrorMetadata;
use aws_types::SdkConfig;
use crudline::Class::{
    Ambiguous, Conflict, Fatal, NotFound, Transient, Unauthenticated, Unclassified,
    UnprovenNotFound,
};
use crudline::{
    Class, Classify, ClientError, Condition, Error, FailureKind, Record, Runner, SendOnce, Status,
    resource,
};
use tokio::time::Instant;

type AwsError = ClientError<SdkError<ErrorMetadata, HttpResponse>>;

const REQUEST_ID: (&str, &str) = ("x-amzn-requestid", "1");

/// An empty `code` is a reply without one.
async fn reply(status: u16, code: &str, headers: &[(&str, &str)]) -> AwsError {
    let mut reply = HttpResponse::new(status.try_into().unwrap(), SdkBody::empty());
    for &(name, value) in headers {
        (reply.headers_mut()).insert(name.to_owned(), value.to_owned());
    }
    let metadata = match code {
        "" => ErrorMetadata::builder(),
        code => ErrorMetadata::builder().code(code),
    };
    let error = SdkError::service_error(metadata.build(), reply);
    let client = SendOnce::aws(&SdkConfig::builder().build(), |_| ());
    (client.call(|()| ready(Err::<(), _>(error))).await).unwrap_err()
}

async fn error(status: u16, code: &str) -> AwsError {
    reply(status, code, &[REQUEST_ID]).await
}

/// Each has this class, and is neither throttled nor given a retry window.
async fn assert_plain(class: Class, status: u16, codes: &[&str]) {
    for code in codes {
        let error = error(status, code).await;
        let meaning = (error.class(), error.is_throttled(), error.retry_window());
        assert_eq!(meaning, (class, false, None), "{status} {code}");
    }
}

/// Each call fails with the next error, and works once there are none left.
struct Buckets(Mutex<Vec<AwsError>>);

#[resource(retain)]
impl Buckets {
    async fn create(&self, (): &()) -> Result<String, Error> {
        self.answer()?;
        Ok("logs".to_owned())
    }

    async fn read(&self, _: &str) -> Result<Status<()>, Error> {
        self.answer()?;
        Ok(Status::Ready(()))
    }
}

impl Buckets {
    async fn failing(times: usize, error: impl AsyncFn() -> AwsError) -> Runner<Self> {
        let mut errors = Vec::new();
        for _ in 0..times {
            errors.push(error().await);
        }
        Runner::new(Self(Mutex::new(errors)))
    }

    fn answer(&self) -> Result<(), Error> {
        let next = self.0.lock().unwrap().pop();
        next.map_or(Ok(()), |error| Err(error.into()))
    }
}

const ALWAYS: usize = 100;

#[tokio::test]
async fn every_spelling_of_absence_is_not_found() {
    let codes = [
        "AWS.SimpleQueueService.NonExistentQueue",
        "EntityNotExistsException",
        "GoneException",
        "InvalidInstanceID.NotFound",
        "NoSuchBucket",
        "NoSuchCachePolicy",
        "NoSuchConfigRuleException",
        "NoSuchFunctionExists",
        "QueueDoesNotExist",
        "RepositoryNotFoundException",
        "ResourceNotFoundException",
        "UnknownResourceFault",
        "WAFNonexistentItemException",
    ];
    assert_plain(NotFound, 400, &codes).await;
}

#[tokio::test(start_paused = true)]
async fn a_missing_part_or_key_does_not_drop_the_object() {
    let parts = [
        "LifecyclePolicyNotFoundException",
        "NoSuchBucketPolicy",
        "NoSuchCORSConfiguration",
        "NoSuchTagSet",
        "OwnershipControlsNotFoundError",
        "PolicyNotFound",
        "ProvisionedConcurrencyConfigNotFoundException",
        "RepositoryPolicyNotFoundException",
        "ServerSideEncryptionConfigurationNotFoundError",
    ];
    let dependencies = [
        "EncryptionKeyNotFoundException",
        "KMS.NotFoundException",
        "KmsKeyNotFoundException",
        "ServiceLinkedRoleNotFoundFault",
    ];
    assert_plain(UnprovenNotFound, 404, &parts).await;
    assert_plain(Fatal, 400, &dependencies).await;
    for code in parts.into_iter().chain(dependencies) {
        let buckets = Buckets::failing(ALWAYS, async || error(404, code).await).await;
        let mut record = Record::new("logs".to_owned());
        let failure = buckets.read(&mut record).await.unwrap_err();
        assert!(failure.to_string().contains(code), "{failure}");
        assert_ne!(record.condition(), Some(&Condition::Gone), "{code}");
    }

    let buckets = Buckets::failing(ALWAYS, async || error(404, "NoSuchBucket").await).await;
    let read = buckets.read(&mut Record::new("logs".to_owned())).await;
    assert_eq!(read.unwrap(), Condition::Gone);
}

#[tokio::test]
async fn absence_is_believed_only_from_aws_and_by_a_known_code() {
    for code in ["NotFound", "NoSuchTagSet", "Unheard", ""] {
        let error = reply(404, code, &[]).await;
        let meaning = (error.class(), error.may_be_misconfigured());
        assert_eq!(meaning, (Transient, true), "{code}");
    }
    assert_eq!(reply(500, "NotFound", &[]).await.class(), Ambiguous);
    assert_plain(Ambiguous, 500, &["ResourceNotFoundException"]).await;
    assert_plain(UnprovenNotFound, 404, &["ReportNotPresent"]).await;
    assert_plain(Transient, 404, &["UnknownOperationException"]).await;
}

#[tokio::test]
async fn every_spelling_of_a_taken_name_is_a_conflict() {
    let codes = [
        "BucketAlreadyOwnedByYou",
        "DBInstanceAlreadyExists",
        "InvalidGroup.Duplicate",
        "RepositoryNameExistsException",
        "ResourceExistsException",
        "ResourceInUseException",
        "SubscriptionAlreadyExist",
    ];
    assert_plain(Conflict, 400, &codes).await;
    let look_alikes = [
        "AWSOrganizationsNotInUseException",
        "DuplicateTagKeys",
        "InvalidConflictResolutionException",
    ];
    assert_plain(Fatal, 400, &look_alikes).await;
}

#[tokio::test(start_paused = true)]
async fn a_server_fault_sent_as_400_leaves_a_create_in_doubt() {
    let codes = [
        "InternalErrorException",
        "InternalServerError",
        "InternalServiceErrorException",
        "OperationTimeoutException",
        "RequestTimeout",
        "ServiceUnavailableError",
    ];
    assert_plain(Ambiguous, 400, &codes).await;
    assert_plain(Fatal, 400, &["InvalidOriginReadTimeout"]).await;

    let buckets = Buckets::failing(1, async || error(400, codes[2]).await).await;
    let failure = buckets.create(&()).await.unwrap_err();
    assert!(failure.to_string().contains("outcome unknown"), "{failure}");
}

#[tokio::test]
async fn a_rate_limit_is_throttling_and_a_quota_is_final() {
    for (status, code) in [
        (400, "LimitExceededException"),
        (400, "ProvisionedThroughputExceededException"),
        (400, "RateLimitExceededException"),
        (400, "ThrottlingException"),
        (429, "ServiceQuotaExceededException"),
        (503, "RequestLimitExceeded"),
        (503, "SlowDown"),
    ] {
        let error = error(status, code).await;
        assert!(error.class() == Transient && error.is_throttled(), "{code}");
    }
    let quotas = [
        "LimitExceeded",
        "LimitExceededException",
        "ServiceQuotaExceededException",
        "TooManyTagsException",
    ];
    assert_plain(Fatal, 409, &quotas).await;
    assert_plain(Fatal, 400, &["LimitExceeded", "TooManyRequestedAttributes"]).await;
}

#[tokio::test]
async fn other_work_on_the_object_is_waited_out() {
    let codes = [
        "AWS.SimpleQueueService.QueueDeletedRecently",
        "ConcurrentLimitExceededException",
        "ConcurrentModificationException",
        "ConcurrentUpdateException",
        "ScalingActivityInProgress",
        "WAFUnavailableEntityException",
    ];
    assert_plain(Transient, 400, &codes).await;
    for code in ["InvalidDBClusterStateFault", "WAFOptimisticLockException"] {
        let error = error(400, code).await;
        let meaning = (error.class(), error.retry_window());
        assert_eq!(meaning, (Fatal, Some(Duration::from_secs(30))), "{code}");
    }
}

#[tokio::test]
async fn a_used_client_token_does_not_say_that_nothing_was_made() {
    let done = [
        "ClientTokenConflictException",
        "IdempotentParameterMismatchException",
        "TokenAlreadyExistsException",
    ];
    assert_plain(Unclassified, 400, &done).await;
    assert_plain(Ambiguous, 409, &["IdempotencyTokenInUseException"]).await;
}

fn date(time: SystemTime) -> String {
    let whole_seconds = DateTime::from_secs(DateTime::from(time).secs());
    whole_seconds.fmt(Format::HttpDate).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_stale_signature_is_retried_briefly() {
    let (now, skew) = (SystemTime::now(), Duration::from_secs(20 * 60));
    for (status, code, server_time) in [
        (400, "ExpiredTokenException", now),
        (400, "RequestExpired", now),
        (403, "RequestTimeTooSkewed", now + skew),
        (403, "SignatureDoesNotMatch", now + skew),
        (400, "InvalidSignatureException", now - skew),
        (400, "AccessDeniedException", now - skew),
        (403, "", now + skew),
    ] {
        let date = date(server_time);
        let stale = async || reply(status, code, &[REQUEST_ID, ("date", &date)]).await;
        let created = Buckets::failing(1, stale).await.create(&()).await;
        assert_eq!(created.unwrap().id().unwrap(), "logs", "{code}");

        let (buckets, began) = (Buckets::failing(ALWAYS, stale).await, Instant::now());
        let (record, failure) = buckets.create(&()).await.unwrap_err().into_parts();
        assert_eq!((record, failure.kind()), (None, FailureKind::Refused));
        assert_eq!(began.elapsed().as_secs(), 10, "{code}");
    }
}

#[tokio::test]
async fn a_refusal_that_the_clock_does_not_explain_is_not_retried() {
    let (now, skew) = (SystemTime::now(), Duration::from_secs(20 * 60));
    for (code, server_time, class) in [
        ("InvalidSignatureException", now, Unauthenticated),
        ("UnrecognizedClientException", now, Unauthenticated),
        ("AccessDeniedException", now, Fatal),
        ("ValidationException", now + skew, Fatal),
    ] {
        let error = reply(400, code, &[REQUEST_ID, ("date", &date(server_time))]).await;
        let meaning = (error.class(), error.retry_window());
        assert_eq!(meaning, (class, None), "{code}");
    }
}

#[tokio::test]
async fn a_redirect_says_where_it_leads() {
    for code in ["TemporaryRedirect", ""] {
        let location = ("location", "https://eu.example/logs?X-Amz-Signature=abc");
        let text = reply(307, code, &[location]).await.to_string();
        assert!(text.contains(r#""https://eu.example/logs""#), "{text}");
    }
}
