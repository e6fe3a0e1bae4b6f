//! A resource with what Nimbus lacks: a chosen ID, `configure`, and most of the schema's options.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use crudline::{Accepted, Cx, Done, Error, Status, resource};
use crudline_kube::{Attribute, Schema};

#[derive(Clone, Attribute)]
pub enum Tier {
    Hot,
    Cold,
}

/// A bucket.
#[derive(Schema)]
#[schema(at_least_one_of(tier, rules))]
pub struct BucketSpec {
    #[schema(replace, length = 1..=63, pattern = r"^[a-z][a-z\d-]*$")]
    name: String,
    #[schema(default = 10, range = 1..=1000, replace_if = shrinks)]
    quota_gb: u32,
    tier: Option<Tier>,
    #[schema(replace)]
    namespace: Option<String>,
    #[schema(replace)]
    zones: Option<BTreeSet<String>>,
    #[schema(deprecated = "Use rules.", conflicts_with = rules)]
    expiry_days: Option<f64>,
    labels: Option<BTreeMap<String, Option<String>>>,
    rules: Option<Vec<Rule>>,
    replicas: Option<Vec<Replica>>,
    encryption: Option<Encryption>,
    #[schema(sensitive, replace)]
    seed: Option<String>,
}

fn shrinks(old: &u32, new: &u32) -> bool {
    new < old
}

#[derive(Schema)]
#[schema(exactly_one_of(prefix, suffix))]
pub struct Rule {
    prefix: Option<String>,
    suffix: Option<String>,
    #[schema(default = true)]
    on: bool,
}

#[derive(Schema)]
pub struct Replica {
    #[schema(replace)]
    region: String,
    tags: BTreeMap<String, Vec<String>>,
}

#[derive(Schema)]
pub struct Encryption {
    #[schema(replace)]
    cipher: String,
    #[schema(sensitive)]
    passphrase: String,
}

#[derive(Clone, PartialEq, Schema)]
pub struct Bucket {
    name: String,
    quota_gb: u32,
    bytes_free: u64,
    access: Access,
}

#[derive(Clone, PartialEq, Schema)]
pub struct Access {
    key_id: String,
    /// Only a create shows it, and `read` leaves keeping it to the host.
    #[schema(sensitive, stable)]
    secret_key: Option<String>,
}

#[derive(Default)]
pub struct Cloud {
    pub quotas: BTreeMap<String, u32>,
    pub writes: Vec<String>,
    pub reads: usize,
    pub loses_replies: bool,
    /// Reads of a bucket that exists fail.
    pub hides_buckets: bool,
}

#[derive(Clone, Default)]
pub struct Buckets(pub Arc<Mutex<Cloud>>);

fn bucket(name: &str, quota_gb: u32, secret_key: Option<String>) -> Bucket {
    let access = Access {
        key_id: format!("id-of-{name}"),
        secret_key,
    };
    Bucket {
        name: name.into(),
        quota_gb,
        bytes_free: u64::MAX,
        access,
    }
}

#[resource(
    timeouts(create = "1m", update = "1m", delete = "1m"),
    consistency = "100ms"
)]
impl Buckets {
    fn id(spec: &BucketSpec) -> String {
        spec.name.clone()
    }

    async fn create(
        &self,
        spec: &BucketSpec,
        cx: &Cx<Bucket>,
    ) -> Result<Accepted<String, Bucket>, Error> {
        if let Some(Encryption { passphrase, .. }) = &spec.encryption {
            cx.warn(format!("{passphrase} is a weak passphrase."));
        }
        let (name, mut cloud) = (&spec.name, self.0.lock().unwrap());
        cloud.quotas.insert(name.clone(), spec.quota_gb);
        cloud.writes.push(format!("create {name}"));
        if cloud.loses_replies {
            return Err(Error::ambiguous("the connection was reset"));
        }
        Ok(Accepted::new(name.clone()).with_state(bucket(
            name,
            spec.quota_gb,
            Some(format!("key-of-{name}")),
        )))
    }

    async fn configure(&self, id: &str, _: &BucketSpec, _: Bucket) -> Result<(), Error> {
        self.0
            .lock()
            .unwrap()
            .writes
            .push(format!("configure {id}"));
        Ok(())
    }

    async fn read(&self, id: &str) -> Result<Status<Bucket>, Error> {
        let mut cloud = self.0.lock().unwrap();
        cloud.reads += 1;
        let quota = cloud.quotas.get(id).copied();
        if cloud.hides_buckets && quota.is_some() {
            return Err(Error::fatal("access denied"));
        }
        Ok(quota.map_or(Status::Gone, |quota| Status::Ready(bucket(id, quota, None))))
    }

    async fn update(&self, id: &str, spec: &BucketSpec) -> Result<Done<Bucket>, Error> {
        let mut cloud = self.0.lock().unwrap();
        cloud.quotas.insert(id.into(), spec.quota_gb);
        cloud.writes.push(format!("update {id}"));
        Ok(Done(bucket(id, spec.quota_gb, None)))
    }

    fn settled(spec: &BucketSpec, seen: &Bucket) -> bool {
        spec.quota_gb == seen.quota_gb
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        let mut cloud = self.0.lock().unwrap();
        cloud.quotas.remove(id);
        cloud.writes.push(format!("delete {id}"));
        Ok(())
    }
}
