//! Procedures: a signature, local variables, and statements as in a `run` block.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream};
use syn::{Ident, Result, Token, braced};

use super::sequence::{self, Statement};
use super::{Type, Variable, eat, list};

pub struct Procedure {
    pub name: Ident,
    pub parameters: Vec<(Ident, Type)>,
    pub result: Option<Type>,
    pub locals: Vec<Variable>,
    pub body: Vec<Statement>,
}

impl Parse for Procedure {
    fn parse(input: ParseStream) -> Result<Procedure> {
        let name = input.parse()?;
        let parameters = list(input, |input| {
            let (name, _) = (input.parse()?, input.parse::<Token![:]>()?);
            Ok((name, input.parse()?))
        })?;
        let mut result = None;
        if input.parse::<Option<Token![->]>>()?.is_some() {
            let mut tokens = TokenStream::new();
            while !input.peek(syn::token::Brace) {
                tokens.extend([input.parse::<TokenTree>()?]);
            }
            result = Some(syn::parse2(tokens)?);
        }
        let content;
        braced!(content in input);
        let mut locals = Vec::new();
        while content.peek2(Ident) && eat(&content, "var")? {
            locals.push(content.parse()?);
        }
        Ok(Procedure {
            name,
            parameters,
            result,
            locals,
            body: sequence::statements(&content)?,
        })
    }
}
