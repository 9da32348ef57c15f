//! The type of a relation: its columns, with multiplicities on the arrows between them.

use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, Result, Token};

pub struct Relation {
    pub name: Ident,
    /// Each is a type, or a relation with one column.
    pub columns: Vec<Ident>,
    /// That of the one column, or those before and after each arrow.
    pub multiplicities: Vec<Option<Ident>>,
}

fn multiplicity(input: ParseStream) -> Result<Option<Ident>> {
    let is_one = |word: &Ident| {
        ["set", "lone", "one", "some"]
            .iter()
            .any(|known| word == known)
    };
    input
        .cursor()
        .ident()
        .filter(|(word, _)| is_one(word))
        .map(|_| input.parse())
        .transpose()
}

impl Parse for Relation {
    fn parse(input: ParseStream) -> Result<Relation> {
        let (name, _) = (input.parse()?, input.parse::<Token![:]>()?);
        let (whole, mut columns, mut multiplicities) =
            (multiplicity(input)?, vec![input.parse()?], Vec::new());
        while input.parse::<Option<Token![;]>>()?.is_none() {
            multiplicities.push(multiplicity(input)?);
            input
                .parse::<Token![->]>()
                .map_err(|it| Error::new(it.span(), "expected `->` or `;`"))?;
            multiplicities.push(multiplicity(input)?);
            columns.push(input.parse()?);
        }
        match whole {
            _ if columns.len() == 1 => multiplicities.push(whole),
            Some(word) => {
                let message = "a multiplicity goes beside an arrow, as in `A lone -> one B`";
                return Err(Error::new(word.span(), message));
            }
            None => {}
        }
        Ok(Relation {
            name,
            columns,
            multiplicities,
        })
    }
}
