//! What each call does to the cloud, and what it answers.

use std::collections::BTreeMap;
use std::time::Duration;

use hyper::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cloud::{Cloud, Progress};
use crate::{Call, Change, Fault, Kind, Object, Phase, Rejection, Route};

const MOST_IDS: usize = 50;

/// A status and a body, which is null where there is none.
pub(crate) type Answer = Result<(StatusCode, Value), Rejection>;

pub(crate) fn answer(cloud: &mut Cloud, call: &Call, faults: &[Fault]) -> Answer {
    let lag = faults.iter().find_map(|fault| match fault {
        Fault::Lag(lag) => Some(*lag),
        _ => None,
    });
    let api = Api {
        cloud,
        call,
        faults,
        id: call.id.as_deref().unwrap_or_default(),
        lag: lag.unwrap_or_default(),
    };
    let (status, mut body) = match call.route {
        Route::CreateCluster => api.create_cluster(),
        Route::GetOperation => api.get_operation(),
        Route::GetCluster => api.get(Kind::Cluster),
        Route::GetClusterConfig => api.get_config(),
        Route::PatchCluster => api.patch_cluster(),
        Route::SetClusterPassword => api.set_password(),
        Route::DeleteCluster => api.delete_cluster(),
        Route::CreateVolume => api.create_volume(),
        Route::GetVolume => api.get(Kind::Volume),
        Route::GetVolumes => api.get_volumes(),
        Route::ListVolumes => api.list_volumes(),
        Route::PatchVolume => api.patch_volume(),
        Route::DeleteVolume => api.delete_volume(),
        Route::CreateToken => api.create_token(),
        Route::GetToken => api.get(Kind::Token),
        Route::DeleteToken => api.delete_token(),
    }?;
    if body.is_object() && faults.iter().any(|f| matches!(f, Fault::ExtraFields)) {
        body["placement"] = json!({ "zones": ["north", "south"], "pinned": false });
    }
    Ok((status, body))
}

struct Api<'a> {
    cloud: &'a mut Cloud,
    call: &'a Call,
    faults: &'a [Fault],
    id: &'a str,
    lag: Duration,
}

impl Api<'_> {
    fn create_cluster(self) -> Answer {
        let Some(key) = &self.call.idempotency_key else {
            return Err(invalid("the Idempotency-Key header is missing"));
        };
        if let Some(reply) = self.cloud.replies.get(key) {
            return Ok((StatusCode::ACCEPTED, reply.clone()));
        }
        let (name, size): (String, _) = (self.field("name")?, self.field("size")?);
        let (group, password) = (self.field("group")?, self.field("password")?);
        let is_namesake = |other: &Object| other.kind == Kind::Cluster && other.name == name;
        if self.cloud.live(Duration::ZERO).any(is_namesake) {
            let message = format!("a cluster named {name} exists");
            return Err(Rejection::api(409, "name_taken", &message));
        }
        let id = self.cloud.add(Kind::Cluster, name, size);
        (self.cloud).edit(&id, |new| (new.group, new.password) = (group, password));
        let operation =
            (self.cloud).start(&id, Phase::Creating, vec![Change::Recover], self.faults);
        let reply = json!({ "id": id, "operation": operation });
        self.cloud.replies.insert(key.clone(), reply.clone());
        Ok((StatusCode::ACCEPTED, reply))
    }

    fn get_operation(self) -> Answer {
        let body = match self.cloud.operation(self.id, self.lag) {
            None => return Err(not_found("operation", self.id)),
            Some(Progress::Running) => json!({ "done": false, "error": null }),
            Some(Progress::Done { error }) => json!({ "done": true, "error": error }),
        };
        Ok((StatusCode::OK, body))
    }

    fn get_config(self) -> Answer {
        let cluster = self.seen(Kind::Cluster)?;
        if cluster.phase != Phase::Ready {
            return Err(Rejection::api(
                409,
                "not_ready",
                "the cluster is not running",
            ));
        }
        Ok((StatusCode::OK, json!({ "ca_cert": cluster.ca_cert })))
    }

    fn patch_cluster(mut self) -> Answer {
        self.phase(Kind::Cluster)?;
        if self.cloud.has_running_operation(self.id) {
            return Err(busy());
        }
        let mut changes = vec![Change::Recover];
        changes.extend(self.field::<Option<_>>("size")?.map(Change::Resize));
        if self.call.body.get("group").is_some() {
            changes.push(Change::Regroup(self.field("group")?));
        }
        let operation = self.start(Phase::Updating, changes);
        Ok((StatusCode::ACCEPTED, json!({ "operation": operation })))
    }

    fn set_password(self) -> Answer {
        self.phase(Kind::Cluster)?;
        let password = self.field("password")?;
        (self.cloud).edit(self.id, |cluster| cluster.password = password);
        Ok((StatusCode::NO_CONTENT, Value::Null))
    }

    fn delete_cluster(mut self) -> Answer {
        match self.phase(Kind::Cluster)? {
            Phase::Creating | Phase::Updating => Err(busy()),
            Phase::Deleting => {
                let message = "the cluster is already being deleted";
                Err(Rejection::api(409, "already_deleting", message))
            }
            _ => {
                let operation = self.start(Phase::Deleting, vec![Change::Delete]);
                Ok((StatusCode::ACCEPTED, json!({ "operation": operation })))
            }
        }
    }

    fn create_volume(self) -> Answer {
        let (name, size) = (self.field("name")?, self.field("size")?);
        let labels: Option<BTreeMap<_, _>> = self.field("labels")?;
        let id = self.cloud.add(Kind::Volume, name, size);
        (self.cloud).edit(&id, |new| new.labels = labels.unwrap_or_default());
        let mut api = Api { id: &id, ..self };
        api.start(Phase::Creating, vec![Change::Recover]);
        Ok((StatusCode::CREATED, api.show(api.seen(Kind::Volume)?)))
    }

    fn get_volumes(self) -> Answer {
        if self.call.ids.len() > MOST_IDS {
            return Err(invalid(&format!("ids takes at most {MOST_IDS} IDs")));
        }
        let items: Vec<_> = (self.cloud.live(self.lag))
            .filter(|object| object.kind == Kind::Volume && self.call.ids.contains(&object.id))
            .map(|volume| self.show(volume))
            .collect();
        Ok((StatusCode::OK, json!({ "items": items })))
    }

    fn list_volumes(self) -> Answer {
        let label = (self.call.label.as_deref())
            .map(|label| label.split_once(':'))
            .map(|label| label.ok_or_else(|| invalid("label must be <key>:<value>")))
            .transpose()?;
        let has_label = |volume: &Object| {
            label.is_none_or(|(key, value)| volume.labels.get(key).is_some_and(|v| v == value))
        };
        let items: Vec<_> = (self.cloud.live(self.lag))
            .filter(|object| object.kind == Kind::Volume && has_label(object))
            .map(|volume| self.show(volume))
            .collect();
        Ok((StatusCode::OK, json!({ "items": items })))
    }

    fn patch_volume(mut self) -> Answer {
        let phase = self.phase(Kind::Volume)?;
        let changes = vec![Change::Recover, Change::Resize(self.field("size")?)];
        if phase != Phase::Deleting {
            self.start(Phase::Updating, changes);
        }
        Ok((StatusCode::ACCEPTED, json!({})))
    }

    fn delete_volume(mut self) -> Answer {
        if self.phase(Kind::Volume)? != Phase::Deleting {
            self.start(Phase::Deleting, vec![Change::Delete]);
        }
        Ok((StatusCode::ACCEPTED, json!({})))
    }

    fn create_token(self) -> Answer {
        let description = self.field("description")?;
        let id = self.cloud.add(Kind::Token, description, 0);
        let api = Api { id: &id, ..self };
        let token = api.seen(Kind::Token)?;
        let mut body = api.show(token);
        body["secret"] = json!(token.secret);
        Ok((StatusCode::CREATED, body))
    }

    fn delete_token(self) -> Answer {
        self.phase(Kind::Token)?;
        self.cloud.change(self.id, Change::Delete);
        Ok((StatusCode::NO_CONTENT, Value::Null))
    }

    fn get(self, kind: Kind) -> Answer {
        Ok((StatusCode::OK, self.show(self.seen(kind)?)))
    }

    fn start(&mut self, phase: Phase, changes: Vec<Change>) -> Option<String> {
        self.cloud.start(self.id, phase, changes, self.faults)
    }

    fn seen(&self, kind: Kind) -> Result<&Object, Rejection> {
        (self.cloud.seen(self.id, self.lag))
            .filter(|object| object.kind == kind)
            .ok_or_else(|| not_found(kind.name(), self.id))
    }

    /// The phase of the object that a write is aimed at. A tombstone counts as absent.
    fn phase(&self, kind: Kind) -> Result<Phase, Rejection> {
        match self.seen(kind)?.phase {
            Phase::Deleted => Err(not_found(kind.name(), self.id)),
            phase => Ok(phase),
        }
    }

    /// A field of the request's body. An absent one reads as null.
    fn field<T: for<'de> Deserialize<'de>>(&self, name: &str) -> Result<T, Rejection> {
        if !self.call.body.is_object() {
            return Err(invalid("the body must be a JSON object"));
        }
        T::deserialize(&self.call.body[name]).map_err(|error| invalid(&format!("{name}: {error}")))
    }

    fn show(&self, object: &Object) -> Value {
        let unlisted = (self.faults.iter()).any(|fault| matches!(fault, Fault::UnknownStates));
        let (cluster_state, volume_state) = match object.phase {
            Phase::Ready => ("RUNNING", "available"),
            Phase::Failed => ("FAILED", "error"),
            Phase::Deleted => ("DELETED", "deleted"),
            _ if unlisted => ("REBALANCING", "migrating"),
            Phase::Creating => ("CREATING", "creating"),
            Phase::Updating => ("UPDATING", "resizing"),
            Phase::Deleting => ("DELETING", "deleting"),
        };
        match object.kind {
            Kind::Cluster => json!({
                "id": object.id, "name": object.name, "size": object.size,
                "group": object.group, "state": cluster_state, "reason": object.reason,
            }),
            Kind::Volume => json!({
                "id": object.id, "name": object.name, "size": object.size,
                "labels": object.labels, "state": volume_state, "reason": object.reason,
            }),
            Kind::Token => json!({ "id": object.id, "description": object.name }),
        }
    }
}

fn not_found(what: &str, id: &str) -> Rejection {
    Rejection::api(404, "not_found", &format!("there is no {what} {id}"))
}

fn invalid(message: &str) -> Rejection {
    Rejection::api(400, "invalid", message)
}

fn busy() -> Rejection {
    Rejection::api(409, "busy", "an operation is running on the cluster")
}
