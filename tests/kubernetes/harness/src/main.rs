//! Starts an API server, prints the path of its administrator's kubeconfig, and waits to be killed.

use kube_harness::Server;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let server = Server::start().await;
    println!("{}", server.kubeconfig().display());
    std::future::pending().await
}
