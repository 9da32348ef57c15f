//! Loops and quantifiers over interchangeable values, whose turns must not depend on their order.

use syn::{Error, Result};

use super::parse::Binder;
use super::scope::{Access, Scope, Use};
use super::ty::Ty;

/// Whether two uses of variables, in different turns of a loop, may come in either order.
fn commute(a: &Access, b: &Access, turn: Option<&str>) -> bool {
    let apart = |(x, y): (&String, &String)| match x.starts_with('.') && y.starts_with('.') {
        true => x != y,
        false => x == y && Some(&**x) == turn,
    };
    (a.kind == b.kind && a.kind != Use::Write)
        || a.path[0] != b.path[0]
        || a.path.iter().zip(&b.path).any(apart)
}

impl Scope {
    /// Checks the uses of variables from number `start` on, which are those of one turn.
    pub fn check_unordered(&self, binder: &Binder, item: &Ty, start: usize) -> Result<()> {
        let turn = binder
            .name()
            .map(|name| self.expr(&syn::parse_quote!(#name), None));
        let turn = turn.transpose()?.map(|turn| turn.code.to_string());
        let accesses = &self.accesses.borrow()[start..];
        let clashes = |a: &&Access| accesses.iter().any(|b| !commute(a, b, turn.as_deref()));
        let Some(clash) = accesses
            .iter()
            .filter(|it| it.kind != Use::Read)
            .find(clashes)
        else {
            return Ok(());
        };
        let message = format!(
            "the values of `{item}` have no order, but this change may depend on the order of the turns; index each use of this variable by the loop's own, or use `count`, `collect` or `choose`"
        );
        Err(Error::new(clash.span, message))
    }
}
