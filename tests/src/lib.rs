//! Tests of crudline through its public API.
