//! What the attribute's expansions call. Not public API: it changes with any release.
