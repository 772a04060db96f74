//! Users' files to typed columns.
