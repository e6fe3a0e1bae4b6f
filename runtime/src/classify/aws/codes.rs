//! What an AWS error code means. Each service has codes of its own, but they are made of the same
//! few words.

use std::time::Duration;

use http::StatusCode;

use crate::classify::{Class, Meaning};

/// The SDK mends the cause before its next call: it fetches new credentials, or signs with the
/// server's time. The retries are brief, since it may have nothing better to try.
pub(super) const STALE_SIGNATURE: Meaning = Meaning {
    retry_window: Some(Duration::from_secs(10)),
    ..Meaning::plain(Class::Unauthenticated)
};

const ABSENCE: &[&str] = &[
    "DoesNotExist",
    "NoSuch",
    "NonExistent",
    "Nonexistent",
    "NotExists",
    "NotFound",
    "UnknownMonitor",
    "UnknownResource",
    "UnknownSubscription",
    "UnknownTopic",
];

/// Keys and roles that an object relies on. A read of a live object can report them missing.
const DEPENDENCIES: &[&str] = &[
    "DefaultRole",
    "EncryptionKey",
    "IamRole",
    "KMS",
    "Kms",
    "ServiceLinkedRole",
];

/// How the names of an object's optional parts end.
const PARTS: &[&str] = &[
    "Attribute",
    "CatalogData",
    "Config",
    "Configuration",
    "Controls",
    "DNSSEC",
    "MonitoringSubscription",
    "Options",
    "Policy",
    "PolicyPreview",
    "Tag",
    "TagSet",
];

/// Named like parts, but each is an object with an ID of its own.
const WHOLE_OBJECTS: &[&str] = &[
    "CachePolicy",
    "ContinuousDeploymentPolicy",
    "FieldLevelEncryptionConfig",
    "HsmConfiguration",
    "OriginRequestPolicy",
    "QueryLoggingConfig",
    "RealtimeLogConfig",
    "ResponseHeadersPolicy",
    "SnapmirrorPolicy",
    "SnapshotPolicy",
    "TrafficPolicy",
];

/// `None` leaves the decision to the status. The order matters, as a code can have two of the
/// words: `ConcurrentLimitExceeded` passes, and `NoSuchFunctionExists` is no conflict.
pub(super) fn meaning_of_code(code: &str, status: StatusCode) -> Option<Meaning> {
    let name = Name::of(code);
    if is_rate_limit(code, name, status) {
        return Some(Meaning::THROTTLED);
    }
    (about_the_request(name))
        .or_else(|| absence(name))
        .or_else(|| server_fault(name))
        .or_else(|| passing_obstacle(name))
        .or_else(|| refusal(name))
}

fn is_rate_limit(code: &str, name: Name<'_>, status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS
        // DynamoDB and Kinesis limit rates with this. Under another status, or spelled as IAM's
        // `LimitExceeded`, it is a quota.
        || (code == "LimitExceededException" && status == StatusCode::BAD_REQUEST)
        || name.has(&["RateExceeded", "RateLimit", "Throttl", "ThroughputExceeded"])
        || name.ends(&["TooManyRequests", "TooManyUpdates"])
        || name.is(&["BandwidthLimitExceeded", "RequestLimitExceeded", "SlowDown"])
}

/// Its credentials, its client token or its address.
fn about_the_request(name: Name<'_>) -> Option<Meaning> {
    Some(match name.0 {
        "ExpiredToken" | "RequestExpired" | "RequestInTheFuture" | "RequestTimeTooSkewed" => {
            STALE_SIGNATURE
        }
        "AuthFailure"
        | "InvalidAccessKeyId"
        | "InvalidClientTokenId"
        | "InvalidSignature"
        | "InvalidToken"
        | "SignatureDoesNotMatch"
        | "UnrecognizedClient" => Class::Unauthenticated.into(),
        // An earlier request with this client token took effect.
        "ClientTokenConflict"
        | "IdempotencyConflict"
        | "IdempotencyParameterMismatch"
        | "IdempotentParameterMismatch"
        | "RequestAlreadyProcessed"
        | "TokenAlreadyExists" => Class::Unclassified.into(),
        // An earlier request with this client token is still running.
        "IdempotencyTokenInUse"
        | "IdempotentCallInProgress"
        | "RequestAlreadyInProgress"
        | "TransactionInProgress" => Class::Ambiguous.into(),
        // The endpoint is another service's.
        "UnknownOperation" => Meaning::NO_ROUTE,
        _ => return None,
    })
}

fn absence(name: Name<'_>) -> Option<Meaning> {
    if name.is(&["Gone"]) {
        return Some(Class::NotFound.into());
    }
    let (before, after) = ABSENCE.iter().find_map(|word| name.0.split_once(word))?;
    let missing = format!("{}{after}", before.trim_end_matches('.'));
    let missing = Name(&missing);
    let class = if missing.has(DEPENDENCIES) {
        Class::Fatal
    } else if missing.ends(PARTS) && !missing.is(WHOLE_OBJECTS) {
        // A bucket without tags is still there. Only the resource knows if it manages the part itself.
        Class::UnprovenNotFound
    } else {
        Class::NotFound
    };
    Some(class.into())
}

/// Some services send their own failures as 400, and the work may have been done.
fn server_fault(name: Name<'_>) -> Option<Meaning> {
    let is_fault = name.has(&["Internal"])
        || name.ends(&["TimedOut", "Timeout"])
        || name.is(&["ServiceFailure", "ServiceUnavailable"]);
    // `InvalidOriginReadTimeout` is about an argument.
    (is_fault && !name.starts(&["Invalid"])).then(|| Class::Ambiguous.into())
}

fn passing_obstacle(name: Name<'_>) -> Option<Meaning> {
    let passes = name.starts(&["Concurrent", "Retryable"])
        || name.ends(&[
            "ConcurrentModification",
            "InProgress",
            "OperationAborted",
            "PriorRequestNotComplete",
            "QueueDeletedRecently",
            "ReplicatedWriteConflict",
            "TemporarilyUnavailable",
            "TransactionConflict",
            "UnavailableEntity",
        ]);
    passes.then(|| Class::Transient.into())
}

fn refusal(name: Name<'_>) -> Option<Meaning> {
    // A quota often comes as 409, but waiting or importing is no cure for it.
    let is_quota = name.ends(&["LimitExceeded", "QuotaExceeded"]) || name.starts(&["TooMany"]);
    let only_sounds_like_a_conflict = name.has(&[
        "ConflictDetail",
        "ConflictFiles",
        "ConflictResolution",
        "DuplicateTagKeys",
        "NoManagementAccount",
        "NotInUse",
    ]);
    let is_taken = name.ends(&["Exists"])
        || name.has(&[
            "AlreadyExist",
            "AlreadyOwned",
            "AlreadyRegistered",
            "Duplicate",
        ]);
    if is_quota || only_sounds_like_a_conflict {
        Some(Class::Fatal.into())
    } else if is_taken || name.has(&["Conflict", "DependencyViolation", "InUse"]) {
        Some(Class::Conflict.into())
    } else if name.ends(&["OptimisticLock", "StaleData", "State"]) {
        Some(Meaning::WRONG_STATE)
    } else {
        None
    }
}

/// A code without the ending that says only that it is an error.
#[derive(Clone, Copy)]
struct Name<'a>(&'a str);

impl<'a> Name<'a> {
    fn of(code: &'a str) -> Self {
        let endings = ["Exception", "Fault", "Error"];
        Self(endings.into_iter().fold(code, str::trim_end_matches))
    }

    fn is(self, names: &[&str]) -> bool {
        names.contains(&self.0)
    }

    fn has(self, words: &[&str]) -> bool {
        words.iter().any(|word| self.0.contains(word))
    }

    fn starts(self, words: &[&str]) -> bool {
        words.iter().any(|word| self.0.starts_with(word))
    }

    fn ends(self, words: &[&str]) -> bool {
        words.iter().any(|word| self.0.ends_with(word))
    }
}
