//! Programs on tokio.
