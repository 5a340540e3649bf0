pub mod lift;
pub mod model;
pub mod syntax;
pub mod workspace;
