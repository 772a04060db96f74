//! Loops over the components, unrolled for small k.

/// Compiles `$body` with `$slots` as a constant for the commonest numbers of components, so that
/// their loops unroll into registers.
macro_rules! unrolled {
    ($slots:ident => $body:expr) => {
        match $slots {
            2 => {
                let $slots = 2;
                $body
            }
            3 => {
                let $slots = 3;
                $body
            }
            4 => {
                let $slots = 4;
                $body
            }
            _ => $body,
        }
    };
}
pub(super) use unrolled;
