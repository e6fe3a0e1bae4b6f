//! A simulator of the Nimbus cloud.
