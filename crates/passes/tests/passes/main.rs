//! Seeded tests of what must hold for any log, and for any search.

mod logs;
mod search;
