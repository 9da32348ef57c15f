//! Tests that use fsv by name.
