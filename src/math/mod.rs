//! Vector arithmetic, random variates and small linear algebra.

pub mod assignment;
pub mod level;
pub mod linear;
pub mod packed;
pub mod random;
pub mod vector;
