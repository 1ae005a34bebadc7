//! The one representation.
