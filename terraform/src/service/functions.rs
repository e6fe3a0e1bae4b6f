//! The calls about provider functions.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;

use crudline::host::with_sources;
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use super::{Service, decode, encode};
use crate::function::{ArgumentError, FunctionType, Signature};
use crate::isolate::as_own_task;
use crate::plugin::messages::{
    self, CallFunction, CallFunctionReply, Encoded, FunctionError, FunctionsReply,
};
use crate::schema::{Field, Type, wire};
use crate::value::{Attributes, Value};
use crate::{BoxError, secrets};

/// Why a call has no result. Its text may hold secrets until it becomes a message.
struct Refusal {
    text: String,
    /// The position of the argument that is to blame.
    argument: Option<usize>,
}

impl Refusal {
    fn general(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            argument: None,
        }
    }

    fn bug(what: &str) -> Self {
        Self::general(format!(
            "{what}. This is a bug in the provider. Please report it"
        ))
    }
}

impl From<Refusal> for FunctionError {
    fn from(Refusal { text, argument }: Refusal) -> Self {
        Self {
            // Both CLIs add a full stop of their own.
            text: secrets::masked(&text).trim_end_matches('.').to_owned(),
            argument: argument.and_then(|position| position.try_into().ok()),
        }
    }
}

impl Service {
    pub fn functions(&self) -> FunctionsReply {
        FunctionsReply {
            functions: self.function_schemas(),
        }
    }

    pub(super) fn function_schemas(&self) -> BTreeMap<String, messages::Function> {
        let functions = self.catalog.functions.iter();
        functions
            .map(|(name, function)| (name.clone(), wire::function(&function.signature)))
            .collect()
    }

    pub async fn call_function(
        &self,
        call: CallFunction,
        hung_up: CancellationToken,
    ) -> CallFunctionReply {
        let result = async {
            let name = &call.name;
            let function = self.catalog.functions.get(name).ok_or_else(|| {
                Refusal::general(format!("this release of the provider has no {name:?}"))
            })?;
            // A function that never returns must not keep the process alive once Terraform is gone.
            let called = hung_up.run_until_cancelled(run(function, call.arguments));
            (called.await).unwrap_or_else(|| Err(Refusal::general("it was interrupted")))
        };
        let (result, error) = match result.await {
            Ok(result) => (encode(&result), None),
            Err(refusal) => (None, Some(refusal.into())),
        };
        CallFunctionReply { result, error }
    }
}

async fn run(function: &FunctionType, arguments: Vec<Encoded>) -> Result<Value, Refusal> {
    let FunctionType { signature, call } = function;
    let (call, count) = (*call, arguments.len());
    let arguments = by_name(signature, arguments)?;
    // Core answers such a call itself, unless it overlooks an unknown inside a collection.
    if !arguments.is_known() {
        return Ok(Value::Unknown);
    }
    let called = as_own_task(async move { Ok(call(&arguments)) });
    let result = match AssertUnwindSafe(called).catch_unwind().await {
        Ok(Ok(result)) => result.map_err(|error| blame(signature, count, &error))?,
        Ok(Err(no_thread)) => return Err(Refusal::general(no_thread.to_string())),
        Err(panic) => {
            let text = crate::threads::message(&*panic);
            return Err(Refusal::bug(&format!("the function panicked: {text}")));
        }
    };
    secrets::learn(&signature.result, &result);
    match signature.result.conform(result) {
        Ok(Value::Null) if !signature.result.nullable => {
            Err(Refusal::general("the result is not a finite number"))
        }
        Ok(result) => Ok(result),
        Err(path) => Err(Refusal::bug(&format!(
            "{path} doesn't fit the result's type"
        ))),
    }
}

/// Checks the arguments, and makes one object of them.
fn by_name(signature: &Signature, arguments: Vec<Encoded>) -> Result<Value, Refusal> {
    let (fixed, variadic) = signature.split();
    let count = arguments.len();
    if count < fixed.len() || (count > fixed.len() && variadic.is_none()) {
        let wanted = fixed.len();
        return Err(Refusal::general(format!(
            "it takes {wanted} arguments, not {count}"
        )));
    }
    let parameters = fixed.iter().chain(variadic.iter().cycle());
    let values = parameters.zip(arguments).enumerate();
    let mut values = values.map(|(position, (parameter, encoded))| {
        checked(parameter, encoded).map_err(|text| Refusal {
            text,
            argument: Some(position),
        })
    });
    let mut object = Attributes::new();
    for (parameter, value) in fixed.iter().zip(&mut values) {
        object.insert(parameter.name.to_owned(), value?);
    }
    if let Some(variadic) = &variadic {
        let rest = values.collect::<Result<_, _>>()?;
        object.insert(variadic.name.to_owned(), Value::List(rest));
    }
    Ok(Value::Map(object))
}

fn checked(parameter: &Field, encoded: Encoded) -> Result<Value, String> {
    let value = decode(&parameter.ty, Some(encoded)).map_err(|error| error.detail)?;
    // As an object's attribute, so that a path within it starts with its name.
    let object = Value::Map([(parameter.name.to_owned(), value.clone())].into());
    let problems = Type::object(vec![parameter.clone()]).validate(&object);
    match problems.into_iter().next() {
        None => Ok(value),
        Some(problem) if problem.path.steps().len() == 1 => Err(problem.reason),
        Some(problem) => Err(format!("{}: {}", problem.path, problem.reason)),
    }
}

/// Finds the argument that an error, or one of its causes, is about. There are `count` of them.
fn blame(signature: &Signature, count: usize, error: &BoxError) -> Refusal {
    let error: &(dyn std::error::Error + 'static) = &**error;
    let mut chain = std::iter::successors(Some(error), |error| error.source());
    let about = chain.find_map(|error| error.downcast_ref::<ArgumentError>());
    let mut parameters = signature.parameters.iter();
    let position = about.and_then(|about| parameters.position(|it| it.name == about.parameter));
    // A variadic parameter may have been given no argument to point at.
    let argument = position.filter(|position| *position < count);
    let text = match error.downcast_ref::<ArgumentError>() {
        // Terraform names the parameter itself.
        Some(about) if argument.is_some() => about.reason.clone(),
        _ => with_sources(error),
    };
    Refusal { text, argument }
}
