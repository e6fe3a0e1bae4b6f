//! A Rancher certificate. The incident: a timeout is declared, and a call that hangs outlasts it.

use crudline::{Cx, Error, FailureKind, RequestKey, Runner, Status, resource};
use crudline_test::Check;
use tokio::time::Instant;

use crate::apis::Fault;
use crate::apis::rancher::{Certificate, PAGE_SIZE, Rancher};
use crate::{assert_checked, assert_took, minutes};

struct Spec {
    project: &'static str,
    pem: &'static str,
}

struct Certificates {
    api: Rancher,
}

#[resource(timeouts(create = "10m", update = "8m", delete = "6m"))]
impl Certificates {
    async fn create(&self, spec: &Spec, cx: &Cx<Certificate>) -> Result<String, Error> {
        let project = cx.lookup(self.api.get_project(spec.project)).await?;
        let label = cx.request_key().to_string();
        self.api.post_certificate(&project, spec.pem, label).await
    }

    async fn find(&self, key: &RequestKey) -> Result<Vec<String>, Error> {
        let mut found = Vec::new();
        for page in 0.. {
            let certificates = self.api.list_certificates(page).await?;
            if certificates.is_empty() {
                break;
            }
            let own = certificates
                .into_iter()
                .filter(|it| it.label == key.to_string());
            found.extend(own.map(|it| it.id));
        }
        Ok(found)
    }

    async fn read(&self, id: &str) -> Result<Status<Certificate>, Error> {
        let certificate = self.api.get_certificate(id).await?;
        Ok(match certificate.state {
            "active" => Status::Ready(certificate),
            "error" => Status::Failed(certificate, "the certificate is not valid".into()),
            _ => Status::Pending(certificate),
        })
    }

    async fn update(&self, id: &str, spec: &Spec) -> Result<(), Error> {
        self.api.put_certificate(id, spec.pem).await
    }

    fn settled(spec: &Spec, seen: &Certificate) -> bool {
        spec.pem == seen.pem
    }

    async fn delete(&self, id: &str) -> Result<(), Error> {
        self.api.delete_certificate(id).await
    }
}

const OLD: Spec = Spec {
    project: "shop",
    pem: "-----BEGIN old",
};
const NEW: Spec = Spec {
    pem: "-----BEGIN new",
    ..OLD
};

fn set_up() -> (Rancher, Runner<Certificates>) {
    let api = Rancher::new();
    (api.clone(), Runner::new(Certificates { api }))
}

#[tokio::test(start_paused = true)]
async fn a_create_that_hangs_in_any_call_ends_at_its_declared_timeout() {
    for (call, kind) in [
        ("get_project", FailureKind::TimedOut),
        ("post_certificate", FailureKind::OutcomeUnknown),
        ("get_certificate", FailureKind::TimedOut),
    ] {
        let ((api, runner), began) = (set_up(), Instant::now());
        api.inject(call, Fault::Hang, usize::MAX);
        let (record, failure) = runner.create(&OLD).await.err().unwrap().into_parts();
        assert_eq!(
            (failure.kind(), failure.timed_out()),
            (kind, true),
            "{failure}"
        );
        assert_took(began, minutes(10));
        // A hang in the lookup has sent nothing, so only then is there nothing to keep.
        assert_eq!(record.is_none(), call == "get_project");
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_or_delete_that_hangs_ends_at_its_declared_timeout() {
    let (api, runner) = set_up();
    let mut record = runner.create(&OLD).await.unwrap();
    api.inject("put_certificate", Fault::Hang, usize::MAX);
    api.inject("delete_certificate", Fault::Hang, usize::MAX);

    let began = Instant::now();
    let failure = runner.update(&mut record, &NEW).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::TimedOut);
    assert_took(began, minutes(8));

    let began = Instant::now();
    let failure = runner.delete(&mut record).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::TimedOut);
    assert_took(began, minutes(6));
    assert_eq!(record.id(), api.ids().first());
}

#[tokio::test(start_paused = true)]
async fn a_lookup_that_hangs_once_is_retried() {
    let (api, runner) = set_up();
    api.inject("get_project", Fault::Hang, 1);
    drop(runner.create(&OLD).await.unwrap());
    assert_eq!((api.struck(), api.made()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn it_passes_the_check() {
    let api = Rancher::new();
    let check = Check::from_fn(|| Certificates { api: api.clone() })
        .specs([OLD, NEW])
        .failing_spec(Spec {
            pem: "not a certificate",
            ..OLD
        })
        .page_size(PAGE_SIZE)
        .census(async || api.ids())
        .inspect(async |id, spec| {
            let pem = |it: Certificate| it.pem;
            api.at_rest(id).map(pem).as_deref() == Some(spec.pem)
        });
    let cases = ["create/create/lookup/hang-before", "claims/paging"];
    assert_checked(&check.run().await.unwrap(), &cases);
}
