//! Causes held against brute force on seeded regions, and whole explanations of small kernels.

mod causes;
mod kernels;
mod patterns;
