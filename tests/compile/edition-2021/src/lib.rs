//! Resources in a crate where nothing is called `crudline`.

#![deny(warnings, clippy::pedantic)]

use renamed::{Error, Status, resource};

/// Stands for a framework that re-exports the runtime.
#[doc(hidden)]
pub mod framework {
    pub use renamed as runtime;
}

/// Names the runtime on the struct, from where the bare `impl` must learn it.
#[resource(crate = renamed, retain)]
pub struct OnStruct;

/// Names the runtime on the `impl`.
pub struct OnImpl;

/// Names the runtime through `$crate`.
pub struct InMacro;

macro_rules! handlers {
    (#[$attribute:meta] $name:ident) => {
        #[$attribute]
        impl $name {
            async fn create(&self, spec: &str) -> Result<String, Error> {
                Ok(spec.to_owned())
            }

            #[cfg(not(target_os = "none"))]
            async fn read(&self, _id: &str) -> Result<Status<()>, Error> {
                Ok(Status::Gone)
            }
        }
    };
}

macro_rules! framework_resource {
    ($name:ident) => {
        handlers!(
            #[resource(crate = $crate::framework::runtime, retain)]
            $name
        );
    };
}

handlers!(
    #[resource]
    OnStruct
);
handlers!(
    #[resource(crate = "::renamed", retain)]
    OnImpl
);
framework_resource!(InMacro);

#[test]
fn each_is_a_resource() {
    use renamed::Resource;

    assert!(OnStruct::CAPABILITIES.retains());
    assert!(OnImpl::CAPABILITIES.retains());
    assert!(InMacro::CAPABILITIES.retains());
}
