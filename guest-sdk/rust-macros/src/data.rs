use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{
    Data, DeriveInput, Error, Expr, Fields, Ident, LitStr, Result, Type, ext::IdentExt,
    spanned::Spanned,
};

use crate::system::choice;

/// `kind` is the name of the trait, and in lower case of its attribute.
pub(crate) fn derive(input: &DeriveInput, kind: &str) -> Result<TokenStream> {
    let (ident, attribute) = (&input.ident, kind.to_lowercase());
    let fields = match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => &data.fields,
        _ => {
            return Err(Error::new(
                ident.span(),
                "plugins share data by field name; use a struct with named fields, or none",
            ));
        }
    };
    if !input.generics.params.is_empty() {
        return Err(Error::new(
            input.generics.span(),
            "shared data has one layout, so it cannot be generic",
        ));
    }

    let (mut name, mut required) = ((kind == "Settings").then(|| attribute.clone()), false);
    let (mut options, mut fallback, mut wait_ticks) = (Vec::new(), None, None::<Expr>);
    for attr in input.attrs.iter().filter(|attr| attr.path().is_ident(&attribute)) {
        attr.parse_nested_meta(|meta| {
            if meta.path.is_ident("name") {
                name = Some(meta.value()?.parse::<LitStr>()?.value());
            } else if meta.path.is_ident("require") {
                required = true;
            } else if meta.path.is_ident("replicate") {
                options.push(replicate("", &meta.value()?.parse()?)?);
            } else if meta.path.is_ident("precision") {
                options.push(precision("", &meta.value()?.parse()?));
            } else if kind != "Event" && meta.path.is_ident("importance") {
                let importance: Expr = meta.value()?.parse()?;
                options.push(quote!(view.importance(f64::from(#importance));));
            } else if kind == "Event" && meta.path.is_ident("about") {
                let field: LitStr = meta.value()?.parse()?;
                options.push(quote!(view.about(#field);));
            } else if kind == "Event" && meta.path.is_ident("from_clients") {
                options.push(quote!(view.from_clients();));
            } else if kind == "Event" && meta.path.is_ident("durable") {
                options.push(quote!(view.durable();));
            } else if kind == "Component" && meta.path.is_ident("persist") {
                options.push(quote!(view.persist();));
            } else if kind == "Event" && meta.path.is_ident("hooks") {
                fallback =
                    Some(choice("HookFallback", &["pass", "drop"], &meta.value()?.parse()?)?);
            } else if kind == "Event" && meta.path.is_ident("wait_ticks") {
                wait_ticks = Some(meta.value()?.parse()?);
            } else if kind == "Event" {
                return Err(meta.error(
                    "expected `name = \"…\"`, `require`, `hooks = \"…\"`, `wait_ticks = …`, `from_clients`, \
                     `durable`, `replicate = \"…\"`, `about = \"…\"` or `precision = …`",
                ));
            } else {
                return Err(meta.error(
                    "expected `name = \"…\"`, `require`, `replicate = \"…\"`, `precision = …`, \
                     `importance = …` or, for a component, `persist`",
                ));
            }
            Ok(())
        })?;
    }
    let name = name.ok_or_else(|| {
        let example = ident.to_string().to_lowercase();
        Error::new(
            ident.span(),
            format!("give it a name, such as `#[{attribute}(name = \"game.{example}\")]`"),
        )
    })?;

    let fields =
        fields.iter().map(|field| expand_field(field, required)).collect::<Result<Vec<_>>>()?;
    let descriptions = fields.iter().map(|it| &it.description);
    let defaults = fields.iter().map(|it| &it.default);
    let keys: Vec<_> = fields.iter().filter(|it| it.is_indexed).collect();
    // An `Index` that names no field goes by number 0, so with several fields none has that.
    let indexes = (usize::from(keys.len() > 1)..).zip(keys).map(|it| indexed(ident, it));
    let hooks = match (fallback, wait_ticks) {
        (None, Some(ticks)) => {
            let why = "say what follows the wait, with `hooks = \"pass\"` or `hooks = \"drop\"`";
            return Err(Error::new(ticks.span(), why));
        }
        (fallback, ticks) => {
            let ticks = ticks.map_or(quote!(0), |ticks| quote!(#ticks));
            fallback.map(|fallback| quote!(view.allow_hooks(#fallback, #ticks);))
        }
    };
    let kind = format_ident!("{kind}");
    Ok(quote! {
        // SAFETY: `describe` lists every field, at its real offset, and each is a `Field`.
        #[automatically_derived]
        unsafe impl ::tickwright_sdk::Data for #ident {
            fn describe() -> ::tickwright_sdk::__private::View {
                let view = ::tickwright_sdk::__private::view::<Self>(
                    ::tickwright_sdk::__private::DataKind::#kind, #name, #required,
                );
                #(#options)*
                #hooks
                #(#descriptions)*
                view
            }

            fn defaults() -> Self {
                Self { #(#defaults),* }
            }
        }

        #[automatically_derived]
        impl ::tickwright_sdk::#kind for #ident {}

        #(#indexes)*
    })
}

struct ExpandedField<'a> {
    ident: &'a Ident,
    ty: &'a Type,
    /// What other plugins know it by.
    name: String,
    /// The statements that describe it.
    description: TokenStream,
    /// Its initialiser in `defaults`.
    default: TokenStream,
    is_indexed: bool,
}

/// Lets an `Index` search by a field, under this number.
fn indexed(owner: &Ident, (number, field): (usize, &ExpandedField<'_>)) -> TokenStream {
    let ExpandedField { ident, ty, name, .. } = field;
    let constant = format_ident!("BY_{}", ident.unraw().to_string().to_uppercase());
    let doc = format!("Makes an `Index` go by `{name}`.");
    quote! {
        #[automatically_derived]
        impl ::tickwright_sdk::Indexed<#number> for #owner {
            type Key = #ty;
            const FIELD: &'static str = #name;
        }

        impl #owner {
            #[doc = #doc]
            #[allow(dead_code)]
            pub const #constant: usize = #number;
        }
    }
}

fn expand_field(field: &syn::Field, all_required: bool) -> Result<ExpandedField<'_>> {
    let (ident, ty) = (
        field.ident.as_ref().ok_or_else(|| Error::new(field.span(), "name this field"))?,
        &field.ty,
    );
    let (mut name, mut default, mut required) = (ident.unraw().to_string(), None::<Expr>, false);
    let (mut formers, mut audience) = (Vec::<LitStr>::new(), None::<LitStr>);
    let (mut is_indexed, mut is_unique, mut step) = (false, false, None::<Expr>);
    for attr in field.attrs.iter().filter(|attr| attr.path().is_ident("field")) {
        attr.parse_nested_meta(|meta| {
            if meta.path.is_ident("name") {
                name = meta.value()?.parse::<LitStr>()?.value();
            } else if meta.path.is_ident("was") {
                formers.push(meta.value()?.parse()?);
            } else if meta.path.is_ident("replicate") {
                audience = Some(meta.value()?.parse()?);
            } else if meta.path.is_ident("precision") {
                step = Some(meta.value()?.parse()?);
            } else if meta.path.is_ident("default") {
                default = Some(meta.value()?.parse()?);
            } else if meta.path.is_ident("require") {
                required = true;
            } else if meta.path.is_ident("index") {
                is_indexed = true;
            } else if meta.path.is_ident("unique") {
                (is_indexed, is_unique) = (true, true);
            } else {
                return Err(meta.error(
                    "expected `default = …`, `require`, `index`, `unique`, `replicate = \"…\"`, \
                     `precision = …`, `name = \"…\"` or `was = \"…\"`",
                ));
            }
            Ok(())
        })?;
    }
    if required && default.is_some() {
        return Err(Error::new(
            ident.span(),
            "a required field takes its default from whoever defines it",
        ));
    }

    let offset = quote!(::core::mem::offset_of!(Self, #ident));
    let description = match &default {
        Some(value) => {
            quote_spanned!(ty.span()=> ::tickwright_sdk::__private::define::<#ty>(&view, #name, #offset, &[#value]);)
        }
        None if required || all_required => {
            quote_spanned!(ty.span()=> ::tickwright_sdk::__private::require::<#ty>(&view, #name, #offset);)
        }
        None => {
            quote_spanned!(ty.span()=> ::tickwright_sdk::__private::define::<#ty>(&view, #name, #offset, &[]);)
        }
    };
    let value = default.map_or_else(
        || quote_spanned!(ty.span()=> <#ty as ::tickwright_sdk::Field>::ZERO),
        |value| quote!(#value),
    );
    let replication = audience.map(|audience| replicate(&name, &audience)).transpose()?;
    let precision = step.map(|step| precision(&name, &step));
    let index = is_indexed.then(|| quote!(view.index(#name, #is_unique);));
    let description =
        quote!(#description #(view.renamed_from(#name, #formers);)* #replication #precision #index);
    Ok(ExpandedField { ident, ty, name, description, default: quote!(#ident: #value), is_indexed })
}

fn replicate(field: &str, audience: &LitStr) -> Result<TokenStream> {
    let audience = choice("Audience", &["nobody", "owner", "nearby", "everybody"], audience)?;
    Ok(quote!(view.replicate(#field, #audience);))
}

fn precision(field: &str, step: &Expr) -> TokenStream {
    quote!(view.precision(#field, f64::from(#step));)
}
