//! Compiles the code in `docs/`, and checks the manual's quotations and links.
//!
//! A block that stands on its own is a doctest. One that is marked `ignore` shows part of a file
//! that is compiled, either in `guide/` or elsewhere in the workspace.

#[cfg(test)]
#[rustfmt::skip] // The manual shows these as they are.
mod guide;
#[cfg(test)]
mod pages;
#[cfg(test)]
mod prelude;

macro_rules! compile {
    ($($name:ident: $page:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../../docs/", $page))]
        struct $name;
    )*};
}

compile! {
    Clients: "clients.md",
    FromGo: "from-go.md",
    KubernetesTutorial: "kubernetes-tutorial.md",
    Running: "running.md",
    Schema: "schema.md",
    Terraform: "terraform.md",
    TerraformTutorial: "terraform-tutorial.md",
    Testing: "testing.md",
    WritingAResource: "writing-a-resource.md",
}
