//! The pools, and what a connection is set up with. These need a server, and no CLI.

use crudline::Runner;
use terraform_provider_pg::database::{DatabaseSpec, Databases};
use terraform_provider_pg::server::Server as Address;

use crate::check::{address, name};
use crate::harness::server::Server;

/// The server's process for the next connection to this database.
async fn process(address: &Address, database: &str) -> i32 {
    let session = address.connect_to(&name(database)).await.unwrap();
    let row = session.row("SELECT pg_backend_pid()", &[]).await.unwrap();
    row.unwrap().get(0)
}

#[tokio::test]
#[ignore = "needs PostgreSQL on PATH"]
async fn a_connection_is_used_again_unless_its_request_was_cut_off() {
    let server = Server::new();
    let address = address(&server);
    let first = process(&address, "postgres").await;
    assert_ne!(process(&address, "template1").await, first);
    assert_eq!(process(&address, "postgres").await, first);

    let session = address.connect().await.unwrap();
    tokio::select! {
        biased;
        ended = session.execute("SELECT pg_sleep(60)") => panic!("{ended:?}"),
        () = tokio::task::yield_now() => {}
    }
    assert_ne!(process(&address, "postgres").await, first);
}

#[tokio::test]
#[ignore = "needs PostgreSQL on PATH"]
async fn idle_connections_dont_keep_a_database_from_being_copied_renamed_or_dropped() {
    let server = Server::new();
    let address = address(&server);
    let runner = Runner::new(Databases(address.clone()));
    let spec = |text| DatabaseSpec {
        name: name(text),
        owner: None,
        force: false,
    };
    process(&address, "template1").await;
    let mut record = runner.create(&spec("shop")).await.unwrap();
    process(&address, "shop").await;
    runner.update(&mut record, &spec("store")).await.unwrap();
    process(&address, "store").await;
    runner.delete(&mut record).await.unwrap();
    assert!(!server.log().contains("ERROR:"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL on PATH"]
async fn a_function_in_the_databases_search_path_is_never_called() {
    let server = Server::new();
    server.sql(
        "postgres",
        "CREATE FUNCTION public.current_database() RETURNS name LANGUAGE sql RETURN 'shadowed';
         ALTER DATABASE postgres SET search_path = public, pg_catalog",
    );
    let query = "SELECT current_database()";
    assert_eq!(server.sql("postgres", query), "shadowed");
    let session = address(&server).connect().await.unwrap();
    let row = session.row(query, &[]).await.unwrap().unwrap();
    assert_eq!(row.get::<_, &str>(0), "postgres");
}
