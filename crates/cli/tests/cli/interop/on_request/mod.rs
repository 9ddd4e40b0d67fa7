//! Cases with large downloads, for `cargo xtask interop --on-request`.

mod spark;
mod sycl;
