//! Summaries and convergence diagnostics: pure functions of draws.
