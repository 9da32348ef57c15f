//! Procedures: their variables, and the steps that call and leave them.

use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Expr, Ident, Result};

use super::calls::arity;
use super::parse::Procedure;
use super::scope::{Binding, Callee, Scope, distinct};
use super::sequence::{Call, Program};
use super::ty::Ty;
use super::typed::{Level, Typed, builder, site};

impl Scope {
    fn body<'a>(&self, procedure: &'a Procedure) -> Result<Program<'a>> {
        Program::new(&procedure.name, &procedure.body, &self.procedures, true)
    }

    pub fn declare_procedure(&mut self, procedure: &Procedure) -> Result<TokenStream> {
        let Procedure {
            name,
            parameters,
            locals,
            ..
        } = procedure;
        let (b, label) = (builder(), |own: &Ident| format!("{name}.{own}"));
        let default = quote!(__fsv::Initial::Default);
        let shaped = match &procedure.result {
            Some(result) => self.plain_shape(result)?,
            None => (Ty::UNIT.outline(), Ty::UNIT),
        };
        let (result, program) = (shaped.1.clone(), self.body(procedure)?);
        if program.done.is_some() && procedure.result.is_some() {
            let message = format!("`{name}` can end without a result; end it with `return value;`");
            return Err(Error::new(name.span(), message));
        }
        let mut code = self
            .storage(
                name,
                &format!("{name}.result"),
                shaped,
                default.clone(),
                None,
            )
            .0;

        let idle = program.places.len();
        let places = [program.places, vec![Ident::new("idle", name.span())]].concat();
        let initial = quote!(__fsv::Initial::Value(#b.int(#idle)));
        let (storage, pc) =
            self.program_counter(name, &format!("{name}.pc"), places, initial, None);
        code.extend(storage);

        let mut own = Vec::new();
        for (parameter, ty) in parameters {
            let shaped = self.plain_shape(ty)?;
            let (storage, place) =
                self.storage(parameter, &label(parameter), shaped, default.clone(), None);
            code.extend(storage);
            own.push((parameter.clone(), place));
        }
        for local in locals {
            self.plain_shape(&local.ty)?;
            let (storage, place) = self.variable(local, &label(&local.name), None)?;
            code.extend(storage);
            own.push((local.name.clone(), place));
        }
        distinct(own.iter().map(|it| &it.0))?;

        let (number, at, text) = (self.fresh(), site(name.span()), name.to_string());
        let (variables, parameters) = (own.len() + 2, parameters.len());
        code.extend(quote!(let #number = #b.procedure(#at, #text, #variables, #parameters);));
        let callee = Callee {
            name: name.clone(),
            number,
            parameters,
            result,
            pc: pc.typed,
            own,
        };
        self.declare(name, Binding::Procedure(Rc::new(callee)))
            .map(|()| code)
    }

    fn callee(&self, name: &Ident) -> Result<Rc<Callee>> {
        // A procedure may have the name of a built-in function, and be declared after its caller.
        match self.at((usize::MAX, 0)).get(name) {
            Some(Binding::Procedure(callee)) => Ok(callee.clone()),
            _ => Err(Error::new(
                name.span(),
                format!("`{name}` is no procedure here"),
            )),
        }
    }

    /// Code that declares the steps of a procedure as actions of the open process.
    pub fn procedure_steps(&self, procedure: &Procedure) -> Result<TokenStream> {
        let (mut scope, callee) = (self.at((self.position.0, 1)), self.callee(&procedure.name)?);
        for (name, place) in &callee.own {
            scope.declare(name, Binding::Place(place.clone()))?;
        }
        let scope = scope.at((self.position.0, 2));
        let steps = self.body(procedure)?.steps;
        steps
            .iter()
            .map(|step| scope.step(step, &callee.pc, Some(&callee)))
            .collect()
    }

    /// The body of a step that enters a procedure, while the caller's `pc` goes to `waiting`.
    pub fn enter(
        &self,
        Call { name, call, .. }: Call,
        pc: &Typed,
        waiting: usize,
    ) -> Result<Typed> {
        let (callee, arguments) = (self.callee(name)?, call.args.iter().collect::<Vec<_>>());
        arity(name, &arguments, callee.parameters)?;
        let values = (arguments.iter().zip(&callee.own))
            .map(|(argument, (_, parameter))| self.value(argument, &parameter.typed.ty));
        let values = values.collect::<Result<Vec<_>>>()?;
        let (b, at, number, waiting) =
            (builder(), site(name.span()), &callee.number, waiting as i64);
        let code = quote!(#b.call(#at, #number, &[#(#values),*], &#pc, #waiting));
        Ok(Typed::new(code, Ty::UNIT, Level::State))
    }

    /// The body of the step after a call, which takes its result.
    pub fn resume(&self, Call { name, call, target }: Call) -> Result<Typed> {
        let (b, callee) = (builder(), self.callee(name)?);
        let number = &callee.number;
        let result = Typed::new(
            quote!(#b.result(#number)),
            callee.result.clone(),
            Level::State,
        );
        let Some(target) = target else {
            return Ok(result);
        };
        let (at, place) = (site(name.span()), self.target(target)?.typed);
        let result = result.expect(&place.ty, call)?;
        Ok(result.with(quote!(#b.write(#at, #result, &#place))))
    }

    /// The body of a step that returns from `procedure`.
    pub fn leave(&self, step: &Ident, procedure: &Callee, result: Option<&Expr>) -> Result<Typed> {
        let result = result
            .map(|it| self.value(it, &procedure.result))
            .transpose()?;
        let result = result.unwrap_or_else(|| Typed::unit().with(quote!(__fsv::Term::Never)));
        let (b, at, number) = (builder(), site(step.span()), &procedure.number);
        Ok(Typed::new(
            quote!(#b.leave(#at, #number, #result)),
            Ty::UNIT,
            Level::State,
        ))
    }
}
