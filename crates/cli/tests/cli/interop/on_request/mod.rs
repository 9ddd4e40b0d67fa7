//! Cases with large downloads, for `cargo xtask interop --on-request`.

mod compilers;
mod spark;
mod sycl;
