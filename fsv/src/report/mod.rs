//! What users read: the reports that designs share, and the words for a code model's failure.

pub mod narrate;

pub use fsv_report::*;
