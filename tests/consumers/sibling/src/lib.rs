//! Another library of the program, which turns `debugcaps/record` on for all.
