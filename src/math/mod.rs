//! Vector arithmetic, random variates and small linear algebra.

pub mod level;
