//! Bytes to records and fields, with no I/O.
//!
//! The [`reader`] is scalar, handles every option and defines the behaviour. The [`index`] finds
//! the same fields with SIMD, and sets aside any record that it cannot vouch for.

pub mod boundary;
#[allow(unsafe_code)]
pub mod cache;
pub mod fixed;
pub mod index;
pub mod json;
pub mod matrix;
mod parity;
pub mod reader;
pub mod sift;
pub mod syntax;
