//! The journal and Chrome trace formats of debugcaps.
