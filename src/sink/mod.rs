//! Outputs. Each is written beside its target, and renamed into place once it is whole.

mod columnar;
mod packing;
mod parquet_column;
mod reject;
mod reject_formats;
mod staged;
mod target;

pub use columnar::{ColumnarFile, Container, Encoder};
pub use packing::{PackedFile, Packing};
pub use reject::{RawRecord, Reject};
pub use reject_formats::{RejectRows, push_reject, rejects_header, write_reject};
pub use staged::{Finished, Staged, publish_all};
pub use target::{is_stdout, refuse_url};
