use crudline::{Condition, FailureKind, Record, Runner};
use nimbus::{Client, ClientError, Tokens, Volumes};
use nimbus_sim::{Fault, Kind, Rejection, Route, Simulator};

use crate::start;

#[tokio::test]
async fn an_id_stays_one_path_segment() {
    let (cloud, volumes) = start(Volumes::new).await;
    cloud.add(Kind::Volume, "data", 1);
    cloud.add(Kind::Token, "ci", 0);
    for id in [
        "a/b",
        "../tokens/token-2",
        "..\\tokens",
        "volume-1?x",
        "volume-1#x",
        "volume-1\n",
        "volume%2D1",
        "%2e%2e",
        ".\t.",
        "é x",
    ] {
        volumes
            .delete(&mut Record::new(id.to_owned()))
            .await
            .unwrap();
        let call = cloud.calls_to(Route::DeleteVolume).pop().unwrap();
        assert_eq!(call.id.as_deref(), Some(id));
    }
    assert_eq!(cloud.objects().len(), 2);
}

#[tokio::test]
async fn an_id_that_no_url_can_hold_is_refused_unsent() {
    let (cloud, volumes) = start(Volumes::new).await;
    for id in ["", ".", ".."] {
        let failure = volumes.adopt(id.to_owned()).await.unwrap_err();
        assert_eq!(failure.kind(), FailureKind::Refused);
        assert!(
            failure.to_string().contains("is not a Nimbus ID"),
            "{failure}"
        );
    }
    assert!(cloud.calls().is_empty());
}

#[tokio::test]
async fn a_gateways_404_is_not_absence() {
    let (cloud, volumes) = start(Volumes::new).await;
    let mut record = Record::new(cloud.add(Kind::Volume, "data", 1));
    for route in [Route::GetVolume, Route::DeleteVolume] {
        cloud.inject(Fault::Reject(Rejection::gateway(404)).on(route).times(2));
    }
    assert_eq!(volumes.read(&mut record).await.unwrap(), Condition::Ready);
    volumes.delete(&mut record).await.unwrap();
    assert_eq!(cloud.objects(), []);
}

#[tokio::test]
async fn settings_work_as_people_paste_them() {
    let cloud = Simulator::for_test().await;
    cloud.require_token("open-sesame");
    let id = cloud.add(Kind::Token, "ci", 0);
    let endpoint = format!(" {}/\n", cloud.endpoint());
    let tokens = |token| Runner::new(Tokens::new(Client::new(&endpoint, token).unwrap()));
    let _ = tokens(Some("open-sesame\r\n"))
        .adopt(id.clone())
        .await
        .unwrap();
    let failure = tokens(Some("")).adopt(id).await.unwrap_err();
    assert!(failure.to_string().contains("401"), "{failure}");
}

#[test]
fn bad_settings_are_refused() {
    for endpoint in [
        "",
        "localhost:8080",
        "127.0.0.1:8080",
        "ftp://localhost",
        "http://",
    ] {
        assert!(
            matches!(Client::new(endpoint, None), Err(ClientError::Endpoint)),
            "{endpoint}"
        );
    }
    assert!(matches!(
        Client::new("http://localhost", Some("a\nb")),
        Err(ClientError::Token)
    ));
}

#[test]
fn debug_shows_no_credentials() {
    let client = Client::new("http://me:secret@localhost:1/?key=secret", Some("secret")).unwrap();
    assert_eq!(format!("{client:?}"), r#"Client("http://localhost:1")"#);
}
