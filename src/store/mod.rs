//! What requests spend. It outlives reloads.

mod budgets;

pub use budgets::Budgets;
