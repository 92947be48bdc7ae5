//! The advice in a reader's words. Nothing is decided here.

mod capabilities;
mod claims;
mod figures;
mod notes;
mod queues;

pub use capabilities::capability;
pub use claims::claim;
pub use figures::on;
pub use notes::{notes, op_cost};
pub use queues::recommendation;
