//! Checks a handler's signature.

use proc_macro2::Ident;
use syn::{
    Attribute, FnArg, GenericParam, Pat, Receiver, ReceiverKind, ReturnType, Signature, Type,
    Visibility,
};

use super::block::Function;
use super::kind::{Kind, Role};
use super::mode::Mode;
use super::report::Report;
use super::syntax::{
    argument, borrows_per_call, first_argument, is_named, is_unit, last_segment, peel, referent,
};

pub const RENAME_HELPER: &str = "\nnote: if this function is only a helper, give it another name";

/// A signature that the runtime can call.
pub struct Shape {
    pub is_async: bool,
    pub takes_self: bool,
    pub names_lifetimes: bool,
    pub parameters: Vec<Parameter>,
    /// Any `#[cfg]` on the last parameter, where an optional `cx` goes.
    pub last_conditions: Vec<Attribute>,
    pub output: Type,
}

pub struct Parameter {
    pub role: Role,
    pub ty: Type,
    /// `None` for `_` or any other pattern.
    pub name: Option<Ident>,
}

impl Shape {
    pub fn parameter(&self, role: Role) -> Option<&Parameter> {
        self.parameters
            .iter()
            .find(|parameter| parameter.role == role)
    }

    /// The type that the parameter with this role borrows.
    pub fn borrowed(&self, role: Role) -> Option<&Type> {
        referent(&self.parameter(role)?.ty)
    }

    /// The `T` of `Result<T, E>`, unless an alias hides it.
    pub fn success(&self) -> Option<&Type> {
        argument(&self.output, "Result", 0)
    }

    /// The same, but also the `T` of an alias such as `ApiResult<T>`, which may mean something else.
    pub fn likely_success(&self) -> Option<&Type> {
        first_argument(&self.output)
    }
}

pub fn check(mode: Mode, kind: Kind, function: &Function, report: &mut Report) -> Option<Shape> {
    if !kind.may_be_helper() {
        return check_handler(mode, kind, function, report);
    }
    // If it is a helper, it may break any number of a handler's rules, and one error will do.
    let mut mistakes = Report::default();
    let shape = check_handler(mode, kind, function, &mut mistakes);
    let shape = shape.filter(|_| mistakes.count() == 0);
    report.first_of(mistakes, RENAME_HELPER);
    shape
}

fn check_handler(
    mode: Mode,
    kind: Kind,
    function: &Function,
    report: &mut Report,
) -> Option<Shape> {
    let (visibility, signature) = (function.parse_signature())
        .map_err(|error| report.push(error))
        .ok()?;
    let roles = roles(mode, kind, &signature, report);
    check_private(mode, kind, &visibility, &signature, report);

    let before = report.count();
    check_qualifiers(kind, &signature, report);
    if let Some(receiver) = signature.receiver() {
        check_receiver(kind, receiver, report);
    }
    let parameters = roles.map(|roles| parameters(kind, &roles, &signature, report));
    let output = output(kind, &signature, report)?;
    let parameters = parameters?;
    (report.count() == before).then(|| Shape {
        is_async: signature.asyncness.is_some(),
        takes_self: signature.receiver().is_some(),
        names_lifetimes: signature.generics.lifetimes().next().is_some(),
        parameters,
        last_conditions: last_conditions(&signature),
        output,
    })
}

fn check_private(
    mode: Mode,
    kind: Kind,
    visibility: &Visibility,
    signature: &Signature,
    report: &mut Report,
) {
    let private = match visibility {
        Visibility::Inherited => true,
        Visibility::Restricted(restricted) => restricted.path.is_ident("self"),
        Visibility::Public(_) => false,
    };
    // Where a handler makes no call, calling it directly evades nothing.
    let makes_no_call = kind.is_plain() || (kind == Kind::Import && signature.asyncness.is_none());
    if !private && !makes_no_call {
        report.over(
            visibility,
            format!("the `{}` handler must be private: a direct call would have no deadline and no retries", kind.name()),
            match mode {
                Mode::Managed => "remove `pub`, and run the resource through a `Runner`",
                Mode::Ephemeral => "remove `pub`",
            },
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
        (_, Some(keyword)) if kind.is_plain() => report.over(
            keyword,
            format!("`{name}` can't be `async`: it only looks at its argument"),
            format!("write `{}`", kind.example()),
        ),
        (_, Some(_)) | (Kind::Import, None) => {}
        (_, None) if kind.is_plain() => {}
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

fn typed_inputs(signature: &Signature) -> impl Iterator<Item = &syn::PatType> {
    signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    })
}

/// What each parameter is for, by its position. `None` if there are too many or too few.
fn roles(mode: Mode, kind: Kind, signature: &Signature, report: &mut Report) -> Option<Vec<Role>> {
    let count = typed_inputs(signature).count();
    let named_cx = typed_inputs(signature).position(|input| is_named(pointee(&input.ty), "Cx"));
    let offers_cx = kind.has_cx() && (kind != Kind::Import || signature.asyncness.is_some());

    let mut roles = kind.roles().to_vec();
    // One of these may yet be the context under an alias, which only the compiler can tell.
    let spare = count.saturating_sub(roles.len() + usize::from(named_cx.is_some()));
    roles.extend(kind.optional_roles().iter().take(spare));
    if offers_cx && count > roles.len() {
        // Under an alias, the context is known by coming last.
        roles.insert(named_cx.unwrap_or(roles.len()).min(roles.len()), Role::Cx);
    }
    if count == roles.len() && (named_cx.is_none() || roles.contains(&Role::Cx)) {
        return Some(roles);
    }
    let optional = match kind {
        Kind::Find | Kind::Delete => "; `spec: &Spec` and `cx: &Cx<State>` may follow",
        Kind::Renew | Kind::Close | Kind::FindOpened => {
            "; `spec: &Spec` and `cx: &Cx<State>` may follow"
        }
        Kind::Import => "; if it is `async`, `cx: &Cx<State>` may follow",
        Kind::ReadMany | Kind::Reauthenticate => "; it serves many operations, so it has no `cx`",
        _ if kind.has_cx() => "; `cx: &Cx<State>` may follow",
        _ => "",
    };
    let optional = optional.replace("State", mode.state());
    report.at(
        signature.paren_token.span.join(),
        format!("the `{}` handler has the wrong parameters", kind.name()),
        format!("write `{}`{optional}", kind.example()),
    );
    None
}

fn parameters(
    kind: Kind,
    roles: &[Role],
    signature: &Signature,
    report: &mut Report,
) -> Vec<Parameter> {
    let parameter = |(&role, input): (&Role, &syn::PatType)| Parameter {
        role: match role {
            Role::State if kind == Kind::Configure && referent(&input.ty).is_some() => Role::Seen,
            role => role,
        },
        ty: (*input.ty).clone(),
        name: match &*input.pat {
            Pat::Ident(pattern) => Some(pattern.ident.clone()),
            _ => None,
        },
    };
    let parameters: Vec<_> = roles
        .iter()
        .zip(typed_inputs(signature))
        .map(parameter)
        .collect();
    for Parameter { role, ty, .. } in &parameters {
        check_parameter(kind, *role, ty, report);
        if (kind, role) == (Kind::Read, &Role::Id)
            && let Some(tuple @ Type::Tuple(_)) = referent(ty)
        {
            report.over(
                tuple,
                "a tuple can't be the ID, which is shown and stored as text",
                "use a struct that implements `Display`, and `FromStr` for a host; or join the parts in a `String`",
            );
        }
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
    parameters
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
        if is_reference && kind == Kind::Finish {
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
        let is_opened =
            matches!(kind, Kind::Renew | Kind::Close | Kind::Lifetime) && role == Role::Seen;
        if is_reference || by_value || is_opened || matches!(role, Role::Id | Role::Spec) {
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
    let wanted = match kind {
        Kind::Settled => "`bool`",
        Kind::Id | Kind::CurrentId => "the ID",
        Kind::Lifetime => "a `Duration`",
        Kind::Uid | Kind::UniqueName | Kind::Lock => "something to print",
        _ => "a `Result`",
    };
    let ReturnType::Type(_, ty) = &signature.output else {
        report.at(
            signature.ident.span(),
            format!("`{name}` must return {wanted}"),
            usual(),
        );
        return None;
    };
    if kind.is_plain() {
        if is_named(ty, "Result") {
            report.over(
                ty,
                format!("`{name}` must return {wanted}, and can't fail"),
                usual(),
            );
        }
    } else if signature.asyncness.is_none() && kind != Kind::Import {
        // It may return a future. Asking for `async` has covered that.
    } else if is_plainly_not_result(ty) || (kind == Kind::Open && first_argument(ty).is_none()) {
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
