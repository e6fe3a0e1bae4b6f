//! crudline
