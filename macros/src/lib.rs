//! The procedural macros behind crudline.
