//! What crudline makes of real clients' errors. The AWS SDK, which is slow to build, is tested in
//! `examples/dynamodb`.
