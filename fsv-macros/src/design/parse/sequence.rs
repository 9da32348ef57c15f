//! The statements of a `run` block, in which control moves from step to step.

use proc_macro2::Span;
use syn::parse::ParseStream;
use syn::{Block, Error, Expr, Ident, Lifetime, Result, Stmt, Token, braced};

use super::eat;

pub struct Statement {
    pub label: Option<Ident>,
    pub span: Span,
    pub flow: Flow,
}

pub enum Flow {
    /// One step.
    Atomic(Vec<Stmt>),
    If(Expr, Vec<Statement>, Vec<Statement>),
    /// `while`, or without a condition `loop`.
    Loop(Option<Expr>, Vec<Statement>),
    Either(Vec<Vec<Statement>>),
    Break(Option<Ident>),
    Continue(Option<Ident>),
    Return(Option<Box<Expr>>),
}

pub fn block(input: ParseStream) -> Result<Vec<Statement>> {
    let content;
    braced!(content in input);
    statements(&content)
}

pub fn statements(input: ParseStream) -> Result<Vec<Statement>> {
    let mut statements = Vec::new();
    while !input.is_empty() {
        statements.push(statement(input)?);
    }
    Ok(statements)
}

fn label(input: ParseStream) -> Result<Option<Ident>> {
    Ok(input.parse::<Option<Lifetime>>()?.map(|label| label.ident))
}

/// Takes a keyword that counts as one only before a block.
fn opens(input: ParseStream, keyword: &str) -> Result<bool> {
    Ok(input.peek2(syn::token::Brace) && eat(input, keyword)?)
}

fn statement(input: ParseStream) -> Result<Statement> {
    let own = label(input)?;
    if own.is_some() {
        input.parse::<Token![:]>()?;
    }
    let span = input.span();
    let flow = if opens(input, "atomic")? {
        Flow::Atomic(input.parse::<Block>()?.stmts)
    } else if opens(input, "either")? {
        let mut branches = vec![block(input)?];
        while opens(input, "or")? {
            branches.push(block(input)?);
        }
        if branches.len() < 2 {
            return Err(Error::new(span, "expected `either { .. } or { .. }`"));
        }
        Flow::Either(branches)
    } else if eat(input, "loop")? {
        Flow::Loop(None, block(input)?)
    } else if eat(input, "while")? {
        Flow::Loop(Some(Expr::parse_without_eager_brace(input)?), block(input)?)
    } else if eat(input, "if")? {
        let (condition, then) = (Expr::parse_without_eager_brace(input)?, block(input)?);
        let otherwise = match eat(input, "else")? {
            true if input.peek(Token![if]) => vec![statement(input)?],
            true => block(input)?,
            false => Vec::new(),
        };
        Flow::If(condition, then, otherwise)
    } else {
        let flow = simple(input)?;
        if let (Some(own), Flow::Break(_) | Flow::Continue(_) | Flow::Return(None)) = (&own, &flow)
        {
            return Err(Error::new(
                own.span(),
                "a jump takes no step, so a process is never at it",
            ));
        }
        if !input.is_empty() {
            input.parse::<Token![;]>()?;
        }
        flow
    };
    Ok(Statement {
        label: own,
        span,
        flow,
    })
}

/// A statement that ends in a semicolon.
fn simple(input: ParseStream) -> Result<Flow> {
    if input.peek(Token![let]) {
        return Err(input.error(
            "a `let` cannot outlive its step; declare a `var`, or put it in `atomic { .. }`",
        ));
    }
    if input.peek2(Ident) && eat(&input.fork(), "var")? {
        return Err(input.error("a `var` goes in the process, or at the start of the procedure"));
    }
    if input.peek(Token![for]) || input.peek(Token![match]) || input.peek(syn::token::Brace) {
        return Err(input.error(
            "this can only be one step, so put it in `atomic { .. }`; `while` and `if` take several",
        ));
    }
    Ok(if eat(input, "break")? {
        Flow::Break(label(input)?)
    } else if eat(input, "continue")? {
        Flow::Continue(label(input)?)
    } else if eat(input, "return")? {
        let is_bare = input.is_empty() || input.peek(Token![;]);
        Flow::Return((!is_bare).then(|| input.parse()).transpose()?)
    } else {
        Flow::Atomic(vec![Stmt::Expr(input.parse()?, Some(Default::default()))])
    })
}
