//! The program that Terraform starts. The rest is a library, so that tests can call its resources.

fn main() -> std::process::ExitCode {
    terraform_provider_gitea::provider().serve()
}
