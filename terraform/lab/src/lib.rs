//! Compiles the code in the Terraform pages of `docs/`.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/terraform.md")]
struct Reference;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/from-go.md")]
struct FromGo;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/journal.md")]
struct Journal;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/terraform-tutorial.md")]
struct Tutorial;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/schema.md")]
struct Schemas;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/beyond-resources.md")]
struct BeyondResources;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/porting.md")]
struct Porting;
