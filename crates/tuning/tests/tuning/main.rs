//! Channels, checks, searches and rocMLIR's rules, as their users see them.

mod channels;
mod checks;
mod rocmlir;
mod search;

use test_support::assert_has;
