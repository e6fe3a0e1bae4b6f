//! Checks a handler's signature.

use syn::parse::{ParseStream, Parser};
use syn::{
    Attribute, FnArg, GenericParam, Receiver, ReceiverKind, ReturnType, Signature, Type, Visibility,
};

use super::block::Function;
use super::kind::{Kind, Role};
use super::report::Report;
use super::syntax::{argument, borrows_per_call, is_named, is_unit, last_segment, peel, referent};

/// A signature that the runtime can call.
pub struct Shape {
    pub takes_self: bool,
    pub names_lifetimes: bool,
    pub parameters: Vec<(Role, Type)>,
    /// Any `#[cfg]` on the last parameter, where an optional `cx` goes.
    pub last_conditions: Vec<Attribute>,
    pub output: Type,
}

impl Shape {
    /// The type that the parameter with this role borrows.
    pub fn borrowed(&self, role: Role) -> Option<&Type> {
        let (_, ty) = self.parameters.iter().find(|(found, _)| *found == role)?;
        referent(ty)
    }

    /// The `T` of `Result<T, E>`, unless an alias hides it.
    pub fn success(&self) -> Option<&Type> {
        argument(&self.output, "Result", 0)
    }
}

pub fn check(kind: Kind, function: &Function, report: &mut Report) -> Option<Shape> {
    let parser =
        |input: ParseStream<'_>| Ok((input.parse::<Visibility>()?, input.parse::<Signature>()?));
    let (visibility, signature) = parser
        .parse2(function.signature.clone())
        .map_err(|error| report.push(error))
        .ok()?;
    check_private(kind, &visibility, report);

    let before = report.count();
    check_qualifiers(kind, &signature, report);
    if let Some(receiver) = signature.receiver() {
        check_receiver(kind, receiver, report);
    }
    let parameters = parameters(kind, &signature, report);
    let output = output(kind, &signature, report)?;
    (report.count() == before).then(|| Shape {
        takes_self: signature.receiver().is_some(),
        names_lifetimes: signature.generics.lifetimes().next().is_some(),
        parameters,
        last_conditions: last_conditions(&signature),
        output,
    })
}

fn check_private(kind: Kind, visibility: &Visibility, report: &mut Report) {
    let private = match visibility {
        Visibility::Inherited => true,
        Visibility::Restricted(restricted) => restricted.path.is_ident("self"),
        Visibility::Public(_) => false,
    };
    // `settled` makes no call, so calling it directly evades nothing.
    if !private && kind != Kind::Settled {
        report.over(
            visibility,
            format!("the `{}` handler must be private: a direct call would have no deadline and no retries", kind.name()),
            "remove `pub`, and run the resource through a `Runner`",
        );
    }
}

fn check_qualifiers(kind: Kind, signature: &Signature, report: &mut Report) {
    let name = kind.name();
    match (kind, &signature.asyncness) {
        (Kind::Settled, Some(keyword)) => report.over(
            keyword,
            "`settled` can't be `async`: it only compares the spec with what `read` returned",
            "remove `async`, and make any API call in `read`",
        ),
        (Kind::Settled, None) | (_, Some(_)) => {}
        (_, None) => report.at(
            signature.ident.span(),
            format!("the `{name}` handler must be `async`, or its deadline could not interrupt it"),
            format!("write `{}`", kind.example()),
        ),
    }
    if let syn::Safety::Unsafe(keyword) = &signature.safety {
        let problem = format!("the `{name}` handler can't be `unsafe`");
        report.over(keyword, problem, "use an `unsafe` block inside it");
    }
    let is_lifetime = |parameter: &&GenericParam| matches!(parameter, GenericParam::Lifetime(_));
    if let Some(parameter) = signature
        .generics
        .params
        .iter()
        .find(|parameter| !is_lifetime(parameter))
    {
        let problem = format!("the `{name}` handler can't be generic");
        report.over(
            parameter,
            problem,
            "name a concrete type, or move the parameter to the `impl`",
        );
    }
}

fn check_receiver(kind: Kind, receiver: &Receiver, report: &mut Report) {
    let shared = match &receiver.kind {
        ReceiverKind::Reference(_, _, mutability) => mutability.is_none(),
        ReceiverKind::Typed(_, ty) => referent(ty).is_some(),
        _ => false,
    };
    if !shared {
        report.over(
            receiver,
            format!(
                "`{}` must take `&self`, since operations run at the same time",
                kind.name()
            ),
            "take `&self`, and keep anything that changes in a `Mutex`",
        );
    }
}

fn parameters(kind: Kind, signature: &Signature, report: &mut Report) -> Vec<(Role, Type)> {
    let types: Vec<&Type> = signature
        .inputs
        .iter()
        .filter_map(|input| match input {
            FnArg::Typed(typed) => Some(&*typed.ty),
            FnArg::Receiver(_) => None,
        })
        .collect();

    let mut roles = kind.roles().to_vec();
    let named_cx = types.iter().position(|ty| is_named(pointee(ty), "Cx"));
    if kind != Kind::Settled && types.len() > roles.len() {
        // Under an alias, the context is known by coming last.
        roles.insert(named_cx.unwrap_or(roles.len()).min(roles.len()), Role::Cx);
    }
    if types.len() != roles.len() || (named_cx.is_some() && !roles.contains(&Role::Cx)) {
        let optional = if kind == Kind::Settled {
            ""
        } else {
            "; `cx: &Cx<State>` may follow"
        };
        report.at(
            signature.paren_token.span.join(),
            format!("`{}` has the wrong parameters", kind.name()),
            format!("write `{}`{optional}", kind.example()),
        );
        return Vec::new();
    }
    for (role, ty) in roles.iter().zip(&types) {
        check_parameter(kind, *role, ty, report);
        // These two parameters name the resource's types.
        if matches!(
            (kind, role),
            (Kind::Create, Role::Spec) | (Kind::Read, Role::Id)
        ) && let Some(named) = referent(ty)
            && borrows_per_call(named, &signature.generics)
        {
            let noun = if *role == Role::Id { "ID" } else { "spec" };
            report.over(
                named,
                format!("the {noun} type can't have a lifetime that changes from call to call"),
                "use owned data such as `String`, or `'static`",
            );
        }
    }
    roles.into_iter().zip(types.into_iter().cloned()).collect()
}

fn last_conditions(signature: &Signature) -> Vec<Attribute> {
    let Some(FnArg::Typed(last)) = signature.inputs.last() else {
        return Vec::new();
    };
    last.attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"))
        .cloned()
        .collect()
}

fn pointee(ty: &Type) -> &Type {
    match peel(ty) {
        Type::Reference(reference) => peel(&reference.elem),
        ty => ty,
    }
}

fn check_parameter(kind: Kind, role: Role, ty: &Type, report: &mut Report) {
    let name = kind.name();
    let usual = || format!("write `{}`", kind.example());
    let is_reference = matches!(peel(ty), Type::Reference(_));
    if matches!(pointee(ty), Type::ImplTrait(_)) {
        report.over(
            ty,
            format!("the `{name}` handler can't be generic"),
            "name a concrete type",
        );
    } else if role == Role::State {
        if is_reference {
            report.over(
                ty,
                format!("`{name}` takes the state by value, and returns it"),
                usual(),
            );
        }
    } else if referent(ty).is_none() {
        // The ID and spec types are read from behind the `&`. Other references may be aliases.
        let by_value = ["Cx", "Operation", "RequestKey"]
            .iter()
            .any(|name| is_named(ty, name));
        if is_reference || by_value || matches!(role, Role::Id | Role::Spec) {
            let help = if role == Role::Cx {
                "write `cx: &Cx<State>`".to_owned()
            } else {
                usual()
            };
            let problem = format!(
                "`{name}` must take this by shared reference, since it may be called again"
            );
            report.over(ty, problem, help);
        }
    }
}

fn output(kind: Kind, signature: &Signature, report: &mut Report) -> Option<Type> {
    let name = kind.name();
    let usual = || format!("write `{}`", kind.example());
    let wanted = if kind == Kind::Settled {
        "`bool`"
    } else {
        "a `Result`"
    };
    let ReturnType::Type(_, ty) = &signature.output else {
        report.at(
            signature.ident.span(),
            format!("`{name}` must return {wanted}"),
            usual(),
        );
        return None;
    };
    if kind == Kind::Settled {
        if is_named(ty, "Result") {
            report.over(ty, "`settled` must return `bool`", usual());
        }
    } else if signature.asyncness.is_none() {
        // It may return a future. Asking for `async` has covered that.
    } else if is_plainly_not_result(ty) {
        report.over(ty, format!("`{name}` must return {wanted}"), usual());
    } else if let (Kind::Read, Some(success)) = (kind, argument(ty, "Result", 0))
        && (is_named(success, "Option") || is_unit(success))
    {
        report.over(
            success,
            "`read` must return a `Status`, which says whether the object is ready",
            "return `Status::Ready(state)`, `Pending(state)`, `Failed(state, reason)` or `Gone`",
        );
    }
    Some((**ty).clone())
}

fn is_plainly_not_result(ty: &Type) -> bool {
    const OTHERS: [&str; 8] = [
        "Accepted",
        "Done",
        "Operation",
        "OperationStatus",
        "Option",
        "Status",
        "String",
        "Vec",
    ];
    matches!(peel(ty), Type::Tuple(_) | Type::Reference(_))
        || last_segment(ty).is_some_and(|segment| OTHERS.iter().any(|other| segment.ident == other))
}
