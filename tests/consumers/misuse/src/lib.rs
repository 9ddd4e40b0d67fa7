//! Wrong uses of the macros are in `examples`, and what the compiler says of them in `errors.txt`.
