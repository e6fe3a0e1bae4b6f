//! The resource against moto, with default settings.

use std::time::Duration;

use aws_sdk_dynamodb::Client;
use crudline::{Condition, FailureKind, Runner};
use crudline_test::Check;
use dynamodb_example::{TableSpec, Tables};

use crate::config;
use crate::moto::Fault::{Answer, LoseReply, LoseRequest};
use crate::moto::Moto;
use crate::server::{Server, aws_error, reply};

/// One test, since a server is costly. Its parts use separate tables and run at once.
#[tokio::test]
#[ignore = "needs moto_server on PATH"]
async fn tables_on_moto() {
    let moto = Moto::start().await;
    tokio::join!(
        a_table_is_created_updated_and_deleted(&moto),
        a_lost_reply_is_settled_by_the_name(&moto),
        a_lost_request_is_sent_again(&moto),
        lost_replies_to_an_update_and_a_delete_are_ridden_out(&moto),
        throttling_is_waited_out(&moto),
        a_taken_name_is_a_conflict(&moto),
        a_namesake_is_left_alone(&moto),
        a_gateways_404_does_not_drop_the_table(&moto),
    );
    tables_recover_from_every_fault_at_a_write(&moto).await;
}

fn runner(proxy: &Server) -> Runner<Tables> {
    Runner::new(Tables::new(&config(&proxy.url).build()))
}

fn spec(name: &str) -> TableSpec {
    TableSpec {
        name: name.to_owned(),
        partition_key: "id".to_owned(),
        deletion_protection: false,
    }
}

fn protected(name: &str) -> TableSpec {
    TableSpec {
        deletion_protection: true,
        ..spec(name)
    }
}

fn direct(moto: &Moto) -> Client {
    Client::new(&config(&format!("http://{}", moto.address)).build())
}

async fn exists(moto: &Moto, name: &str) -> bool {
    let tables = direct(moto).list_tables().send().await.unwrap();
    tables.table_names().iter().any(|table| table == name)
}

async fn a_table_is_created_updated_and_deleted(moto: &Moto) {
    let tables = runner(&moto.behind([]).await);
    let mut record = tables.create(&spec("plain")).await.unwrap();
    assert!(record.state().unwrap().arn.ends_with(":table/plain"));

    tables
        .update(&mut record, &protected("plain"))
        .await
        .unwrap();
    let refused = tables.delete(&mut record).await.unwrap_err();
    assert_eq!(refused.kind(), FailureKind::Refused);
    assert!(
        refused.to_string().contains("DeletionProtection"),
        "{refused}"
    );

    tables.update(&mut record, &spec("plain")).await.unwrap();
    tables.delete(&mut record).await.unwrap();
    assert!(!exists(moto, "plain").await);
}

async fn a_lost_reply_is_settled_by_the_name(moto: &Moto) {
    let proxy = moto.behind([("CreateTable", LoseReply)]).await;
    let record = runner(&proxy).create(&spec("lost-reply")).await.unwrap();
    assert_eq!(record.id().unwrap(), "lost-reply");
    assert!(exists(moto, "lost-reply").await);
    assert_eq!(proxy.count("CreateTable"), 1);
    for request in proxy.requests() {
        assert!(
            request.0.contains(r#""TableName":"lost-reply""#),
            "{request:?}"
        );
    }
}

async fn a_lost_request_is_sent_again(moto: &Moto) {
    let proxy = moto.behind([("CreateTable", LoseRequest)]).await;
    let _ = runner(&proxy).create(&spec("lost-request")).await.unwrap();
    assert!(exists(moto, "lost-request").await);
    assert_eq!(proxy.count("CreateTable"), 2);
}

async fn lost_replies_to_an_update_and_a_delete_are_ridden_out(moto: &Moto) {
    let proxy = moto
        .behind([("UpdateTable", LoseReply), ("DeleteTable", LoseReply)])
        .await;
    let tables = runner(&proxy);
    let mut record = tables.create(&protected("lossy")).await.unwrap();
    tables.update(&mut record, &spec("lossy")).await.unwrap();
    assert!(!record.state().unwrap().deletion_protection);
    tables.delete(&mut record).await.unwrap();
    assert!(!exists(moto, "lossy").await);
    assert!(proxy.count("UpdateTable") > 0 && proxy.count("DeleteTable") > 0);
}

async fn throttling_is_waited_out(moto: &Moto) {
    let throttled = || Answer(aws_error(400, "ThrottlingException", "slow down"));
    let proxy = moto
        .behind([("CreateTable", throttled()), ("CreateTable", throttled())])
        .await;
    let _ = runner(&proxy).create(&spec("throttled")).await.unwrap();
    assert_eq!(proxy.count("CreateTable"), 3);
}

async fn a_taken_name_is_a_conflict(moto: &Moto) {
    let proxy = moto.behind([]).await;
    let _ = runner(&proxy).create(&spec("taken")).await.unwrap();
    let failure = runner(&proxy).create(&spec("taken")).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Conflict);
    assert!(failure.record().is_none());
    assert_eq!(proxy.count("CreateTable"), 1);
}

async fn a_namesake_is_left_alone(moto: &Moto) {
    let proxy = moto.behind([]).await;
    let tables = runner(&proxy);
    let mut ours = tables.create(&spec("namesake")).await.unwrap();
    direct(moto)
        .delete_table()
        .table_name("namesake")
        .send()
        .await
        .unwrap();
    // moto's tables differ only in the time of their creation.
    tokio::time::sleep(Duration::from_millis(1100)).await;
    let _theirs = tables.create(&spec("namesake")).await.unwrap();

    tables.delete(&mut ours).await.unwrap();
    assert_eq!(proxy.count("DeleteTable"), 0);
    assert!(exists(moto, "namesake").await);
}

async fn a_gateways_404_does_not_drop_the_table(moto: &Moto) {
    let mut record = runner(&moto.behind([]).await)
        .create(&spec("routed"))
        .await
        .unwrap();
    let no_route = || {
        (
            "DescribeTable",
            Answer(reply(404, "", r#"{"code": "NotFound"}"#)),
        )
    };
    let proxy = moto.behind([no_route(), no_route(), no_route()]).await;
    assert_eq!(
        runner(&proxy).read(&mut record).await.unwrap(),
        Condition::Ready
    );
    assert_eq!(proxy.count("DescribeTable"), 4);
}

/// What the other parts have left on the server must stay.
async fn tables_recover_from_every_fault_at_a_write(moto: &Moto) {
    let client = direct(moto);
    let census = async || {
        let listed = client.list_tables().send().await.unwrap();
        listed.table_names.unwrap_or_default()
    };
    let before = census().await;
    let tables = Tables::new(&config(&format!("http://{}", moto.address)).build());
    let report = Check::new(tables)
        // The last spec must allow a delete.
        .specs([protected("checked"), spec("checked")])
        .strangers([spec("stranger")])
        .census(census)
        // Enough for the faults at writes, and the claims.
        .max_objects(40)
        .settings(|settings| {
            // moto's reads are current. With zero, a lost write would still get 30s to land.
            settings
                .with_consistency(Duration::from_millis(1))
                .with_poll_max(Duration::from_millis(1))
                .with_backoff_max(Duration::from_millis(1))
        })
        .run()
        .await
        .unwrap();
    assert!(report.cases().iter().any(|case| case == "claims/delete"));
    assert_eq!(census().await, before);
}
